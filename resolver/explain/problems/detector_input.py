"""What the detectors look at: the objects, their solution, and what has been found so far."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from functools import cached_property
from itertools import islice

from resolver.common.errors import FieldError
from resolver.common.phrases import clip
from resolver.common.warnings import warning
from resolver.explain.fixes import pins
from resolver.explain.fixes.proposals import Proposal
from resolver.explain.fixes.trials import TrialResult, Trials, refs_of
from resolver.explain.problems.diagnosis import Diagnosis, in_order
from resolver.kube.kinds.context import Context, Reading
from resolver.kube.kinds.olm_v1 import CLUSTER_EXTENSION
from resolver.kube.kinds.registry import for_planning, read
from resolver.kube.objects import extensions, listings, subscriptions, times
from resolver.kube.objects.csvs import Namespace
from resolver.kube.objects.install_plans import InstallPlan, current_plan, read_plan
from resolver.kube.objects.objects import KubeObject, is_from_a_cluster
from resolver.kube.objects.reading import Reader
from resolver.kube.objects.resources import CSV, INSTALL_PLAN
from resolver.kube.olm_v1.crd_hops import UnsafeCrd, unsafe_for
from resolver.kube.olm_v1.refusals import Refusal, refusals_for
from variables.model.bundles import Bundle, Entry, Installed
from variables.model.catalog import Catalog
from variables.model.facts import BundleFact
from variables.model.holds import Condition
from variables.model.refs import Ref
from variables.model.requests import Member, Request
from variables.model.scope import Scope
from variables.model.v1_choice import v1_finalists
from variables.solving.explained import ExplainedSolution
from variables.solving.rules import Rules
from variables.sources.platform import misfits, with_implied_kube

GRACE_PERIOD = timedelta(minutes=5)
"""How long a state may last that a healthy install or upgrade passes through."""


_MOST_PINS = 8
_INSTALLED_IN_A_FAILURE = re.compile(
    r"@existing/[^/\s]+//([^\s,]+)|clusterserviceversion (\S+) exists"
)


class _EvidenceReader(Reader):
    """A wrong field in a detector's evidence gives a warning, and fails no request."""

    def blame(self, obj: KubeObject, error: FieldError) -> None:
        text = f"In {obj.ref}, {clip(str(error), 400)}, so what it would show is not reported."
        self.warnings.append(warning("bad-evidence", text, obj.ref))


class DetectorInput:
    def __init__(
        self, trials: Trials, solved_scopes: Sequence[ExplainedSolution], reading: Reading
    ) -> None:
        self.trials = trials
        self.context = context = trials.context
        self.inventory = context.inventory
        self.solved_scopes = solved_scopes
        self.reader: Reader = _EvidenceReader(context.inventory)
        self.found: list[Diagnosis] = []
        """The diagnoses of the earlier rounds."""
        self._in_namespace: defaultdict[str, list[Diagnosis]] = defaultdict(list)
        self._errors: defaultdict[Member, list[Diagnosis]] = defaultdict(list)
        self.also_stopped: defaultdict[Diagnosis, list[Request]] = defaultdict(list)
        """The requests on which OLM reports a failure that a diagnosis accounts for."""
        self.plans = {
            name: [read_plan(self.reader, obj) for obj in found if not obj.terminating]
            for name, found in context.inventory.by_namespace(INSTALL_PLAN).items()
        }
        by_name = {namespace.name: namespace for namespace in reading.namespaces}
        solved = {explained.scope for explained in solved_scopes}
        self.unsolved = {scope.namespace for scope in reading.scopes if scope not in solved}
        """The namespaces for which the time ran out."""
        self.namespaces = [
            NamespaceState(by_name[name], explained, self.plans.get(name, ()), context.catalogs.all)
            for explained in solved_scopes
            if explained.scope.machine is None and (name := explained.scope.namespace) in by_name
        ]
        self._by_name = {state.name: state for state in self.namespaces}

    @cached_property
    def is_blank(self) -> bool:
        """Whether there are only the manifests of one namespace's Subscriptions."""
        if self.inventory.kinds != {subscriptions.SUBSCRIPTION.kind} or len(self.namespaces) != 1:
            return False
        context, state = self.context, self.namespaces[0]
        is_live = state.scope.terminating or any(
            map(is_from_a_cluster, state.namespace.subscriptions)
        )
        knows_more = context.settings.complete or context.invocation.applied
        return not (is_live or knows_more or context.invocation.other_csvs)

    def add(self, diagnoses: Sequence[Diagnosis]) -> None:
        self.found += diagnoses
        for one in diagnoses:
            for namespace in {member.ref.namespace for member in one.members}:
                self._in_namespace[namespace].append(one)
        for one in (one for one in diagnoses if one.severity == "error"):
            for member in one.members:
                self._errors[member].append(one)

    def found_in(self, namespace: str) -> list[Diagnosis]:
        """The diagnoses that concern a member in the namespace, the most severe first."""
        return in_order(self._in_namespace.get(namespace, ()))

    def errors_of(self, *members: Member) -> list[Diagnosis]:
        """The errors that the earlier rounds have found for any of these members."""
        return list(dict.fromkeys(e for member in members for e in self._errors.get(member, ())))

    @cached_property
    def present(self) -> datetime | None:
        """The clock of stalls. A dump does not say when it was taken, so its end stands in."""
        settings = self.context.settings
        return times.newest_in(self.inventory) if settings.is_dump else settings.now

    def has_plans(self, state: NamespaceState) -> bool:
        """Whether an InstallPlan of the namespace that is not among the objects does not exist."""
        refused = (w.message for w in self.context.invocation.warnings if w.code == "not-permitted")
        is_listed = not any(INSTALL_PLAN.qualified_name in message for message in refused)
        return bool(state.plans) or (self.context.settings.complete and is_listed)

    @cached_property
    def csvs_by_name(self) -> dict[str, list[KubeObject]]:
        """The CSVs and their copies, also those of the namespaces that were left out."""
        found = defaultdict(list)
        for csv in (*self.inventory.all(CSV), *self.context.invocation.other_csvs):
            found[csv.ref.name].append(csv)
        return found

    @cached_property
    def extensions(self) -> list[Extension]:
        """The ClusterExtensions that are not being deleted."""
        return [
            Extension(request, one, self.context)
            for one in self.solved_scopes
            if one.scope.namespace is None
            for request in one.scope.requests
            if request.ref.kind == CLUSTER_EXTENSION.kind and not request.terminating
        ]

    @cached_property
    def scopes_for_planning(self) -> dict[str | None, Scope]:
        """The scopes by namespace, as ``plan`` reads them: every range is a goal."""
        scopes = read(for_planning(self.context)).scopes
        return {scope.namespace: scope for scope in scopes if scope.machine is None}

    @cached_property
    def _rules(self) -> dict[Member, Rules]:
        return {m: one.solution.rules for one in self.solved_scopes for m in one.scope.members}

    def rules_of(self, member: Member) -> Rules:
        return self._rules[member]

    def proven(
        self, proposals: Iterable[Proposal], *members: Member
    ) -> Iterator[tuple[Proposal, TrialResult]]:
        """Try remedies, and keep those that satisfy the members and make nothing else worse."""
        for proposal in proposals:
            trial = self.trials.run(proposal, self.rules_of(members[0]), members, refs_of(members))
            if trial.spares(members) and not trial.has_new_hazard():
                yield trial.proving(proposal), trial

    def harmless(self, proposals: Iterable[Proposal], *members: Member) -> Iterator[Proposal]:
        """Try remedies, and keep those that bring no new conflict and no new hazard."""
        for proposal in proposals:
            trial = self.trials.run(proposal, self.rules_of(members[0]), members)
            if trial.conflicts.keys() <= trial.conflicts_before and not trial.has_new_hazard():
                yield proposal

    def staying(self, request: Request, purpose: str) -> Iterator[Proposal]:
        """A pin holds even if no catalog lists the version: OLM v1 then fails, and stays."""
        if not request.installed:
            return
        for pin in pins.pin(self.inventory, request, request.installed.bundle, purpose):
            trial = self.trials.run(pin, self.rules_of(request), [request])
            if not trial.arrival(request.ref):
                yield pin._replace(proven=trial.spares([request]))

    def pin_to_first(
        self, request: Request, bundles: Iterable[Bundle], purpose: str
    ) -> Iterator[Proposal]:
        """The pin to the first bundle with which the request resolves, and loses no data."""
        proposals = (
            p for bundle in bundles for p in pins.pin(self.inventory, request, bundle, purpose)
        )
        proven = self.proven(islice(proposals, _MOST_PINS), request)
        yield from islice((pin for pin, _ in proven if not pin.losses), 1)

    def requests(self) -> Iterator[tuple[ExplainedSolution, Request]]:
        return ((one, request) for one in self.solved_scopes for request in one.scope.requests)

    def current_plans(self) -> Iterator[tuple[NamespaceState, InstallPlan, list[Request]]]:
        """Each InstallPlan that is the current one of some requests, with those."""
        for state in self.namespaces:
            for plan in state.plans:
                if requests := state.requests_of(plan):
                    yield state, plan, requests

    def namespace(self, name: str) -> NamespaceState | None:
        return self._by_name.get(name)

    def is_recent(self, time: datetime | None) -> bool:
        """The clock of known causes is ``now``: a dump rarely catches one that lasts seconds."""
        return time is not None and self.context.settings.now - time < GRACE_PERIOD


def broken_limits(scope: Scope, new: Sequence[Bundle]) -> list[tuple[Bundle, BundleFact]]:
    """What the platform and the user's rules have against bundles that OLM would install."""
    platform, installed = with_implied_kube(scope.platform), [e.bundle for e in scope.installed]
    found = [(bundle, fact) for bundle in new for fact in misfits(bundle, platform)]
    for request in (r for r in scope.requests if r.targets):
        own = (bundle for bundle in new if bundle.package == request.package)
        found += ((bundle, one.fact) for bundle in own for one in request.missed_targets(bundle))
    return [*found, *(scope.policy.broken_by(new, installed) if scope.policy else ())]


class Extension:
    """A ClusterExtension, with our solution and with what OLM v1 would choose."""

    def __init__(self, request: Request, explained: ExplainedSolution, context: Context) -> None:
        self.request = request
        self.obj = obj = context.inventory[request.ref]
        self.explained = explained
        self._context = context
        self.installed = request.installed.bundle if request.installed else None
        self.progress = extensions.progress_of(obj)
        self.is_unseen = context.invocation.is_unseen(request.ref)
        self.is_rolling_out = extensions.is_rolling_out(obj) and not self.is_unseen
        """Whether OLM is rolling a bundle out, which it has then accepted."""

    @cached_property
    def finalists(self) -> list[Entry]:
        return v1_finalists(self.explained.scope, self.request)

    @property
    def winner(self) -> Bundle | None:
        """The bundle that OLM v1 resolves to, if its resolution succeeds."""
        return self.finalists[0].bundle if len(self.finalists) == 1 else None

    def has(self, bundle: Bundle) -> bool:
        return bool(self.installed and not self.request.compare(bundle, self.installed))

    def refusals(self, bundle: Bundle) -> list[Refusal]:
        return refusals_for(self._context, self.request, bundle)

    def unsafe_crds(self, bundle: Bundle) -> list[UnsafeCrd]:
        return [] if self.has(bundle) else list(unsafe_for(self._context, self.request, [bundle]))

    def acceptable(self) -> Iterator[Bundle]:
        """What a pin could lead to and OLM v1 accepts, best first, and first within the range."""
        request, moves = self.request, self.explained.moves
        barred = set(moves.out_of_reach(request))
        offered = (entry.bundle for entry in moves.offer(request).ranked if entry not in barred)
        for bundle in sorted(dict.fromkeys(offered), key=lambda one: not request.admits(one)):
            if not (self.refusals(bundle) or self.unsafe_crds(bundle)):
                yield bundle


class NamespaceState:
    """A namespace of OLM v0, with its solution and its InstallPlans."""

    def __init__(
        self,
        namespace: Namespace,
        explained: ExplainedSolution,
        plans: Sequence[InstallPlan],
        catalogs: Sequence[Catalog],
    ) -> None:
        self.namespace = namespace
        self.name = namespace.name
        self.csvs = namespace.csvs
        self.explained = explained
        self.solution = explained.solution
        self.scope = explained.scope
        self.plans = plans
        self._catalogs = catalogs
        self._bundles: dict[str, Bundle | None] = {}

    @cached_property
    def requests(self) -> list[Request]:
        """The requests that are not being deleted."""
        return [request for request in self.scope.requests if not request.terminating]

    @cached_property
    def seen_by_olm(self) -> list[tuple[Request, KubeObject]]:
        """The requests whose Subscription has a status, each with that Subscription."""
        objects = {obj.ref: obj for obj in self.namespace.with_status}
        return [(r, objects[r.ref]) for r in self.requests if r.ref in objects] if objects else []

    @cached_property
    def current_plans(self) -> dict[Request, InstallPlan]:
        if not self.plans:
            return {}
        objects = {obj.ref: obj for obj in self.namespace.subscriptions}
        found = {
            r: current_plan(objects[r.ref], self.plans, self.package_of) for r in self.requests
        }
        return {request: plan for request, plan in found.items() if plan}

    @cached_property
    def failures_from_olm(self) -> dict[Request, Condition]:
        said = ((request, subscriptions.failure_from_olm(obj)) for request, obj in self.seen_by_olm)
        return {request: condition for request, condition in said if condition}

    @property
    def has_hand_over(self) -> bool:
        return len(self.csvs.standing()) < len(self.csvs.by_name)

    def requests_of(self, plan: InstallPlan) -> list[Request]:
        """The requests whose current plan this is."""
        return [request for request, current in self.current_plans.items() if current is plan]

    def csvs_gone_since(self, failure: Condition) -> list[str]:
        """The installed CSVs that a ResolutionFailed names, and that are no longer there."""
        named = {name for pair in _INSTALLED_IN_A_FAILURE.findall(failure.message) for name in pair}
        has_all = all(m.installed.objects for m in self.scope.members if m.installed)
        return sorted(named - {"", *self.csvs.by_name}) if has_all and self.csvs.by_name else []

    def needs_a_new_plan(self, request: Request) -> bool:
        entry, plan = self.solution.chosen(request), self.current_plans.get(request)
        if entry is None or isinstance(entry, Installed):
            return False
        return not (plan and plan.is_live and entry.bundle.name in plan.bundles)

    def awaited_csv(self, subscription: KubeObject) -> str:
        """The CSV that OLM has chosen for a Subscription, and has yet to create."""
        name = subscriptions.CURRENT_CSV.or_default(subscription.data)
        is_awaited = subscriptions.is_pending(subscription) and name not in self.csvs.by_name
        return name if is_awaited else ""

    def members_with(self, csv: Ref) -> list[Member]:
        return [m for m in self.scope.members if m.installed and csv in m.installed.objects]

    def bundle(self, name: str) -> Bundle | None:
        """The catalog's bundle of that name. A request's own catalog is asked first."""
        if name not in self._bundles:
            own = (p.bundles.get(name) for r in self.scope.requests for p in r.packages())
            found = next(filter(None, own), None)
            if not found and (listed := listings.in_any_package(self._catalogs, name)):
                found = listed.bundle
            self._bundles[name] = found
        return self._bundles[name]

    def package_of(self, name: str) -> str:
        """A bundle's package: by a catalog, else by a Subscription's status, else by its name."""
        if bundle := self.bundle(name):
            return bundle.package
        for obj in self.namespace.with_status:
            if subscriptions.CURRENT_CSV.or_default(obj.data) == name:
                return subscriptions.PACKAGE.or_default(obj.data)
        return name.partition(".")[0]
