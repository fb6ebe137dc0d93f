"""Results and plans, for a person."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence

from resolver.explain.phrases import count
from resolver.kinds.registry import RESOURCES
from resolver.kube.kubectl import command_line
from resolver.render.screen import Cell, Screen
from resolver.results.models import Conflict, Fix, Plan, Result, Selection
from variables.model.refs import Ref
from variables.solving.keep_reasons import HELD_BACK

_STYLES = {
    **dict.fromkeys(HELD_BACK, "yellow"),
    "install": "green",
    "upgrade": "green",
    "reinstall": "magenta",
    "downgrade": "bold magenta",
    "ResolutionFailed": "bold red",
    "Unhealthy": "red",
    "Pinned": "cyan",
}


def show_step(result: Result, invented: Collection[Ref]) -> None:
    """``invented`` are the objects that exist only on the command line."""
    screen = Screen()
    if result.selections:
        _table(screen, result.selections)
    for conflict, place in _placed(result.conflicts):
        _conflict(screen, conflict, place, conflict.fixes[:1], invented)
    _retirements(screen, result)
    screen.line((_summary(result), "bold"))


def show_explanation(result: Result, invented: Collection[Ref]) -> None:
    screen = Screen()
    for conflict, place in _placed(result.conflicts):
        _conflict(screen, conflict, place, conflict.fixes, invented)
    if not result.conflicts:
        screen.line(("Nothing is in conflict.", "bold green"))
        screen.blank()
    has_namespaces = "NAMESPACE" in _columns(result.selections)
    for selection in result.selections:
        if selection.reason and selection.reason in (*HELD_BACK, "Pinned"):
            name = f"{selection.package} {selection.version or selection.bundle}"
            name += f" on {selection.machine}" if selection.machine else ""
            name += f" in {selection.namespace}" if has_namespaces and selection.namespace else ""
            screen.line((f"{name} stays: ", "bold"), (selection.reason, _STYLES[selection.reason]))
            screen.line((selection.message, ""), indent=2)
            screen.blank()
    screen.line((_summary(result), "bold"))


def show_plan(plan: Plan, invented: Collection[Ref]) -> None:
    screen, columns = Screen(), _columns(plan.selections)
    rows = [
        [("" if index else str(number), "bold"), *_row(move, columns)]
        for number, moves in enumerate(plan.steps, 1)
        for index, move in enumerate(moves)
    ]
    if rows:
        screen.table(["STEP", *columns], rows)
        screen.blank()
    if plan.selections:
        screen.line(("In the end:", "bold"))
        _table(screen, plan.selections)
    for conflict, place in _placed(plan.conflicts):
        _conflict(screen, conflict, place, conflict.fixes, invented)
    summary = "Nothing moves"
    if rows:
        summary = f"{count(len(rows), 'move')} in {count(len(plan.steps), 'step')}"
    if plan.conflicts:
        summary += f", and {count(len(plan.conflicts), 'conflict')}"
    screen.line((f"{summary}.", "bold"))


def _columns(selections: Sequence[Selection]) -> list[str]:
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


def _table(screen: Screen, selections: Sequence[Selection]) -> None:
    columns = _columns(selections)
    screen.table(columns, [_row(selection, columns) for selection in selections])
    screen.blank()


def _row(selection: Selection, columns: Sequence[str]) -> list[Cell]:
    state = selection.reason or selection.action
    cells = {
        "NAMESPACE": (selection.namespace or "(cluster)", ""),
        "MACHINE": (selection.machine or "", ""),
        "PACKAGE": (selection.package or "(unknown)", "" if selection.reason else "bold"),
        "VERSION": (_versions(selection), ""),
        "CATALOG": (selection.catalog or "", ""),
        "CHANNEL": (selection.channel or "", ""),
        "ACTION": (f"keep: {state}" if selection.reason else state, _STYLES.get(state, "dim")),
        "WHY": (selection.message, ""),
    }
    return [cells[column] for column in columns]


def _versions(selection: Selection) -> str:
    if not selection.from_:
        return selection.version or selection.bundle
    if selection.from_version and selection.version and selection.from_version != selection.version:
        return f"{selection.from_version} -> {selection.version}"
    return f"{selection.from_} -> {selection.bundle}"


def _placed(conflicts: Sequence[Conflict]) -> list[tuple[Conflict, str]]:
    """Each conflict with its namespace, if there are several to tell apart."""
    namespaces = [Ref.parse(conflict.requests[0]).namespace for conflict in conflicts]
    are_several = len(set(namespaces) - {""}) > 1
    places = (f"In {name}: " if name and are_several else "" for name in namespaces)
    return list(zip(conflicts, places, strict=True))


def _conflict(
    screen: Screen, conflict: Conflict, place: str, fixes: Sequence[Fix], invented: Collection[Ref]
) -> None:
    screen.message(place + conflict.message, "bold red")
    for number, fix in enumerate(fixes):
        lead = "Or: " if number else "Fix: "
        screen.line((lead, "bold green"), (fix.summary, ""), hanging=len(lead))
        for edit in fix.edits:
            if Ref(edit.kind, edit.namespace or "", edit.name) not in invented:
                screen.verbatim(command_line(edit, RESOURCES), "cyan", indent=2)
    if others := len(conflict.fixes) - len(fixes):
        screen.line(
            (f"`opresolve explain` has {count(others, 'other fix', 'other fixes')}.", "dim")
        )
    screen.blank()


def _retirements(screen: Screen, result: Result) -> None:
    for edit in result.retirements:
        where = f" in namespace {edit.namespace}" if edit.namespace else ""
        screen.line((f"The replaced CSV {edit.name}{where} is now safe to delete.", ""))


def _summary(result: Result) -> str:
    states = Counter(map(_state, result.selections))
    order = sorted(states, key=lambda state: (not state.startswith("to "), state))
    parts = [f"{states[state]} {state}" for state in order]
    if result.conflicts:
        parts.append(count(len(result.conflicts), "conflict"))
    return f"{', '.join(parts)}." if parts else "There are no requests, and nothing is installed."


def _state(selection: Selection) -> str:
    if not selection.reason:
        return f"to {selection.action}"
    return "held back" if selection.reason in HELD_BACK else "unchanged"
