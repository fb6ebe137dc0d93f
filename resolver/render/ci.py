"""A catalog's findings, in the formats that CI systems show on a pull request."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

from resolver.common import __version__
from resolver.common.fields import Json
from resolver.common.phrases import escape_controls
from resolver.common.results import Finding, Report
from resolver.explain.findings import CODES, identity


def as_sarif(report: Report) -> str:
    rules = [{"id": code, "shortDescription": {"text": text}} for code, text in CODES.items()]
    notices = [{"level": "warning", "message": {"text": _plain(text)}} for text in report.warnings]
    run = {
        "tool": {"driver": {"name": "opresolve", "version": __version__, "rules": rules}},
        "invocations": [
            {"executionSuccessful": not report.unfinished, "toolExecutionNotifications": notices}
        ],
        "results": [_result(one, one.catalog or report.catalogs[0]) for one in report.findings],
    }
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return json.dumps({"$schema": schema, "version": "2.1.0", "runs": [run]}, indent=2)


def _result(finding: Finding, source: str) -> Json:
    file = _in_checkout(finding.file or source)
    uri = Path(file).as_uri() if Path(file).is_absolute() else quote(file, errors="replace")
    location = {"artifactLocation": {"uri": uri}}
    fingerprint = json.dumps([finding.catalog, *identity(finding)]).encode()
    return {
        "ruleId": finding.code,
        "level": finding.severity,
        "message": {"text": _plain(_in_full(finding))},
        "locations": [
            {
                "physicalLocation": location
                | ({"region": {"startLine": finding.line}} if finding.line else {})
            }
        ],
        "partialFingerprints": {"opresolve/v1": hashlib.sha256(fingerprint).hexdigest()},
    }


def _plain(text: str) -> str:
    """In SARIF, ``[text](target)`` is a link."""
    return text.replace("](", "] (")


def as_github(report: Report) -> Iterator[str]:
    """Workflow commands, which become annotations. Every line is one."""
    for finding in report.findings:
        where = {"file": finding.file and _in_checkout(finding.file), "line": finding.line}
        properties = ",".join(
            f"{key}={_escaped(escape_controls(str(value))).replace(':', '%3A').replace(',', '%2C')}"
            for key, value in (where | {"title": finding.code}).items()
            if value
        )
        yield f"::{finding.severity} {properties}::{_escaped(_in_full(finding))}"
    for warning in report.warnings:
        yield f"::warning::{_escaped(escape_controls(warning))}"
    added = (_from(one.catalog, one.message) for one in report.additions)
    for notice in (*added, *report.notices):
        yield f"::notice::{_escaped(escape_controls(notice))}"


def _escaped(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")


def _in_full(finding: Finding) -> str:
    subject = finding.bundle or finding.package
    subject += f" in channel {finding.channel}" if finding.channel else ""
    return _from(escape_controls(_from(finding.catalog, subject)), finding.message)


def _from(source: str | None, text: str) -> str:
    return ": ".join(filter(None, (source, text)))


def _in_checkout(file: str) -> str:
    """CI finds a file only by its path from the root of the checkout."""
    path = Path(file)
    return path.relative_to(Path.cwd()).as_posix() if path.is_relative_to(Path.cwd()) else file
