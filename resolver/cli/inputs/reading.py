"""From arguments to the input of a run: from files, a snapshot or a cluster."""

from __future__ import annotations

import dataclasses
from argparse import Namespace
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from resolver.cli.inputs import sources
from resolver.cli.inputs.overrides import Overrides
from resolver.common.errors import InputError
from resolver.common.fields import Json
from resolver.common.options import Settings
from resolver.common.progress import progress, timed
from resolver.common.warnings import NewImageNotRead, NoSuchNamespace, NotPermitted, Recorded
from resolver.kube.client.connection import require_extra
from resolver.kube.kinds.context import Context, Invocation
from resolver.kube.kinds.registry import KINDS, RESOURCES, needed_for
from resolver.kube.objects.catalog_objects import catalog_images, checked, is_lone
from resolver.kube.objects.manifests import Manifests
from resolver.kube.objects.objects import KubeObject
from resolver.kube.objects.pruning import pruned
from resolver.kube.objects.resources import Resources
from resolver.readers.documents.parsing import Document
from resolver.readers.transport.locate import locate
from variables.model.catalog import Catalog
from variables.model.faults import Miss
from variables.model.refs import Ref

if TYPE_CHECKING:
    from resolver.kube.catalogs.routes import Routes
    from resolver.kube.client.client import Client


class Contexts(NamedTuple):
    now: Context
    before: Context | None
    """With --apply: the cluster as it is, without that or any other change."""


def read_context(args: Namespace) -> Context:
    return _with_overrides(args, Inputs(args), (), ())


def read_contexts(
    args: Namespace, subscribe: Sequence[str] = (), look_at: Sequence[str] = ()
) -> Contexts:
    """``subscribe`` and ``look_at`` are PKG[@RANGE]."""
    if not (subscribe or look_at or args.apply or has_objects(args)):
        raise InputError("nothing to resolve: give a package, -f FILE or --cluster")
    inputs = Inputs(args)
    before = inputs.apply() if args.apply else None
    return Contexts(_with_overrides(args, inputs, subscribe, look_at), before)


def _with_overrides(
    args: Namespace, inputs: Inputs, subscribe: Sequence[str], look_at: Sequence[str]
) -> Context:
    inputs.fetch_catalogs([*subscribe, *look_at])
    overrides = inputs.overrides
    if path := getattr(args, "image_set", None):
        from resolver.cli.inputs.image_sets import as_mirrored

        images = catalog_images(inputs.context().inventory)
        overrides.catalogs = as_mirrored(path, overrides.catalogs, images)
    for text in subscribe:
        overrides.subscribe(text)
    for text in look_at:
        overrides.look_at(text)
    overrides.apply(args.pin, args.force)
    overrides.set_channels(getattr(args, "channels", None) or ())
    return inputs.context()


def require_objects(args: Namespace) -> None:
    if not has_objects(args):
        raise InputError("nothing to resolve: give -f FILE or --cluster")


class Inputs:
    """Flags come before what the server or a snapshot says."""

    def __init__(self, args: Namespace) -> None:
        self._args = args
        self._options = sources.options(args)
        self._misses: dict[Ref, Miss] = {}
        self._applied: dict[Ref, bool] = {}
        self._cluster: Client | None = None
        self.namespace: str | None = None if args.all_namespaces else args.namespace
        origins = sources.origins(
            args, args.catalog, other_sources=[*args.filename, *getattr(args, "apply", ())]
        )
        with timed("reading", "the files of objects"):
            locations = (locate(path, sources.access(args)) for path in args.filename)
            self._files = Manifests(locations, self._resources(), pruned)
        self._warnings = self._files.warnings
        self.objects = [data for data in self._files.objects if data["kind"] in RESOURCES]
        if _is_live(args):
            self.objects += self._live_objects()
        self._catalogs = checked(map(sources.load, origins))
        if self._files.snapshots:
            self._take_snapshot(self._files.snapshots)
        self.overrides = Overrides(self._catalogs, self.objects, self._options, self.namespace)
        self.overrides.misses = self._misses
        if has_objects(args):
            self._warnings += self.overrides.unknown_namespace()

    def context(self) -> Context:
        flags = sources.connection(self._args).flags
        invocation = Invocation(
            flags,
            applied=self._applied,
            ignored=self._files.ignored,
            warnings=self._warnings,
            namespace=self.namespace,
        )
        return self.overrides.context(invocation)

    def apply(self) -> Context:
        """Lay the manifests of ``--apply`` over the objects. Returns the context without them."""
        from resolver.cli.inputs.applied import Applied

        applied = Applied(self._args, self.objects, self.namespace)
        self.fetch_catalogs()
        before, self._catalogs = self.context(), list(self.overrides.catalogs)
        self._warnings = [w for w in self._warnings if not isinstance(w, NoSuchNamespace)]
        self._warnings += applied.warnings
        self._applied = applied.changed
        for obj, image in applied.new_images():
            self._pull(obj, image)
        self.objects, misses = applied.objects(before), self.overrides.misses
        self.overrides = Overrides(self._catalogs, self.objects, self._options, self.namespace)
        self.overrides.misses = misses
        self._warnings += self.overrides.unknown_namespace()
        return before

    def fetch_catalogs(self, packages: Sequence[str] = ()) -> None:
        """Those that the requests can see, and those that new ones for ``packages`` would."""
        if not self.fetches:
            return
        from resolver.kube.catalogs.fetching import fetch, wanted_sources

        context, routes = self.context(), self.routes()
        wanted = wanted_sources(context, self.overrides.namespaces_for(packages))
        fetched = fetch(context, wanted, routes, sources.load)
        self.overrides.catalogs = checked([*self._catalogs, *fetched.catalogs])
        self.overrides.misses = fetched.misses

    @property
    def fetches(self) -> bool:
        return bool(self._args.fetch or (self._args.fetch is None and self._cluster))

    def routes(self) -> Routes:
        from resolver.kube.catalogs.routes import CatalogPods, Routes

        catalog_pods, args = CatalogPods(self._cluster, self._files.objects), self._args
        return Routes(self._cluster, catalog_pods, sources.access(args), not args.no_cache)

    def add_catalogs(self, catalogs: Sequence[Catalog]) -> None:
        """They take the place of a snapshot's of the same names, or of all if they are lone."""
        names = {catalog.name for catalog in catalogs}
        saved = () if is_lone(catalogs) else (c for c in self._catalogs if c.name not in names)
        self.overrides.catalogs = self._catalogs = checked([*catalogs, *saved])

    def _pull(self, obj: KubeObject, image: str) -> None:
        """What the cluster serves today must not pass for the new image. What -c gives may."""
        given = (sources.name_and_source(text)[0] for text in self._args.catalog)
        if not self.fetches or is_lone(self._catalogs) or obj.ref.name in given:
            self._warnings.append(NewImageNotRead(obj.ref, image))
            return
        pulled = sources.load(self.routes().to_image(obj, image), obj.ref.name)
        others = (
            c for c in self._catalogs if c.name != obj.ref.name or c.source not in (None, obj.ref)
        )
        self._catalogs = checked([*others, dataclasses.replace(pulled, source=obj.ref)])

    def _resources(self) -> Resources:
        if not self._args.fetch:
            return RESOURCES
        from resolver.kube.catalogs import routes as catalog_pods

        return Resources([*RESOURCES.values(), *catalog_pods.RESOURCES])

    def _live_objects(self) -> list[Json]:
        require_extra("kubernetes")
        from resolver.kube.client.api_server import ApiServer
        from resolver.kube.client.client import Client, LiveObjects

        self._cluster = cluster = Client(ApiServer(sources.connection(self._args)))
        listing = LiveObjects(cluster, list(RESOURCES.values()), needed_for(KINDS.values()))
        with timed("reading", cluster.server.host), progress(f"Reading {cluster.server.host}"):
            if self.namespace:
                found = listing.within(self.namespace, Settings(self._options).global_namespaces)
            else:
                found = listing.everywhere()
        self._options["complete"] = True
        if "kube_version" not in self._options:
            self._options["kube_version"] = cluster.kube_version()
        if listing.forbidden:
            self._warnings.append(NotPermitted(listing.forbidden))
        return found

    def _take_snapshot(self, documents: Sequence[Document]) -> None:
        from resolver.api.inputs.snapshots import Snapshot

        place = documents[-1].place().file
        if len(documents) > 1 or self._cluster:
            raise InputError(
                f"{place}: a snapshot is a whole cluster, so give one cluster at a time"
            )
        snapshot = Snapshot.read(documents[0])
        if snapshot.namespace and self.namespace not in (None, snapshot.namespace):
            raise InputError(f"{place}: it has only the namespace {snapshot.namespace}")
        self.namespace = self.namespace or snapshot.namespace
        self._options = snapshot.options | self._options
        self._warnings += map(Recorded, snapshot.warnings)
        self._misses = snapshot.misses
        if not is_lone(self._catalogs):
            given = {catalog.name for catalog in self._catalogs}
            saved = (one for one in snapshot.loaded_catalogs(place) if one.name not in given)
            self._catalogs = checked([*self._catalogs, *saved])


def _is_live(args: Namespace) -> bool:
    return bool(args.cluster or args.context or (args.kubeconfig and not args.filename))


def has_objects(args: Namespace) -> bool:
    return bool(args.filename or _is_live(args))
