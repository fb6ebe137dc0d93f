"""What is known of one operator of OLM v0, and where OLM v1 would take it."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

from resolver.api.migration.catalogs import CatalogMove
from resolver.common.errors import FieldError, InputError
from resolver.common.v1_features import BOXCUTTER, ONE_NAMESPACE
from resolver.explain.problems.detector_input import NamespaceState
from resolver.kube.kinds.context import Context
from resolver.kube.kinds.olm_v1 import CLUSTER_EXTENSION
from resolver.kube.objects import alongside, listings, operator_groups, subscriptions
from resolver.kube.objects.extensions import REVISIONS
from resolver.kube.objects.objects import KubeObject, is_subdomain
from resolver.kube.objects.operator_groups import ALL_NAMESPACES
from resolver.kube.objects.reading import Reader
from resolver.kube.objects.resources import CRD, OBJECT_SET
from resolver.kube.olm_v1.refusals import Refusal, Watch, modes_of, refusals_of
from resolver.readers.catalogs.bundle_manifests import of_csv
from variables.model.bundles import Bundle, Entry, Installed
from variables.model.candidates import InVersionOrder
from variables.model.catalog import Package, PrioritizedCatalog
from variables.model.manifests import BundleManifests
from variables.model.requests import Member, Request
from variables.model.scope import Scope
from variables.model.v1_choice import v1_finalists
from variables.versions.ranges import parse_range

V1_SCOPE = Scope(None)


class Operator:
    """``members`` share its bundle: its Subscriptions, or else its CSV."""

    def __init__(
        self,
        context: Context,
        state: NamespaceState,
        members: Sequence[Member],
        catalog: CatalogMove | None,
    ) -> None:
        self.context, self.state, self.members, self.catalog = context, state, members, catalog
        self.olm = context.olm_v1
        self.namespace = state.name
        self.member = member = members[0]
        self.request = member if isinstance(member, Request) else None
        self.subscriptions = [context.inventory[m.ref] for m in members if isinstance(m, Request)]
        self.running: Bundle | None = None
        """As the cluster describes it. None if nothing is installed."""
        if member.installed:
            self.running = listings.identified(context.catalogs.all, member.installed.bundle)
        self.name = member.package or (self.running and self.running.package) or member.ref.name
        self.csv = state.csvs.by_name.get(self.running.name) if self.running else None
        self.known = context.invocation.bundles
        if self.running and self._of_the_csv:
            self.known = self.known.running({self.running.name: self._of_the_csv})
        self.failed_pull = ""
        self._hops: dict[Bundle, Entry | None] = {}

    @cached_property
    def package(self) -> Package | None:
        """As its ClusterCatalog would have it."""
        content = self.catalog and self.catalog.content
        return content.packages.get(self.name) if content else None

    @cached_property
    def channel(self) -> str:
        """The one that it follows. OLM v1 knows no default, so that has to be written."""
        named = self.request.candidates.channels if self.request else ()
        return named[0] if named else self.package.default_channel if self.package else ""

    @property
    def channels(self) -> tuple[str, ...]:
        """Those of its ClusterExtension. With none, it follows them all."""
        return (self.channel,) if is_subdomain(self.channel) else ()

    @cached_property
    def bundle(self) -> Bundle | None:
        """What OLM v1 would install: the catalog's bundle, or else the one that runs."""
        listed = self.running and self.package and self.package.bundles.get(self.running.name)
        return listed or self.running

    @cached_property
    def way(self) -> list[Entry]:
        """The hops that OLM v1 takes once the pin is lifted."""
        return self.way_from(self.bundle) if self.bundle and self.bundle.version else []

    @cached_property
    def later(self) -> list[Bundle]:
        """The higher bundles of its channel and those of its ``way``, the lowest first."""
        channel, bundle = self.package and self.package.channels.get(self.channel), self.bundle
        if not (channel and bundle and bundle.version):
            return []
        higher = (e for e in channel.entries.values() if e.bundle.rank > bundle.rank)
        return sorted({e.bundle for e in (*higher, *self.way)}, key=lambda b: (b.rank, b.name))

    @cached_property
    def next_under_v0(self) -> Bundle | None:
        entry = self.state.solution.chosen(self.member)
        return entry.bundle if entry and not isinstance(entry, Installed) else None

    @cached_property
    def group(self) -> KubeObject | None:
        groups = self.state.namespace.groups
        return groups[0] if len(groups) == 1 else None

    @cached_property
    def targets(self) -> frozenset[str] | None:
        """The namespaces that it watches. None if that is not known."""
        if self.group:
            return operator_groups.targets(Reader(self.context.inventory), self.group)
        return alongside.targets(self.csv) if self.csv else None

    @property
    def only_target(self) -> str:
        """The one namespace that it is told to watch. A selector may come to match others."""
        is_selected = self.group and operator_groups.has_selector(self.group)
        targets = () if is_selected or self.targets == ALL_NAMESPACES else self.targets or ()
        return min(targets) if len(targets) == 1 else ""

    @property
    def is_manual(self) -> bool:
        """One Subscription with manual approval makes its whole namespace wait."""
        return any(map(subscriptions.is_manual, self.state.namespace.subscriptions))

    @cached_property
    def has_boxcutter(self) -> bool:
        """Unless the gate is given, only that runtime has ClusterObjectSets and revisions."""
        inventory = self.context.inventory
        revisions = (REVISIONS.or_default(one.data) for one in inventory.all(CLUSTER_EXTENSION))
        is_seen = inventory.get(CRD.ref(None, OBJECT_SET.qualified_name)) or any(revisions)
        return (self.olm.assuming(BOXCUTTER) if is_seen else self.olm).has(BOXCUTTER)

    @property
    def shows_its_csv(self) -> bool:
        """A CSV that has been cut down, as in an old snapshot, shows no webhooks."""
        manifests = self.bundle and self.manifests(self.bundle)
        return bool(manifests and manifests.deployments)

    def pull_manifests(self) -> None:
        """With ``--fetch``, get those that are not at hand."""
        for bundle in filter(None, (self.bundle, *self.later)):
            self.context.settings.deadline.check()
            try:
                self.known.fetch(bundle)
            except InputError as error:
                self.failed_pull = self.failed_pull or str(error)

    def manifests(self, bundle: Bundle) -> BundleManifests | None:
        """The live CSV shows a part of those of the installed bundle."""
        found = self.known.at_hand(bundle)
        return found or (self._of_the_csv if bundle is self.bundle else None)

    def is_seen(self, bundle: Bundle) -> bool:
        return self.known.whole(bundle) is not None

    def modes(self, bundle: Bundle) -> Sequence[str] | None:
        return modes_of(bundle, self.manifests(bundle))

    def can_keep_its_watch(self, bundle: Bundle) -> bool:
        """Whether the bundle has the install mode for ``only_target``, or else for all."""
        return Watch(self.namespace, self.only_target).mode in (self.modes(bundle) or ())

    def watch(self, start: Bundle) -> Watch | None:
        """That of a ClusterExtension that begins at this bundle. None if it cannot be told."""
        if self.olm.has(ONE_NAMESPACE):
            if self.can_keep_its_watch(start):
                return Watch(self.namespace, self.only_target)
            if self.targets is None:
                return None
        return Watch(self.namespace)

    def refusals(self, bundle: Bundle, start: Bundle) -> list[Refusal]:
        """For a ClusterExtension that begins at ``start``."""
        return list(refusals_of(bundle, self.manifests(bundle), self.olm, self.watch(start)))

    def pinned_install(self, bundle: Bundle) -> Bundle | None:
        """What a new ClusterExtension installs if it is pinned to the bundle's version."""
        try:
            pin = parse_range(bundle.version, "request")
        except ValueError:
            return None
        request = Request(self.member.ref, self.name, self._candidates, range=pin)
        return next((entry.bundle for entry in v1_finalists(V1_SCOPE, request)), None)

    def way_from(self, start: Bundle) -> list[Entry]:
        way: dict[Bundle, Entry] = {}
        at = start
        while (
            (entry := self._next_from(at)) and entry.bundle is not start and entry.bundle not in way
        ):
            way[at := entry.bundle] = entry
        return list(way.values())

    def _next_from(self, bundle: Bundle) -> Entry | None:
        if bundle not in self._hops:
            request = Request(self.member.ref, self.name, self._candidates, Installed(bundle))
            best = v1_finalists(V1_SCOPE, request)
            self._hops[bundle] = next((e for e in best if e.bundle.rank != bundle.rank), None)
        return self._hops[bundle]

    @cached_property
    def _candidates(self) -> InVersionOrder:
        content = self.catalog and self.catalog.content
        return InVersionOrder((PrioritizedCatalog(content),) if content else (), self.channels)

    @cached_property
    def _of_the_csv(self) -> BundleManifests | None:
        with suppress(FieldError):
            return of_csv(self.csv.data) if self.csv else None
        return None
