"""What the detectors share: their input, and the base class of what they find."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from functools import cached_property
from typing import ClassVar

from msgspec import Struct

from resolver.common.codes import ProblemCode, Severity
from resolver.common.errors import FieldError
from resolver.common.phrases import clip, join_names, placed, short
from resolver.common.warnings import warning
from resolver.explain.conflicts.messages import paragraph
from resolver.explain.fixes.proposals import Proposal
from resolver.explain.fixes.trials import TrialResult, Trials, refs_of
from resolver.kube.kinds.context import Reading
from resolver.kube.kinds.registry import read
from resolver.kube.objects import listings, subscriptions
from resolver.kube.objects.csvs import Namespace
from resolver.kube.objects.install_plans import InstallPlan, current_plan, read_plan
from resolver.kube.objects.objects import KubeObject
from resolver.kube.objects.reading import Reader
from resolver.kube.objects.resources import INSTALL_PLAN
from variables.model.bundles import Bundle
from variables.model.catalog import Catalog
from variables.model.refs import Ref
from variables.model.requests import Member, Request
from variables.model.scope import Scope
from variables.solving.explained import ExplainedSolution
from variables.solving.rules import Rules

GRACE_PERIOD = timedelta(minutes=5)
"""How long a state may last that a healthy install or upgrade passes through."""


class Diagnosis(Struct, eq=False, kw_only=True):
    """A problem. Each subclass stands beside its detector, and has a code and ``lines``."""

    code: ClassVar[ProblemCode]
    severity: ClassVar[Severity] = "error"
    stops_moves: ClassVar[bool] = True
    """Whether the problem also keeps the new dependencies of its members from being installed."""
    fails_resolution: ClassVar[bool] = False
    """Whether the problem accounts for any ResolutionFailed in its members' namespaces."""
    stops_namespace: ClassVar[bool] = False
    """Whether OLM installs nothing in the members' namespaces, so that a reinstall is unsafe."""

    members: Sequence[Member]
    """The requests and unclaimed CSVs that the problem stops or concerns."""
    objects: Sequence[Ref] = ()
    """The object to act on, and then other evidence. By default, the members."""
    remedies: Iterable[Proposal] = ()
    """Proving a remedy takes time, so this is usually a generator. It is read once."""

    def __post_init__(self) -> None:
        self.objects = self.objects or [member.ref for member in self.members]

    def lines(self) -> Iterator[str]:
        """A headline, and then the evidence and what to do."""
        raise NotImplementedError

    @property
    def message(self) -> str:
        return paragraph(*self.lines())

    @property
    def subject(self) -> str:
        return placed(self.objects[0])

    @property
    def member_names(self) -> str:
        return join_names(dict.fromkeys(short(member.ref) for member in self.members))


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
        """The diagnoses of the detectors that have run so far."""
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

    @property
    def is_blank(self) -> bool:
        """Whether there are only the manifests of one namespace's Subscriptions."""
        if self.inventory.kinds != {subscriptions.SUBSCRIPTION.kind} or len(self.namespaces) != 1:
            return False
        context, state = self.context, self.namespaces[0]
        is_live = (
            state.namespace.with_status or state.scope.terminating or context.settings.complete
        )
        return not (is_live or context.invocation.other_csvs)

    @cached_property
    def scopes_for_planning(self) -> dict[str | None, Scope]:
        """The scopes by namespace, as ``plan`` reads them: every range is a goal."""
        scopes = read(self.context.for_planning()).scopes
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

    def requests(self) -> Iterator[tuple[ExplainedSolution, Request]]:
        return ((one, request) for one in self.solved_scopes for request in one.scope.requests)

    def namespace(self, name: str) -> NamespaceState | None:
        return self._by_name.get(name)

    def is_recent(self, time: datetime | None) -> bool:
        return time is not None and self.context.settings.now - time < GRACE_PERIOD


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
