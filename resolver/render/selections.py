"""Selections as rows of a table."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from resolver.common.results import Problem, Selection
from resolver.render.screen import Cell
from resolver.render.tables import Table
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
    "loses data": "bold red",
    "waiting": "yellow",
}

_WAITING = ("approval-needed", "approval-unsafe", "neighbour-failed")

Marks = Mapping[tuple[str | None, str], str]
"""By namespace and bundle: ``failed``, ``stuck`` or ``waiting``."""


def worth_showing(selections: Iterable[Selection]) -> list[Selection]:
    """Without the CSV that is a part of OLM itself."""
    return [s for s in selections if (s.bundle, s.reason) != ("packageserver", "Unmanaged")]


def marks_of(selections: Sequence[Selection], problems: Sequence[Problem]) -> Marks:
    """A new dependency shares the fate of what needs it."""
    marks = {(s.namespace, s.bundle): mark for s in selections if (mark := _mark(s, problems))}
    dependencies = [s for s in selections if not s.request and not s.reason]
    for _ in dependencies if marks else ():
        for one in dependencies:
            for key in ((one.namespace, name) for name in one.required_by):
                if key in marks:
                    marks.setdefault((one.namespace, one.bundle), marks[key])
    return marks


def columns_for(selections: Sequence[Selection]) -> list[str]:
    """Those that tell the selections apart."""
    shown = {
        "NAMESPACE": len({s.namespace for s in selections}) > 1,
        "MACHINE": any(s.machine for s in selections),
        "PACKAGE": True,
        "VERSION": True,
        "CATALOG": len({s.catalog for s in selections} - {None}) > 1,
        "CHANNEL": any(s.channel for s in selections),
        "ACTION": True,
        "WHY": True,
    }
    return [name for name, is_shown in shown.items() if is_shown]


def table_of(columns: Sequence[str], rows: Sequence[Sequence[Cell]]) -> Table:
    return Table(columns, rows, heading="NAMESPACE", minor=("CATALOG", "CHANNEL"))


def row_of(selection: Selection, columns: Sequence[str], mark: str = "") -> list[Cell]:
    state = selection.reason or selection.action
    mark = "loses data" if selection.risk == "data-loss" else mark
    action = (f"keep: {state}" if selection.reason else state) + (f" ({mark})" if mark else "")
    cells = {
        "NAMESPACE": (selection.namespace or "(cluster)", ""),
        "MACHINE": (selection.machine or "", ""),
        "PACKAGE": (selection.package or "(unknown)", "" if selection.reason else "bold"),
        "VERSION": (_versions(selection), ""),
        "CATALOG": (selection.catalog or "", ""),
        "CHANNEL": (selection.channel or "", ""),
        "ACTION": (action, STYLES.get(mark or state, "dim")),
        "WHY": (selection.message, ""),
    }
    return [cells[column] for column in columns]


def _mark(selection: Selection, problems: Sequence[Problem]) -> str:
    own = [problem for problem in problems if selection.request in problem.requests]
    if selection.risk == "data-loss":
        return ""  # nothing is stuck: OLM v1 takes the step
    if any(problem.code == "install-failed" for problem in own):
        return "failed"
    if selection.reason:
        return ""
    if any(problem.severity == "error" and problem.code != "unhealthy" for problem in own):
        return "stuck"
    return "waiting" if any(problem.code in _WAITING for problem in own) else ""


def _versions(selection: Selection) -> str:
    if not selection.from_:
        return selection.version or selection.bundle
    if selection.from_version and selection.version and selection.from_version != selection.version:
        return f"{selection.from_version} -> {selection.version}"
    return f"{selection.from_} -> {selection.bundle}"
