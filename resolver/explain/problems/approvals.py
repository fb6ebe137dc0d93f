"""Whether an InstallPlan that waits is safe to approve. OLM never revises one."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from resolver.common.warnings import PlanAbsent
from resolver.explain.conflicts.outcomes import why_kept
from resolver.explain.fixes import catalog_uncertainty
from resolver.explain.fixes.proposals import Harm, Proposal
from resolver.explain.problems import objections as o
from resolver.explain.problems.detector_input import DetectorInput, NamespaceState
from resolver.explain.problems.diagnoses import (
    ApiOwnedElsewhere,
    ApprovalNeeded,
    ApprovalUnsafe,
    Diagnosis,
    StoredVersion,
)
from resolver.kube.objects import edits, subscriptions
from resolver.kube.objects.install_plans import InstallPlan
from resolver.kube.objects.reading import RANGE_ANNOTATION
from resolver.kube.objects.subscriptions import SOURCE
from variables.model.bundles import Bundle, Entry, Installed
from variables.model.requests import Request
from variables.sources.platform import misfits, with_implied_kube


def approvals(
    inputs: DetectorInput, found: Sequence[Diagnosis]
) -> Iterator[ApprovalNeeded | ApprovalUnsafe]:
    """``found`` has the errors that a plan could run into."""
    namespaces = {ns.namespace.name: ns for ns in inputs.namespaces}
    for namespace, plans in inputs.plans.items():
        for plan in (plan for plan in plans if plan.is_waiting):
            if namespace in namespaces and namespaces[namespace].scope.requests:
                yield _Review(inputs, namespaces[namespace], plan).verdict(found)
            elif namespace in inputs.unsolved:
                yield _unsafe(plan, [], [], [o.Unchecked("a longer --timeout")])
            elif inputs.context.settings.complete:
                yield _unsafe(plan, [], [], [o.OutOfDate()])
            else:
                yield _unsafe(plan, [], [], [o.Unchecked("the Subscriptions of its namespace")])
    for ns in () if inputs.context.settings.complete else inputs.namespaces:
        inputs.reader.warnings += _absent_plans(ns)


class _Review:
    """One plan, beside our step for the groups of packages that it touches."""

    def __init__(self, inputs: DetectorInput, ns: NamespaceState, plan: InstallPlan) -> None:
        self._inputs = inputs
        self._ns = ns
        self._plan = plan
        self._explained = explained = ns.explained
        self._packages = set(map(ns.package_of, plan.bundles))
        own = [r for r, current in ns.current_plans.items() if current is plan]
        self._touched = set(explained.solution.rules.groups.around(*self._packages, *own))
        self._ours = [e for e in explained.arrivals if self._touched & {*explained.served_by(e)}]
        served = {
            m for e in self._ours if e.bundle.name in plan.bundles for m in explained.served_by(e)
        }
        self._platform = with_implied_kube(ns.scope.platform)
        self._needed = [
            entry
            for entry, needs in explained.needs.items()
            if any(n.owner in self._ours for n in needs)
        ]
        self._requests = [
            r for r in ns.scope.requests if r.package in self._packages or r in served
        ]

    def verdict(self, found: Sequence[Diagnosis]) -> ApprovalNeeded | ApprovalUnsafe:
        plan, requests = self._plan, self._requests
        objections = [
            *self._to_bundles(),
            *self._to_moves(),
            *self._to_needs(),
            *self._errors(found),
        ]
        if unchecked := self._unchecked():
            return _unsafe(plan, requests, [], [unchecked, *objections])
        ours = sorted(entry.bundle.name for entry in self._ours)
        if later := self._later_plan():
            return _unsafe(plan, requests, ours, [o.Superseded(later.obj.ref)])
        objections = objections or (
            [o.OutOfDate()] if ours != plan.bundles else [*self._other_sources()]
        )
        if objections:
            return _unsafe(plan, requests, ours, objections)
        listed = self._ns.namespace.subscriptions
        manual = [obj.ref for obj in listed if subscriptions.is_manual(obj)]
        summary = f"approve the InstallPlan {plan.obj.ref.name}"
        approval = Proposal(Harm.REPAIR, summary, [plan.approval()])
        return ApprovalNeeded(
            plan,
            manual,
            [*self._caveats()],
            objects=[plan.obj.ref],
            members=requests,
            remedies=[approval],
        )

    def _unchecked(self) -> o.Unchecked | None:
        context = self._inputs.context
        if not self._plan.bundles:
            return o.Unchecked("its spec.clusterServiceVersionNames")
        if not context.catalogs.all or any(
            catalog_uncertainty.lacks_catalog(context, m) for m in self._touched
        ):
            return o.Unchecked("the catalog of its Subscriptions")
        # A dependency may come from any catalog that the namespace can see.
        unknown = (name for name in self._plan.bundles if not self._ns.bundle(name))
        absent = context.catalogs.not_supplied(self._ns.namespace.catalog_places)
        own = {request.package for request in self._requests}
        if absent and any(self._ns.package_of(name) not in own for name in unknown):
            return o.Unchecked(f"the catalog {' or '.join(ref.name for ref in absent)}")
        return None

    def _later_plan(self) -> InstallPlan | None:
        current = (self._ns.current_plans.get(request) for request in self._requests)
        others = (plan for plan in current if plan and plan is not self._plan)
        return next((plan for plan in others if plan.age >= self._plan.age and plan.is_live), None)

    def _to_bundles(self) -> Iterator[o.Objection]:
        ns, hazards = self._ns, self._inputs.trials.hazards
        for bundle in filter(None, map(ns.bundle, self._plan.bundles)):
            yield from (o.Misfit(bundle, fact) for fact in misfits(bundle, self._platform))
            for hazard in hazards.of(ns.namespace.name, Entry(bundle)):
                yield o.Endangered(bundle, hazard)
            yield from self._outside_range(bundle)
        if policy := ns.scope.policy:
            new = list(filter(None, map(ns.bundle, self._plan.bundles)))
            installed = [entry.bundle for entry in ns.scope.installed]
            yield from (o.Misfit(*broken) for broken in policy.broken_by(new, installed))

    def _outside_range(self, bundle: Bundle) -> Iterator[o.OutsideRange]:
        """OLM does not read the range, but it says what the administrator wants."""
        for request in (r for r in self._requests if r.package == bundle.package):
            wanted = RANGE_ANNOTATION.or_default(self._inputs.inventory[request.ref].data)
            if wanted is not None and not wanted.contains(bundle.version):
                yield o.OutsideRange(bundle, request.ref, str(wanted))

    def _to_moves(self) -> Iterator[o.Objection]:
        explained, context = self._explained, self._inputs.context
        for request in (r for r in self._requests if r.package in self._packages):
            installed, kept = request.installed, explained.kept.get(request)
            if installed and installed.bundle.name in self._plan.bundles:
                continue  # the plan is out of date
            if installed and installed.holds:  # OLM obeys no force
                yield o.MovesHeld(installed.bundle, request.hold or installed.holds[0])
            elif request in explained.solution.failed and not catalog_uncertainty.lacks_catalog(
                context, request
            ):
                yield o.MovesFailed(request.ref, request.terminating)
            elif installed and request.force and not self._has_edge(request, installed):
                yield o.NeedsForce(request.ref)
            elif installed and kept and kept.code == "Blocked" and not any(self._to_bundles()):
                why = why_kept(explained.moves, request, installed, kept)
                yield o.MovesBlocked(installed.bundle, why)

    def _has_edge(self, request: Request, installed: Installed) -> bool:
        offered = self._explained.moves.offer(request).ranked
        graph = request.candidates.graph(offered, self._ns.scope.successors)
        return any(e.bundle.name in self._plan.bundles for e in graph.successors(installed.bundle))

    def _to_needs(self) -> Iterator[o.NeedsGoing]:
        for entry in self._needed:
            if isinstance(entry, Installed) and entry.terminating:
                yield o.NeedsGoing(entry.bundle)

    def _errors(self, found: Sequence[Diagnosis]) -> Iterator[o.MeetsError]:
        """Those of its requests and of what they need. Hazards are told of its own bundles."""
        providers = (m for entry in self._needed for m in self._explained.members.get(entry, ()))
        concerned = {*self._requests, *providers}
        for one in found:
            is_hazard = isinstance(one, ApiOwnedElsewhere | StoredVersion)
            if one.severity == "error" and not is_hazard and not concerned.isdisjoint(one.members):
                yield o.MeetsError(one.code, one.objects[0])

    def _other_sources(self) -> Iterator[o.OtherSource]:
        for entry in self._ours:
            catalog, image = self._plan.sources.get(entry.bundle.name, ("", ""))
            request = self._explained.member_of(entry)
            asked = SOURCE.or_default(self._inputs.inventory[request.ref].data) if request else ""
            if catalog and asked and catalog != asked:
                yield o.OtherSource(entry.bundle, f"catalog {catalog}", asked)
            elif image and entry.bundle.image and image != entry.bundle.image:
                yield o.OtherSource(entry.bundle, image, entry.bundle.image)

    def _caveats(self) -> Iterator[o.Unchecked]:
        if not self._platform.kube and any(entry.bundle.min_kube for entry in self._ours):
            yield o.Unchecked("--kube-version, because a bundle has a minKubeVersion")
        for request in self._requests:
            if request.installed and not request.installed.objects:
                yield o.Unchecked(f"the CSV {request.installed.bundle.name}")


def _unsafe(
    plan: InstallPlan,
    requests: Sequence[Request],
    ours: Sequence[str],
    objections: Sequence[o.Objection],
) -> ApprovalUnsafe:
    """Unless the plan is only out of date, deleting it would bring the same plan back."""
    remedies = []
    if all(isinstance(objection, o.OutOfDate) for objection in objections):
        is_last = ours and not isinstance(objections[0], o.Superseded)
        then = "; OLM then makes a new one" if is_last else ""
        summary = f"delete the InstallPlan {plan.obj.ref.name}{then}"
        remedies.append(Proposal(Harm.REPAIR, summary, [edits.delete(plan.obj)]))
    return ApprovalUnsafe(
        plan, ours, objections, objects=[plan.obj.ref], members=requests, remedies=remedies
    )


def _absent_plans(ns: NamespaceState) -> Iterator[PlanAbsent]:
    for request, obj in ns.seen_by_olm:
        pending = subscriptions.true_condition(obj, "InstallPlanPending")
        if pending and pending.reason == "RequiresApproval" and request not in ns.current_plans:
            yield PlanAbsent(obj.ref, subscriptions.PLAN.or_default(obj.data))
