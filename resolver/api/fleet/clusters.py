"""The rows of one cluster, from the assessment of ``explain`` and the planner of ``plan``."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from resolver.api.fleet.forecasts import Forecast, Forecasts, groups_of
from resolver.api.fleet.rows import Operator, row_of
from resolver.api.plan.result import conflicts_of, plans_of
from resolver.common.codes import ABOUT_INPUT
from resolver.common.errors import without_secrets
from resolver.common.results import Conflict, Problem
from resolver.common.schedule import raise_if_partial
from resolver.common.statuses import ClusterStatus, OperatorStatus
from resolver.common.warnings import CodedWarning
from resolver.explain.fixes.catalog_uncertainty import lacks_catalog, unread_catalogs
from resolver.explain.problems.diagnosis import Diagnosis
from resolver.explain.report.assessment import Assessment
from resolver.explain.report.conflicts import add_fixes, conflict_of, distinct
from resolver.explain.report.hops import Hops, check_hops
from resolver.explain.report.selections import is_part_of_olm, selection_of
from resolver.explain.report.warnings import Shown
from resolver.kube.kinds.context import Context
from resolver.kube.kinds.registry import for_planning, is_read_as_for_a_step, read
from variables.model.bundles import Entry, Guard
from variables.model.faults import CatalogUnknown
from variables.model.refs import Ref
from variables.model.requests import Member, Request
from variables.model.scope import Scope
from variables.solving.explained import ExplainedSolution
from variables.solving.failures import Failure


class Assessed(NamedTuple):
    """One cluster's part of a Status."""

    cluster: ClusterStatus
    operators: Sequence[OperatorStatus] = ()
    warnings: Sequence[CodedWarning] = ()
    """Those that are in no operator's row."""
    ignored: int = 0


def assess(name: str, context: Context, forecasts: Forecasts, *, with_details: bool) -> Assessed:
    """Raises Timeout, unless the time ran out only for fixes."""
    return _ClusterRows(name, context, forecasts, with_details).assessed()


def _by_bundle(explained: ExplainedSolution) -> dict[Entry | Member, list[Member]]:
    """The members by what stands for them after the next step. Several may share a bundle."""
    sharing = defaultdict(list)
    for member in explained.scope.members:
        is_leaving = isinstance(member, Request) and member.terminating and not member.installed
        if not (is_leaving or isinstance(member.installed, Guard)):
            sharing[explained.solution.chosen(member) or member].append(member)
    return sharing


def fully_assessed(context: Context) -> Assessment:
    """Raises Timeout if a part of the cluster has no answer."""
    assessment = Assessment(context)
    if not assessment.schedule.has_every_answer:
        raise_if_partial(assessment.schedule, context.settings.deadline)
    return assessment


def cluster_status(name: str, context: Context, problems: Sequence[Problem] = ()) -> ClusterStatus:
    settings, openshift = context.settings, context.platform.openshift
    return ClusterStatus(
        name=name,
        openshift_version=openshift.text if openshift else None,
        as_of=None if settings.is_dump else settings.today,
        problems=list(problems),
    )


class _ClusterRows:
    def __init__(
        self, name: str, context: Context, forecasts: Forecasts, with_details: bool
    ) -> None:
        self._name, self._context, self._with_details = name, context, with_details
        self._assessment = assessment = fully_assessed(context)
        self._planning = for_planning(context, context.settings.switch_channels or ())
        is_alike = is_read_as_for_a_step(self._planning, context)
        self._scopes = (assessment.reading if is_alike else read(self._planning)).scopes
        planned = forecasts.of(self._scopes, context.catalogs.all, context.settings.deadline)
        self._forecasts = {
            (scope.machine, member.ref): planned[member]
            for scope in self._scopes
            for member in scope.members
        }
        ways = [
            Hops(scope, request, arrivals)
            for scope in self._scopes
            for request in scope.requests
            if (arrivals := planned[request].arrivals)
        ]
        warnings = [*assessment.warnings, *check_hops(self._planning, self._scopes, ways)]
        self._shown = Shown(context, dict.fromkeys(warnings), assessment.diagnoses)
        self._unchecked = {
            m.ref for f in assessment.failures if self._is_unchecked(f) for m in f.members
        }
        self._conflicts: defaultdict[str, list[Conflict]] = defaultdict(list)
        for conflict in (*self._todays_conflicts(), *self._conflicts_on_the_way()):
            for request in conflict.requests:
                self._conflicts[request].append(conflict)

    def assessed(self) -> Assessed:
        rows, told = [], set[object]()
        for one in self._operators():
            problems = self._assessment.problems(one.diagnoses) if self._with_details else None
            rows.append(row_of(self._name, self._context, one, problems))
            told.update(one.diagnoses, one.warnings)
        rows.sort(key=lambda row: row.identity)
        others = [one for one in self._shown.diagnoses if one not in told]
        problems = [
            one.model_copy(update={"message": without_secrets(one.message)})
            for one in self._assessment.problems(others)
        ]
        cluster = cluster_status(self._name, self._context, problems)
        untold = [one for one in self._shown.warnings if one not in told]
        return Assessed(cluster, rows, untold, self._shown.ignored)

    def _operators(self) -> Iterator[Operator]:
        diagnoses: defaultdict[Member, list[Diagnosis]] = defaultdict(list)
        for one in self._shown.diagnoses:
            for member in (*one.members, *self._assessment.inputs.also_stopped.get(one, ())):
                diagnoses[member].append(one)
        warnings: defaultdict[Ref, list[CodedWarning]] = defaultdict(list)
        for said in (w for w in self._shown.warnings if w.code not in ABOUT_INPUT):
            for ref in said.objects:
                warnings[ref].append(said)
        for explained in self._assessment.solved_scopes:
            for chosen, members in _by_bundle(explained).items():
                member, step, refs = members[0], None, [one.ref for one in members]
                if isinstance(chosen, Entry):
                    member = explained.named.get(chosen) or member
                    if is_part_of_olm(step := selection_of(explained, chosen)):
                        continue
                forecast = self._forecasts.get((explained.scope.machine, member.ref), Forecast())
                yield Operator(
                    explained.scope,
                    member,
                    step,
                    path=[entry.bundle for entry in forecast.arrivals],
                    is_unchecked=not self._unchecked.isdisjoint(refs),
                    conflicts=[one for ref in refs for one in self._conflicts.get(str(ref), ())],
                    diagnoses=list(dict.fromkeys(d for one in members for d in diagnoses[one])),
                    warnings=sorted({said for ref in refs for said in warnings[ref]}),
                )

    def _is_unchecked(self, failure: Failure) -> bool:
        """Whether a catalog that was not supplied is, or may be, all that is wrong."""
        faults = (member.fault for member in failure.members if isinstance(member, Request))
        return (
            any(isinstance(fault, CatalogUnknown) and fault.slip_for for fault in faults)
            or any(lacks_catalog(self._context, member) for member in failure.members)
            or bool(unread_catalogs(self._context, failure.cause))
        )

    def _todays_conflicts(self) -> list[Conflict]:
        today = self._assessment
        failures = distinct(today.failures)
        conflicts = [conflict_of(today.trials, failure, today.schedule) for failure in failures]
        if not self._with_details:
            return conflicts
        fixed = add_fixes(conflicts, failures, today.trials, today.schedule, today.safeguard)
        pairs = zip(conflicts, fixed, strict=True)  # a row's message does not depend on the details
        return [plain.model_copy(update={"fixes": full.fixes}) for plain, full in pairs]

    def _conflicts_on_the_way(self) -> Iterator[Conflict]:
        """Those that only a plan has, such as a target that cannot be reached."""
        today, context = self._assessment, self._planning
        failed = {member.ref for failure in today.failures for member in failure.members}
        later = {ref for (_, ref), one in self._forecasts.items() if one.fails} - failed

        def has_one(scope: Scope) -> bool:
            return any(member.ref in later for member in scope.members)

        groups = (group for scope in filter(has_one, self._scopes) for group in groups_of(scope))
        for group in filter(has_one, groups):
            plans = plans_of(group, context.settings.deadline)
            for conflict in conflicts_of(context, plans, today.schedule, lambda: today):
                if own := [one for one in conflict.requests if Ref.parse(one) in later]:
                    yield conflict.model_copy(update={"requests": own})
