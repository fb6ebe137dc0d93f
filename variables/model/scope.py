"""Everything that is solved together: one namespace, the cluster, or one machine."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from itertools import chain
from operator import attrgetter
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from variables.model import paths
from variables.model.bundles import Bundle, Crd, Entry, Guard, Installed, Requirement
from variables.model.candidates import AsGiven, FromCatalogs, InChannelOrder
from variables.model.catalog import Package, PrioritizedCatalog, packages_named
from variables.model.lifecycles import Support
from variables.model.manifests import BundleManifests
from variables.model.policy import Policy
from variables.model.requests import Ambition, Member, Orphan, Request
from variables.model.upgrade_graph import Successors
from variables.versions.semantic import Version


class ServerVersion(NamedTuple):
    text: str
    """The version as the user gave it, such as ``4.19``."""
    version: Version


class Platform(Struct, frozen=True):
    """What the cluster can run. None means unknown, which rules out nothing."""

    kube: ServerVersion | None = None
    openshift: ServerVersion | None = None
    formats: tuple[str, ...] | None = None
    install_modes: tuple[str, ...] = ()
    """The modes that the namespace's OperatorGroup calls for."""
    is_olm_v1: bool = False
    """Whether OLM v1 reads the bundles' limits for ``openshift``, and not OLM v0."""


class Scope(Struct, frozen=True, eq=False):
    namespace: str | None
    """None for the cluster scope."""
    requests: tuple[Request, ...] = ()
    """The requests, in the order in which they choose."""
    orphans: tuple[Orphan, ...] = ()
    catalogs: tuple[PrioritizedCatalog, ...] = ()
    """The catalogs that dependencies may come from, best first."""
    platform: Platform = Platform()
    successors: Successors = "legacy"
    machine: str | None = None
    """For a scope that one OS image has to itself: the machine's name, or empty if it has none."""
    policy: Policy | None = None
    crds: Mapping[Crd, str] = {}
    """The names of the CRDs that the cluster has. No rule reads them, as OLM does not."""
    manifests_of: Callable[[Bundle], BundleManifests | None] = attrgetter("manifests")
    """The most that is known of a bundle's manifests. No rule reads them either."""

    @property
    def members(self) -> tuple[Member, ...]:
        return (*self.requests, *self.orphans)

    @property
    def installed(self) -> list[Installed]:
        """What is running today."""
        return list(dict.fromkeys([m.installed for m in self.members if m.installed]))

    @property
    def cluster_entries(self) -> list[Entry]:
        """The installed entries, and those that requests bring along."""
        given = [r.candidates.given for r in self.requests if isinstance(r.candidates, AsGiven)]
        return [*self.installed, *chain.from_iterable(given)]

    @property
    def guards(self) -> list[Guard]:
        return [one.installed for one in self.orphans if isinstance(one.installed, Guard)]

    @property
    def terminating(self) -> list[Request]:
        return [request for request in self.requests if request.terminating]

    def requirements(self, bundle: Bundle) -> tuple[Requirement, ...]:
        """The bundle's own requirements, and then those that the policy adds."""
        if self.policy is None:
            return bundle.requirements
        return (*bundle.requirements, *self.policy.requirements(bundle.package))

    def with_policy(self, policy: Policy | None) -> Scope:
        """Its targets bind as they do at the end of a plan."""
        requests = tuple(
            replace(r, policy=policy, targets=policy.targets(r.package) if policy else ())
            for r in self.requests
        )
        return replace(self, requests=requests, policy=policy)

    def for_one_step(self) -> Scope:
        """Each request may also stay, or take any hop from which edges lead into its targets."""
        return replace(self, requests=tuple(map(self.heading_for_targets, self.requests)))

    def heading_for_targets(self, request: Request) -> Request:
        if not request.targets:
            return request
        own = request.candidates
        whole = replace(own, start="") if isinstance(own, InChannelOrder) else own
        entries = replace(request, candidates=whole).offer().ranked
        graph = request.graph(entries, self.successors)
        before = paths.predecessors({entry: graph.successors(entry.bundle) for entry in entries})
        within = (e for e in entries if all(t.contains(e.bundle) for t in request.targets))
        leading = [*paths.explore(within, before.__getitem__), *filter(None, [request.installed])]
        return replace(request, on_the_way=frozenset(entry.bundle for entry in leading))

    def with_ambitions(self, ambition_of: Callable[[Request], Ambition]) -> Scope:
        requests = (replace(request, ambition=ambition_of(request)) for request in self.requests)
        return replace(self, requests=tuple(requests))

    def with_switching(self, patterns: tuple[str, ...]) -> Scope:
        """Each request may change to these channels, unless another shares its package."""
        sharers = Counter(request.package for request in self.requests)
        requests = (
            replace(r, candidates=replace(r.candidates, switch=patterns))
            if isinstance(r.candidates, FromCatalogs) and sharers[r.package] == 1
            else r
            for r in self.requests
        )
        return replace(self, requests=tuple(requests))

    def with_members(self, members: Iterable[Member]) -> Scope:
        """The same scope with other members. Requests choose in order of name, and then of kind."""
        ordered = sorted(members, key=lambda member: (member.ref.name, member.ref.kind))
        requests = tuple(member for member in ordered if isinstance(member, Request))
        orphans = tuple(member for member in ordered if isinstance(member, Orphan))
        return replace(self, requests=requests, orphans=orphans)


def origins_of(scope: Scope, member: Member, bundle: Bundle) -> list[Package]:
    """The bundle's package in the catalogs that speak for it.

    Those are a request's own. Another catalog may have another product of the same name, so
    without a request, of several only those that list the very bundle do.
    """
    if isinstance(member, Request) and member.package == bundle.package:
        return member.packages()
    packages = packages_named(bundle.package, scope.catalogs)
    return packages if len(packages) == 1 else [p for p in packages if bundle.name in p.bundles]


def support_of(scope: Scope, member: Member, bundle: Bundle) -> Support | None:
    declared = (one.lifecycle.of(bundle.version) for one in origins_of(scope, member, bundle))
    return next(filter(None, declared), None)
