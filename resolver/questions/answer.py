"""Putting the verdicts of every scope together into one Answer."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from resolver.explain.phrases import near_misses
from resolver.explain.warnings import worded
from resolver.kinds.context import Context
from resolver.questions import wording
from resolver.questions.question import Question
from resolver.questions.removal import if_removed
from resolver.questions.verdicts import Absent
from resolver.report.assessment import Assessment
from resolver.report.focus import Focus
from resolver.results.models import Answer, Problem
from resolver.timing.lateness import ran_out
from resolver.timing.schedule import Part


def answer(assessment: Assessment, focus: Focus, name: str, version: str | None) -> Answer:
    asked = list(_questions(focus, name, version))
    schedule = assessment.schedule

    def told(question: Question) -> str:
        verdicts = list(question.about_version(version) if version else question.about_package())
        if not version and question.scope.machine is None and question.is_present():
            verdicts.append(if_removed(question.standing, question.package))
        heading = [wording.place(question.scope)] if len(asked) > 1 else []
        return "\n".join([*heading, *map(wording.worded, verdicts)])

    parts = list(schedule.each("explaining", {q: Part.of(q.scope) for q in asked}, told).values())
    if not schedule.has_every_answer:
        parts.append(ran_out(schedule.unfinished))
    message = "\n\n".join(parts) or wording.worded(_absent(assessment.context, name))
    problems = assessment.problems(filter(focus.has_diagnosis, assessment.diagnoses))
    warnings = worded(filter(focus.has_warning, assessment.warnings))
    return Answer(
        package=asked[0].package if asked else name,
        version=version,
        resolved=schedule.has_every_answer and not any(one.has_failed() for one in asked),
        message="\n".join([message, *_told(problems), *(f"Warning: {one}" for one in warnings)]),
        problems=problems,
        warnings=warnings,
        unfinished=schedule.unfinished,
    )


def _questions(focus: Focus, name: str, version: str | None) -> Iterator[Question]:
    """A package that stands nowhere may still have lost to another, or have that version."""
    is_package = all(packages <= {name} for packages in focus.packages.values())
    if not is_package:
        return (
            Question(s, one) for s, packages in focus.packages.items() for one in sorted(packages)
        )
    questions = [Question(standing, name) for standing in focus.packages]
    asked = [question for question in questions if question.concerns_scope()]
    return iter(asked or [question for question in questions if version and question.entries])


def _told(problems: Sequence[Problem]) -> Iterator[str]:
    for problem in problems:
        yield f"{problem.severity.capitalize()} ({problem.code}): {problem.message}"
    if any(problem.fixes for problem in problems):
        yield "`opresolve explain` has the fixes."


def _absent(context: Context, package: str) -> Absent:
    catalogs = context.catalogs.all
    if homes := [catalog.name for catalog in catalogs if package in catalog.packages]:
        return Absent(package, homes, ())
    return Absent(
        package, (), near_misses(package, {name for c in catalogs for name in c.packages})
    )
