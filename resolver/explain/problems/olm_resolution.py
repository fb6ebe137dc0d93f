"""Namespaces that OLM itself fails to resolve. One failure stops a whole namespace."""

from __future__ import annotations

import re
from collections.abc import Iterator

from constraints import Claim
from resolver.common import phrases
from resolver.common.phrases import join_names, quoted, short
from resolver.common.warnings import CodedWarning, warning
from resolver.explain.fixes.catalog_uncertainty import lacks_catalog
from resolver.explain.problems.diagnosis import (
    GRACE_PERIOD,
    DetectorInput,
    Diagnosis,
    NamespaceState,
)
from resolver.kube.objects import subscriptions
from resolver.kube.objects.alongside import REPLACES
from resolver.kube.objects.objects import CREATED
from resolver.kube.objects.subscriptions import INSTALLED_CSV, LAST_UPDATED
from variables.model.bundles import Installed
from variables.model.holds import Condition
from variables.model.moves import Limit
from variables.model.policy import ByPolicy, Exclusive, RequiredByPolicy
from variables.model.refs import Ref
from variables.model.requests import Request
from variables.solving.failures import Failure
from variables.solving.waivers import whole_resource
from variables.sources import platform

# OLM's resolver has none of these rules.
_OUR_LIMITS = (Limit.RANGE, Limit.HOLD)
_OUR_FACTS = (
    platform.KubeTooOld,
    platform.OpenShiftTooNew,
    platform.WrongFormat,
    platform.WrongInstallMode,
    ByPolicy,
    RequiredByPolicy,
)


class OlmDisagrees(Diagnosis):
    code = "olm-disagrees"
    stops_namespace = True

    condition: Condition
    is_checked: bool
    """False if a catalog was not supplied."""

    def lines(self) -> Iterator[str]:
        start = f"OLM cannot resolve namespace {self.objects[0].namespace}"
        if self.is_checked:
            yield f"{start}, and nothing here accounts for it."
        else:
            yield f"{start}, and the cause cannot be found without its catalogs."
        verb, said = "says" if len(self.members) == 1 else "say", self.condition
        yield f"{self.member_names} {verb} {phrases.condition(said)}{quoted(said.message)}"
        if self.is_checked:
            yield (
                "OLM may see other catalogs or objects than were given; if not, its status is "
                "stale, so read the log of catalog-operator"
            )


def disagreements(inputs: DetectorInput) -> Iterator[OlmDisagrees]:
    """Report each ResolutionFailed that no conflict, earlier diagnosis or hand-over explains."""
    for state in inputs.namespaces:
        failing = _failing(state)
        if not failing or _real_conflicts(inputs, state):
            continue
        requests, condition = list(failing), next(iter(failing.values()))
        if causes := [one for one in inputs.found if _accounts_for(one, state, condition)]:
            for cause in causes:
                inputs.also_stopped[cause] += requests
        elif _is_about_csvs(condition) and _is_in_transit(inputs, state):
            inputs.reader.warnings += (_olm_waits(one.ref, condition) for one in requests)
        else:
            yield OlmDisagrees(condition, not state.solution.failures, members=requests)


class NeighbourFailed(Diagnosis):
    code = "neighbour-failed"
    severity = "warning"

    def lines(self) -> Iterator[str]:
        namespace, names = self.objects[0].namespace, join_names(map(short, self.objects))
        yield f"OLM will not move {self.member_names}, although nothing is wrong there."
        yield f"it resolves namespace {namespace} as a whole, so fix the conflict of {names} first"


def stopped_neighbours(inputs: DetectorInput) -> Iterator[NeighbourFailed]:
    for state in inputs.namespaces:
        conflicts = stopping_conflicts(inputs, state)
        if conflicts and (waiting := [r for r in state.requests if _needs_a_new_plan(state, r)]):
            refs = [member.ref for conflict in conflicts for member in conflict.members]
            yield NeighbourFailed(objects=refs, members=waiting)


def stopping_conflicts(inputs: DetectorInput, state: NamespaceState) -> list[Failure]:
    """The conflicts on which OLM's own resolver fails too."""
    conflicts = _real_conflicts(inputs, state)
    return conflicts if _failing(state) else list(filter(_would_stop_olm, conflicts))


def _olm_waits(ref: Ref, condition: Condition) -> CodedWarning:
    text = (
        f"OLM says ResolutionFailed on {ref}, as it does while a new CSV takes over. Until that "
        f"ends, it moves nothing else in {ref.namespace}{quoted(condition.message, 400)}"
    )
    return warning("olm-waits", text, ref)


def _failing(state: NamespaceState) -> dict[Request, Condition]:
    said = ((request, subscriptions.failure_from_olm(obj)) for request, obj in state.seen_by_olm)
    return {request: condition for request, condition in said if condition}


def _real_conflicts(inputs: DetectorInput, state: NamespaceState) -> list[Failure]:
    failures = state.solution.failures
    return [f for f in failures if not lacks_catalog(inputs.context, f.members[0])]


def _would_stop_olm(failure: Failure) -> bool:
    reasons = (rule.reason for _, rule in failure.cause.rules)
    claims = (rule for _, rule in failure.cause.rules if isinstance(rule, Claim))
    if any(isinstance(whole_resource(claim.resources[0]), Exclusive) for claim in claims):
        return False
    return not any(isinstance(reason, _OUR_FACTS) or reason in _OUR_LIMITS for reason in reasons)


def _needs_a_new_plan(state: NamespaceState, request: Request) -> bool:
    entry, plan = state.solution.chosen(request), state.current_plans.get(request)
    if entry is None or isinstance(entry, Installed):
        return False
    return not (plan and plan.is_live and entry.bundle.name in plan.bundles)


def _accounts_for(diagnosis: Diagnosis, state: NamespaceState, condition: Condition) -> bool:
    members = [m for m in diagnosis.members if m.ref.namespace == state.name]
    if diagnosis.fails_resolution:
        return bool(members)
    names = (member.installed.bundle.name for member in members if member.installed)
    return diagnosis.severity == "error" and any(name in condition.message for name in names)


def _is_about_csvs(condition: Condition) -> bool:
    """Whether the failure names no catalog but @existing, OLM's name for the installed CSVs."""
    named = re.findall(r"(?:catalogsource|from source) (\S+/\S+):", condition.message)
    return all("@existing" in source for source in named)


def _is_in_transit(inputs: DetectorInput, state: NamespaceState) -> bool:
    """OLM says ResolutionFailed during a hand-over, and until its status has caught up."""
    csvs = state.csvs
    if len(csvs.standing()) < len(csvs.by_name):
        return True
    for csv in csvs.by_name.values():
        if REPLACES.or_default(csv.data) and inputs.is_recent(CREATED.or_default(csv.data)):
            return True
    written = [time for _, obj in state.seen_by_olm if (time := LAST_UPDATED.or_default(obj.data))]
    for obj in state.namespace.subscriptions:
        name = state.namespace.csv_of(obj)
        if name in csvs.by_name and name != INSTALLED_CSV.or_default(obj.data):
            # If OLM has written a status long after the CSV appeared, this is no lag.
            created = CREATED.or_default(csvs.by_name[name].data)
            if not (created and written) or max(written) - created < GRACE_PERIOD:
                return True
    return False
