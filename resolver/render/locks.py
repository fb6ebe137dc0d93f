"""The guards that hold OLM v0 to a plan's versions."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator

from resolver.common.fields import Json
from resolver.common.phrases import headline, placed
from resolver.common.results import Plan, Selection
from resolver.kube.objects import guards
from resolver.kube.objects.subscriptions import SUBSCRIPTION
from variables.model.refs import Ref

_SETTLED = ("runs-past", "olm-differs")


def can_be_guarded(one: Selection) -> bool:
    """Whether it is an operator of OLM v0 that could move, and that a guard can name."""
    kind = Ref.parse(one.request).kind if one.request else SUBSCRIPTION.kind
    is_orphan = one.reason == "Unmanaged" or (one.reason == "ResolutionFailed" and not one.request)
    is_known = one.namespace and one.package and one.version
    return bool(
        is_known and kind == SUBSCRIPTION.kind and not is_orphan and one.reason != "Terminating"
    )


def locks(selections: Iterable[Selection]) -> list[Json]:
    """One for each namespace, with a ceiling for each operator."""
    ceilings: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for one in filter(can_be_guarded, selections):
        ceilings[one.namespace or ""][one.package or ""] = f"<={one.version}"
    return [
        guards.new("lock", name, guards.within(ceilings[name])).data for name in sorted(ceilings)
    ]


def lock_warnings(plan: Plan) -> Iterator[str]:
    """What the locks leave out, and the plan's warnings but those that a lock settles."""
    yield from (one.message for one in plan.warning_details if one.code not in _SETTLED)
    yield from (
        f"held where it is, if it is installed: {headline(c.message)}" for c in plan.conflicts
    )
    for one in filter(can_be_guarded, plan.selections):
        lock = f"the lock of namespace {one.namespace}"
        if one.action == "install" and not one.request:
            yield f"{lock} requires {one.package}, so OLM installs that dependency at once."
        if "+" in str(one.version):
            yield f"{lock} cannot tell {one.package} {one.version} from a later rebuild of it."
    for one in plan.selections:
        if one.request and not (can_be_guarded(one) or one.machine or one.reason == "Terminating"):
            ref = Ref.parse(one.request)
            how = "its version is unknown" if ref.namespace else f"set its version to {one.version}"
            yield f"no lock holds {placed(ref)}: {how}."
