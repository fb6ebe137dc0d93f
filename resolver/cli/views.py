"""Results and plans, for a person. They come as the data that ``-o json`` prints."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from resolver.cli.screen import Cell, Screen
from resolver.explain.phrases import count
from resolver.fields import Json
from resolver.status import HELD_REASONS
from variables.requests import Ref

_STYLES = {
    "install": "green",
    "upgrade": "green",
    "reinstall": "magenta",
    "downgrade": "bold magenta",
    "ResolutionFailed": "bold red",
    "Unhealthy": "red",
    **dict.fromkeys(HELD_REASONS - {"Unhealthy"}, "yellow"),
    "Pinned": "cyan",
}


def step(result: Json, invented: Collection[Ref]) -> None:
    screen = Screen()
    if result["selections"]:
        _selections(screen, result["selections"], _context(result["selections"]))
        screen.blank()
    _conflicts(screen, result["conflicts"], invented, all_fixes=False)
    for name in result["retire"]:
        screen.line((f"The replaced CSV {name} is now safe to delete.", ""))
    screen.line((_summary(result), "bold"))


def explanation(result: Json, invented: Collection[Ref]) -> None:
    screen = Screen()
    _conflicts(screen, result["conflicts"], invented, all_fixes=True)
    if not result["conflicts"]:
        screen.line(("Nothing is in conflict.", "bold green"))
        screen.blank()
    waiting = [
        s for s in result["selections"] if s["reason"] in HELD_REASONS or s["reason"] == "Pinned"
    ]
    context = _context(result["selections"])
    for selection in waiting:
        place = f" on {selection['machine']}" if selection["machine"] else ""
        if "NAMESPACE" in context and selection["namespace"]:
            place += f" in {selection['namespace']}"
        reason = selection["reason"] or ""
        name = f"{selection['package']} {selection['version'] or selection['bundle']}"
        screen.line((f"{name}{place} stays: ", "bold"), (reason, _STYLES[reason]))
        screen.line((selection["message"], ""), indent=2)
        screen.blank()
    screen.line((_summary(result), "bold"))


def plan(found: Json, invented: Collection[Ref]) -> None:
    screen, context = Screen(), _context(found["selections"])
    versions = {s["bundle"]: s["version"] for moves in found["steps"] for s in moves}
    rows = [
        [("" if index else str(number), "bold"), *_row(move, context, versions)]
        for number, moves in enumerate(found["steps"], 1)
        for index, move in enumerate(moves)
    ]
    if rows:
        screen.table(["STEP", *_headers(context)], rows)
        screen.blank()
    if found["selections"]:
        screen.line(("In the end:", "bold"))
        _selections(screen, found["selections"], context)
        screen.blank()
    _conflicts(screen, found["conflicts"], invented, all_fixes=True)
    summary = (
        f"{count(len(rows), 'move')} in {count(len(found['steps']), 'step')}"
        if rows
        else "Nothing moves"
    )
    failures = f", and {count(len(found['conflicts']), 'conflict')}" if found["conflicts"] else ""
    screen.line((f"{summary}{failures}.", "bold"))


def _context(selections: Sequence[Json]) -> list[str]:
    """The columns that are worth their room."""
    worthwhile = {
        "NAMESPACE": len({s["namespace"] for s in selections}) > 1,
        "MACHINE": any(s["machine"] for s in selections),
        "CATALOG": len({s["catalog"] for s in selections} - {None}) > 1,
        "CHANNEL": any(s["channel"] for s in selections),
    }
    return [name for name, wanted in worthwhile.items() if wanted]


def _headers(context: Sequence[str]) -> list[str]:
    return [
        *(c for c in context if c in ("NAMESPACE", "MACHINE")),
        "PACKAGE",
        "VERSION",
        *(c for c in context if c in ("CATALOG", "CHANNEL")),
        "ACTION",
        "WHY",
    ]


def _selections(screen: Screen, selections: Sequence[Json], context: Sequence[str]) -> None:
    screen.table(_headers(context), [_row(selection, context, {}) for selection in selections])


def _row(selection: Json, context: Sequence[str], known: Mapping[str, str | None]) -> list[Cell]:
    state = selection["reason"] or selection["action"]
    style = _STYLES.get(state, "dim")
    version = selection["version"] or selection["bundle"]
    if selection["from"]:
        old = known.get(selection["from"]) or _shortened(selection["from"], selection)
        by_name = old == selection["from"] and version not in selection["bundle"]
        version = f"{old} -> {selection['bundle'] if by_name else version}"
    cells = {
        "NAMESPACE": (selection["namespace"] or "(cluster)", ""),
        "MACHINE": (selection["machine"] or "", ""),
        "PACKAGE": (
            selection["package"] or "(unknown)",
            "bold" if selection["action"] != "keep" else "",
        ),
        "VERSION": (version, ""),
        "CATALOG": (selection["catalog"] or "", ""),
        "CHANNEL": (selection["channel"] or "", ""),
        "ACTION": (f"keep: {state}" if selection["reason"] else state, style),
        "WHY": (selection["message"], ""),
    }
    return [cells[header] for header in _headers(context)]


def _shortened(old: str, new: Json) -> str:
    """The replaced bundle's name, less the prefix that the new one has before its version."""
    prefix = new["bundle"].removesuffix(new["version"] or "")
    return old.removeprefix(prefix) if prefix != new["bundle"] else old


def _conflicts(
    screen: Screen, conflicts: Sequence[Json], invented: Collection[Ref], all_fixes: bool
) -> None:
    namespaces = {
        request.split("/")[1]
        for c in conflicts
        for request in c["requests"]
        if request.count("/") > 1
    }
    for conflict in conflicts:
        first = conflict["requests"][0].split("/")
        place = f"In {first[1]}: " if len(namespaces) > 1 and len(first) > 2 else ""
        screen.message(place + conflict["message"], "bold red")
        for number, fix in enumerate(conflict["fixes"] if all_fixes else conflict["fixes"][:1]):
            _fix(screen, fix, "Or: " if number else "Fix: ", invented)
        if not all_fixes and len(conflict["fixes"]) > 1:
            others = count(len(conflict["fixes"]) - 1, "other fix", "other fixes")
            screen.line((f"`opresolve explain` has {others}.", "dim"))
        screen.blank()


def _fix(screen: Screen, fix: Json, lead: str, invented: Collection[Ref]) -> None:
    screen.line((lead, "bold green"), (fix["summary"], ""), hanging=len(lead))
    for edit, line in zip(fix["edits"], fix["command"].split("\n"), strict=True):
        if (
            Ref(edit["kind"], edit["namespace"] or "", edit["name"]) not in invented
        ):  # kubectl would not find it
            screen.verbatim(line, "cyan", indent=2)


def _summary(result: Json) -> str:
    states = Counter(
        f"to {s['action']}"
        if not s["reason"]
        else "held back"
        if s["reason"] in HELD_REASONS
        else "unchanged"
        for s in result["selections"]
    )
    order = sorted(states, key=lambda state: (not state.startswith("to "), state))
    parts = [f"{states[state]} {state}" for state in order]
    parts += [count(len(result["conflicts"]), "conflict")] if result["conflicts"] else []
    return f"{', '.join(parts)}." if parts else "There are no requests, and nothing is installed."
