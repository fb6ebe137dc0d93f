"""Whether an InstallPlan that waits is safe to approve. OLM never revises one."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import cast

from constraints import Timeout
from resolver.common import phrases
from resolver.common.codes import Verdict
from resolver.common.phrases import join_names, placed, quoted, short, title
from resolver.common.schedule import MOST
from resolver.common.warnings import CodedWarning, warning
from resolver.explain.conflicts.fact_sentences import AnyBundleFact, about_bundles
from resolver.explain.conflicts.holds import held
from resolver.explain.conflicts.outcomes import why_kept
from resolver.explain.fixes.catalog_uncertainty import lacks_catalog
from resolver.explain.fixes.proposals import Harm, Proposal
from resolver.explain.problems.detector_input import DetectorInput, NamespaceState, broken_limits
from resolver.explain.problems.detectors.install_plans import deletion
from resolver.explain.problems.diagnosis import Diagnosis, Round, detector
from resolver.kube.objects import subscriptions
from resolver.kube.objects.install_plans import InstallPlan
from resolver.kube.objects.management import (
    ALLOWED_VERSIONS,
    WRITTEN_IN,
    manager_of,
    operator_policy_of,
)
from resolver.kube.objects.objects import CREATED
from resolver.kube.objects.reading import RANGE_ANNOTATION
from resolver.kube.objects.subscriptions import SOURCE
from variables.model.bundles import Api, Bundle, Entry, Installed
from variables.model.refs import Ref
from variables.model.requests import Request
from variables.sources.platform import with_implied_kube

_OUT_OF_DATE = "it is out of date: OLM never updates a waiting InstallPlan"
_KUBERNETES_GROUPS = {
    *("", "apps", "autoscaling", "batch", "policy"),
    *(
        f"{name}.k8s.io"
        for name in (
            *("admissionregistration", "apiextensions", "apiregistration", "authentication"),
            *("authorization", "certificates", "coordination", "discovery", "events", "networking"),
            *("node", "rbac.authorization", "scheduling", "storage"),
        )
    ),
}


class WaitingPlan(Diagnosis, kw_only=True):
    plan: InstallPlan
    verdict: Verdict
    installs: str
    """What the plan would install, beside what the next step does."""
    remarks: Sequence[str]
    """The objections to approving the plan, or else the caveats."""


def _waiting(
    plan: InstallPlan,
    requests: Sequence[Request],
    verdict: Verdict,
    installs: str,
    remarks: Iterable[str],
    remedies: Sequence[Proposal] = (),
) -> WaitingPlan:
    start, remarks = f"{placed(plan.obj.ref)} waits for approval", list(dict.fromkeys(remarks))
    is_safe = verdict == "safe"
    why = "should not be approved" if verdict == "unsafe" else "cannot be checked"
    lines = (
        [f"{start}, and is safe to approve: {installs}."]
        if is_safe
        else [f"{start}, but {why}.", installs]
    )
    return WaitingPlan(
        "approval-needed" if is_safe else "approval-unsafe",
        [*lines, *remarks],
        requests,
        [plan.obj.ref],
        remedies,
        "notice" if is_safe else "warning",
        plan=plan,
        verdict=verdict,
        installs=installs,
        remarks=remarks,
    )


@detector(Round.APPROVALS)
def approvals(inputs: DetectorInput) -> Iterator[WaitingPlan]:
    for name, plans in inputs.plans.items():
        for plan in (plan for plan in plans if plan.is_waiting):
            if (state := inputs.namespace(name)) and state.scope.requests:
                yield _Review(inputs, state, plan).verdict()
            elif name in inputs.unsolved:
                yield _unchecked(plan, [], "a longer --timeout")
            elif inputs.context.settings.complete:
                yield _unsafe(plan, [], [], [_OUT_OF_DATE], deletion(plan))
            else:
                yield _unchecked(plan, [], "the Subscriptions of its namespace")
    for state in (state for state in inputs.namespaces if not inputs.has_plans(state)):
        inputs.reader.warnings += _absent_plans(state)


class _Review:
    """One InstallPlan, beside the next step of the groups of packages that it touches.

    That step is the first of ``plan`` if the InstallPlan holds just that, and else ``resolve``'s.
    """

    def __init__(self, inputs: DetectorInput, state: NamespaceState, plan: InstallPlan) -> None:
        self._inputs = inputs
        self._state = state
        self._plan = plan
        explained = state.explained
        self._packages = set(map(state.package_of, plan.bundles))
        own = state.requests_of(plan)
        self._touched = set(state.solution.rules.groups.around(*self._packages, *own))
        resolved = [
            e for e in explained.solution.arrivals if self._touched & {*explained.served_by(e)}
        ]
        self._has_no_plan = False
        self._planned = self._first_step_of_plan()
        self._is_planned = _names(self._planned or ()) == plan.bundles
        self._step = self._planned if self._planned and self._is_planned else resolved
        served = {
            m for e in resolved if e.bundle.name in plan.bundles for m in explained.served_by(e)
        }
        self._platform = with_implied_kube(state.scope.platform)
        needs = (need for entry in self._step for need in state.solution.rules.needs(entry))
        self._needed = [e for need in needs for e in need.candidates if isinstance(e, Installed)]
        self._requests = [
            r for r in state.scope.requests if r.package in self._packages or r in served
        ]

    def verdict(self) -> WaitingPlan:
        plan, requests, ours = self._plan, self._requests, _names(self._step)
        objections = [*self._against_bundles(), *self._against_moves(), *self._against_needs()]
        objections += self._against_policies()
        objections += [f"it cannot start{quoted(plan.message)}"] if plan.cannot_start else []
        if missing := self._missing():
            return _unchecked(plan, requests, missing, objections)
        if later := self._later_plan():
            objections = [f"{short(later)} has taken its place"]
            return _unsafe(plan, requests, ours, objections, deletion(plan))
        if objections:
            return _unsafe(plan, requests, ours, objections)
        if stale := [_OUT_OF_DATE] if ours != plan.bundles else list(self._other_sources()):
            then = "; OLM then makes a new one" if ours else ""
            return _unsafe(plan, requests, ours, stale, deletion(plan, then))
        if unknown := next(self._unknowns(), ""):
            return _unchecked(plan, requests, unknown)
        caveats = list(self._caveats())
        summary = f"approve the InstallPlan {plan.obj.ref.name}"
        approval = Proposal(Harm.REPAIR, summary, [plan.approval()], proven=not caveats)
        installs = f"it installs {join_names(ours, most=12)}, which is just the next safe step"
        notes = [*self._why_it_waits(), *self._other_way(), *caveats]
        return _waiting(plan, requests, "safe", installs, notes, [approval])

    def _first_step_of_plan(self) -> list[Entry] | None:
        """The bundles that ``plan`` installs first. None if the time is too short to tell."""
        from variables.planning.planner import plan_scope

        scope = self._inputs.scopes_for_planning[self._state.name]
        refs, deadline = {m.ref for m in self._touched}, self._inputs.context.settings.deadline
        with suppress(Timeout), deadline.share(MOST):
            group = scope.with_members([m for m in scope.members if m.ref in refs])
            plans = plan_scope(group, deadline)
            self._has_no_plan = any(plan.end.failures for plan in plans)
            states = (plan.states[:2] for plan in plans)
            return [entry for some in states for entry in some[-1] if entry not in some[0]]
        return None

    def _missing(self) -> str:
        """What would be needed to check the plan, if anything."""
        context, state = self._inputs.context, self._state
        if not self._plan.bundles:
            return "its spec.clusterServiceVersionNames"
        lacking = (lacks_catalog(context, m) for m in self._touched)
        if not context.catalogs.all or any(lacking):
            return "the catalog of its Subscriptions"
        # A dependency may come from any catalog that the namespace can see.
        unknown = (name for name in self._plan.bundles if not state.bundle(name))
        absent = context.catalogs.not_supplied(state.namespace.catalog_places)
        own = {request.package for request in self._requests}
        if absent and any(state.package_of(name) not in own for name in unknown):
            return f"the catalog {' or '.join(ref.name for ref in absent)}"
        is_open = self._planned is None and _names(self._step) != self._plan.bundles
        return "a longer --timeout" if is_open else ""

    def _later_plan(self) -> Ref | None:
        current = (self._state.current_plans.get(request) for request in self._requests)
        others = (plan for plan in current if plan and plan is not self._plan and plan.is_live)
        return next((plan.obj.ref for plan in others if plan.age >= self._plan.age), None)

    def _against_bundles(self) -> Iterator[str]:
        state, new = self._state, list(filter(None, map(self._state.bundle, self._plan.bundles)))
        for bundle, fact in broken_limits(state.scope, new):
            yield about_bundles(title(bundle), cast(AnyBundleFact, fact))
        for bundle in new:
            for guard in (one for one in state.scope.guards if not one.allows(bundle)):
                yield f"{phrases.guard(guard)} does not allow {title(bundle)}"
            for hazard in self._inputs.trials.hazards.of(state.name, Entry(bundle)):
                yield f"{title(bundle)} {hazard}"
            yield from () if self._is_planned else self._outside_range(bundle)
            served = self._inputs.context.invocation.served
            if absent := [str(api) for api in bundle.native_apis if served.get(api) is False]:
                yield f"{title(bundle)} needs the API {join_names(absent)}, which the cluster lacks"

    def _outside_range(self, bundle: Bundle) -> Iterator[str]:
        """OLM does not read a range, but the range says what the administrator wants."""
        for request in (r for r in self._requests if r.package == bundle.package):
            wanted = RANGE_ANNOTATION.or_default(self._inputs.inventory[request.ref].data)
            if wanted is not None and not wanted.contains(bundle.version):
                yield f"{title(bundle)} is outside the range {wanted} of {short(request.ref)}"

    def _against_moves(self) -> Iterator[str]:
        explained, context = self._state.explained, self._inputs.context
        for request in (r for r in self._requests if r.package in self._packages):
            installed, kept = request.installed, explained.kept.get(request)
            name = short(request.ref)
            is_blocked = kept and kept.code == "Blocked" and not self._is_planned
            if installed and installed.bundle.name in self._plan.bundles:
                continue  # the plan is out of date
            if installed and installed.holds:  # OLM cannot be forced
                yield held(title(installed.bundle), request.hold or installed.holds[0])
            elif request.terminating:
                yield f"{name} is being deleted"
            elif request in explained.solution.failed and not self._is_planned:
                if not lacks_catalog(context, request):
                    yield f"{name} is in a conflict"
            elif installed and request.force and not self._has_edge(request, installed):
                yield f"only force would move {name} there, and OLM cannot be forced"
            elif installed and kept and is_blocked and not any(self._against_bundles()):
                why = why_kept(explained.moves, request, installed, kept)
                yield f"{title(installed.bundle)} {why}"

    def _has_edge(self, request: Request, installed: Installed) -> bool:
        offered = self._state.explained.moves.offer(request).ranked
        graph = request.candidates.graph(offered, self._state.scope.successors)
        return any(e.bundle.name in self._plan.bundles for e in graph.successors(installed.bundle))

    def _against_needs(self) -> Iterator[str]:
        """The errors of the plan's requests, and of the operators that its bundles need."""
        for entry in (entry for entry in self._needed if entry.terminating):
            yield f"it needs {title(entry.bundle)}, which is being deleted"
        providers = (
            m for entry in self._needed for m in self._state.explained.members.get(entry, ())
        )
        concerned = [*self._requests, *providers]
        for one in self._inputs.errors_of(*concerned):
            if one.code not in ("api-owned-elsewhere", "stored-version"):  # see _against_bundles
                yield f"fix the error {one.code} of {short(one.objects[0])} first"

    def _other_sources(self) -> Iterator[str]:
        inventory = self._inputs.inventory
        asked = {r.package: SOURCE.or_default(inventory[r.ref].data) for r in self._requests}
        for bundle in (entry.bundle for entry in self._step):
            source, image = self._plan.sources.get(bundle.name, (Ref("", "", ""), ""))
            start, catalog = f"it is out of date: it takes {title(bundle)} from", source.name
            created = CREATED.or_default(obj.data) if (obj := inventory.get(source)) else None
            if catalog and asked.get(bundle.package) not in (None, "", catalog):
                yield f"{start} catalog {catalog}, and not from {asked[bundle.package]}"
            elif image and bundle.image and image != bundle.image:
                yield f"{start} {image}, and not from {bundle.image}"
            elif created and 0 < self._plan.created < created.timestamp():
                yield (
                    f"{start} an earlier CatalogSource {catalog}, with which the unpacked bundle "
                    "was deleted"
                )

    def _why_it_waits(self) -> Iterator[str]:
        manual = [o.ref for o in self._state.namespace.subscriptions if subscriptions.is_manual(o)]
        if not manual:
            yield "no Subscription here is Manual now, but an earlier InstallPlan keeps waiting"
        elif any(request.ref not in manual for request in self._requests):
            names, verb = join_names(map(short, manual)), "is" if len(manual) == 1 else "are"
            yield f"{names} {verb} Manual, which makes every InstallPlan there wait"

    def _against_policies(self) -> Iterator[str]:
        """An OperatorPolicy keeps a plan waiting on purpose, unless it lists the version."""
        for request in self._requests:
            data = self._inputs.inventory[request.ref].data
            allowed, manager = ALLOWED_VERSIONS.or_default(data), manager_of(data)
            own = (b for b in self._plan.bundles if self._state.package_of(b) == request.package)
            if manager and allowed and (others := [name for name in own if name not in allowed]):
                yield (
                    f"{manager.source} allows only {join_names(allowed)}; to upgrade, add "
                    f"{join_names(others)} to its versions instead"
                )

    def _unknowns(self) -> Iterator[str]:
        """What would be needed to check a plan against which nothing is known."""
        for request in self._requests:
            data = self._inputs.inventory[request.ref].data
            if (policy := operator_policy_of(data)) and not WRITTEN_IN.or_default(data):
                yield (
                    f"{policy}, which manages {short(request.ref)} and may allow only some "
                    "versions; give it with -f"
                )
        running = (e for e in self._state.scope.installed if e.objects and not e.holds)
        listings = (self._state.bundle(entry.bundle.name) for entry in running)
        known = {api for bundle in listings if bundle for api in bundle.native_apis}
        known.update(self._inputs.context.invocation.served)
        for bundle in (entry.bundle for entry in self._step):
            unknown = (api for api in bundle.native_apis if api not in known)
            if apis := [str(api) for api in unknown if not _is_everywhere(api)]:
                yield (
                    f"--cluster, to see whether it has the API {join_names(apis)}, which "
                    f"{title(bundle)} needs"
                )

    def _other_way(self) -> Iterator[str]:
        if self._has_no_plan and not self._is_planned:
            yield "`opresolve plan` has a conflict over these operators"
        elif self._planned is not None and not self._is_planned:
            first = join_names(_names(self._planned), most=12) or "nothing"
            yield f"`opresolve plan` goes another way, and first installs {first}"

    def _caveats(self) -> Iterator[str]:
        if not self._platform.kube and any(entry.bundle.min_kube for entry in self._step):
            yield "a full check needs --kube-version, because a bundle has a minKubeVersion"
        for request in self._requests:
            if request.installed and not request.installed.objects:
                yield f"a full check needs the CSV {request.installed.bundle.name}"


def _is_everywhere(api: Api) -> bool:
    """Kubernetes removes no stable version of its own groups."""
    return api.version in ("v1", "v2") and api.group in _KUBERNETES_GROUPS


def _names(entries: Iterable[Entry]) -> list[str]:
    return sorted(entry.bundle.name for entry in entries)


def _would_install(plan: InstallPlan) -> str:
    return f"it would install {join_names(plan.bundles, most=12) or 'what it does not name'}"


def _unchecked(
    plan: InstallPlan, requests: Sequence[Request], missing: str, objections: Sequence[str] = ()
) -> WaitingPlan:
    remarks = [f"checking it needs {missing}", *objections]
    return _waiting(plan, requests, "unchecked", _would_install(plan), remarks)


def _unsafe(
    plan: InstallPlan,
    requests: Sequence[Request],
    ours: Sequence[str],
    objections: Sequence[str],
    *remedies: Proposal,
) -> WaitingPlan:
    """``ours`` are the bundles of the next safe step."""
    beside = f"; the next safe step installs {join_names(ours, most=12) or 'nothing'}"
    installs = _would_install(plan) + (
        ", as resolving now does" if ours == plan.bundles else beside
    )
    return _waiting(plan, requests, "unsafe", installs, objections, remedies)


def _absent_plans(state: NamespaceState) -> Iterator[CodedWarning]:
    for request, obj in state.seen_by_olm:
        pending = subscriptions.true_condition(obj, "InstallPlanPending")
        if pending and pending.reason == "RequiresApproval" and request not in state.current_plans:
            name = subscriptions.PLAN.or_default(obj.data)
            plan = f"the InstallPlan {name}" if name else "a plan"
            text = (
                f"{obj.ref} waits for the approval of {plan}, which is not among the objects, so "
                "it is not known whether that is safe."
            )
            yield warning("plan-absent", text, obj.ref)
