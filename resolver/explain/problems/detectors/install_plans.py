"""InstallPlans and unpacks that have failed, cannot go on, or are gone."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from resolver.common.phrases import how_to_migrate, join_names, placed, quoted, reported
from resolver.explain.fixes import reinstalls
from resolver.explain.fixes.proposals import Harm, Proposal, name_of
from resolver.explain.problems.detector_input import DetectorInput, NamespaceState
from resolver.explain.problems.diagnosis import (
    Diagnosis,
    Round,
    Stops,
    detector,
    member_names,
    says,
)
from resolver.kube.objects import edits, objects
from resolver.kube.objects.conditions import timestamp
from resolver.kube.objects.install_plans import InstallPlan
from resolver.kube.objects.objects import CREATED, KubeObject
from resolver.kube.objects.subscriptions import (
    CURRENT_CSV,
    GENERATED_BY,
    INSTALLED_CSV,
    LAST_UPDATED,
    PLAN,
    true_condition,
)
from variables.model.bundles import Crd
from variables.model.requests import Request

_FAILED_UNPACK = (
    "a failed unpack is not retried: fix the cause, and delete its Job and ConfigMap in the "
    "namespace of the CatalogSource"
)
_STORED_VERSION = re.compile(
    r'risk of data loss updating "?([^\s":]+)"?: new CRD removes version (\S+)'
)
_WEBHOOK = re.compile(r"conversion webhook for ([^\s/]+)/\S+, Kind=(\w+) failed")
_LOST_SERVICE = re.compile(r'service "([^"]+)" not found')
_CONVERSION = objects.mapping("spec", "conversion")
_WITHOUT_THE_PLAN = "OLM makes a new one only if that one had created no CSV"
_IF_FORBIDDEN = "grant that right or raise that quota"
_IF_NOT_STARTED = "look at the OperatorGroup of its namespace"
_ONCE_FIXED = "once the cause is fixed"


def contents(plan: InstallPlan, requests: Sequence[Request]) -> str:
    return f"{join_names(plan.bundles) or 'bundles'} for {member_names(requests)}"


def deletion(plan: InstallPlan, then: str = "") -> Proposal:
    """Deleting a plan helps only if it is out of date, or has created nothing."""
    summary = f"delete the InstallPlan {plan.obj.ref.name}{then}"
    return Proposal(Harm.REPAIR, summary, [edits.delete(plan.obj)])


@detector()
def failed_plans(inputs: DetectorInput) -> Iterator[Diagnosis]:
    for state, plan, requests in inputs.current_plans():
        if plan.phase != "Failed":
            continue
        if stopped := [r for r in requests if _still_counts(inputs, state, r)]:
            made = [name for name in plan.bundles if name in state.csvs.by_name]
            lines = [
                f"{placed(plan.obj.ref)} has failed, and OLM does not retry it.",
                f"it was to install {contents(plan, stopped)}",
                f"it says{quoted(plan.message, 600)}" if plan.message else "it does not say why",
                *_known_cause(inputs, plan.message),
                f"it has already created the CSV {join_names(made)}" if made else "",
            ]
            remedies = _retries(inputs, plan, stopped, made)
            yield Diagnosis(
                "install-failed", lines, stopped, [plan.obj.ref], remedies, stops=Stops.RESOLUTION
            )


def _still_counts(inputs: DetectorInput, state: NamespaceState, request: Request) -> bool:
    """False if the operator has got past its failed plan in some other way."""
    data, plan = inputs.inventory[request.ref].data, state.current_plans[request]
    if not request.installed or CURRENT_CSV.or_default(data) in plan.bundles:
        return True
    if own := [b for b in map(state.bundle, plan.bundles) if b and b.package == request.package]:
        return any(request.compare(bundle, request.installed.bundle) > 0 for bundle in own)
    return PLAN.or_default(data) == plan.obj.ref.name


def _known_cause(inputs: DetectorInput, message: str) -> Iterator[str]:
    if "unpack" in message.lower():
        yield _FAILED_UNPACK
    if stored := _STORED_VERSION.search(message):
        yield f"the CRD {stored[1]} still stores {stored[2]}; {how_to_migrate([stored[2]])}"
    if webhook := _WEBHOOK.search(message):
        crd = _converted_crd(inputs, message)
        name = crd.ref.name if crd else Crd(*webhook.groups())
        if service := _LOST_SERVICE.search(message):
            yield (
                f"the CRD {name} converts through the Service {service[1]}, which is gone, as "
                "after an uninstall; every retry fails until its spec.conversion is fixed"
            )
        else:
            yield f"the CRD {name} converts through a webhook that does not answer; look at its pod"
        yield "its objects need not be deleted, and deleting the CRD would delete them all"


def _converted_crd(inputs: DetectorInput, message: str) -> KubeObject | None:
    webhook = _WEBHOOK.search(message)
    return inputs.inventory.crds.get(Crd(*webhook.groups())) if webhook else None


def _retries(
    inputs: DetectorInput, plan: InstallPlan, requests: Sequence[Request], made: Sequence[str]
) -> Iterator[Proposal]:
    """Reinstalling one operator of several would repair only that one, and delete the plan."""
    retry = _retry(plan, made)
    yield retry._replace(summary=f"{_ONCE_FIXED}, {retry.summary}")
    crd = _converted_crd(inputs, plan.message)
    if crd and _LOST_SERVICE.search(plan.message):
        summary = (
            f"back up the objects of {crd.ref.name}, switch its conversion off, and "
            f"{retry.summary}; until the operator has set its webhook again, an object that is "
            "written in another version than it is stored in can lose fields"
        )
        off = edits.patch(crd, _CONVERSION.patch({"strategy": "None", "webhook": None}))
        yield Proposal(Harm.REPAIR, summary, [off, *retry.edits], may_lose_data=True)
    entry = requests[0].installed
    if entry and plan.bundles == [entry.bundle.name] and entry.holds and len(entry.objects) == 1:
        for proposal in reinstalls.retry(inputs.context, requests[0], entry.bundle.name):
            yield proposal._replace(summary=f"{_ONCE_FIXED}, {proposal.summary}")


def _retry(plan: InstallPlan, made: Sequence[str]) -> Proposal:
    if not made:
        return deletion(plan, "; OLM then tries again")
    name = plan.obj.ref.name
    summary = f"restart the InstallPlan {name}; OLM then finishes all of it, and deletes nothing"
    return Proposal(Harm.REPAIR, summary, [plan.restart()])


@detector()
def failed_subscriptions(inputs: DetectorInput) -> Iterator[Diagnosis]:
    """An unpack comes before any plan, and a dump may have no plans at all."""
    for state in inputs.namespaces:
        for request, obj in state.seen_by_olm:
            has_plan = request in state.current_plans
            if said := true_condition(obj, "BundleUnpackFailed"):
                advice = [_FAILED_UNPACK]
            elif not has_plan and (said := true_condition(obj, "InstallPlanFailed")):
                advice = [*_known_cause(inputs, said.message), _about_absence(inputs, state, obj)]
            else:
                continue
            start = f"The install for {placed(obj.ref)} has failed, and OLM does not retry it."
            lines = [start, f"it says {reported(said)}", *advice]
            yield Diagnosis("install-failed", lines, [request])


def _about_absence(inputs: DetectorInput, state: NamespaceState, subscription: KubeObject) -> str:
    name = PLAN.or_default(subscription.data)
    plan = f"the InstallPlan {name}" if name else "its InstallPlan"
    if inputs.has_plans(state):
        return f"{plan} is gone, so it cannot be restarted; {_WITHOUT_THE_PLAN}"
    return f"{plan} is not among the objects; add installplans to the dump for a fix"


@detector(Round.SYMPTOMS)
def refused_plans(inputs: DetectorInput) -> Iterator[Diagnosis]:
    """OLM fails a plan after a minute of other errors, but never for these."""
    for _, plan, requests in inputs.current_plans():
        is_forbidden = plan.phase == "Installing" and "forbidden" in plan.message
        is_told = any(one.code.endswith("operator-group") for one in inputs.errors_of(*requests))
        if plan.is_live and (is_forbidden or (plan.cannot_start and not is_told)):
            lines = [
                f"{placed(plan.obj.ref)} cannot go on, although OLM keeps trying.",
                f"it is to install {contents(plan, requests)}",
                says(plan.message),
                f"{_IF_FORBIDDEN if is_forbidden else _IF_NOT_STARTED}; OLM then goes on by itself",
            ]
            yield Diagnosis("install-failed", lines, requests, [plan.obj.ref])


@detector()
def skipped_plans(inputs: DetectorInput) -> Iterator[Diagnosis]:
    """OLM writes a plan's status just after creating it, and never again if that fails."""
    for _, plan, requests in inputs.current_plans():
        ref, created = plan.obj.ref, CREATED.or_default(plan.obj.data)
        if not plan.obj.data.get("status") and created and not inputs.is_recent(created):
            lines = [
                f"{placed(ref)} has no status, and OLM will never process it.",
                f"it was created at {timestamp(created)}, for {member_names(requests)}",
            ]
            remedy = deletion(plan, "; OLM then makes a new one")
            yield Diagnosis("install-failed", lines, requests, [ref], [remedy])


@detector()
def lost_generators(inputs: DetectorInput) -> Iterator[Diagnosis]:
    """OLM looks that plan up until the Subscription's status refers to one."""
    for state in filter(inputs.has_plans, inputs.namespaces):
        plans = {plan.obj.ref.name for plan in state.plans}
        for obj in state.namespace.subscriptions:
            name = GENERATED_BY.or_default(obj.data)
            if name and str(name) not in plans and not PLAN.or_default(obj.data) and state.requests:
                lines = [
                    f"{placed(obj.ref)} keeps OLM from installing anything in its namespace.",
                    f"its annotation olm.generated-by names the InstallPlan {name}, which does "
                    "not exist",
                    "that happens when an exported Subscription is applied; OLM says so only in "
                    "its log",
                ]
                summary = f"remove that annotation from the Subscription {obj.ref.name}"
                change = edits.patch(obj, GENERATED_BY.patch(None))
                fixes = [Proposal(Harm.REPAIR, summary, [change])]
                yield Diagnosis(
                    "plan-missing", lines, state.requests, [obj.ref], fixes, stops=Stops.NAMESPACE
                )


@detector(Round.SYMPTOMS)
def lost_plans(inputs: DetectorInput) -> Iterator[Diagnosis]:
    """OLM makes no plan for the CSV that a Subscription's status has as its currentCSV."""
    for state in filter(inputs.has_plans, inputs.namespaces):
        for request, obj in state.seen_by_olm:
            name, plan = state.awaited_csv(obj), PLAN.or_default(obj.data)
            if not (name and plan) or request in state.current_plans or inputs.errors_of(request):
                continue
            if not inputs.is_recent(LAST_UPDATED.or_default(obj.data)):
                lines = [
                    f"{placed(obj.ref)} waits for {name}, which no InstallPlan will install.",
                    f"its InstallPlan {plan} is gone, and OLM makes no other while "
                    "status.currentCSV names that CSV",
                ]
                yield Diagnosis("plan-missing", lines, [request], (), _forgetting(inputs, request))


def _forgetting(inputs: DetectorInput, request: Request) -> Iterator[Proposal]:
    obj = inputs.inventory[request.ref]
    if installed := INSTALLED_CSV.or_default(obj.data):
        summary = (
            f"set the currentCSV of {name_of(request)} back to {installed}; OLM then makes a "
            "new InstallPlan"
        )
        yield Proposal(Harm.REPAIR, summary, [edits.patch(obj, CURRENT_CSV.patch(installed))])
    else:
        yield from reinstalls.resubscribe(inputs.context, request, CURRENT_CSV.or_default(obj.data))
