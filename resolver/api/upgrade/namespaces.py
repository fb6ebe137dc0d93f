"""Steering OLM v0 with a guard. The guard is always written before whatever makes OLM resolve."""

from __future__ import annotations

import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import UTC, datetime

from resolver.api.inputs.live import LiveCluster
from resolver.api.resolve import resolve
from resolver.api.upgrade.install_plans import PlanSweeper, plans_in
from resolver.api.upgrade.tracks import (
    NO_STEP,
    Action,
    Locked,
    Refusal,
    Step,
    StepFailed,
    Track,
    Waiting,
    Writing,
)
from resolver.common.fields import Json
from resolver.common.options import Options
from resolver.common.phrases import headline, join_names, placed, quoted, short, title
from resolver.common.results import Edit, Result, Write
from resolver.explain.fixes.proposals import nudge
from resolver.explain.problems.detectors.approvals import WaitingPlan
from resolver.explain.problems.detectors.olm_resolution import stopping_conflicts
from resolver.explain.report.assessment import Assessment
from resolver.explain.report.conflicts import conflict_of
from resolver.kube.kinds.context import Context
from resolver.kube.kinds.registry import read
from resolver.kube.kinds.subscription import new_subscription
from resolver.kube.objects import alongside, edits, guards, resources, subscriptions
from resolver.kube.objects.csvs import PROPERTIES
from resolver.kube.objects.guards import STEP
from resolver.kube.objects.health import PHASE, SINCE
from resolver.kube.objects.install_plans import InstallPlan
from resolver.kube.objects.kubectl import chained
from resolver.kube.objects.management import manager_of, operator_policy_of
from resolver.kube.objects.objects import KubeObject
from resolver.kube.objects.reading import FORCE_ANNOTATION, RANGE_ANNOTATION
from resolver.kube.objects.resources import CSV, INSTALL_PLAN
from resolver.kube.objects.subscriptions import NUDGE, SUBSCRIPTION
from variables.model.bundles import Bundle
from variables.model.catalog import PrioritizedCatalog, packages_named
from variables.model.moves import OneStep
from variables.model.refs import Ref
from variables.model.scope import Scope
from variables.solving.solution import Solution
from variables.solving.unattended import first_offer, solution_by_olm

_WATCHED = (SUBSCRIPTION, INSTALL_PLAN, CSV, resources.DEPLOYMENT, resources.OPERATOR_CONDITION)
_WITHOUT_OUR_ANNOTATIONS = edits.combined(
    RANGE_ANNOTATION.patch(None), FORCE_ANNOTATION.patch(None)
)

# In seconds.
_TO_NOTICE = 1.5  # OLM resolves from a cache, which a new guard has to reach first
_TO_NOTICE_A_CHANGE = 0.25  # OLM does not show when a changed guard has reached that cache
_FIRST_NUDGE, _LAST_NUDGE = 3.0, 60.0


class NamespaceTrack(Track):
    def __init__(self, live: LiveCluster, options: Options, namespace: str) -> None:
        super().__init__(live, options, namespace)
        self._guard_ref = CSV.ref(namespace, guards.name_of("guard", namespace))
        self._old_plans: Collection[Ref] = ()
        """The plans that had ended before the present step."""
        self._before: Mapping[str, str] = {}
        """The bundle that each package had before the present step."""

    def read_again(self) -> None:
        self._live.read_some(self.subject, _WATCHED)

    def writes(self, steps: Sequence[Step]) -> Iterator[Write]:
        def write(verb: str, resource: resources.Resource, purpose: str) -> Write:
            data = {"verb": verb, "resource": resource.qualified_name, "purpose": purpose}
            return Write.model_validate(data | {"namespace": self.subject})

        yield from (
            write(verb, CSV, "only the guard CSV") for verb in ("create", "patch", "delete")
        )
        yield write("patch", SUBSCRIPTION, "an annotation, to make OLM resolve")
        if any(step.channels for step in steps):
            yield write("patch", SUBSCRIPTION, "change spec.channel")
        if any(step.moves and not any(move.request for move in step.moves) for step in steps):
            yield write("create", SUBSCRIPTION, "for a dependency in a step of its own")
        if steps and (self._is_manual() or any(plan.is_waiting for plan in self._plans())):
            yield write("patch", INSTALL_PLAN, "approve the one that holds just the step")
            yield write("delete", INSTALL_PLAN, "waiting ones that are not the step")
            status = SUBSCRIPTION._replace(plural=f"{SUBSCRIPTION.plural}/status")
            yield write("patch", status, "only if OLM still waits for a deleted InstallPlan")

    def refusal(self, step: Step) -> Refusal | None:
        inventory = self.context.inventory
        for request in self.movers(step):
            if policy := operator_policy_of(inventory[request.ref].data):
                return Refusal(f"{policy} approves the upgrades of {short(request.ref)} itself")
        lock = "" if self._is_manual() else ", with the lock from `opresolve plan -o lock`"
        for ref, change in step.channels.items():
            edit = edits.patch(inventory[ref], change)
            if refusal := self._for_the_source(edit, f"commit its new channel there{lock}"):
                return refusal
        return super().refusal(step)

    def begun(self) -> Step | None:
        guard = self._holder()
        names = STEP.or_default(guard.data).split() if guard else []
        return Step(names) if names and self._has_begun(Step(names)) else None

    def moves_by_itself(self) -> bool:
        return not self._is_manual() and bool(self._solution_by_olm().arrivals)

    def hold(self) -> Iterator[Action]:
        standing = self._standing()
        moves, ranges = OneStep(self.scope), {p: f"<={b.version}" for p, b in standing.items()}
        for request in (r for r in self.requests if r.package in standing):
            bundle = standing[request.package]
            if any(entry.bundle.version < bundle.version for entry in moves.connected(request)):
                ranges[request.package] = str(bundle.version)  # an edge leads down
        yield from self._guarding([*guards.within(ranges), *self._twins(standing)], NO_STEP)

    def end(self, has_more_ahead: bool) -> Iterator[Action]:
        if not self._is_manual() and (self.is_held() or has_more_ahead):
            by_olm = self._solution_by_olm()
            if self.is_held() and (doubt := self._doubt(by_olm)):
                yield self._locked(f"OLM might go on: {doubt}")
                return
            if by_olm.arrivals or has_more_ahead:
                yield from self._locking(by_olm)
                return
        if self.is_held():
            while guard := self._holder():
                deletion = Writing(edits.delete(guard), f"deleted the guard {guard.ref.name}")
                yield Waiting("the guard is being deleted") if guard.terminating else deletion
            yield from self._last_nudge()

    def explanation(self) -> Result:
        return resolve(self._live.cluster.within(self.subject), **self._options)

    def _read(self) -> tuple[Context, Scope]:
        context = self._live.cluster.within(self.subject).context(self._options)
        inventory = context.inventory
        changes = [
            edits.patch(obj, _WITHOUT_OUR_ANNOTATIONS) for obj in inventory.all(SUBSCRIPTION)
        ]
        changes += map(edits.delete, filter(None, [inventory.get(self._guard_ref)]))
        context = context.with_inventory(inventory.edited(changes))
        return context, self._scope_in(context, self.subject)

    def _steering(self, step: Step) -> list[Edit]:
        guard = guards.new("guard", self.subject, self._exactly(step))
        return [edits.create(guard), *self._channel_edits(step)]

    def _busy(self) -> Iterator[str]:
        yield from (f"{short(r.ref)} is being deleted" for r in self.scope.terminating)
        for plan in self._plans():
            if plan.is_live and plan.is_approved:
                yield f"OLM is installing {join_names(plan.bundles)}"

    def _objections(self, step: Step, rehearsal: Assessment) -> Iterator[Refusal]:
        inputs = rehearsal.inputs
        if not (state := inputs.namespace(self.subject)):
            yield Refusal("it could not be simulated in time; raise --timeout")
            return
        for failure in stopping_conflicts(inputs, state):
            why = headline(conflict_of(rehearsal.trials, failure, rehearsal.schedule).message)
            yield Refusal(f"a conflict stops OLM in the whole namespace: {why.removesuffix('.')}")
        standing, movers = self._standing(step), self.movers(step)
        for request in (r for r in self.requests if r.package not in standing):
            if request.installed:
                yield Refusal(f"no guard can hold {short(request.ref)}, whose version is unknown")
            elif request not in movers:
                yield Refusal(
                    f"OLM would install {request.package} in the same InstallPlan, for "
                    f"{short(request.ref)}; name that package too"
                )
        offered = sorted(entry.bundle.name for entry in state.explained.solution.arrivals)
        if offered != step.bundles:
            yield Refusal(f"OLM would install {join_names(offered) or 'nothing'} instead")
        served = rehearsal.context.invocation.served
        for bundle in self.bundles_of(step):
            if absent := [str(api) for api in bundle.native_apis if served.get(api) is False]:
                lacking = f"the API {join_names(absent)}, which the cluster lacks"
                yield Refusal(f"{title(bundle)} needs {lacking}")

    def _set_off(self, step: Step, known: Collection[object]) -> Iterator[Action]:
        for name in step.bundles:
            csv = self.context.inventory.get(CSV.ref(self.subject, name))
            if csv and alongside.is_copy(csv):
                copy = f"a copy of {name}, from an operator of another namespace"
                raise StepFailed(f"the namespace has {copy}, which OLM would take for the hop")
        self._old_plans = {plan.obj.ref for plan in self._plans() if not plan.is_live}
        self._before = {package: bundle.name for package, bundle in self._standing().items()}
        exactly, sweeper = self._exactly(step), PlanSweeper(self.context.inventory, step)
        yield from self._guarding(exactly, step)
        while edit := next(self._channel_edits(step), None):
            channel = subscriptions.CHANNEL.of(edit.patch)
            yield Writing(edit, f"moved the Subscription {edit.name} to channel {channel}")
        due, pause = time.monotonic() + _TO_NOTICE_A_CHANGE, _FIRST_NUDGE
        while step.bundles and not self._has_begun(step):
            yield from self._checking(step, known)
            self._require_no_other_move(step)
            yield from self._guarding(exactly, step)
            action = sweeper.next_action(self.context.inventory)
            if action := action or self._for_its_plan(step, sweeper):
                yield action
            elif time.monotonic() < due:
                yield Waiting(self._why_no_plan())
            else:
                due, pause = time.monotonic() + pause, min(2 * pause, _LAST_NUDGE)
                yield self._subscribing(step) or self._nudge(datetime.now(UTC).isoformat())

    def _unfinished(self, step: Step) -> Iterator[str]:
        self._require_no_other_move(step)
        for plan in self._plans_for(step):
            if plan.phase == "Failed":
                raise StepFailed(f"{short(plan.obj.ref)} has failed{quoted(plan.message)}")
            if plan.is_live:
                yield f"{short(plan.obj.ref)} is not complete{quoted(plan.message)}"
        claimed = {r.installed.bundle.name for r in self.requests if r.installed}
        for name in (name for name in step.bundles if name not in claimed):
            yield f"OLM has yet to install {name}"

    def _last_changes(self, step: Step) -> object:
        csvs = (self.context.inventory[CSV.ref(self.subject, name)] for name in step.bundles)
        return [SINCE.or_default(csv.data) for csv in csvs]

    def _holder(self) -> KubeObject | None:
        return next((obj for obj in self._live.cluster.items if obj.ref == self._guard_ref), None)

    def _guarding(self, properties: Sequence[Json], step: Step) -> Iterator[Action]:
        marked = STEP.patch(" ".join(step.bundles) or None)
        wanted = guards.new("guard", self.subject, properties)
        wanted = KubeObject(wanted.ref, edits.merge(wanted.data, marked))
        done = f"set the guard to {step if step.bundles else 'hold everything where it is'}"
        noticed_by = 0.0
        while True:
            if (guard := self._holder()) is None:
                noticed_by = time.monotonic() + _TO_NOTICE
                yield Writing(edits.create(wanted), done)
            elif guard.terminating:
                yield Waiting("an earlier guard is being deleted")
            elif any(f.or_default(guard.data) != f.of(wanted.data) for f in (PROPERTIES, STEP)):
                yield Writing(
                    edits.patch(guard, edits.combined(guards.requiring(properties), marked)), done
                )
            elif not PHASE.or_default(guard.data) and time.monotonic() < noticed_by:
                yield Waiting("OLM has yet to see the guard")
            else:
                return

    def _standing(self, step: Step = NO_STEP) -> dict[str, Bundle]:
        """By package: the requested bundles that a guard can name, once the step is taken."""
        installed = ((r.package, r.installed.bundle) for r in self.requests if r.installed)
        known = {name: one for name, one in installed if one.package == name and one.version}
        return known | {bundle.package: bundle for bundle in self.bundles_of(step)}

    def _exactly(self, step: Step) -> list[Json]:
        standing = self._standing(step)
        ranges = {package: str(bundle.version) for package, bundle in standing.items()}
        return [*guards.within(ranges), *self._twins(standing)]

    def _twins(self, standing: Mapping[str, Bundle]) -> Iterator[Json]:
        """Rebuilds such as 1.0.0+1 and 1.0.0+2 are in the same ranges."""
        for name, bundle in sorted(standing.items()):
            packages = packages_named(name, map(PrioritizedCatalog, self.context.catalogs.all))
            others = (b for one in packages for b in one.bundles.values() if b.name != bundle.name)
            if any(other.version.key == bundle.version.key for other in others):
                yield guards.exactly(bundle)

    def _channel_edits(self, step: Step) -> Iterator[Edit]:
        for ref, change in step.channels.items():
            if (obj := self.context.inventory.get(ref)) and edits.merge(
                obj.data, change
            ) != obj.data:
                yield edits.patch(obj, change)

    def _plans(self) -> list[InstallPlan]:
        return plans_in(self.context.inventory)

    def _plans_for(self, step: Step) -> list[InstallPlan]:
        """The latest approved plan with a bundle of the step, and any such that is still live."""
        own = [
            plan
            for plan in self._plans()
            if plan.is_approved and {*plan.bundles} & {*step.bundles}
            if plan.obj.ref not in self._old_plans
        ]
        return [plan for plan in own if plan is own[-1] or plan.is_live]

    def _has_begun(self, step: Step) -> bool:
        csvs = (self.context.inventory.get(CSV.ref(self.subject, name)) for name in step.bundles)
        return any(csvs) or any(plan.phase != "Complete" for plan in self._plans_for(step))

    def _require_no_other_move(self, step: Step) -> None:
        for package, bundle in self._standing().items():
            if bundle.name not in (self._before.get(package, bundle.name), *step.bundles):
                raise StepFailed(f"{title(bundle)} has been installed, which is not in the step")

    def _for_its_plan(self, step: Step, sweeper: PlanSweeper) -> Writing | Waiting | None:
        """Approve the plan that waits with just the step, once there is one and it is safe."""
        if not (plan := next((plan for plan in self._plans() if plan.is_waiting), None)):
            return None
        if why := next(self._holds(self.movers(step), "NotUpgradeable", "Progressing"), ""):
            return Waiting(why)
        found = (one for one in self._rehearsed(step).diagnoses if isinstance(one, WaitingPlan))
        review = next(found)
        if review.verdict == "safe":
            return Writing(plan.approval(), f"approved {short(plan.obj.ref)}")
        if any(edit.op == "delete" for remedy in review.remedies for edit in remedy.edits):
            return sweeper.deletion(self.context.inventory, plan)
        return Waiting(f"{short(plan.obj.ref)} is not safe to approve: {'; '.join(review.remarks)}")

    def _why_no_plan(self) -> str:
        for obj in self.context.inventory.all(SUBSCRIPTION):
            if subscriptions.true_condition(obj, "BundleUnpacking"):
                return "OLM is unpacking the bundles"
        return "OLM has yet to make an InstallPlan"

    def _subscribing(self, step: Step) -> Writing | None:
        """OLM makes a plan only if it moves a Subscription that exists."""
        if self.movers(step):
            return None
        move = step.moves[0]
        new = new_subscription(self.context, self.subject, move.package or "", move.catalog or "")
        change = subscriptions.CHANNEL.patch(move.channel)
        change = edits.combined(change, subscriptions.START.patch(move.bundle))
        creation = edits.create(edits.as_written(new, change))
        return Writing(creation, f"created {placed(new.ref)}")

    def _nudged(self) -> KubeObject | None:
        every = self.context.inventory.all(SUBSCRIPTION)
        return next((obj for obj in every if NUDGE.or_default(obj.data)), None)

    def _nudge(self, value: str | None) -> Writing:
        every = self.context.inventory.all(SUBSCRIPTION)
        obj = self._nudged() or min(every, key=lambda one: bool(manager_of(one.data)))
        said = "made OLM resolve the namespace" if value else "removed our annotation"
        return Writing(edits.patch(obj, NUDGE.patch(value)), said)

    def _last_nudge(self) -> Iterator[Action]:
        """OLM then clears a ResolutionFailed, and offers its next plan. No annotation is left."""
        if self.requests and not self._nudged():
            yield self._nudge(datetime.now(UTC).isoformat())
        while self._nudged():
            yield self._nudge(None)

    def _is_manual(self) -> bool:
        return any(map(subscriptions.is_manual, self.context.inventory.all(SUBSCRIPTION)))

    def _solution_by_olm(self) -> Solution:
        return solution_by_olm(self.scope, self.context.settings.deadline)

    def _doubt(self, by_olm: Solution) -> str:
        """Why OLM may take a hop that is not in its solution. Empty if it will not."""
        if why := self._unreadable():
            return why
        scope, context = self.scope, self.context
        waiting = [r for r in self.requests if r.installed and first_offer(scope, r, r.installed)]
        if waiting and any(one.code == "catalog-not-supplied" for one in read(context).warnings):
            return "a catalog that dependencies may come from was not read"
        refs = {member.ref for member in by_olm.failed}
        return next((f"only a conflict stops {short(r.ref)}" for r in waiting if r.ref in refs), "")

    def _locking(self, by_olm: Solution) -> Iterator[Action]:
        has_changed = False
        for action in self.hold():
            has_changed = True
            yield action
        yield from self._last_nudge() if has_changed or self._nudged() else ()
        ahead = [title(entry.bundle) for entry in by_olm.arrivals]
        then = f"go on to {join_names(ahead)}" if ahead else "not keep to the rest of the plan"
        yield self._locked(f"OLM would {then}")

    def _locked(self, why: str) -> Locked:
        message = (
            f"the guard {self._guard_ref.name} stays as a lock, because approval is automatic and "
            f"{why}. The next `opresolve upgrade` moves it. To remove it:"
        )
        lifting = [edits.delete(guards.new("guard", self.subject, ()))]
        lifting += (edit for r in self.requests[:1] for edit in nudge(self.context, r).edits)
        return Locked(message, "\n".join(chained([*map(self.context.kubectl.line, lifting)])))
