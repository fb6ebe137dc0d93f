"""Findings, in the formats that CI systems show on a pull request."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from resolver.common import __version__
from resolver.common.codes import Severity
from resolver.common.fields import Json
from resolver.common.phrases import escape_controls
from resolver.common.results import Finding, Plan, Report, Result
from resolver.explain.findings import CODES, identity
from resolver.render.catalogs import on_screen

Judged = Report | Result | Plan

_LEVELS = {"error": "error", "warning": "warning", "notice": "note"}


class _Annotation(NamedTuple):
    severity: Severity
    code: str
    message: str
    file: str
    line: int | None
    identity: Sequence[str | None]
    """What stays the same while the lines around it move."""


def as_sarif(result: Judged) -> str:
    found, warnings = list(_annotations(result)), result.warnings
    if isinstance(result, Report):
        rules = [_rule(code, *texts) for code, texts in CODES.items()]
    else:
        rules, warnings = list(map(_rule_for_manifests, sorted({one.code for one in found}))), []
    notices = [{"level": "warning", "message": {"text": _plain(text)}} for text in warnings]
    run = {
        "tool": {"driver": {"name": "opresolve", "version": __version__, "rules": rules}},
        "invocations": [
            {"executionSuccessful": not result.unfinished, "toolExecutionNotifications": notices}
        ],
        "results": list(map(_result, found)),
    }
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return json.dumps({"$schema": schema, "version": "2.1.0", "runs": [run]}, indent=2)


def as_github(result: Judged) -> Iterator[str]:
    """Workflow commands, which become annotations. Every line is one."""
    if isinstance(result, Report):
        result = result.model_copy(update={"findings": list(_one_for_a_pruning(result.findings))})
    for one in _annotations(result):
        file, line = _in_checkout(one.file, one.line)
        where = {"file": file, "line": line} if os.path.lexists(_outermost(one.file)) else {}
        properties = ",".join(
            f"{key}={_escaped(escape_controls(str(value))).replace(':', '%3A').replace(',', '%2C')}"
            for key, value in (where | {"title": one.code}).items()
            if value
        )
        yield f"::{one.severity} {properties}::{_escaped(one.message)}"
    if isinstance(result, Report):
        yield from (f"::warning::{_escaped(escape_controls(one))}" for one in result.warnings)
        notices = [*(_from(one.catalog, one.message) for one in result.additions), *result.notices]
    else:
        wrong = result.gate.already_wrong if result.gate else ""
        notices = [f"Already wrong: {wrong}."] if wrong else []
    yield from (f"::notice::{_escaped(escape_controls(notice))}" for notice in notices)


def _one_for_a_pruning(findings: Sequence[Finding]) -> Iterator[Finding]:
    """Each other finding has a line of its own to fix."""
    yield from (one for one in findings if one.code != "stranded")
    for one in on_screen(one for one in findings if one.code == "stranded"):
        yield one.model_copy(update={"bundle": one.subject, "channel": None})


def _annotations(result: Judged) -> Iterator[_Annotation]:
    if isinstance(result, Report):
        for one in result.findings:
            file, key = one.file or one.catalog or result.catalogs[0], [one.catalog, *identity(one)]
            yield _Annotation(one.severity, one.code, _in_full(one), file, one.line, key)
    elif result.gate:
        for new in result.gate.findings:
            key = [new.code, *new.objects, new.message if new.severity != "error" else ""]
            yield _Annotation(new.severity, new.code, new.message, new.file or "-", new.line, key)


def _rule(code: str, meaning: str, advice: str) -> Json:
    texts = {"shortDescription": meaning, "fullDescription": meaning, "help": advice}
    return {"id": code} | {key: {"text": text} for key, text in texts.items()}


def _rule_for_manifests(code: str) -> Json:
    meaning = f"With the manifests applied, the cluster has a new {code} finding."
    advice = "Run the same command without -o for the cause and its fixes."
    accept = "" if code == "conflict" else f" If this is intended, pass --ignore {code}."
    return _rule(code, meaning, advice + accept)


def _result(found: _Annotation) -> Json:
    """GitHub tells alerts apart by ``primaryLocationLineHash`` alone."""
    file, line = _in_checkout(found.file, found.line)
    uri = Path(file).as_uri() if Path(file).is_absolute() else quote(file, errors="replace")
    location = {"artifactLocation": {"uri": uri}, "region": {"startLine": line or 1}}
    digest = hashlib.sha256(json.dumps(found.identity).encode()).hexdigest()
    return {
        "ruleId": found.code,
        "level": _LEVELS[found.severity],
        "message": {"text": _plain(found.message)},
        "locations": [{"physicalLocation": location}],
        "partialFingerprints": {"primaryLocationLineHash": f"{digest[:16]}:1"},
    }


def _plain(text: str) -> str:
    """In SARIF, ``[text](target)`` is a link."""
    return text.replace("](", "] (")


def _escaped(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")


def _in_full(finding: Finding) -> str:
    subject = finding.bundle or finding.package
    subject += f" in channel {finding.channel}" if finding.channel else ""
    return _from(escape_controls(_from(finding.catalog, subject)), finding.message)


def _from(source: str | None, text: str) -> str:
    return ": ".join(filter(None, (source, text)))


def _outermost(file: str) -> str:
    """For a member of an archive, the archive."""
    return file if os.path.lexists(file) else file.partition(": ")[0]


def _in_checkout(file: str, line: int | None) -> tuple[str, int | None]:
    """CI finds a file only by its path from the root of the repository, and none in an archive."""
    outer = _outermost(file)
    if not os.path.lexists(outer):
        return file, line
    path, here = Path(outer).resolve(), Path.cwd()
    roots = (
        folder for folder in (here, *here.parents, *path.parents) if (folder / ".git").exists()
    )
    root = next((one for one in (*roots, here) if path.is_relative_to(one)), None)
    return path.relative_to(root).as_posix() if root else str(path), line if outer == file else None
