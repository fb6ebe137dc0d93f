"""Which catalogs a scope or a request can see, by its CatalogSources and ClusterCatalogs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from resolver import fields
from resolver.errors import InputError
from resolver.fields import Json
from resolver.kinds.faults import Fault, blaming
from resolver.kinds.health import conditions
from resolver.kinds.inventory import Inventory
from variables.catalog import Catalog
from variables.labels import Selector
from variables.requests import Ref, Source

NAME_LABEL = "olm.operatorframework.io/metadata.name"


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


class CatalogObjects:
    def __init__(
        self, catalogs: Sequence[Catalog], inventory: Inventory, shared: Sequence[str]
    ) -> None:
        self.all = catalogs
        self.lone = Source(catalogs[0]) if len(catalogs) == 1 and not catalogs[0].named else None
        self._shared = shared
        self._cluster = {ref.name: (ref, obj) for ref, obj in inventory.all("ClusterCatalog")}
        self._sources: defaultdict[str, dict[str, Json]] = defaultdict(dict)
        for ref, obj in inventory.all("CatalogSource"):
            self._sources[ref.name][ref.namespace] = obj

    def visible(self, namespace: str | None, globals_too: bool = True) -> tuple[Source, ...]:
        """By priority, then those of the namespace itself, then by name."""
        if self.lone:
            return (self.lone,)
        places = [*([namespace] if namespace else []), *(self._shared if globals_too else ())]
        ranked = []
        for catalog in self.all:
            homes = self._sources.get(catalog.name, {})
            home = next((place for place in places if place in homes), None)
            if catalog.name in self._cluster and (namespace is None or not homes):
                obj = self._cluster[catalog.name][1]
                if _is_unavailable(obj):
                    continue
            elif homes and home is None:
                continue
            else:
                obj = homes[home] if home else {}
            spec = obj.get("spec")
            priority = spec.get("priority") if isinstance(spec, dict) else None
            source = Source(catalog, priority if type(priority) is int else 0)
            ranked.append(((-source.priority, home != namespace or not home, catalog.name), source))
        return tuple(source for _, source in sorted(ranked))

    def not_supplied(self, places: Sequence[str]) -> list[str]:
        """The CatalogSources of these namespaces whose content is unknown."""
        supplied = {catalog.name for catalog in self.all}
        seen = (
            name for name, homes in self._sources.items() if not homes.keys().isdisjoint(places)
        )
        return [] if self.lone else [name for name in seen if name not in supplied]

    def home_of(self, name: str, namespace: str = "") -> str | None:
        """Where the CatalogSource of that name is, as seen from a namespace."""
        homes = self._sources.get(name, {})
        return next((place for place in (namespace, *self._shared) if place in homes), None)

    def named(
        self, name: str, home: str, visible: Sequence[Source], places: Sequence[str]
    ) -> Source:
        """The catalog that a Subscription names. ``places`` are the namespaces it can see."""
        if self.lone:
            return self.lone
        homes = self._sources.get(name, {})
        usable = [place for place in places if place in homes]
        if homes and (home not in usable if home else not usable):
            raise Fault(
                "catalog-elsewhere", catalog=name, asked=home, homes=sorted(homes), visible=usable
            )
        if homes:
            with blaming(Ref("CatalogSource", home or usable[0], name)):
                fields.integer(homes[home or usable[0]], "spec", "priority")
        for source in visible:
            if source.catalog.name == name:
                return source
        if homes:
            raise Fault("catalog-not-supplied", catalog=name, kind="CatalogSource")
        known = {*(source.catalog.name for source in visible), *self._sources}
        raise Fault("catalog-unknown", catalog=name, known=sorted(known))

    def selected(self, selector: Selector, visible: Sequence[Source]) -> tuple[Source, ...]:
        """The catalogs that a request of the cluster scope selects."""
        chosen = dict(self._selected_objects(selector))
        if self.lone:
            return (self.lone,) if chosen or not self._cluster else ()
        if missing := sorted(chosen.keys() - {catalog.name for catalog in self.all}):
            raise Fault("catalog-not-supplied", catalog=missing[0], kind="ClusterCatalog")
        for name, obj in chosen.items():
            known = conditions(
                obj, "status", "conditions"
            )  # a manifest has none, and is taken as is
            serving = known.get("Serving")
            if known and not (serving and serving.status == "True"):
                raise Fault(
                    "catalog-not-serving", catalog=name, message=serving.message if serving else ""
                )
        return tuple(
            source
            for source in visible
            if (name := source.catalog.name) in chosen
            or (name not in self._cluster and selector.matches(self._labels(name)))
        )

    def _selected_objects(self, selector: Selector) -> Iterator[tuple[str, Json]]:
        for name, (ref, obj) in self._cluster.items():
            with blaming(ref):
                labels = {NAME_LABEL: name, **fields.mapping(obj, "metadata", "labels")}
                if selector.matches(labels) and not _is_unavailable(obj):
                    fields.integer(obj, "spec", "priority")
                    yield name, obj

    def _labels(self, name: str) -> Json:
        home = self.home_of(name)
        own = fields.mapping(self._sources[name][home], "metadata", "labels") if home else {}
        return {NAME_LABEL: name, **own}


def _is_unavailable(obj: Json) -> bool:
    spec = obj.get("spec")
    return isinstance(spec, dict) and spec.get("availabilityMode") == "Unavailable"
