"""The rows of one cluster, from the assessment of ``explain`` and the planner of ``plan``."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Literal, NamedTuple

from resolver.api.fleet.forecasts import Forecast, Forecasts, groups_of, plans_of
from resolver.api.plan.result import conflicts_of
from resolver.common import phrases
from resolver.common.codes import ABOUT_INPUT, WAITING, State, with_severities
from resolver.common.phrases import clip, headline
from resolver.common.results import Conflict, Selection
from resolver.common.schedule import raise_if_partial
from resolver.common.statuses import ClusterStatus, Details, OperatorStatus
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
from resolver.kube.objects.subscriptions import SUBSCRIPTION, is_manual
from variables.model.bundles import Bundle, Entry, Guard
from variables.model.candidates import InChannelOrder
from variables.model.faults import CatalogUnknown
from variables.model.refs import Ref
from variables.model.requests import Member, Request
from variables.model.scope import Scope, origins_of, support_of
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


class _Operator(NamedTuple):
    """Several requests may share one installed bundle."""

    explained: ExplainedSolution
    members: list[Member]
    entry: Entry | None
    """What stands after the next step. None if nothing can be installed."""

    @property
    def member(self) -> Member:
        return (self.entry and self.explained.member_of(self.entry)) or self.members[0]


def _operators(explained: ExplainedSolution) -> Iterator[_Operator]:
    sharing: defaultdict[object, list[Member]] = defaultdict(list)
    for member in explained.scope.members:
        is_leaving = isinstance(member, Request) and member.terminating and not member.installed
        if not (is_leaving or isinstance(member.installed, Guard)):
            sharing[explained.solution.chosen(member) or member].append(member)
    for chosen, members in sharing.items():
        yield _Operator(explained, members, chosen if isinstance(chosen, Entry) else None)


class _ClusterRows:
    def __init__(
        self, name: str, context: Context, forecasts: Forecasts, with_details: bool
    ) -> None:
        self._name, self._context, self._with_details = name, context, with_details
        self._assessment = assessment = Assessment(context)
        if not assessment.schedule.has_every_answer:
            raise_if_partial(assessment.schedule, context.settings.deadline)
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
        operators = [one for each in self._assessment.solved_scopes for one in _operators(each)]
        diagnoses: defaultdict[Member, list[Diagnosis]] = defaultdict(list)
        for one in self._shown.diagnoses:
            for member in (*one.members, *self._assessment.inputs.also_stopped.get(one, ())):
                diagnoses[member].append(one)
        warnings: defaultdict[Ref, list[CodedWarning]] = defaultdict(list)
        for said in (w for w in self._shown.warnings if w.code not in ABOUT_INPUT):
            for ref in said.objects:
                warnings[ref].append(said)
        rows, told = [], set[object]()
        for operator in operators:
            own = list(dict.fromkeys(d for m in operator.members for d in diagnoses[m]))
            notes = sorted({w for member in operator.members for w in warnings[member.ref]})
            if row := self._row(operator, own, notes):
                rows.append(row)
                told.update(own, notes)
        rows.sort(key=lambda row: row.identity)
        others = [one for one in self._shown.diagnoses if one not in told]
        settings, openshift = self._context.settings, self._context.platform.openshift
        cluster = ClusterStatus(
            name=self._name,
            openshift_version=openshift.text if openshift else None,
            as_of=None if settings.is_dump else settings.today,
            problems=self._assessment.problems(others),
        )
        untold = [one for one in self._shown.warnings if one not in told]
        return Assessed(cluster, rows, untold, self._shown.ignored)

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
        return [
            c.model_copy(update={"fixes": f.fixes}) for c, f in zip(conflicts, fixed, strict=True)
        ]

    def _conflicts_on_the_way(self) -> Iterator[Conflict]:
        """Those that only a plan has, such as a target that cannot be reached."""
        today, context = self._assessment, self._planning
        failed = {member.ref for failure in today.failures for member in failure.members}
        later = {ref for (_, ref), one in self._forecasts.items() if one.fails} - failed

        def has_one(scope: Scope) -> bool:
            return any(member.ref in later for member in scope.members)

        for group in (
            g for s in filter(has_one, self._scopes) for g in filter(has_one, groups_of(s))
        ):
            plans = plans_of(group, context.settings.deadline)
            for conflict in conflicts_of(context, plans, today.schedule, lambda: today):
                if own := [one for one in conflict.requests if Ref.parse(one) in later]:
                    yield conflict.model_copy(update={"requests": own})

    def _row(
        self, operator: _Operator, diagnoses: Sequence[Diagnosis], warnings: Sequence[CodedWarning]
    ) -> OperatorStatus | None:
        member, scope, entry = operator.member, operator.explained.scope, operator.entry
        step = selection_of(operator.explained, entry) if entry else None
        if step and is_part_of_olm(step):
            return None
        refs = [one.ref for one in operator.members]
        conflicts = [conflict for ref in refs for conflict in self._conflicts.get(str(ref), ())]
        path = [
            e.bundle for e in self._forecasts.get((scope.machine, member.ref), Forecast()).arrivals
        ]
        state = _state(not self._unchecked.isdisjoint(refs), conflicts, diagnoses, step, path)
        running = member.installed.bundle if member.installed else None
        package = (
            (step and step.package) or member.package or (step and step.bundle) or member.ref.name
        )
        support = running and support_of(scope, member, running)
        codes = [*(one.code for one in diagnoses), *(one.code for one in warnings)]
        words = {word for one in diagnoses for word in with_severities(one.code, one.severity)}
        words.update(word for one in warnings for word in with_severities(one.code, "warning"))
        if step and step.reason and not self._ignores(step.reason.lower(), package):
            words.add(step.reason)
        why = step.message if step and step.reason != "ResolutionFailed" else ""
        if step and not step.reason:
            why = f"The next step is to {step.version or step.bundle}: {why}"
        texts = [*(one.message for one in conflicts), *(one.message for one in diagnoses)]
        if why and not (state == "stranded" and "stranded" in codes):
            texts.insert(0 if state == "held" else len(texts), why)
        texts += (one.message for one in warnings)
        details = None
        if self._with_details:
            versions, problems = list(map(_label, path)), self._assessment.problems(diagnoses)
            why = f"It stays: {why}" if why and step and step.reason else why
            details = Details(why, versions, conflicts, problems, [w.message for w in warnings])
        return OperatorStatus(
            cluster=self._name,
            namespace=scope.namespace,
            package=package,
            version=_version(running),
            channel=_channel(member, entry),
            catalog=_catalog(member, entry),
            approval=self._approval(member),
            state=state,
            next=step.version if step and not step.reason else None,
            target=_version(path[-1] if path else running),
            hops=len(path),
            latest=_version(_latest(scope, member, running or Bundle("", package))),
            support_ends=support.ends if support else None,
            codes=list(dict.fromkeys(codes)),
            message=clip(" ".join(map(phrases.on_one_line, dict.fromkeys(texts))), 3000),
            note=_with_breach(_note(state, conflicts, diagnoses, warnings, step), diagnoses),
            machine=scope.machine or None,
            words=tuple(sorted(words)),
            is_warned="data-loss" in codes or any(one.severity != "notice" for one in diagnoses),
            details=details,
        )

    def _ignores(self, code: str, package: str) -> bool:
        return any(one.covers(code, [package]) for one in self._context.settings.ignore)

    def _approval(self, member: Member) -> Literal["Automatic", "Manual"] | None:
        if member.ref.kind != SUBSCRIPTION.kind:
            return None
        return "Manual" if is_manual(self._context.inventory[member.ref]) else "Automatic"


def _state(
    is_unchecked: bool,
    conflicts: Collection[Conflict],
    diagnoses: Collection[Diagnosis],
    step: Selection | None,
    path: Collection[Bundle],
) -> State:
    if is_unchecked:
        return "unchecked"
    if conflicts or not step or any(one.severity == "error" for one in diagnoses):
        return "stuck"
    match step.reason:
        case None:
            return "waiting" if any(one.code in WAITING for one in diagnoses) else "behind"
        case "Unmanaged" | "Terminating":
            return "unmanaged"
        case "Stranded":
            return "stranded"
        case "UpToDate":
            return "behind" if path else "current"
    return "held"


def _note(
    state: State,
    conflicts: Sequence[Conflict],
    diagnoses: Sequence[Diagnosis],
    warnings: Sequence[CodedWarning],
    step: Selection | None,
) -> str:
    """What accounts for the state, or else the first thing that is wrong."""
    if conflicts:
        first, *causes = map(str.strip, conflicts[0].message.split("\n"))
        if len(conflicts[0].requests) > 1:
            return " ".join([first, *causes[-1:]])
        return "; ".join(causes[1:][-2:] or causes[-1:] or [first])
    if step and state in ("unmanaged", "held", "stranded"):
        return step.message
    waiting = [one for one in diagnoses if state == "waiting" and one.code in WAITING]
    texts = [
        *(headline(one.message) for one in (*waiting, *diagnoses)),
        *(w.message for w in warnings),
    ]
    return texts[0] if texts else ""


def _with_breach(note: str, diagnoses: Sequence[Diagnosis]) -> str:
    """Whatever its state, a forbidden operator is told with the version that would do."""
    for one in (one for one in diagnoses if one.code == "forbidden"):
        first, _, *rest = map(str.strip, one.message.split("\n"))
        own = " ".join([first, *rest[-1:]])
        return own if note == first else f"{note.removesuffix('.')}. {own}"
    return note


def _version(bundle: Bundle | None) -> str | None:
    return (bundle.version or bundle.tag or None) if bundle else None


def _label(bundle: Bundle) -> str:
    return str(_version(bundle) or bundle.name)


def _channel(member: Member, entry: Entry | None) -> str | None:
    """The channel that it follows, or else the one in which its bundle was found."""
    followed = member.candidates.channels if isinstance(member, Request) else ()
    return ",".join(followed) or (entry.channel if entry else "") or None


def _catalog(member: Member, entry: Entry | None) -> str | None:
    if isinstance(member, Request):
        if len(own := member.packages()) == 1:
            return own[0].catalog
        if isinstance(member.candidates, InChannelOrder) and not own:
            return member.candidates.source or None
    return (entry.catalog if entry else "") or None


def _latest(scope: Scope, member: Member, bundle: Bundle) -> Bundle | None:
    highest = (package.latest for package in origins_of(scope, member, bundle))
    given = (e.bundle for e in member.candidates.given) if isinstance(member, Request) else ()
    return max((*filter(None, highest), *given), key=lambda one: one.rank, default=None)
