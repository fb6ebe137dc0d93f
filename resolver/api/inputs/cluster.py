"""``Cluster``: all that an answer depends on, and the changes that can be tried on it."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from resolver.api.inputs.sources import (
    VERSION,
    CatalogSources,
    Named,
    PathOrUrl,
    SourceReader,
    listed,
    load,
)
from resolver.api.inputs.versions import minor_in, openshift_of, renamed, stated_minor
from resolver.common.errors import InputError
from resolver.common.fields import Json
from resolver.common.options import Options, reusable
from resolver.common.phrases import (
    count,
    did_you_mean,
    how_to_supply,
    join_names,
    near_misses,
    short,
)
from resolver.common.warnings import CodedWarning, warning
from resolver.explain.report.assessment import names_of, package_of_bundle
from resolver.kube.kinds import subscription
from resolver.kube.kinds.context import Context, Invocation
from resolver.kube.kinds.registry import (
    KINDS,
    MEMBER_RESOURCES,
    RESOURCES,
    catalog_names,
    context_of,
    identify,
    read,
    sources_named,
)
from resolver.kube.objects import edits, guards, insights
from resolver.kube.objects.catalog_objects import catalog_images, catalog_objects, checked, is_lone
from resolver.kube.objects.inventory import Inventory, Objects
from resolver.kube.objects.management import HAS_DEFAULTS
from resolver.kube.objects.objects import KubeObject
from resolver.kube.objects.resources import (
    CSV,
    DEFAULT_NAMESPACE,
    INSTALL_PLAN,
    NAMESPACE,
    OPERATOR_GROUP,
    Resource,
)
from resolver.kube.objects.subscriptions import SUBSCRIPTION
from resolver.readers.catalogs.loading import Origin
from variables.model.catalog import Catalog
from variables.model.faults import Miss
from variables.model.refs import Ref
from variables.sources.platform import minor_name

if TYPE_CHECKING:
    from resolver.api.inputs.applying.applied import Outcome
    from resolver.api.inputs.applying.sources import Sources
    from resolver.api.inputs.image_sets.config import ImageSet
    from resolver.api.inputs.image_sets.trials import Trial
    from resolver.kube.catalogs.routes import Routes
    from resolver.kube.client.client import Client


class Provenance(NamedTuple):
    """Where a cluster's catalogs have come from, and where further ones can."""

    reader: SourceReader
    routes: Routes | None = None
    """None unless catalogs are fetched."""
    given: Mapping[str, tuple[Named, Origin] | None] = {}
    """The caller's catalogs, by name. One that was read here has its source and its origin."""
    client: Client | None = None
    """None unless all of the objects are from a running cluster."""
    home: str = ""
    """The namespace of the kubeconfig's context, for a manifest that names none."""
    image_set: ImageSet | None = None
    """What has filtered the catalogs, and filters those of later versions too."""
    is_one_namespace: bool = False
    """Whether the requests of other namespaces were never read."""


@dataclass(frozen=True, eq=False, repr=False)
class Cluster:
    """The objects, the catalogs and the options of one cluster. ``load_cluster`` makes it.

    It is immutable. Each method returns a copy with a change, and writes nothing anywhere.
    """

    catalogs: tuple[Catalog, ...]
    items: tuple[KubeObject, ...]
    _options: Options
    invocation: Invocation
    provenance: Provenance
    before: Cluster | None = field(default=None, kw_only=True)
    """The cluster as it was before any manifests were applied, if some were."""

    def __repr__(self) -> str:
        objects, catalogs = count(len(self.items), "object"), count(len(self.catalogs), "catalog")
        return f"<Cluster of {objects} and {catalogs}>"

    @property
    def objects(self) -> list[dict[str, Any]]:
        """Copies of its objects, without the fields that no rule reads."""
        return [deepcopy(obj.data) for obj in self.items]

    @property
    def options(self) -> Options:
        """A copy of its options, with what the server or the snapshot has said."""
        return reusable(self._options)

    def apply(self, manifests: Sources, base: Sources = ()) -> Cluster:
        """Lay manifests over the objects, as the cluster would: paths, or parsed objects.

        ``base`` has the manifests before the change. What only that has is pruned. The result of
        ``resolve`` or ``plan`` then has the ``changes``, and a ``gate`` that judges them.
        """
        from resolver.api.inputs.applying.applied import Applying
        from resolver.api.inputs.applying.dry_runs import DryRuns
        from resolver.api.inputs.applying.sources import read_change

        client = self.provenance.client
        home = self.invocation.namespace or self.provenance.home
        new, old = read_change(self.provenance.reader, manifests, base, home)
        every = (*old.manifests, *new.manifests)
        asking = {one.ref.namespace for one in every if HAS_DEFAULTS.or_default(one.data)}
        start = self.with_fetched(asking)
        if old.manifests or old.warnings:
            start = start._after(Applying(start.context(), start._by_ref, None).base(old, new))
        dry_runs = DryRuns(client) if client else None
        done = Applying(start.context(), start._by_ref, dry_runs).change(old, new)
        touched = {*done.changed, *done.edited}
        holding = (w for w in start.invocation.warnings if touched.isdisjoint(w.objects))
        after = start._with(warnings=(*self.invocation.warnings, *holding))._after(done)
        after = after._with(edited={**self.invocation.edited, **done.edited})
        return replace(after, before=self.before or start)

    def pin(self, package: str, range: str) -> Cluster:
        """Set the version range of the requests for a package."""
        return self._pinned(self.requests("--pin", package), package, range)

    def force(self, package: str) -> Cluster:
        """Let the requests for a package leave the upgrade edges."""
        requests, inventory = self.requests("--force", package), self.context().inventory
        changes = {o.ref: KINDS[o.ref.kind].set_force(inventory, o) for o in requests}
        return self._edited(changes)._with(forced={*self.invocation.forced, *changes})

    def with_channel(self, package: str, channel: str) -> Cluster:
        """Set the channel of the requests for a package."""
        changes = {}
        for ref, _ in self.requests("--channel", package):
            if (change := KINDS[ref.kind].set_channel(channel)) is None:
                problem = f"a {ref.kind} cannot have the channel {channel}"
                raise InputError(f"--channel {package}: {problem}")
            changes[ref] = change
        return self._edited(changes)

    def subscribe(self, package: str, range: str = "") -> Cluster:
        """Add a Subscription with no channel, unless there is one to that package."""
        found = [obj for obj in self._named(package) if obj.ref.kind == SUBSCRIPTION.kind]
        if not found:
            return self._with_subscription(package).subscribe(package, range)
        _only_namespace(package, {obj.ref.namespace for obj in found})
        return self._pinned(found, package, range) if range else self

    def including(self, name: str, range: str = "") -> Cluster:
        """As ``subscribe``, but nothing is added if a package, a request or a CSV has that name."""
        context = self.context()
        members = [member for scope in read(context).scopes for member in scope.members]
        package = package_of_bundle(context, name)
        found = (
            [member for member in members if member.package == name]
            or [member for member in members if name in names_of(member)]
            or [member for member in members if member.package == package]
        )
        refs = {member.ref for member in found if not range or member.ref.kind in KINDS}
        if not refs:
            return self.subscribe(package, range)
        _only_namespace(name, {ref.namespace for ref in refs} - {""})
        return self._pinned([obj for obj in self.items if range and obj.ref in refs], name, range)

    def with_catalogs(self, catalogs: CatalogSources) -> Cluster:
        """Replace the catalogs of the same names. One catalog without a name replaces them all."""
        provenance, new = self.provenance, list[Catalog]()
        given = dict(provenance.given)
        for one in listed(catalogs):
            if isinstance(one, Catalog):
                is_known = any(one is catalog for catalog in self.catalogs)
                new.append(one)
                given[one.name] = given.get(one.name) if is_known else None
            else:
                origin = provenance.reader.origin(named := self.for_version(one))
                new.append(provenance.reader.shared_or_loaded(named, origin))
                given[new[-1].name] = one, origin
        names = {catalog.name for catalog in new}
        kept = () if is_lone(new) else (c for c in self.catalogs if c.name not in names)
        together = tuple(checked([*new, *kept]))
        given = {c.name: given[c.name] for c in together if c.name in given}
        return replace(self._having(together), provenance=provenance._replace(given=given))

    def mirrored(self, image_set: Mapping[str, Any] | PathOrUrl) -> Cluster:
        """With the catalogs as oc-mirror would leave them with this ImageSetConfiguration."""
        from resolver.api.inputs.image_sets.trials import Trial

        return self.filtered_by(Trial.of(image_set))

    def unlocked(self) -> Cluster:
        """Without the locks from ``plan -o lock``, for the plan from which new ones are made."""
        items = tuple(obj for obj in self.items if guards.role_of(obj) != "lock")
        return replace(self, items=items, before=self.before and self.before.unlocked())

    # The rest serves the functions of this package.

    def context(self, options: Options | None = None) -> Context:
        """The input of one run, whose ``options`` come before the cluster's own."""
        others = [obj for obj in self.items if not self._is_in_view(obj)]
        invocation = self.invocation._replace(
            other_csvs=[obj for obj in others if obj.ref.kind == CSV.kind],
            other_subscriptions=[obj for obj in others if obj.ref.kind == SUBSCRIPTION.kind],
        )
        objects = [obj.data for obj in self.items if self._is_in_view(obj)]
        context = context_of(self.catalogs, objects, self._options | (options or {}), invocation)
        if options and options.get("openshift_version") and self.versioned:
            own, asked = (minor_name(openshift_of(one)) for one in (self.context(), context))
            if own != asked:
                raise InputError(
                    f"openshift_version: the catalogs with {VERSION} were read for {own}, so give "
                    f"{asked} to load_cluster"
                )
        return context

    def requests(self, flag: str, package: str) -> list[KubeObject]:
        """The requests for a package. ``flag`` begins the InputError if there is none."""
        if found := self._named(package):
            return found
        hint = did_you_mean(near_misses(package, {name for name, _ in self._names()} - {""}))
        raise InputError(f"{flag} {package}: no request asks for that package{hint}")

    def within(self, namespace: str | None) -> Cluster:
        """As if only this namespace had been asked for, or with None all."""
        return self._with(namespace=namespace)

    def with_fetched(self, namespaces: Collection[str] = ()) -> Cluster:
        """With the catalogs that its requests can see, and new ones in ``namespaces`` would."""
        if not self.provenance.routes:
            return self
        from resolver.kube.catalogs.fetching import wanted_sources

        return self.fetching(wanted_sources(self.context(), namespaces))

    def with_every_catalog(self) -> Cluster:
        """Also with those that no request can see."""
        return self.fetching(self._unsupplied())

    def fetching(self, sources: Sequence[KubeObject]) -> Cluster:
        """With the catalogs of these objects, if it fetches any."""
        if not self.provenance.routes:
            return self
        from resolver.kube.catalogs.fetching import fetch

        misses = self.invocation.misses
        wanted = [obj for obj in sources if obj.ref not in misses]
        fetched = fetch(self.context(), wanted, self.provenance.routes, load)
        after = self._having(tuple(checked([*self.catalogs, *fetched.catalogs])))
        return after._with(misses={**misses, **fetched.misses})

    def with_bundles(self, given: Sequence[Catalog], *, fetch: bool) -> Cluster:
        """With more places that the manifests of bundles can come from."""
        if not (given or fetch):
            return self
        return self._with(bundles=self.provenance.reader.known_bundles(given, fetch))

    def without_a_catalog(self) -> InputError:
        causes = " ".join(one.message for one in self.unread_catalogs())
        return InputError(f"there is no catalog to read. {causes or 'Give one with -c.'}")

    def unread_catalogs(self) -> Iterator[CodedWarning]:
        for ref, _ in self._unsupplied():
            how = how_to_supply(ref.name, *self.invocation.misses.get(ref, Miss()))
            yield warning("catalog-not-supplied", f"{short(ref)} was not read{how}.", ref)

    def minor_of(self, catalog: Catalog) -> str:
        """The version of OpenShift that one of its catalogs is for. Empty if nothing tells."""
        return stated_minor(catalog) or self.minor

    @cached_property
    def images(self) -> Mapping[str, str]:
        """The image that each catalog's object names, by the catalog's name."""
        return catalog_images(self._without_catalogs.inventory)

    @cached_property
    def minor(self) -> str:
        """Its version of OpenShift. Empty if that is not known."""
        return minor_name(self._without_catalogs.platform.openshift)

    def filtered_by(self, trial: Trial) -> Cluster:
        """With its present catalogs as that trial leaves them."""
        from resolver.api.inputs.image_sets.trials import Given, renamings

        given = []
        for catalog in self.catalogs:
            image = catalog.image or self.images.get(catalog.name, "")
            is_certain = bool(catalog.source) or catalog.name in self.versioned
            minor = minor_in(image) if catalog.source else self.minor_of(catalog)
            given.append(Given(catalog, image, minor, is_certain and bool(minor)))
        after = self._trying(trial.today(given))
        told = renamings(trial, given, sources_named(self.context().inventory))
        return after.with_image_set(trial.config, told)

    def with_image_set(self, config: ImageSet, told: Iterable[CodedWarning]) -> Cluster:
        """With an image set as it stands once it has been tried on more catalogs."""
        earlier = self.provenance.image_set
        stale = earlier.warnings() if earlier else []
        warnings = (
            *(w for w in self.invocation.warnings if w not in stale),
            *config.warnings(),
            *told,
        )
        after = self._with(warnings=warnings, image_set=config.place, converted=config.converted())
        return replace(after, provenance=self.provenance._replace(image_set=config))

    def trying_catalog(self, catalog: Catalog) -> Cluster:
        """As ``with_catalogs``, for content that the cluster is not known to have served."""
        tried = {*self.invocation.tried_catalogs, catalog.name}
        return self.with_catalogs(catalog)._with(tried_catalogs=tried)

    def with_catalogs_for(self, package: str) -> Cluster:
        """With the catalogs that a request for the package can see, or a new one would."""
        return self if self._named(package) else self.with_fetched(self._homes_for_a_subscription())

    @property
    def versioned(self) -> dict[str, Named]:
        """The catalogs that were given for each version of OpenShift, by their present names."""
        named = {name: one[0] for name, one in self.provenance.given.items() if one}
        return {name: one for name, one in named.items() if one.is_versioned}

    def for_version(self, named: Named, version: str = "") -> Named:
        """The name and the source of a catalog for a version of OpenShift, or the present one."""
        name, source = named
        if not named.is_versioned:
            return named
        context = replace(self, catalogs=()).context()
        present = minor_name(openshift_of(context))
        version = version or present
        if name and VERSION in name:
            is_dotted = name.replace(VERSION, present) in catalog_names(context.inventory)
            name = name.replace(VERSION, version if is_dotted else version.replace(".", "-"))
        elif name:
            name = renamed(name, present, version)
        return Named(name, source.replace(VERSION, version))

    def unknown_namespace(self) -> Iterator[CodedWarning]:
        known = {r.name if r.kind == NAMESPACE.kind else r.namespace for r, _ in self.items} - {""}
        if (name := self.invocation.namespace) and name not in known:
            hint = did_you_mean(near_misses(name, known))
            others = f"; there are objects in {join_names(sorted(known))}." if known else "."
            yield warning("namespace-unknown", f"No namespace {name} was found{hint or others}")

    def _is_in_view(self, obj: KubeObject) -> bool:
        """With one namespace, the evidence of the others stays. What would be reported on goes."""
        namespace = self.invocation.namespace
        if not namespace or obj.ref.namespace == namespace:
            return True
        return RESOURCES[obj.ref.kind] not in (*MEMBER_RESOURCES, INSTALL_PLAN)

    def _names(self) -> list[tuple[str, KubeObject]]:
        """Each request in view, with what the command line calls it."""
        requests = (obj for obj in self.items if obj.ref.kind in KINDS and self._is_in_view(obj))
        return [(KINDS[obj.ref.kind].name_of(obj), obj) for obj in requests]

    def _named(self, package: str) -> list[KubeObject]:
        return [obj for name, obj in self._names() if name == package]

    def _homes_for_a_subscription(self) -> set[str]:
        def namespaces_of(*resources: Resource) -> set[str]:
            return {ref.namespace for ref, _ in self.items if RESOURCES[ref.kind] in resources}

        if namespace := self.invocation.namespace:
            return {namespace}
        return (
            namespaces_of(SUBSCRIPTION) or namespaces_of(CSV, OPERATOR_GROUP) or {DEFAULT_NAMESPACE}
        )

    def _with_subscription(self, package: str) -> Cluster:
        places = self._homes_for_a_subscription()
        cluster = self.with_fetched(places)
        known = {name for catalog in cluster.catalogs for name in catalog.packages}
        similar = () if package in known else near_misses(package, {*known, *dict(self._names())})
        if not cluster.catalogs:
            tried = "".join(
                f". Tried: {'; '.join(m.tried)}" for m in cluster.invocation.misses.values()
            )
            how = did_you_mean(similar) or "; give one with -c"
            raise InputError(f"{package} needs a catalog to come from{how}{tried}")
        if len(places) > 1 and package not in known:
            raise InputError(f"no catalog has the package {package}{did_you_mean(similar)}")
        namespace, context = _only_namespace(package, places), cluster.context()
        visible = [c for c, _ in context.catalogs.visible(namespace)] or cluster.catalogs
        source = next((c for c in visible if package in c.packages), visible[0]).name
        new = subscription.new_subscription(context, namespace, package, source)
        while context.inventory.get(new.ref):
            new = identify(edits.merge(new.data, {"metadata": {"name": f"{new.ref.name}-new"}}))
        cluster = replace(cluster, items=(*cluster.items, new))
        return cluster._with(invented={*self.invocation.invented, new.ref})

    def _pinned(self, requests: Iterable[KubeObject], package: str, versions: str) -> Cluster:
        changes = {}
        for ref, _ in requests:
            if (change := KINDS[ref.kind].set_range(versions)) is None:
                raise InputError(f"--pin {package}: a {ref.kind} has no version range")
            changes[ref] = change
        return self._edited(changes)._with(pinned={*self.invocation.pinned, *changes})

    def _unsupplied(self) -> list[KubeObject]:
        context = self.context()
        every = catalog_objects(context.inventory)
        return [obj for obj in every if not context.catalogs.is_supplied(obj.ref)]

    @cached_property
    def _without_catalogs(self) -> Context:
        return replace(self, catalogs=()).context()

    @cached_property
    def _by_ref(self) -> dict[Ref, KubeObject]:
        """Of the copies of an object, the one that counts."""
        return {o.ref: o for o in Inventory((o.data for o in self.items), RESOURCES).objects()}

    def _after(self, done: Outcome) -> Cluster:
        from resolver.api.inputs.applying.catalogs import catalogs_after

        routes, invocation = self.provenance.routes, self.invocation
        catalogs, unread = catalogs_after(self.catalogs, self._by_ref, done.objects, routes)
        after = replace(self, items=done.objects)._trying(checked(catalogs))
        earlier = (one for one in invocation.warnings if one.code != "namespace-unknown")
        sources = {catalog.source for catalog in catalogs}
        return after._with(
            applied={**done.changed, **invocation.applied},
            warnings=(*earlier, *done.warnings, *unread, *after.unknown_namespace()),
            misses={ref: miss for ref, miss in invocation.misses.items() if ref not in sources},
        ).with_fetched()

    def _trying(self, catalogs: Sequence[Catalog]) -> Cluster:
        new = (catalog.name for catalog in catalogs if catalog not in self.catalogs)
        tried = {*self.invocation.tried_catalogs, *new}
        return replace(self, catalogs=tuple(catalogs))._with(tried_catalogs=tried)

    def _having(self, catalogs: tuple[Catalog, ...]) -> Cluster:
        return replace(self, catalogs=catalogs, items=insights.with_csvs(self.items, catalogs))

    def _edited(self, changes: Mapping[Ref, Json]) -> Cluster:
        items = (
            KubeObject(obj.ref, edits.merge(obj.data, changes[obj.ref]))
            if obj.ref in changes
            else obj
            for obj in self.items
        )
        return replace(self, items=tuple(items))._with(tried={*self.invocation.tried, *changes})

    def _with(self, **changes: Any) -> Cluster:
        return replace(self, invocation=self.invocation._replace(**changes))


def context_for(
    catalogs: Cluster | Iterable[Catalog], objects: Cluster | Objects | None, options: Options
) -> Context:
    """The input of a function that takes a Cluster, or catalogs and objects."""
    if isinstance(catalogs, Cluster):
        if objects is not None:
            raise TypeError("a Cluster has its own objects, so no others can be given")
        return catalogs.context(options)
    if objects is None:
        raise TypeError("give a Cluster, or both catalogs and objects")
    if isinstance(objects, Cluster):
        return objects.with_catalogs(catalogs).context(options)
    return context_of(catalogs, objects, options)


def _only_namespace(name: str, namespaces: Collection[str]) -> str:
    if len(namespaces) > 1:
        choices = join_names(sorted(namespaces), "or")
        raise InputError(f"choose a namespace for {name} with -n: {choices}")
    return next(iter(namespaces), DEFAULT_NAMESPACE)
