"""Where OLM, left to itself, would leave a plan."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby

from msgspec.structs import replace

from resolver.api.plan.steps import manual_namespaces
from resolver.common.phrases import title, version_of
from resolver.common.warnings import CodedWarning, warning
from resolver.kube.kinds.context import Context, Reading
from resolver.kube.objects.subscriptions import SUBSCRIPTION
from variables.model.bundles import Bundle, Entry
from variables.model.dropped_crds import runs_on
from variables.model.requests import Ambition, Member, Request
from variables.planning.group_plan import GroupPlan
from variables.solving.unattended import first_offer


def departures(
    context: Context, reading: Reading, plans: Sequence[GroupPlan]
) -> Iterator[CodedWarning]:
    """The first of each kind, for a request with a goal or a change of channel unknown to OLM."""
    run_by_olm = {one.name for one in reading.namespaces if one.is_run_by_olm}
    manual = manual_namespaces(context)
    for plan in plans:
        scope = plan.routes.scope
        has_a_goal = any(request.is_limited for request in scope.requests)
        for request in (r for r in scope.requests if r not in plan.end.failed and r.packages()):
            gives_way = request.ambition is not Ambition.BEST and has_a_goal
            stops_short = request.targets or gives_way
            is_special = stops_short or request.is_limited or request.candidates.switch
            if scope.namespace is None and stops_short:
                yield from _under_olm_v1(plan, request)
            elif scope.namespace in run_by_olm and is_special:
                found = _under_olm_v0(plan, request, scope.namespace in manual)
                yield from {one.code: one for one in reversed([*found])}.values()


def _under_olm_v1(plan: GroupPlan, request: Request) -> Iterator[CodedWarning]:
    end = plan.places[-1][request]
    if end and (taken := runs_on(plan.routes.scope, request, end)):
        yield _runs_past(request, end, taken)


def _runs_past(request: Request, old: Entry, taken: Entry) -> CodedWarning:
    text = f"{running_past(request, old.bundle, taken.bundle)}, past the plan."
    return warning("runs-past", f"{text} {how_to_hold(request)}.", request.ref)


def _under_olm_v0(plan: GroupPlan, request: Request, is_manual: bool) -> Iterator[CodedWarning]:
    own = request.candidates.channels
    states = zip(plan.places, plan.channels, strict=True)
    way = [one for one, _ in groupby((at[request], to.get(request, own)) for at, to in states)]

    def offered(entry: Entry, channels: tuple[str, ...]) -> Entry | None:
        candidates = replace(request.candidates, channels=channels, switch=())
        return first_offer(plan.routes.scope, replace(request, candidates=candidates), entry)

    for (entry, channels), (planned, later) in zip(way, [*way[1:], (None, own)], strict=True):
        if entry is None:
            continue
        taken = offered(entry, channels)
        if taken and not is_manual and (planned is None or later != channels):
            yield _runs_past(request, entry, taken)
        if planned and (taken := offered(entry, later)) and taken.bundle is not planned.bundle:
            text = never_offered(entry.bundle, taken.bundle, planned.bundle)
            yield warning("olm-differs", f"For {request.ref}, {text}", request.ref)


def never_offered(old: Bundle, taken: Bundle, planned: Bundle) -> str:
    return (
        f"OLM offers {version_of(taken)} after {title(old)}, and will never offer "
        f"{version_of(planned)} unless the former fails to resolve. `opresolve upgrade` makes it "
        "follow the plan."
    )


def running_past(request: Member, old: Bundle, taken: Bundle, where: str = "") -> str:
    """The start of a warning. ``where`` ends with a space, if it is given."""
    is_v0 = request.ref.kind == SUBSCRIPTION.kind
    return (
        f"{request.ref} {'has automatic approval' if is_v0 else 'upgrades automatically'}, so "
        f"{where}OLM would take {title(old)} on to {version_of(taken)}"
    )


def how_to_hold(request: Member) -> str:
    is_v0 = request.ref.kind == SUBSCRIPTION.kind
    by_hand = "set its installPlanApproval to Manual first" if is_v0 else "pin its version"
    return f"`opresolve upgrade` holds it; by hand, {by_hand}"
