"""A result or a plan as Markdown, for a comment on a pull request."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from resolver.api.plan.request_edits import MoveCommands
from resolver.common.results import Conflict, Fix, Plan, Problem, Result, Selection
from resolver.common.schedule import ran_out
from resolver.kube.kinds.context import Context
from resolver.render import markdown
from resolver.render.results import plan_summary, step_summary
from resolver.render.selections import columns_for, marks_of, row_of, worth_showing
from resolver.render.troubles import lead_of
from variables.solving.keep_reasons import HELD_BACK


def as_markdown(answer: Result | Plan, context: Context) -> str:
    parts = list(_of_plan(answer, context) if isinstance(answer, Plan) else _of_step(answer))
    notes = [*([ran_out(answer.unfinished)] if answer.unfinished else []), *answer.warnings]
    return "\n\n".join(filter(None, [*parts, markdown.bullets(notes)]))


def troubles(found: Sequence[Conflict | Problem]) -> Iterator[str]:
    for one in found:
        label = "Conflict" if isinstance(one, Conflict) else f"{one.severity.title()} ({one.code})"
        headline, *causes = one.message.split("\n")
        yield f"**{label}:** {markdown.text(headline)}"
        yield markdown.block(line.removeprefix("  ") for line in causes) if causes else ""
        yield from fixes(one.fixes)


def fixes(found: Sequence[Fix]) -> Iterator[str]:
    for number, fix in enumerate(found):
        yield lead_of(fix, number) + markdown.text(fix.summary)
        if fix.command:
            yield markdown.block(fix.command.splitlines(), "sh")


def _of_step(result: Result) -> Iterator[str]:
    """Operators that are up to date are only counted."""
    yield f"**{step_summary(result) or 'There are no requests'}.**"
    selections = worth_showing(result.selections)
    columns, marks = columns_for(selections), marks_of(selections, result.problems)
    rows = [
        [text for text, _ in row_of(one, columns, marks.get((one.namespace, one.bundle), ""))]
        for one in selections
        if not one.reason or one.reason in HELD_BACK
    ]
    yield markdown.table(map(str.title, columns), rows) if rows else ""
    yield from troubles([*result.conflicts, *result.problems])


def _of_plan(plan: Plan, context: Context) -> Iterator[str]:
    yield f"**{plan_summary(plan)}.**"
    columns = columns_for(worth_showing(plan.selections))
    rows = [
        [str(number), *(text for text, _ in row_of(move, columns))]
        for number, moves in enumerate(plan.steps, 1)
        for move in moves
    ]
    yield markdown.table(["Step", *map(str.title, columns)], rows) if rows else ""
    commands = MoveCommands(context)
    for number, moves in enumerate(plan.steps, 1):
        yield from _commands(f"For step {number}:", moves, commands)
    yield from _commands("In the end:", plan.selections, commands)
    yield from troubles(plan.conflicts)


def _commands(title: str, moves: Sequence[Selection], commands: MoveCommands) -> Iterator[str]:
    if lines := [line for move in moves for line in commands.of_move(move)]:
        yield title
        yield markdown.block(lines, "sh")
