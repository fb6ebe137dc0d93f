"""Printing the answer of ``resolve``, ``explain`` or ``plan``, in the form that was asked for."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from resolver.api.diff.answers import changes_in
from resolver.common.results import AnswerChange, Plan, Result
from resolver.common.schedule import ran_out
from resolver.kube.kinds.context import Context
from resolver.render.data import print_result, print_warnings


class Compared(NamedTuple):
    before: Result | Plan
    after: Result | Plan


def print_answer(
    answer: Result | Plan,
    compared: Compared | None,
    context: Context,
    output: str | None,
    show: Callable[[], None],
) -> None:
    """With --apply, what that changes comes first. ``show`` is for a person."""
    changes = changes_in(*compared) if compared else None
    if compared and compared.before.unfinished:
        print_warnings([f"Without the manifests: {ran_out(compared.before.unfinished)}"])
    if output == "markdown":
        _print_markdown(answer, changes, context)
        return
    if not output:
        if changes is not None:
            from resolver.render.changes import show_answer_changes

            show_answer_changes(changes)
        show()
    print_result(answer, output, context.invocation.warnings, changes)


def _print_markdown(
    answer: Result | Plan, changes: Sequence[AnswerChange] | None, context: Context
) -> None:
    from resolver.render.changes import answer_changes_as_markdown
    from resolver.render.comments import as_markdown

    if changes is not None:
        print(answer_changes_as_markdown(changes), end="\n\n")
    print(as_markdown(answer, context))
