"""Results and plans, for a person."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from resolver.api.plan.request_edits import MoveCommands
from resolver.common.phrases import count
from resolver.common.results import SEVERITIES, Plan, Result, Selection
from resolver.kube.kinds.context import Context
from resolver.render.screen import Screen
from resolver.render.selections import (
    STYLES,
    Marks,
    columns_for,
    marks_of,
    row_of,
    table_of,
    worth_showing,
)
from resolver.render.troubles import Troubles, show_unfinished
from variables.solving.keep_reasons import HELD_BACK

_TOLD_AS = {"Unhealthy": "unhealthy", "Stranded": "stranded"}


def show_step(result: Result) -> None:
    screen, selections = Screen(), worth_showing(result.selections)
    if selections:
        _table(screen, selections, marks_of(selections, result.problems))
    troubles = Troubles(screen)
    troubles.conflicts(result.conflicts, most_fixes=1)
    troubles.headlines(result.problems)
    for edit in result.retirements:
        where = f" in namespace {edit.namespace}" if edit.namespace else ""
        screen.line((f"The replaced CSV {edit.name}{where} is now safe to delete.", ""))
    _end(screen, result)


def show_explanation(result: Result, has_stalled: bool) -> None:
    screen, selections = Screen(), worth_showing(result.selections)
    troubles = Troubles(screen)
    troubles.conflicts(result.conflicts)
    troubles.problems(result.problems)
    if selections and not (result.conflicts or result.problems or result.unfinished):
        if has_stalled:
            screen.line(
                ("Nothing is in conflict, but OLM may be stuck: see the warnings.", "bold yellow")
            )
        else:
            screen.line(("Nothing is in conflict.", "bold green"))
        screen.blank()
    told = {(problem.code, request) for problem in result.problems for request in problem.requests}
    has_namespaces = "NAMESPACE" in columns_for(selections)
    for selection in selections:
        if selection.reason and selection.reason in (*HELD_BACK, "Pinned"):
            name = f"{selection.package} {selection.version or selection.bundle}"
            name += f" on {selection.machine}" if selection.machine else ""
            name += f" in {selection.namespace}" if has_namespaces and selection.namespace else ""
            screen.line((f"{name} stays: ", "bold"), (selection.reason, STYLES[selection.reason]))
            if (_TOLD_AS.get(selection.reason), selection.request) not in told:
                screen.line((selection.message, ""), indent=2)
            screen.blank()
    _end(screen, result)


def show_plan(plan: Plan, context: Context) -> None:
    screen, selections = Screen(), worth_showing(plan.selections)
    columns, lines = columns_for(selections), MoveCommands(context).of_move
    rows = [
        [("" if index else str(number), "bold"), *row_of(move, columns)]
        for number, moves in enumerate(plan.steps, 1)
        for index, move in enumerate(moves)
    ]
    if rows:
        commands = [" && ".join(lines(move)) for moves in plan.steps for move in moves]
        table_of(["STEP", *columns], rows).show(screen, commands=commands)
        screen.blank()
    if selections:
        screen.line(("In the end:", "bold"))
        ends = table_of(columns, [row_of(one, columns) for one in selections])
        ends.show(screen, commands=[" && ".join(lines(one)) for one in selections])
        screen.blank()
    Troubles(screen).conflicts(plan.conflicts)
    if rows or selections or plan.conflicts or not plan.unfinished:
        screen.line((f"{plan_summary(plan)}.", "bold"))
        show_unfinished(screen, plan.unfinished)


def plan_summary(plan: Plan) -> str:
    moves = f"{count(sum(map(len, plan.steps)), 'move')} in {count(len(plan.steps), 'step')}"
    conflicts = f", and {count(len(plan.conflicts), 'conflict')}" if plan.conflicts else ""
    return (moves if plan.steps else "Nothing moves") + conflicts


def _end(screen: Screen, result: Result) -> None:
    if summary := step_summary(result):
        screen.line((f"{summary}.", "bold"))
        show_unfinished(screen, result.unfinished)
    elif not result.unfinished:
        screen.line(("There are no requests, and nothing is installed.", "bold"))


def _table(screen: Screen, selections: Sequence[Selection], marks: Marks) -> None:
    columns = columns_for(selections)
    rows = [row_of(s, columns, marks.get((s.namespace, s.bundle), "")) for s in selections]
    table_of(columns, rows).show(screen)
    screen.blank()


def step_summary(result: Result) -> str:
    states = Counter(map(_state, worth_showing(result.selections)))
    order = sorted(states, key=lambda state: (not state.startswith("to "), state))
    parts = [f"{states[state]} {state}" for state in order]
    if result.conflicts:
        parts.append(count(len(result.conflicts), "conflict"))
    severities = Counter(problem.severity for problem in result.problems)
    parts += (count(severities[one], one) for one in SEVERITIES if severities[one])
    return ", ".join(parts)


def _state(selection: Selection) -> str:
    if not selection.reason:
        return f"to {selection.action}"
    return "held back" if selection.reason in HELD_BACK else "unchanged"
