"""Where OLM's own resolution of a namespace has stopped. It fails a namespace as a whole."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from constraints import Claim
from resolver.common.phrases import (
    quoted,
)
from resolver.common.warnings import CodedWarning, warning
from resolver.explain.fixes import catalog_uncertainty
from resolver.explain.problems import diagnoses as d
from resolver.explain.problems.detector_input import PATIENCE, DetectorInput, NamespaceState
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

_STOPS_OLM = (d.CatalogDown, d.CatalogMissing, d.NoOperatorGroup, d.CsvMissing, d.PlanFailed)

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


def disagreements(inputs: DetectorInput, found: Sequence[d.Diagnosis]) -> Iterator[d.OlmDisagrees]:
    """``found`` has the problems that could account for what OLM says."""
    for ns in inputs.namespaces:
        failing = _failing(ns)
        if not failing or _real_conflicts(inputs, ns):
            continue
        requests, condition = list(failing), next(iter(failing.values()))
        if causes := [one for one in found if _accounts_for(one, ns, condition)]:
            for cause in causes:
                inputs.also_stopped[cause] += requests
        elif _is_about_csvs(condition) and _is_in_transit(inputs, ns):
            inputs.reader.warnings += (_olm_waits(one.ref, condition) for one in requests)
        else:
            is_checked = not ns.explained.solution.failures
            refs = [request.ref for request in requests]
            yield d.OlmDisagrees(condition, is_checked, objects=refs, members=requests)


def stopped_neighbours(inputs: DetectorInput) -> Iterator[d.NeighbourFailed]:
    for ns in inputs.namespaces:
        conflicts = stopping_conflicts(inputs, ns)
        if conflicts and (waiting := [r for r in ns.requests if _needs_a_new_plan(ns, r)]):
            refs = [member.ref for conflict in conflicts for member in conflict.members]
            yield d.NeighbourFailed(objects=refs, members=waiting)


def stopping_conflicts(inputs: DetectorInput, ns: NamespaceState) -> list[Failure]:
    """Those on which OLM fails too."""
    conflicts = _real_conflicts(inputs, ns)
    return conflicts if _failing(ns) else list(filter(_would_stop_olm, conflicts))


def _olm_waits(ref: Ref, condition: Condition) -> CodedWarning:
    text = (
        f"OLM says ResolutionFailed on {ref}, as it does while a new CSV takes over. Until that "
        f"ends, it moves nothing else in {ref.namespace}{quoted(condition.message, 400)}"
    )
    return warning("olm-waits", text, ref)


def _failing(ns: NamespaceState) -> dict[Request, Condition]:
    said = ((request, subscriptions.failure_from_olm(obj)) for request, obj in ns.seen_by_olm)
    return {request: condition for request, condition in said if condition}


def _real_conflicts(inputs: DetectorInput, ns: NamespaceState) -> list[Failure]:
    failures = ns.explained.solution.failures
    return [
        f for f in failures if not catalog_uncertainty.lacks_catalog(inputs.context, f.members[0])
    ]


def _would_stop_olm(failure: Failure) -> bool:
    reasons = (rule.reason for _, rule in failure.cause.rules)
    claims = (rule for _, rule in failure.cause.rules if isinstance(rule, Claim))
    if any(isinstance(whole_resource(claim.resources[0]), Exclusive) for claim in claims):
        return False
    return not any(isinstance(reason, _OUR_FACTS) or reason in _OUR_LIMITS for reason in reasons)


def _needs_a_new_plan(ns: NamespaceState, request: Request) -> bool:
    entry, plan = ns.explained.solution.chosen(request), ns.current_plans.get(request)
    if entry is None or isinstance(entry, Installed):
        return False
    return not (plan and plan.is_live and entry.bundle.name in plan.bundles)


def _accounts_for(diagnosis: d.Diagnosis, ns: NamespaceState, condition: Condition) -> bool:
    members = [m for m in diagnosis.members if m.ref.namespace == ns.namespace.name]
    if isinstance(diagnosis, _STOPS_OLM):
        return bool(members)
    names = (member.installed.bundle.name for member in members if member.installed)
    return diagnosis.severity == "error" and any(name in condition.message for name in names)


def _is_about_csvs(condition: Condition) -> bool:
    """To OLM the installed CSVs are a catalog called @existing. A hand-over upsets no other."""
    named = re.findall(r"(?:catalogsource|from source) (\S+/\S+):", condition.message)
    return all("@existing" in source for source in named)


def _is_in_transit(inputs: DetectorInput, ns: NamespaceState) -> bool:
    """OLM says ResolutionFailed during a hand-over, and until its status has caught up."""
    csvs = ns.namespace.csvs
    if len(csvs.standing()) < len(csvs.by_name):
        return True
    for csv in csvs.by_name.values():
        if REPLACES.or_default(csv.data) and inputs.is_recent(CREATED.or_default(csv.data)):
            return True
    written = [time for _, obj in ns.seen_by_olm if (time := LAST_UPDATED.or_default(obj.data))]
    for obj in ns.namespace.subscriptions:
        name = ns.namespace.csv_of(obj)
        if name in csvs.by_name and name != INSTALLED_CSV.or_default(obj.data):
            # If OLM has written a status long after the CSV appeared, this is no lag.
            created = CREATED.or_default(csvs.by_name[name].data)
            if not (created and written) or max(written) - created < PATIENCE:
                return True
    return False
