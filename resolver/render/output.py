"""``format_result``: any result in any of its formats. The command line prints with it."""

from __future__ import annotations

import io
import json
import re
import sys
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Literal

from resolver.common import results
from resolver.common.codes import FROM_READING
from resolver.common.errors import InputError
from resolver.common.migrations import Migration
from resolver.common.phrases import escape_controls, headline
from resolver.common.results import Judgement
from resolver.common.schedule import ran_out
from resolver.common.statuses import Status
from resolver.render.page import Commands, Heading, Page, Tree

Output = Literal[
    "text", "wide", "markdown", "json", "yaml", "sarif", "github", "mermaid", "dot", "imageset",
    "images", "lock", "csv", "prometheus", "html", "manifests",
]  # fmt: skip

# Go's YAML, which Kubernetes and oc-mirror use, reads these as booleans and numbers.
_NO_TEXT_TO_GO = re.compile(
    r"([yn]|[-+]?(0[box][\da-f_]+|(\.[\d_]+|\d[\d_]*(\.[\d_]*)?)(e[-+]?[\d_]+)?))$",
    re.IGNORECASE,
)


def format_result(
    result: Judgement,
    output: Output = "text",
    *,
    overview: bool = True,
    kubectl: Sequence[str] = (),
    upgrade_flags: Sequence[str] = (),
) -> str:
    """A result as the command line prints it with ``-o``, but for what goes to standard error.

    Without ``overview``, a Result is shown as by ``explain``, a Listing of one package by its
    channels, and a fleet with the operators that need no attention too.
    ``kubectl`` are the flags with which a runbook's commands reach the cluster, and
    ``upgrade_flags`` those that its ``upgrade`` needs to make the same plan, such as ``--policy``.
    """
    page = partial(_page, result, output, overview, kubectl, upgrade_flags)
    if output in ("text", "wide"):
        from resolver.render.terminal import Terminal

        Terminal(text := io.StringIO()).print(page())
        return text.getvalue()
    if output == "markdown":
        from resolver.render.markdown import as_markdown

        return as_markdown(page()) + "\n"
    if output == "yaml":
        return as_yaml(result.model_dump(mode="json"))
    if output == "imageset" and isinstance(result, results.Mirror):
        return as_yaml(result.image_set)
    if output == "imageset" and result.converted_image_set:
        return as_yaml(result.converted_image_set)
    if output == "imageset":
        raise InputError("-o imageset converts an --image-set of oc-mirror v1, and there is none")
    if output == "lock" and isinstance(result, results.Plan):
        from resolver.render.locks import locks

        return "".join(f"---\n{as_yaml(lock)}" for lock in locks(result.selections))
    if output == "manifests" and isinstance(result, Migration):
        from resolver.render.migrations import manifests

        parts = (["---", *comments, as_yaml(one)] for comments, one in manifests(result))
        return "".join(map("\n".join, parts))
    if output in ("csv", "prometheus", "html") and isinstance(result, Status):
        return _exported(result, output)
    return "".join(f"{line}\n" for line in _lines(result, output))


def print_result(
    result: Judgement,
    output: Output,
    *,
    overview: bool = True,
    kubectl: Sequence[str] = (),
    upgrade_flags: Sequence[str] = (),
) -> None:
    """With its warnings on standard error, unless the output has them for a person to read."""
    if output in ("text", "wide"):
        from resolver.render.terminal import Terminal

        Terminal().print(_page(result, output, overview, kubectl, upgrade_flags))
    else:
        sys.stdout.write(
            format_result(
                result, output, overview=overview, kubectl=kubectl, upgrade_flags=upgrade_flags
            )
        )
    warnings = _warnings(result, output)
    if output in ("markdown", "github", "html") or isinstance(result, results.Answer):
        warnings = []
    elif output == "manifests" and isinstance(result, Migration):
        from resolver.render.migrations import manifest_warnings

        warnings = [*warnings, *manifest_warnings(result)]
    elif isinstance(result, Status | Migration):
        from resolver.render.fleets import some_warnings

        if output in ("json", "yaml"):
            warnings = []
        elif output != "wide":
            warnings = some_warnings(result)
    elif output in ("json", "yaml") and isinstance(result, _ABOUT_A_CLUSTER):
        warnings = [one.message for one in result.warning_details if one.code in FROM_READING]
    elif output in ("images", "imageset") and isinstance(result, results.Mirror):
        warnings = [*(f"left out: {headline(c.message)}" for c in result.conflicts), *warnings]
    elif output == "lock" and isinstance(result, results.Plan):
        from resolver.render.locks import lock_warnings

        warnings = list(lock_warnings(result))
    print_warnings(warnings)


def _warnings(result: Judgement, output: Output) -> list[str]:
    """With manifests, only the wide form has the warnings that the cluster gets without them."""
    gate = result.gate if isinstance(result, results.Result | results.Plan) else None
    if not gate:
        return result.warnings
    on_the_page = {one.message for one in gate.failing_warnings()}
    every = result.warning_details if output == "wide" else gate.warnings
    return [one.message for one in every if one.message not in on_the_page]


def print_warnings(warnings: Iterable[str]) -> None:
    sys.stdout.flush()
    for warning in warnings:
        text = escape_controls(warning).replace("##[", "##\\[")  # a command of GitHub Actions
        print(f"warning: {text}", file=sys.stderr)


_ABOUT_A_CLUSTER = (
    results.Result | results.Plan | results.PlatformPlan | results.Approvals | results.Mirror
)


def _page(
    result: Judgement,
    output: Output,
    overview: bool,
    kubectl: Sequence[str],
    upgrade_flags: Sequence[str],
) -> Page:
    """Each printer is imported when it is needed."""
    from resolver.render import answers

    is_wide = output == "wide"
    match result:
        case results.Result(gate=results.Gate()) | results.Plan(gate=results.Gate()):
            page = answers.gated(result, is_wide, overview=overview)
        case results.Result():
            page = (answers.step if overview else answers.explanation)(result, is_wide)
        case results.Plan():
            page = answers.plan(result, is_wide)
        case results.UpgradePlan():
            from resolver.render.upgrades import plan_page

            page = plan_page(result)
        case results.Answer():
            return Page([[Tree(result.message)]], "")
        case results.Approvals():
            page = answers.approvals(result, is_wide)
        case results.PlatformPlan():
            from resolver.render.runbook import Runbook

            page = Runbook(result, is_wide, kubectl, upgrade_flags).page()
        case Status():
            from resolver.render import fleets

            page = fleets.page(result, is_wide=is_wide, overview=overview)
        case Migration():
            from resolver.render import migrations

            if output == "markdown":
                page = migrations.runbook(result, overview=overview)
            else:
                page = migrations.page(result, is_wide=is_wide, overview=overview)
        case _:
            from resolver.render import catalogs

            page = catalogs.page(result, output, overview=overview)
    if config := result.converted_image_set:
        heading = Heading("The converted configuration, for oc-mirror v2")
        listing = Commands(as_yaml(config).splitlines(), "yaml")
        page = page._replace(sections=[*page.sections, [heading, listing]])
    summary = page.summary
    if result.ignored and not isinstance(result, results.Report):
        summary = f"{summary.removesuffix('.')}; {result.ignored} ignored."
    lateness = ran_out(result.unfinished) if result.unfinished else ""
    warnings = page.warnings or _warnings(result, output)
    return page._replace(summary=summary, warnings=warnings, lateness=lateness)


def _exported(status: Status, output: Output) -> str:
    if output == "csv":
        from resolver.render.spreadsheet import as_csv

        return as_csv(status)
    if output == "prometheus":
        from resolver.render.metrics import as_metrics

        return as_metrics(status)
    from resolver.render.html import as_html

    return as_html(status)


def _lines(result: Judgement, output: Output) -> Iterable[str]:
    match output, result:
        case "json", _:
            return [json.dumps(result.model_dump(mode="json"), indent=2)]
        case "images", results.Mirror():
            return map(escape_controls, result.images)
        case "sarif" | "github", (
            results.Report()
            | results.Result(gate=results.Gate())
            | results.Plan(gate=results.Gate())
        ):
            from resolver.render import ci

            return [ci.as_sarif(result)] if output == "sarif" else ci.as_github(result)
    from resolver.api.graph import Drawing
    from resolver.render import diagrams

    if output in ("mermaid", "dot") and isinstance(result, Drawing):
        markup = diagrams.dot if output == "dot" else diagrams.mermaid
        return [markup(result.package, result.diagrams)]
    raise InputError(f"a {type(result).__name__} has no format {output!r}")


def as_yaml(data: object) -> str:
    import yaml

    class Dumper(getattr(yaml, "CSafeDumper", yaml.SafeDumper)):  # type: ignore[misc]
        """Quotes the text that an implicit resolver would take for something else."""

    Dumper.add_implicit_resolver("tag:yaml.org,2002:float", _NO_TEXT_TO_GO, None)
    # An argument that is not UTF-8 has lone surrogates, which YAML cannot hold.
    data = json.loads(json.dumps(data, ensure_ascii=False).encode(errors="replace"))
    return yaml.dump(data, Dumper=Dumper, sort_keys=False)
