"""Selections as a table with one line for each operator."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeVar

from resolver.common.codes import WAITING
from resolver.common.phrases import bracketed
from resolver.common.results import Problem, Selection
from resolver.explain.report.selections import is_part_of_olm
from resolver.render.page import Span, Table, table_of
from variables.solving.keep_reasons import HELD_BACK

STYLES = {
    **dict.fromkeys(HELD_BACK, "yellow"),
    "install": "green",
    "upgrade": "green",
    "reinstall": "magenta",
    "downgrade": "bold magenta",
    "ResolutionFailed": "bold red",
    "Unhealthy": "red",
    "Pinned": "cyan",
    "failed": "bold red",
    "stuck": "bold red",
    "clashes": "bold red",
    "loses data": "bold red",
    "waiting": "yellow",
}

S = TypeVar("S", bound=Selection)


class Row(NamedTuple):
    selection: Selection
    hops: int = 1
    note: str = ""
    mark: str = ""
    """Such as ``stuck``, which is added to the action."""
    steps: str = ""


def worth_showing(selections: Iterable[S]) -> list[S]:
    return [one for one in selections if not is_part_of_olm(one)]


def operator_of(selection: Selection) -> tuple[str | None, str, str | None]:
    return selection.namespace, selection.package or selection.bundle, selection.machine


def labels_of(selections: Iterable[Selection]) -> dict[object, str]:
    """By ``operator_of``: the package, with its place where several operators have that package."""
    operators = dict.fromkeys(map(operator_of, selections))
    namesakes = Counter(package for _, package, _ in operators)
    return {
        (namespace, package, machine): package
        + (f" on {machine}" if machine else "")
        + (f" in {namespace}" if namespace and namesakes[package] > 1 and not machine else "")
        for namespace, package, machine in operators
    }


def versions(last: Selection, first: Selection | None = None, hops: int = 1) -> str:
    """Such as ``1.9.0 -> 2.0.0 (13 hops)``. ``first`` is the first of the hops, if not ``last``."""
    first, new = first or last, last.version or last.bundle
    if not first.from_:
        return new
    is_told_by_version = first.from_version and last.version not in (None, first.from_version)
    text = (
        f"{first.from_version} -> {new}"
        if is_told_by_version
        else f"{first.from_} -> {last.bundle}"
    )
    return text + (f" ({hops} hops)" if hops > 1 else "")


def loss_notice(operators: str) -> str:
    return f"this deletes objects of {operators}; back them up first"


def table(rows: Sequence[Row], is_wide: bool) -> Table:
    """Unless it is wide, it has only the columns that tell the rows apart."""
    selections = [row.selection for row in rows]
    columns = {
        "STEP": [Span(row.steps, "bold") for row in rows],
        "NAMESPACE": [Span(s.namespace or "(cluster)") for s in selections],
        "MACHINE": [Span(s.machine or "") for s in selections],
        "PACKAGE": [Span(s.package or "(unknown)", "" if s.reason else "bold") for s in selections],
        "VERSION": [Span(versions(row.selection, hops=row.hops)) for row in rows],
        "CATALOG": [Span(s.catalog or "") for s in selections],
        "CHANNEL": [Span(s.channel or "") for s in selections],
        "ACTION": list(map(_action, rows)),
        "WHY": [Span(row.selection.message if is_wide else row.note) for row in rows],
    }
    if is_wide:
        return table_of(columns)
    values = {header: {cell.text for cell in cells} - {""} for header, cells in columns.items()}
    says_nothing = {
        "NAMESPACE": len(values["NAMESPACE"]) < 2
        or all(s.namespace == s.package for s in selections),
        "CATALOG": len(values["CATALOG"]) < 2,
        "CHANNEL": len(values["CHANNEL"]) < 2 and len(rows) > 1,
        "ACTION": values["ACTION"] == {"upgrade"} and len(rows) > 1,
    }
    names = labels_of(selections)
    labels = [names[operator_of(one)] for one in selections]
    optional = ["CATALOG", "CHANNEL", *["NAMESPACE"] * (len(values["PACKAGE"]) == len(rows))]
    return table_of({h: c for h, c in columns.items() if not says_nothing.get(h)}, labels, optional)


def marks_of(
    selections: Sequence[Selection], problems: Sequence[Problem]
) -> dict[tuple[str | None, str], str]:
    """By namespace and bundle. A new dependency shares the fate of what needs it."""
    marks = {(s.namespace, s.bundle): mark for s in selections if (mark := _mark(s, problems))}
    dependencies = [s for s in selections if not s.request and not s.reason]
    for _ in dependencies if marks else ():
        for one in dependencies:
            for key in ((one.namespace, name) for name in one.required_by):
                if key in marks:
                    marks.setdefault((one.namespace, one.bundle), marks[key])
    return marks


def _action(row: Row) -> Span:
    one = row.selection
    state, mark = one.reason or one.action, "loses data" if one.risk == "data-loss" else row.mark
    text = (f"keep: {state}" if one.reason else state) + bracketed(mark)
    return Span(text, STYLES.get(mark or state, "dim"))


def _mark(selection: Selection, problems: Sequence[Problem]) -> str:
    own = [problem for problem in problems if selection.request in problem.requests]
    if selection.risk == "data-loss":
        return ""  # nothing is stuck: OLM v1 takes the step
    if any(problem.code == "install-failed" for problem in own):
        return "failed"
    if selection.reason:
        return ""
    if any(problem.code == "image-clash" for problem in own):
        return "clashes"
    if any(problem.severity == "error" and problem.code != "unhealthy" for problem in own):
        return "stuck"
    return "waiting" if any(problem.code in WAITING for problem in own) else ""
