"""From an assessment to the Result of one step."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from resolver.common.results import Conflict, Edit, Result, Selection
from resolver.explain.conflicts.warnings import worded
from resolver.explain.report.assessment import Assessment
from resolver.explain.report.conflicts import Fixing, conflict_of, distinct
from resolver.explain.report.focus import Focus
from resolver.explain.report.selections import in_order, selection_of, why_it_and_no_better
from resolver.kube.kinds.context import Context
from resolver.kube.kinds.kind import Outcome
from resolver.kube.kinds.registry import KINDS
from resolver.kube.objects import edits
from resolver.kube.objects.alongside import is_copy
from resolver.kube.objects.objects import KubeObject
from resolver.kube.objects.resources import CSV
from variables.model.refs import Ref
from variables.model.requests import Request
from variables.solving.failures import Failure


def updates(
    context: Context, selections: Mapping[Ref, Sequence[Selection]], conflicts: Sequence[Conflict]
) -> Iterator[Edit]:
    """``selections`` has every request, with what stands for it."""
    failures = {
        request: conflict.message for conflict in conflicts for request in conflict.requests
    }
    for ref in sorted(selections):
        obj = context.inventory[ref]
        outcome = Outcome(selections[ref], failures.get(str(ref)) if failures else None)
        if change := KINDS[ref.kind].status(obj, outcome, context.settings.now):
            yield edits.patch(obj, {"status": change})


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
    warnings, scopes = (
        assessment.warnings,
        [explained.scope for explained in assessment.solved_scopes],
    )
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
    for explained in assessment.solved_scopes:
        for entry in explained.entries:
            if focus is None or (explained, entry) in focus.entries:
                selections.append(
                    selection_of(explained, entry, why_it_and_no_better(explained, entry))
                )
                for member in explained.members.get(entry, ()):
                    if isinstance(member, Request) and member.ref in by_request:
                        by_request[member.ref].append(selections[-1])
    conflicts = [conflict_of(assessment.trials, failure, schedule) for failure in failures]
    return Result(
        resolved=not conflicts and schedule.has_every_answer,
        selections=in_order(selections),
        conflicts=conflicts,
        updates=list(updates(context, by_request, conflicts)),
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
