"""``load_cluster``: from files, a snapshot or a running cluster to a ``Cluster``."""

from __future__ import annotations

import os
from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Unpack, cast

from resolver.api.inputs.cluster import Cluster, Provenance
from resolver.api.inputs.sources import (
    CatalogSources,
    Named,
    ObjectSource,
    PathOrUrl,
    ReadingOptions,
    SourceReader,
    listed,
    require_stdin_once,
)
from resolver.common.fields import Json
from resolver.common.options import Options, Settings, reusable
from resolver.common.phrases import join_names
from resolver.common.progress import reporter, timed
from resolver.common.warnings import CodedWarning, warning
from resolver.kube.client.connection import Connection, require_extra
from resolver.kube.kinds.context import Invocation
from resolver.kube.kinds.kind import RequestKind
from resolver.kube.kinds.registry import KINDS, RESOURCES, identify, needed_for
from resolver.kube.objects import listings
from resolver.kube.objects.catalog_objects import checked, is_lone
from resolver.kube.objects.install_plans import BUNDLES, is_waiting
from resolver.kube.objects.resources import INSTALL_PLAN, Resources
from resolver.readers.transport.location import Patience
from variables.model.catalog import Catalog

if TYPE_CHECKING:
    from resolver.kube.client.client import Client


class ClusterOptions(Options, ReadingOptions, total=False):
    pass


def load_cluster(
    *sources: ObjectSource,
    catalogs: CatalogSources = (),
    context: str | None = None,
    kubeconfig: PathOrUrl | None = None,
    live: bool | None = None,
    namespace: str | None = None,
    **options: Unpack[ClusterOptions],
) -> Cluster:
    """Read a cluster's objects, with its catalogs and its versions.

    Each of ``sources`` is a file, a folder, an archive, a URL, ``-``, a snapshot, or parsed
    objects. The running cluster is read with ``live``, with a ``context``, with a ``kubeconfig``
    and no source, and if nothing at all is given. ``catalogs`` are loaded ones or
    ``[NAME=]SOURCE``, and replace the cluster's own of the same names. ``namespace`` is the only
    one to look at. The other options are those of ``load_catalog`` and of ``resolve``, and come
    before what the server or a snapshot says. Raises InputError.
    """
    reading = {k: v for k, v in options.items() if k in ReadingOptions.__optional_keys__}
    chosen = reusable(cast(Options, {k: v for k, v in options.items() if k not in reading}))
    settings = Settings(chosen)  # a bad value is refused before the slow work of reading
    reader = SourceReader(cast(ReadingOptions, reading), chosen.get("timeout"))
    connection = Connection(os.fspath(kubeconfig) if kubeconfig else None, context)
    if live is None:
        live = bool(context or (not sources and (kubeconfig or not catalogs)))
    given = listed(catalogs)
    require_stdin_once([*sources, *(one.source for one in given if isinstance(one, Named))])
    fetches = live if options.get("fetch") is None else options.get("fetch")
    files = reader.manifests(sources, _resources(with_pods=bool(options.get("fetch"))))
    objects = [data for data in files.objects if data["kind"] in RESOURCES]
    invocation = Invocation(
        connection.flags, ignored=files.ignored, namespace=namespace, bundles=reader.bundles
    )
    warnings, saved, client = [*files.warnings], list[Catalog](), None
    if files.snapshots:
        from resolver.api.inputs.snapshots import Snapshot

        snapshot = Snapshot.only_one(files.snapshots, namespace, is_alone=not live)
        chosen, warnings = snapshot.options | chosen, [*warnings, *snapshot.coded_warnings]
        namespace = namespace or snapshot.namespace
        invocation = invocation._replace(
            namespace=namespace, misses=snapshot.misses, served=snapshot.served
        )
    elif live:
        client = _connect(connection, reader.access.patience)
        objects += listed_objects(client, namespace, settings.global_namespaces, warnings)
        chosen["complete"] = True
        chosen["now"] = chosen.get("now") or datetime.now(UTC)
        chosen["kube_version"] = chosen.get("kube_version") or client.kube_version()
    routes = None
    if fetches:
        from resolver.kube.catalogs.routes import CatalogPods, Routes

        routes = Routes(client, CatalogPods(client, files.objects), reader.access, reader.cached)
    items = tuple(identify(data, namespace) for data in objects)
    home = client.server.login.namespace if client else ""
    is_narrow = bool(snapshot.namespace if files.snapshots else client and namespace)
    provenance = Provenance(
        reader, routes, {}, None if sources else client, home, is_one_namespace=is_narrow
    )
    cluster = Cluster((), items, chosen, invocation, provenance)
    warnings += cluster.unknown_namespace() if sources or live else ()
    cluster = cluster.with_catalogs(given)
    if (lender := options.get("lender")) and not is_lone(cluster.catalogs):
        lent = {one.name: one for one in reversed(list(lender(cluster)))}
        cluster = cluster.with_catalogs(
            c for c in lent.values() if c.name not in cluster.provenance.given
        )
    if files.snapshots and not is_lone(cluster.catalogs):
        saved += snapshot.loaded_catalogs(files.snapshots[0], but=cluster.provenance.given)
    every = tuple(checked([*cluster.catalogs, *saved]))
    invocation = invocation._replace(warnings=tuple(warnings))
    cluster = replace(cluster, catalogs=every, invocation=invocation).with_fetched()
    return _with_native_apis(cluster, client) if client else cluster


def _with_native_apis(cluster: Cluster, client: Client) -> Cluster:
    """Ask the server for the APIs that the bundles of waiting InstallPlans need of it."""
    plans = (obj for obj in cluster.items if obj.ref.kind == INSTALL_PLAN.kind)
    names = {name for obj in plans if is_waiting(obj) for name in BUNDLES.or_default(obj.data)}
    catalogs = cluster.context().catalogs.all if names else ()
    listed = (listings.in_any_package([catalog], name) for catalog in catalogs for name in names)
    apis = {api for entry in listed if entry for api in entry.bundle.native_apis}
    return replace(cluster, invocation=cluster.invocation._replace(served=client.serves(apis)))


def _resources(*, with_pods: bool) -> Resources:
    """A dump may have the pods and the mirror sets that say where a catalog's image is."""
    if not with_pods:
        return RESOURCES
    from resolver.kube.catalogs import routes

    return Resources([*RESOURCES.values(), *routes.RESOURCES])


def _connect(connection: Connection, patience: Patience) -> Client:
    require_extra("kubernetes")
    from resolver.kube.client.api_server import ApiServer
    from resolver.kube.client.client import Client

    return Client(ApiServer(connection, patience))


def listed_objects(
    client: Client,
    namespace: str | None,
    global_namespaces: Sequence[str],
    warnings: list[CodedWarning],
    crds: Sequence[Json] = (),
    kinds: Collection[RequestKind] = KINDS.values(),
) -> list[Json]:
    from resolver.kube.client.listing import LiveObjects

    deciding = needed_for(kinds)
    wanted = {*deciding, *(resource for kind in kinds for resource in kind.symptoms)}
    listing = LiveObjects(client, [r for r in RESOURCES.values() if r in wanted], deciding, crds)
    reporter()(f"Reading {client.server.host}", 0, 0)
    with timed("reading", client.server.host):
        found = listing.within(namespace, global_namespaces) if namespace else listing.everywhere()
    if listing.forbidden:
        text = (
            f"There is no permission to list {join_names(listing.forbidden)}, so problems that "
            "only they would show are not reported."
        )
        warnings.append(warning("not-permitted", text))
    return found
