"""What OLM v0 has yet to finish, and its signs of progress."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from datetime import datetime

from resolver.common.phrases import join_names, placed, quoted, reported, title
from resolver.explain.conflicts.holds import evidence_of
from resolver.explain.fixes.proposals import nudge
from resolver.explain.problems.detector_input import DetectorInput, NamespaceState
from resolver.explain.problems.detectors.install_plans import contents
from resolver.explain.problems.detectors.olm_resolution import stopping_conflicts
from resolver.explain.problems.diagnosis import Diagnosis, Round, Stops, detector, member_names
from resolver.explain.problems.stalls import (
    READ_THE_LOG,
    Doubt,
    OpenTask,
    doubt_about_workloads,
    has_served_catalogs,
    is_as_olm_sees_it,
    judged,
    progress_of_workloads,
)
from resolver.kube.objects import health, objects, subscriptions, times
from resolver.kube.objects.health import PHASE, SINCE
from resolver.kube.objects.install_plans import STARTED
from resolver.kube.objects.objects import CREATED, DELETED, KubeObject, is_from_a_cluster
from resolver.kube.objects.resources import OPERATOR_CONDITION
from resolver.kube.objects.subscriptions import (
    INSTALLED_CSV,
    LAST_UPDATED,
    true_condition,
)
from variables.model.faults import BadField
from variables.model.holds import Condition, Hold, StaleStatus
from variables.model.requests import Member, Request

_CONNECTED = objects.time("status", "connectionState", "lastConnect")


@detector(Round.STALLS)
def stalled_namespaces(inputs: DetectorInput) -> Iterator[Diagnosis]:
    return judged(inputs, (task for one in inputs.namespaces for task in _tasks(inputs, one)))


def _tasks(inputs: DetectorInput, state: NamespaceState) -> Iterator[OpenTask]:
    """Each operator is judged by the first of: its plan, its CSV, its status, its next step."""
    members: list[Member] = [*state.requests, *state.scope.orphans]
    busy = {member for error in inputs.errors_of(*members) for member in error.members}
    for tasks in (_plans, _csvs, _statuses, _next_steps):
        for task in tasks(inputs, state, [member for member in members if member not in busy]):
            busy.update(task.members)
            yield task


def _plans(
    inputs: DetectorInput, state: NamespaceState, members: Sequence[Member]
) -> Iterator[OpenTask]:
    for plan in (plan for plan in state.plans if plan.is_live and not plan.is_waiting):
        requests = [request for request in state.requests_of(plan) if request in members]
        if not requests:
            continue
        obj, started = plan.obj, STARTED.or_default(plan.obj.data)
        pending = (true_condition(inputs.inventory[r.ref], "InstallPlanPending") for r in requests)
        has_waited = "RequiresApproval" in (plan.phase, *(said.reason for said in pending if said))
        is_undated = has_waited and not started and not any(times.edits_of(obj))
        evidence = [
            f"its phase is {plan.phase or 'empty'}{quoted(plan.message)}",
            f"it is to install {contents(plan, requests)}",
            READ_THE_LOG.format("catalog-operator"),
        ]
        doubt = Doubt.UNRECORDED if is_undated else None
        changes = [started, *times.changes_of(obj)]
        yield OpenTask(placed(obj.ref), requests, [obj.ref], evidence, changes, doubt)


def _csvs(
    inputs: DetectorInput, state: NamespaceState, members: Sequence[Member]
) -> Iterator[OpenTask]:
    for entry in dict.fromkeys(m.installed for m in members if m.installed and m.installed.holds):
        holds = [hold for hold in entry.holds if not isinstance(hold.evidence, BadField)]
        csvs = [inputs.inventory[ref] for ref in entry.objects]
        if not (csvs and any(hold.kind == "Progressing" for hold in holds)) or entry.terminating:
            continue
        changes = [time for csv in csvs for time in _progress_of_csv(inputs, csv)]
        is_up_to_olm = any(changes) or state.namespace.is_run_by_olm
        if is_up_to_olm and not _awaits_a_migration(csvs[0], holds):
            own = [member for member in members if member.installed is entry]
            evidence = list(_why_unfinished(csvs, holds))
            doubt = doubt_about_workloads(inputs, *csvs)
            yield OpenTask(placed(csvs[0].ref), own, entry.objects, evidence, changes, doubt)


def _awaits_a_migration(csv: KubeObject, holds: Sequence[Hold]) -> bool:
    """OLM keeps a CSV Pending for as long as the one that it replaces is not Upgradeable."""
    said = (hold.evidence for hold in holds if hold.kind == "NotUpgradeable")
    names = {one.source.name for one in said if not isinstance(one, StaleStatus | BadField)}
    return PHASE.or_default(csv.data) in ("", "Pending") and bool(names - {csv.ref.name})


def _why_unfinished(csvs: Sequence[KubeObject], holds: Sequence[Hold]) -> Iterator[str]:
    if leaving := [csv.ref.name for csv in csvs if csv.terminating]:
        yield f"it has replaced {join_names(leaving)}, whose deletion does not end"
        return
    telling = sorted(holds, key=lambda hold: hold.kind != "Progressing")[:2]
    yield from (evidence_of(hold) + quoted(hold.message, 400) for hold in telling)
    yield READ_THE_LOG.format("olm-operator")


def _progress_of_csv(inputs: DetectorInput, csv: KubeObject) -> Iterator[datetime | None]:
    """Going through a phase again is no progress."""
    phases = health.phases_since_success(inputs.reader, csv)
    arrivals = {str(one.get("phase")): times.CHANGED.or_default(one) for one in reversed(phases)}
    yield from (CREATED.or_default(csv.data), DELETED.or_default(csv.data), *arrivals.values())
    if PHASE.or_default(csv.data) not in arrivals:
        yield SINCE.or_default(csv.data)
    yield from progress_of_workloads(inputs, csv)
    if condition := inputs.inventory.get(csv.ref._replace(kind=OPERATOR_CONDITION.kind)):
        yield from times.within(condition.data)  # a migration may have just ended


def _statuses(
    inputs: DetectorInput, state: NamespaceState, members: Sequence[Member]
) -> Iterator[OpenTask]:
    """A Subscription that waits for a plan which is not given, or that lags behind its CSV."""
    is_manual = any(map(subscriptions.is_manual, state.namespace.subscriptions))
    for request, obj in state.seen_by_olm:
        plan, entry = state.current_plans.get(request), request.installed
        if request not in members or (plan and plan.is_waiting) or (entry and entry.holds):
            continue
        said = true_condition(obj, "InstallPlanPending")
        changes = _progress_of_subscription(obj)
        if entry and entry.objects and entry.bundle.name != INSTALLED_CSV.or_default(obj.data):
            evidence = f"its CSV {entry.bundle.name} has succeeded, but its status does not say so"
            changes += _progress_of_csv(inputs, inputs.inventory[entry.objects[0]])
        elif current := state.awaited_csv(obj):
            if not plan and (said.reason == "RequiresApproval" if said else is_manual):
                continue
            evidence = f"it is UpgradePending for {current}"
            evidence += f", and says {reported(said)}" if said else ""
        else:
            continue
        if subscriptions.is_run_by_olm(obj) and not inputs.context.invocation.is_unseen(obj.ref):
            lines = [evidence, READ_THE_LOG.format("catalog-operator")]
            remedies = [nudge(inputs.context, request)]
            yield OpenTask(placed(obj.ref), [request], [], lines, changes, remedies=remedies)


def _progress_of_subscription(obj: KubeObject) -> list[datetime | None]:
    return [LAST_UPDATED.or_default(obj.data), *times.changes_of(obj)]


def _next_steps(
    inputs: DetectorInput, state: NamespaceState, members: Sequence[Member]
) -> Iterator[OpenTask]:
    """Steps that are due, and in no plan. OLM plans for a whole namespace at once."""
    context, inventory = inputs.context, inputs.inventory
    due = [r for r in state.requests if r in members and _is_due(inputs, state, r)]
    if not due or not _can_resolve(inputs, state):
        return
    asking = [inventory[request.ref] for request in due]
    sources = [inventory.get(subscriptions.source_of(obj)) for obj in asking]
    connected = [_CONNECTED.or_default(source.data) if source else None for source in sources]
    is_known_to_olm = state.failures_from_olm or any(map(_unpacking, asking))
    is_dated = is_known_to_olm or any(
        not request.installed or (time and has_served_catalogs(request))
        for request, time in zip(due, connected, strict=True)
    )
    steps = join_names(title(entry.bundle) for entry in map(state.solution.chosen, due) if entry)
    evidence = f"{steps} is due for {member_names(due)}, and no InstallPlan has it"
    yield OpenTask(
        what=f"the next step in namespace {state.name}",
        members=due,
        objects=[],
        evidence=[evidence, *_why_no_plan(state, asking)],
        times=[*_progress_of_namespace(state), *connected],
        doubt=None if is_dated else Doubt.CATALOG,
        remedies=[nudge(context, due[0])],
    )


def _progress_of_namespace(state: NamespaceState) -> Iterator[datetime | None]:
    for obj in state.namespace.subscriptions:
        yield from _progress_of_subscription(obj)
    for obj in (*state.namespace.groups, *(plan.obj for plan in state.plans)):
        yield from times.changes_of(obj)
    for csv in state.csvs.by_name.values():
        if PHASE.or_default(csv.data) == "Succeeded":
            yield SINCE.or_default(csv.data)


def _unpacking(subscription: KubeObject) -> Condition | None:
    return true_condition(subscription, "BundleUnpacking")


def _is_due(inputs: DetectorInput, state: NamespaceState, request: Request) -> bool:
    obj, plan = inputs.inventory[request.ref], state.current_plans.get(request)
    has_begun = state.awaited_csv(obj) or (plan and plan.is_live)
    if has_begun or not state.needs_a_new_plan(request):
        return False
    is_new = "status" not in obj.data and is_from_a_cluster(obj)
    is_up_to_olm = is_new or subscriptions.is_run_by_olm(obj)
    return is_up_to_olm and not request.force and is_as_olm_sees_it(inputs.context, request)


def _can_resolve(inputs: DetectorInput, state: NamespaceState) -> bool:
    """False if something else tells why OLM makes no plan, or if OLM has not seen the namespace."""
    namespace, failures = state.namespace, state.failures_from_olm.values()
    return not (
        state.has_hand_over
        or stopping_conflicts(inputs, state)
        or not all(map(state.csvs_gone_since, failures))
        or any(one.stops >= Stops.RESOLUTION for one in inputs.errors_of(*state.scope.members))
        or any(
            inputs.context.invocation.is_unseen(obj.ref)
            for obj in (*namespace.subscriptions, *namespace.groups)
        )
    )


def _why_no_plan(state: NamespaceState, asking: Sequence[KubeObject]) -> Iterator[str]:
    unpacks = list(filter(None, map(_unpacking, asking)))
    if state.failures_from_olm:
        yield "its ResolutionFailed is left over, and names a CSV that is gone"
    elif not any("status" in obj.data for obj in asking):
        yield "OLM has written no status at all; see whether catalog-operator runs"
    elif unpacks:
        yield f"OLM says {reported(unpacks[0])}"
        yield "look at the unpack Job and its pod, in the namespace of the CatalogSource"
    else:
        yield (
            "OLM only logs some causes, such as a quota that forbids the unpack Job; read the log "
            "of catalog-operator"
        )
