"""Fetching the catalogs that a cluster's requests can see. Each failure becomes a Miss."""

from __future__ import annotations

import dataclasses
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextvars import copy_context
from functools import partial
from typing import NamedTuple

from resolver.common.concurrency import in_a_thread
from resolver.common.errors import InputError
from resolver.kube.catalogs.routes import Routes
from resolver.kube.kinds.context import Context
from resolver.kube.kinds.registry import packages_in_play, read
from resolver.kube.objects.catalog_objects import default_index, image_of
from resolver.kube.objects.objects import KubeObject
from resolver.readers.catalogs.loading import Origin
from resolver.readers.catalogs.partial import PartialCatalog
from variables.model.catalog import Catalog
from variables.model.faults import Miss
from variables.model.refs import Ref
from variables.sources.platform import minor_name

_AT_ONCE = 6  # catalogs; OpenShift has four of its own

Load = Callable[[Origin, str], Catalog]
"""Loads the origin of the catalog that has this name."""


class Fetched(NamedTuple):
    catalogs: list[Catalog]
    misses: Mapping[Ref, Miss]


def wanted_sources(context: Context, also_in: Collection[str] = ()) -> list[KubeObject]:
    """The unsupplied catalogs that are visible to the requests, or from ``also_in``."""
    if context.catalogs.is_lone:
        return []
    catalogs, reading = context.catalogs, read(context)
    asking = {one.namespace for one in reading.scopes if one.requests and one.machine is None}
    places = {p for one in reading.namespaces if one.name in asking for p in one.catalog_places}
    if also_in:
        places.update(also_in, context.settings.global_namespaces)
    cluster_wide = catalogs.of_cluster_scope() if None in asking else ()
    found = [*catalogs.sources_in(sorted(places)), *cluster_wide]
    lacking = {obj.ref: obj for obj in found if not catalogs.is_supplied(obj.ref)}
    return [lacking[ref] for ref in sorted(lacking)]


def fetch(context: Context, sources: Sequence[KubeObject], routes: Routes, load: Load) -> Fetched:
    tried: dict[Ref, list[str]] = {obj.ref: [] for obj in sources}
    attempts = {obj.ref: _attempts(obj, routes, load, tried[obj.ref]) for obj in sources}
    found = _first_of_each(sources, attempts)
    # A service may list its bundles, and then fail when it is asked for more.
    while failed := _first_to_fail(context, found, tried):
        del found[failed]
        if catalog := next(attempts[failed], None):
            found[failed] = catalog
    misses, minor = {}, minor_name(context.platform.openshift)
    for obj in (obj for obj in sources if obj.ref not in found):
        causes = tuple(dict.fromkeys(tried[obj.ref])) or ("it names no image and no address",)
        misses[obj.ref] = Miss(causes, image_of(obj) or default_index(obj, minor))
    return Fetched(list(found.values()), misses)


def _first_of_each(
    sources: Sequence[KubeObject], attempts: Mapping[Ref, Iterator[Catalog]]
) -> dict[Ref, Catalog]:
    """Fetches at once, except that the sources of one image take turns, and so share the cache."""
    alike: defaultdict[object, list[Ref]] = defaultdict(list)
    for obj in sources:
        alike[image_of(obj) or obj.ref].append(obj.ref)
    found: dict[Ref, Catalog | None] = {}
    waiting = iter(alike.values())  # each thread takes the next

    def work() -> None:
        for some in waiting:
            for ref in some:
                found[ref] = next(attempts[ref], None)

    others = range(min(len(alike), _AT_ONCE) - 1)
    threads = [in_a_thread(partial(copy_context().run, work)) for _ in others]
    work()
    for thread in threads:
        thread.result()
    return {ref: catalog for ref in attempts if (catalog := found[ref])}


def _attempts(obj: KubeObject, routes: Routes, load: Load, tried: list[str]) -> Iterator[Catalog]:
    for route in routes.to(obj, tried):
        place = ""
        try:
            origin = route.origin()
            place = origin.place
            catalog = load(origin, obj.ref.name)
        except InputError as error:
            is_placed = str(error).startswith((place, "docker://"))
            tried.append(str(error) if is_placed else f"{place}: {error}")
            continue
        caveat = f"Catalog {obj.ref.name} may not be what OLM sees: {route.caveat}."
        warnings = (*catalog.warnings, caveat) if route.caveat else catalog.warnings
        is_exact = not (route.caveat or route.is_by_tag)
        yield dataclasses.replace(catalog, source=obj.ref, is_as_served=is_exact, warnings=warnings)


def _first_to_fail(
    context: Context, found: Mapping[Ref, Catalog], tried: Mapping[Ref, list[str]]
) -> Ref | None:
    served = {ref: one for ref, one in found.items() if isinstance(one, PartialCatalog)}
    if not served:
        return None
    names = packages_in_play(context.with_catalogs([*context.catalogs.all, *found.values()]))
    for ref, catalog in served.items():
        try:
            catalog.completed(names)
        except InputError as error:
            tried[ref].append(str(error))
            return ref
    return None
