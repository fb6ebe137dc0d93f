"""Namespaces that OLM itself fails to resolve. One failure stops a whole namespace."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from constraints import Claim
from resolver.common.phrases import join_names, quoted, reported, short
from resolver.common.warnings import CodedWarning, warning
from resolver.explain.fixes.catalog_uncertainty import lacks_catalog
from resolver.explain.fixes.proposals import nudge
from resolver.explain.problems.detector_input import GRACE_PERIOD, DetectorInput, NamespaceState
from resolver.explain.problems.diagnosis import Diagnosis, Round, Stops, detector, member_names
from resolver.kube.objects.alongside import REPLACES
from resolver.kube.objects.objects import CREATED
from resolver.kube.objects.subscriptions import INSTALLED_CSV, LAST_UPDATED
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


@detector(Round.RESOLUTION)
def disagreements(inputs: DetectorInput) -> Iterator[Diagnosis]:
    """Report each ResolutionFailed that no conflict, earlier diagnosis or hand-over explains."""
    for state in inputs.namespaces:
        failing = state.failures_from_olm
        if not failing or _real_conflicts(inputs, state):
            continue
        requests, condition = list(failing), next(iter(failing.values()))
        errors = inputs.errors_of(*state.scope.members)
        if causes := [one for one in errors if _accounts_for(one, state, condition)]:
            for cause in causes:
                inputs.also_stopped[cause] += requests
        elif gone := state.csvs_gone_since(condition):
            if not any(one.code == "stalled" for one in errors):
                yield _left_over(inputs, requests, gone)
        elif _is_about_csvs(condition) and _is_in_transit(inputs, state):
            inputs.reader.warnings += (_olm_waits(one.ref, condition) for one in requests)
        else:
            yield _disagreement(state, requests, condition)


def _left_over(
    inputs: DetectorInput, requests: Sequence[Request], gone: Sequence[str]
) -> Diagnosis:
    lines = [
        f"The ResolutionFailed in namespace {requests[0].ref.namespace} is left over, and is not "
        "a failure.",
        f"it names the CSV {join_names(gone)}, which is gone",
        "OLM clears it when it next resolves, which may take a quarter of an hour",
    ]
    remedy = nudge(inputs.context, requests[0])
    return Diagnosis("stale-condition", lines, requests, (), [remedy], "notice", Stops.OPERATOR)


def _disagreement(state: NamespaceState, requests: Sequence[Request], said: Condition) -> Diagnosis:
    start = f"OLM cannot resolve namespace {state.name}"
    verb = "says" if len(requests) == 1 else "say"
    evidence = f"{member_names(requests)} {verb} {reported(said)}"
    if state.solution.failures:  # a catalog was not supplied
        lines = [f"{start}, and the cause cannot be found without its catalogs.", evidence]
    else:
        lines = [
            f"{start}, and nothing here accounts for it.",
            evidence,
            "OLM may see other catalogs or objects than were given; if not, its status is "
            "stale, so read the log of catalog-operator",
        ]
    return Diagnosis("olm-disagrees", lines, requests, stops=Stops.NAMESPACE)


@detector()
def stopped_neighbours(inputs: DetectorInput) -> Iterator[Diagnosis]:
    for state in inputs.namespaces:
        conflicts = stopping_conflicts(inputs, state)
        if conflicts and (waiting := [r for r in state.requests if state.needs_a_new_plan(r)]):
            refs = [member.ref for conflict in conflicts for member in conflict.members]
            lines = [
                f"OLM will not move {member_names(waiting)}, although nothing is wrong there.",
                f"it resolves namespace {state.name} as a whole, so fix the conflict of "
                f"{join_names(map(short, refs))} first",
            ]
            yield Diagnosis("neighbour-failed", lines, waiting, refs, severity="warning")


def stopping_conflicts(inputs: DetectorInput, state: NamespaceState) -> list[Failure]:
    """The conflicts on which OLM's own resolver fails too."""
    conflicts = _real_conflicts(inputs, state)
    return conflicts if state.failures_from_olm else list(filter(_would_stop_olm, conflicts))


def _olm_waits(ref: Ref, condition: Condition) -> CodedWarning:
    text = (
        f"OLM says ResolutionFailed on {ref}, as it does while a new CSV takes over. Until that "
        f"ends, it moves nothing else in {ref.namespace}{quoted(condition.message, 400)}"
    )
    return warning("olm-waits", text, ref)


def _real_conflicts(inputs: DetectorInput, state: NamespaceState) -> list[Failure]:
    failures = state.solution.failures
    return [f for f in failures if not lacks_catalog(inputs.context, f.members[0])]


def _would_stop_olm(failure: Failure) -> bool:
    reasons = (rule.reason for _, rule in failure.cause.rules)
    claims = (rule for _, rule in failure.cause.rules if isinstance(rule, Claim))
    if any(isinstance(whole_resource(claim.resources[0]), Exclusive) for claim in claims):
        return False
    return not any(isinstance(reason, _OUR_FACTS) or reason in _OUR_LIMITS for reason in reasons)


def _accounts_for(error: Diagnosis, state: NamespaceState, condition: Condition) -> bool:
    members = (member for member in error.members if member.ref.namespace == state.name)
    names = (member.installed.bundle.name for member in members if member.installed)
    return error.stops >= Stops.RESOLUTION or any(name in condition.message for name in names)


def _is_about_csvs(condition: Condition) -> bool:
    """Whether the failure names no catalog but @existing, OLM's name for the installed CSVs."""
    named = re.findall(r"(?:catalogsource|from source) (\S+/\S+):", condition.message)
    return all("@existing" in source for source in named)


def _is_in_transit(inputs: DetectorInput, state: NamespaceState) -> bool:
    """OLM says ResolutionFailed during a hand-over, and until its status has caught up."""
    csvs = state.csvs
    if state.has_hand_over:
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
