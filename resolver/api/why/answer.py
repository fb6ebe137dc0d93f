"""``why``: why a package is installed and not moving, or why a version was not chosen."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Unpack

from resolver.api.inputs.cluster import Cluster, context_for
from resolver.api.why import wording
from resolver.api.why.question import Question
from resolver.api.why.verdicts import Absent, IfRemoved
from resolver.common.options import Options
from resolver.common.phrases import near_misses
from resolver.common.results import Answer, Problem
from resolver.common.schedule import Part, raise_if_partial, ran_out
from resolver.explain.report.assessment import Assessment
from resolver.explain.report.focus import Focus
from resolver.explain.report.selections import in_order, selection_of
from resolver.explain.report.step import shown_of
from resolver.kube.objects.inventory import Objects
from variables.model.bundles import Entry
from variables.model.catalog import Catalog
from variables.solving.explained import ExplainedSolution
from variables.solving.rules import Need


def if_removed(explained: ExplainedSolution, package: str) -> IfRemoved:
    """It counts what is installed today, and what the next step installs."""
    present = dict.fromkeys([*explained.scope.installed, *explained.entries])
    rules = explained.solution.rules
    needs = [need for entry in present for need in rules.needs(entry)]

    def is_met_only_by(need: Need, gone: set[str]) -> bool:
        providers = {entry.bundle.package for entry in need.candidates if entry in present}
        return bool(providers) and providers <= gone

    gone, broken = {package}, dict[str, Need]()
    while more := [n for n in needs if _name(n.owner) not in gone and is_met_only_by(n, gone)]:
        for need in more:
            broken.setdefault(_name(need.owner), need)
        gone.update(broken)
    return IfRemoved(package, list(broken.values()))


def _name(entry: Entry) -> str:
    return entry.bundle.package or entry.bundle.name


def answer(assessment: Assessment, focus: Focus, name: str, version: str | None) -> Answer:
    asked = list(_questions(focus, name, version))
    schedule = assessment.schedule

    def told(question: Question) -> str:
        verdicts = list(question.about_version(version) if version else question.about_package())
        if not version and question.scope.machine is None and question.is_present():
            verdicts.append(if_removed(question.explained, question.package))
        heading = [wording.place(question.scope)] if len(asked) > 1 else []
        return "\n".join([*heading, *map(wording.worded, verdicts)])

    parts = list(schedule.each("explaining", {q: Part.of(q.scope) for q in asked}, told).values())
    if not schedule.has_every_answer:
        parts.append(ran_out(schedule.unfinished))
    message = "\n\n".join(parts) or wording.worded(_absent(assessment, name))
    shown = shown_of(assessment, focus)
    problems, warnings = assessment.problems(shown.diagnoses), shown.fields["warnings"]
    is_known = asked or any(name in catalog.packages for catalog in assessment.context.catalogs.all)
    return Answer(
        package=asked[0].package if asked else name,
        version=version,
        resolved=bool(is_known and schedule.has_every_answer)
        and not any(one.has_failed() for one in asked),
        selections=in_order(selection_of(*pair) for pair in focus.entries),
        message="\n".join([message, *_told(problems), *(f"Warning: {one}" for one in warnings)]),
        problems=problems,
        unfinished=schedule.unfinished,
        **shown.fields,
    )


def _questions(focus: Focus, name: str, version: str | None) -> Iterator[Question]:
    """A package that stands nowhere may still have lost to another, or have that version."""
    is_package = all(packages <= {name} for packages in focus.packages.values())
    if not is_package:
        return (
            Question(s, one) for s, packages in focus.packages.items() for one in sorted(packages)
        )
    questions = [Question(explained, name) for explained in focus.packages]
    asked = [question for question in questions if question.concerns_scope()]
    return iter(asked or [question for question in questions if version and question.entries])


def _told(problems: Sequence[Problem]) -> Iterator[str]:
    for problem in problems:
        yield f"{problem.severity.capitalize()} ({problem.code}): {problem.message}"
    if any(problem.fixes for problem in problems):
        yield "`opresolve explain` has the fixes."


def _absent(assessment: Assessment, package: str) -> Absent:
    catalogs = assessment.context.catalogs.all
    if homes := [catalog.name for catalog in catalogs if package in catalog.packages]:
        return Absent(package, homes, ())
    known = {member.package for scope in assessment.reading.scopes for member in scope.members}
    known.update(name for catalog in catalogs for name in catalog.packages)
    return Absent(package, (), near_misses(package, known))


def why(
    catalogs: Cluster | Iterable[Catalog],
    objects: Objects | str | None = None,
    package: str | None = None,
    version: str | None = None,
    **options: Unpack[Options],
) -> Answer:
    """Explain the next step for one package or, given a version, why that one is not chosen.

    The call is ``why(cluster, package, version)``, or has ``catalogs, objects`` for the cluster.
    ``package`` may also be the name of a request or of a CSV, and ``version`` that of a bundle.
    The answer covers each scope that has the package, and carries its problems and warnings.
    Raises InputError and Timeout.
    """
    if isinstance(objects, str):
        objects, package, version = None, objects, package or version
    if package is None:
        raise TypeError("why needs a package")
    assessment = Assessment(context_for(catalogs, objects, options))
    found = answer(assessment, Focus(assessment, [package]), package, version)
    return raise_if_partial(found, assessment.schedule.deadline)
