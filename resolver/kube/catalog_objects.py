"""Which catalogs a scope or a request can see, by its CatalogSources and ClusterCatalogs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from resolver.input.errors import InputError
from resolver.kube import edits, objects
from resolver.kube.inventory import Inventory
from resolver.kube.objects import CONDITIONS, LABELS, KubeObject
from resolver.kube.reading import Reader
from resolver.kube.resources import CATALOG_SOURCE, CLUSTER_CATALOG
from resolver.kube.selectors import Selector
from variables.model import faults
from variables.model.catalog import Catalog, PrioritizedCatalog

NAME_LABEL = "olm.operatorframework.io/metadata.name"
PRIORITY = objects.integer("spec", "priority")
SECRETS = objects.texts("spec", "secrets")

_CONFIG_MAP = objects.anything("spec", "configMap")
_AVAILABILITY = objects.anything("spec", "availabilityMode")

Catalogs = tuple[PrioritizedCatalog, ...]


def checked(catalogs: Iterable[Catalog]) -> list[Catalog]:
    """The catalogs in order of name. Their names must tell them apart."""
    by_name: dict[str, Catalog] = {}
    for catalog in [catalogs] if isinstance(catalogs, Catalog) else catalogs:
        if not isinstance(catalog, Catalog):
            raise TypeError(
                f"a catalog must come from load_catalog, not be a {type(catalog).__name__}"
            )
        if by_name.setdefault(catalog.name, catalog) is not catalog:
            raise InputError(f"two catalogs are called {catalog.name!r}; give each its own name")
    return [by_name[name] for name in sorted(by_name)]


def copied(source: KubeObject, namespace: str) -> KubeObject | None:
    """The CatalogSource for another namespace. None if its content is in a ConfigMap of its own."""
    if _CONFIG_MAP.or_default(source.data):
        return None
    change = {"metadata": {"namespace": namespace, "labels": None}}
    return CATALOG_SOURCE.identify(edits.as_written(source, change).data)


class CatalogObjects:
    def __init__(
        self, catalogs: Sequence[Catalog], inventory: Inventory, global_namespaces: Sequence[str]
    ) -> None:
        self.all = catalogs
        self.is_lone = len(catalogs) == 1 and not catalogs[0].named
        """Whether there is one catalog without a name, which then serves every request."""
        self._global = global_namespaces
        self._cluster = {obj.ref.name: obj for obj in inventory.all(CLUSTER_CATALOG)}
        self._sources: defaultdict[str, dict[str, KubeObject]] = defaultdict(dict)
        for obj in inventory.all(CATALOG_SOURCE):
            self._sources[obj.ref.name][obj.ref.namespace] = obj

    def visible(self, namespace: str | None, places: Sequence[str] | None = None) -> Catalogs:
        """By priority, then those of the namespace itself, then by name.

        ``places`` are the namespaces whose CatalogSources count: by default, it and the global.
        """
        if self.is_lone:
            return (PrioritizedCatalog(self.all[0]),)
        places = places or [*filter(None, [namespace]), *self._global]
        ranked = []
        for catalog in self.all:
            homes = self._sources.get(catalog.name, {})
            home = next((place for place in places if place in homes), None)
            obj = homes[home] if home else None
            if catalog.name in self._cluster and (namespace is None or not homes):
                obj = self._cluster[catalog.name]
                if _is_unavailable(obj):
                    continue
            elif homes and home is None:
                continue
            priority = PRIORITY.or_default(obj.data) if obj else 0
            rank = (-priority, not home or home != namespace, catalog.name)
            ranked.append((rank, PrioritizedCatalog(catalog, priority)))
        return tuple(catalog for _, catalog in sorted(ranked))

    def not_supplied(self, places: Sequence[str]) -> list[str]:
        """The CatalogSources of these namespaces whose content is unknown."""
        if self.is_lone or not self._sources:
            return []
        supplied = {catalog.name for catalog in self.all}
        seen = (n for n, homes in self._sources.items() if not homes.keys().isdisjoint(places))
        return [name for name in seen if name not in supplied]

    def sources_in(self, places: Sequence[str]) -> list[KubeObject]:
        return [homes[p] for homes in self._sources.values() for p in places if p in homes]

    def home_of(self, name: str, namespace: str = "") -> str | None:
        """Where the CatalogSource of that name is, as seen from a namespace."""
        homes = self._sources.get(name, {})
        return next((place for place in (namespace, *self._global) if place in homes), None)

    def named(
        self, reader: Reader, name: str, home: str, visible: Catalogs, places: Sequence[str]
    ) -> Catalogs:
        """The catalog that a Subscription names, or none and a fault. It can see ``places``."""
        homes = self._sources.get(name)
        if homes:
            usable = tuple(place for place in places if place in homes)
            if not usable or (home and home not in usable):
                reader.fail(faults.CatalogElsewhere(name, home, tuple(sorted(homes)), usable))
                return ()
            reader.get(homes[home or usable[0]], PRIORITY)
        if self.is_lone:
            return visible
        for one in visible:
            if one.catalog.name == name:
                return (one,)
        if homes:
            reader.fail(faults.CatalogNotSupplied(name, CATALOG_SOURCE.kind))
        else:
            known = {*(catalog.name for catalog, _ in visible), *self._sources}
            reader.fail(faults.CatalogUnknown(name, tuple(sorted(known))))
        return ()

    def selected(self, reader: Reader, selector: Selector, visible: Catalogs) -> Catalogs:
        """The catalogs that a request of the cluster scope selects."""
        chosen = {obj.ref.name: obj for obj in self._selected_objects(reader, selector)}
        if self.is_lone:
            return visible if chosen or not self._cluster else ()
        if missing := sorted(chosen.keys() - {catalog.name for catalog in self.all}):
            reader.fail(faults.CatalogNotSupplied(missing[0], CLUSTER_CATALOG.kind))
        for name, obj in chosen.items():
            conditions = reader.get(obj, CONDITIONS)
            serving = conditions.get("Serving")
            # An object without any conditions is a manifest, and counts as serving.
            if conditions and not (serving and serving.status == "True"):
                reader.fail(faults.CatalogNotServing(name, serving.message if serving else ""))
        return tuple(
            one
            for one in visible
            if (name := one.catalog.name) in chosen
            or (name not in self._cluster and selector.matches(self._labels(reader, name)))
        )

    def _selected_objects(self, reader: Reader, selector: Selector) -> Iterator[KubeObject]:
        for name, obj in self._cluster.items():
            labels = {NAME_LABEL: name, **reader.get(obj, LABELS)}
            if selector.matches(labels) and not _is_unavailable(obj):
                reader.get(obj, PRIORITY)
                yield obj

    def _labels(self, reader: Reader, name: str) -> Mapping[str, Any]:
        home = self.home_of(name)
        return {NAME_LABEL: name, **(reader.get(self._sources[name][home], LABELS) if home else {})}


def _is_unavailable(obj: KubeObject) -> bool:
    return bool(_AVAILABILITY.or_default(obj.data) == "Unavailable")
