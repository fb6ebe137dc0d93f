"""Putting the verdicts of every scope together into one Answer."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from resolver.explain.phrases import near_misses
from resolver.explain.warnings import worded
from resolver.kinds.context import Context, Reading
from resolver.questions import wording
from resolver.questions.question import Question
from resolver.questions.verdicts import Absent
from resolver.report.step import next_step
from resolver.report.warnings import about_step
from resolver.results.models import Answer
from resolver.results.warnings import AnyWarning, ObjectWarning


def answer(context: Context, reading: Reading, package: str, version: str | None) -> Answer:
    solutions = (next_step(scope, context.settings.deadline) for scope in reading.scopes)
    questions = [Question(solution, package) for solution in solutions]
    asked = [question for question in questions if question.concerns_scope()]
    if version and not asked:
        asked = [question for question in questions if question.entries]
    parts = []
    for question in asked:
        verdicts = question.about_version(version) if version else question.about_package()
        heading = [wording.place(question.scope)] if len(asked) > 1 else []
        parts.append("\n".join([*heading, *map(wording.worded, verdicts)]))
    message = "\n\n".join(parts) or wording.worded(_absent(context, package))
    warnings = worded(_warnings_about(package, reading, asked))
    return Answer(
        package=package,
        version=version,
        resolved=not any(question.has_failed() for question in asked),
        message="\n".join([message, *(f"Warning: {warning}" for warning in warnings)]),
        warnings=warnings,
    )


def _absent(context: Context, package: str) -> Absent:
    catalogs = context.catalogs.all
    if homes := [catalog.name for catalog in catalogs if package in catalog.packages]:
        return Absent(package, homes, ())
    return Absent(
        package, (), near_misses(package, {name for c in catalogs for name in c.packages})
    )


def _warnings_about(
    package: str, reading: Reading, asked: Sequence[Question]
) -> Iterator[AnyWarning]:
    """Those about the package, about its requests, and about what they have installed."""
    members = [member for question in asked for member in question.members]
    refs = {member.ref for member in members}
    refs.update(ref for member in members if member.installed for ref in member.installed.objects)
    of_steps = (warning for question in asked for warning in about_step(question.standing))
    for warning in (*reading.warnings, *of_steps):
        if warning.package == package or (
            isinstance(warning, ObjectWarning) and warning.ref in refs
        ):
            yield warning
