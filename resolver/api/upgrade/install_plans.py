"""Making way for the one InstallPlan that holds a step."""

from __future__ import annotations

import time
from collections.abc import Hashable, Sequence

from resolver.api.upgrade.tracks import Step, StepFailed, Waiting, Writing
from resolver.common.phrases import join_names, short
from resolver.kube.objects import edits, subscriptions
from resolver.kube.objects.install_plans import InstallPlan, read_plan
from resolver.kube.objects.inventory import Inventory
from resolver.kube.objects.objects import KubeObject
from resolver.kube.objects.reading import Reader
from resolver.kube.objects.resources import INSTALL_PLAN
from resolver.kube.objects.subscriptions import SUBSCRIPTION
from variables.model.refs import Ref

_MOST_WRONG_PLANS = 2
_TO_CATCH_UP = 3.0  # seconds for the status of a Subscription to follow its plan
_NO_PLAN = dict.fromkeys(("installPlanRef", "installplan", "currentCSV", "state"))


def plans_in(inventory: Inventory) -> list[InstallPlan]:
    """The latest comes last."""
    objects = (obj for obj in inventory.all(INSTALL_PLAN) if not obj.terminating)
    return sorted((read_plan(Reader(inventory), obj) for obj in objects), key=lambda p: p.age)


class PlanSweeper:
    """Removes the plans that wait in the way of one step. OLM never revises such a plan.

    OLM forgets a deleted plan only if the Subscription already said InstallPlanPending. Otherwise
    that Subscription waits for good, and may keep its whole namespace from being resolved.
    """

    def __init__(self, inventory: Inventory, step: Step) -> None:
        self._step = step
        self._earlier = {plan.obj.ref for plan in plans_in(inventory)}
        self._wrong: set[Ref] = set()
        self._first_seen: dict[Hashable, float] = {}

    def next_action(self, inventory: Inventory) -> Writing | Waiting | None:
        """None once no plan waits but, perhaps, the step's. Raises StepFailed."""
        plans = plans_in(inventory)
        waiting = [plan for plan in plans if plan.is_waiting]
        for plan in waiting:
            if plan.bundles != self._step.bundles or plan is not waiting[-1]:
                return self.deletion(inventory, plan)
        for obj in _unaware(inventory):
            name = subscriptions.PLAN.or_default(obj.data)
            is_gone = name and all(plan.obj.ref.name != name for plan in plans)
            if is_gone and self._has_lasted((obj.ref, name)):
                change = edits.patch(obj, {"status": _NO_PLAN})
                return Writing(change, f"made {short(obj.ref)} forget {name}, which is gone")
        return None

    def deletion(self, inventory: Inventory, plan: InstallPlan) -> Writing | Waiting:
        ref = plan.obj.ref
        self._wrong |= {ref} - self._earlier
        if len(self._wrong) > _MOST_WRONG_PLANS:
            raise StepFailed("OLM keeps offering InstallPlans that are not just this step")
        named = {subscriptions.PLAN.or_default(obj.data) for obj in inventory.all(SUBSCRIPTION)}
        lagging = {subscriptions.PLAN.or_default(obj.data) for obj in _unaware(inventory)}
        if (ref.name in lagging or ref.name not in named) and not self._has_lasted(ref):
            return Waiting(f"OLM has yet to record {short(ref)}")
        what = f"{short(ref)}, which waited with {join_names(plan.bundles)}"
        return Writing(edits.delete(plan.obj), f"deleted {what}")

    def _has_lasted(self, state: Hashable) -> bool:
        now = time.monotonic()
        return now - self._first_seen.setdefault(state, now) >= _TO_CATCH_UP


def _unaware(inventory: Inventory) -> Sequence[KubeObject]:
    """The Subscriptions that wait for a plan, and do not say so in a condition."""
    pending = filter(subscriptions.is_pending, inventory.all(SUBSCRIPTION))
    return [obj for obj in pending if not subscriptions.true_condition(obj, "InstallPlanPending")]
