"""Getting the catalogs that a cluster's requests can see. One that cannot be had is a miss."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from resolver.common.errors import InputError
from resolver.kube.catalogs.routes import Routes, image_of
from resolver.kube.kinds.context import Context
from resolver.kube.kinds.registry import packages_in_play, read
from resolver.kube.objects.objects import KubeObject
from resolver.readers.catalogs.loading import Origin
from resolver.readers.catalogs.partial import PartialCatalog
from variables.model.catalog import Catalog
from variables.model.faults import Miss
from variables.model.refs import Ref

Load = Callable[[Origin, str], Catalog]
"""Loads the origin of the catalog that has this name."""


class Fetched(NamedTuple):
    catalogs: list[Catalog]
    misses: Mapping[Ref, Miss]


def wanted_sources(context: Context, also_in: Collection[str] = ()) -> list[KubeObject]:
    """The catalogs' objects that the requests, or new ones in these namespaces, can see."""
    if context.catalogs.is_lone:
        return []
    catalogs, reading = context.catalogs, read(context)
    asking = {
        scope.namespace for scope in reading.scopes if scope.requests and scope.machine is None
    }
    places = {p for one in reading.namespaces if one.name in asking for p in one.catalog_places}
    if also_in:
        places.update(also_in, context.settings.global_namespaces)
    found = [
        *catalogs.sources_in(sorted(places)),
        *(catalogs.of_cluster_scope() if None in asking else ()),
    ]
    lacking = {obj.ref: obj for obj in found if not catalogs.is_supplied(obj.ref)}
    return [lacking[ref] for ref in sorted(lacking)]


def fetch(context: Context, sources: Sequence[KubeObject], routes: Routes, load: Load) -> Fetched:
    tried: dict[Ref, list[str]] = {obj.ref: [] for obj in sources}
    ways = {obj.ref: _attempts(obj, routes, load, tried[obj.ref]) for obj in sources}
    found = {ref: catalog for ref, way in ways.items() if (catalog := next(way, None))}
    # A service may list its bundles, and then fail when it is asked for more.
    while failed := _first_to_fail(context, found, tried):
        del found[failed]
        if catalog := next(ways[failed], None):
            found[failed] = catalog
    misses = {
        obj.ref: Miss(
            tuple(dict.fromkeys(tried[obj.ref])) or ("it names no image and no address",),
            image_of(obj),
        )
        for obj in sources
        if obj.ref not in found
    }
    return Fetched(list(found.values()), misses)


def _attempts(obj: KubeObject, routes: Routes, load: Load, tried: list[str]) -> Iterator[Catalog]:
    for route in routes.to(obj, tried):
        place = ""
        try:
            origin = route.origin()
            place = origin.place
            catalog = load(origin, obj.ref.name)
        except InputError as error:
            tried.append(_told(place, error))
            continue
        caveats = (
            [f"Catalog {obj.ref.name} may not be what OLM sees: {route.caveat}."]
            if route.caveat
            else []
        )
        yield dataclasses.replace(catalog, source=obj.ref, warnings=(*catalog.warnings, *caveats))


def _first_to_fail(
    context: Context, found: Mapping[Ref, Catalog], tried: Mapping[Ref, list[str]]
) -> Ref | None:
    outlines = {
        ref: catalog for ref, catalog in found.items() if isinstance(catalog, PartialCatalog)
    }
    if not outlines:
        return None
    names = packages_in_play(context.with_catalogs([*context.catalogs.all, *found.values()]))
    for ref, outline in outlines.items():
        try:
            outline.completed(names)
        except InputError as error:
            tried[ref].append(str(error))
            return ref
    return None


def _told(place: str, error: InputError) -> str:
    is_placed = str(error).startswith((place, "docker://"))
    return str(error) if is_placed else f"{place}: {error}"
