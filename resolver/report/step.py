"""From an assessment to the Result of one step."""

from __future__ import annotations

from collections.abc import Sequence

from resolver.explain.warnings import worded
from resolver.kube import edits
from resolver.kube.alongside import is_copy
from resolver.kube.objects import KubeObject
from resolver.kube.resources import CSV
from resolver.report import status
from resolver.report.assessment import Assessment
from resolver.report.conflicts import conflict_of, distinct
from resolver.report.fixing import Fixing
from resolver.report.focus import Focus
from resolver.report.selections import in_order, selection_of, why_it_and_no_better
from resolver.results.models import Result, Selection
from variables.model.refs import Ref
from variables.model.requests import Request
from variables.solving.failures import Failure


def step_result(assessment: Assessment, focus: Focus | None = None) -> Result:
    """Everything is explained first. Then each conflict gets a fix, and then it gets more."""
    failures, diagnoses = distinct(assessment.failures), assessment.diagnoses
    if focus:
        failures = distinct(filter(focus.has_failure, assessment.failures))
        diagnoses = list(filter(focus.has_diagnosis, diagnoses))
    result = _explained(assessment, failures, focus)
    if not (failures or diagnoses):
        return result
    fixing = Fixing(assessment.trials, failures, assessment.schedule, assessment.safeguard)
    problems = assessment.problems(diagnoses)
    fixing.find_first()
    fixing.find_rest()
    conflicts, unfinished = fixing.added_to(result.conflicts), assessment.schedule.unfinished
    return result.model_copy(
        update={"conflicts": conflicts, "problems": problems, "unfinished": unfinished}
    )


def status_result(assessment: Assessment) -> Result:
    """Only what a status needs: it has no problems and no fixes."""
    return _explained(assessment, distinct(assessment.failures), None)


def _explained(assessment: Assessment, failures: Sequence[Failure], focus: Focus | None) -> Result:
    context, reading, schedule = assessment.context, assessment.reading, assessment.schedule
    warnings, scopes = assessment.warnings, [standing.scope for standing in assessment.standings]
    requests = [r.ref for scope in scopes for r in scope.requests if not r.terminating]
    if not schedule.has_every_answer:  # an OS image has a scope for each machine
        late = {r.ref for scope in {*reading.scopes} - {*scopes} for r in scope.requests}
        requests = [ref for ref in requests if ref not in late]
    retired = sorted(csv for one in reading.namespaces for csv in one.csvs.retired())
    if focus:
        warnings = list(filter(focus.has_warning, warnings))
        requests = [ref for ref in requests if ref in focus.refs]
        retired = [csv for csv in retired if csv.ref in focus.refs]
    selections: list[Selection] = []
    by_request: dict[Ref, list[Selection]] = {ref: [] for ref in requests}
    for standing in assessment.standings:
        for entry in standing.entries:
            if focus is None or (standing, entry) in focus.entries:
                selections.append(
                    selection_of(standing, entry, why_it_and_no_better(standing, entry))
                )
                for member in standing.members.get(entry, ()):
                    if isinstance(member, Request) and member.ref in by_request:
                        by_request[member.ref].append(selections[-1])
    conflicts = [conflict_of(assessment.trials, failure, schedule) for failure in failures]
    return Result(
        resolved=not conflicts and schedule.has_every_answer,
        selections=in_order(selections),
        conflicts=conflicts,
        updates=list(status.updates(context, by_request, conflicts)),
        retire=_safe_everywhere(assessment, retired),
        retirements=list(map(edits.delete, retired)),
        warnings=worded(warnings),
        unfinished=schedule.unfinished,
    )


def _safe_everywhere(assessment: Assessment, retired: list[KubeObject]) -> list[str]:
    """A bare name is safe to delete only if no namespace still needs a CSV of that name."""
    if not retired:
        return []
    context, safe = assessment.context, {csv.ref for csv in retired}
    csvs = (*context.inventory.all(CSV), *context.invocation.other_csvs)
    needed = {csv.ref.name for csv in csvs if csv.ref not in safe and not is_copy(csv)}
    installed = {e.bundle.name for scope in assessment.reading.scopes for e in scope.installed}
    return sorted({ref.name for ref in safe} - needed - installed)
