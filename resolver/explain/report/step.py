"""From an assessment to the Result of one step."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain

from resolver.common.results import Conflict, Edit, Result, Selection
from resolver.explain.problems.diagnosis import Diagnosis
from resolver.explain.report.assessment import Assessment, Focus
from resolver.explain.report.conflicts import add_fixes, conflict_of, distinct
from resolver.explain.report.selections import in_order, selections_of
from resolver.explain.report.warnings import Shown
from resolver.kube.kinds.context import Context
from resolver.kube.kinds.kind import Outcome
from resolver.kube.kinds.registry import KINDS
from resolver.kube.objects import edits
from variables.model.bundles import Entry
from variables.model.refs import Ref
from variables.model.requests import Request
from variables.solving.explained import ExplainedSolution
from variables.solving.failures import Failure


def updates(
    context: Context, selections: Mapping[Ref, Sequence[Selection]], conflicts: Sequence[Conflict]
) -> Iterator[Edit]:
    """``selections`` has every request, with what stands for it."""
    failures = {
        request: conflict.message for conflict in conflicts for request in conflict.requests
    }
    now = context.settings.now
    for ref in sorted(selections):
        obj = context.inventory[ref]
        outcome = Outcome(selections[ref], failures.get(str(ref)) if failures else None)
        if change := KINDS[ref.kind].status(obj, outcome, now):
            yield edits.patch(obj, {"status": change})


def step_result(assessment: Assessment, focus: Focus | None = None) -> Result:
    """Everything is explained first. Then each conflict gets a fix, and then it gets more."""
    failures = distinct(f for f in assessment.failures if not focus or focus.has_failure(f))
    shown = shown_of(assessment, focus)
    result = _explained(assessment, failures, focus, shown)
    if not (failures or shown.diagnoses):
        return result
    problems, schedule = assessment.problems(shown.diagnoses), assessment.schedule
    conflicts = add_fixes(
        result.conflicts, failures, assessment.trials, schedule, assessment.safeguard
    )
    return result.model_copy(
        update={"conflicts": conflicts, "problems": problems, "unfinished": schedule.unfinished}
    )


def status_result(assessment: Assessment) -> Result:
    """Only what a status needs: the result has no problems and no fixes."""
    return _explained(assessment, distinct(assessment.failures), None, shown_of(assessment, None))


def shown_of(assessment: Assessment, focus: Focus | None) -> Shown[Diagnosis]:
    warnings, diagnoses = assessment.warnings, assessment.diagnoses
    if focus:
        warnings = list(filter(focus.has_warning, warnings))
        diagnoses = list(filter(focus.has_diagnosis, diagnoses))
    return Shown(assessment.context, warnings, diagnoses)


def _explained(
    assessment: Assessment,
    failures: Sequence[Failure],
    focus: Focus | None,
    shown: Shown[Diagnosis],
) -> Result:
    context, reading, schedule = assessment.context, assessment.reading, assessment.schedule
    retired = sorted(csv for one in reading.namespaces for csv in one.csvs.retired())
    retired = [csv for csv in retired if not focus or csv.ref in focus.refs]
    selections: dict[ExplainedSolution, dict[Entry, Selection]] = {}
    for explained in assessment.solved_scopes:
        entries = explained.operators
        entries = [e for e in entries if (explained, e) in focus.entries] if focus else entries
        selections[explained] = dict(zip(entries, selections_of(explained, entries), strict=True))
    conflicts = [conflict_of(assessment.trials, failure, schedule) for failure in failures]
    has_a_status = conflicts or not assessment.inputs.is_blank  # a mere manifest gets none
    by_request = _by_request(assessment, focus, selections) if has_a_status else {}
    return Result(
        resolved=not conflicts and schedule.has_every_answer,
        selections=in_order(chain.from_iterable(own.values() for own in selections.values())),
        conflicts=conflicts,
        problems=[],
        updates=list(updates(context, by_request, conflicts)),
        retirements=list(map(edits.delete, retired)),
        unfinished=schedule.unfinished,
        **shown.fields,
    )


def _by_request(
    assessment: Assessment,
    focus: Focus | None,
    selections: Mapping[ExplainedSolution, Mapping[Entry, Selection]],
) -> dict[Ref, list[Selection]]:
    """Each request that has an answer, with what stands for it."""
    scopes = [explained.scope for explained in selections]
    requests = [r.ref for scope in scopes for r in scope.requests if not r.terminating]
    if not assessment.schedule.has_every_answer:  # an OS image has a scope for each machine
        late = {r.ref for scope in {*assessment.reading.scopes} - {*scopes} for r in scope.requests}
        requests = [ref for ref in requests if ref not in late]
    found: dict[Ref, list[Selection]] = {r: [] for r in requests if not focus or r in focus.refs}
    for explained, own in selections.items():
        for entry, selection in own.items():
            for member in explained.members.get(entry, ()):
                if isinstance(member, Request) and member.ref in found:
                    found[member.ref].append(selection)
    return found
