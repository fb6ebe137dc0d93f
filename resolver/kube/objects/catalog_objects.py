"""Which catalogs a scope or a request can see, by its CatalogSources and ClusterCatalogs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

from resolver.common.errors import InputError
from resolver.common.phrases import how_to_supply, short
from resolver.common.results import Edit
from resolver.common.warnings import CodedWarning, warning
from resolver.kube.objects import edits, objects, subscriptions
from resolver.kube.objects.inventory import Inventory
from resolver.kube.objects.management import LACKS_ANNOTATIONS
from resolver.kube.objects.objects import CONDITIONS, LABELS, KubeObject, Selector
from resolver.kube.objects.reading import Reader
from resolver.kube.objects.resources import CATALOG_SOURCE, CLUSTER_CATALOG
from variables.model import faults
from variables.model.catalog import Catalog, PrioritizedCatalog
from variables.model.faults import Miss
from variables.model.holds import Condition
from variables.model.refs import Ref
from variables.sources.platform import minor_order

NAME_LABEL = "olm.operatorframework.io/metadata.name"
PRIORITY = objects.integer("spec", "priority")
CONNECTION_STATE = objects.text("status", "connectionState", "lastObservedState")
SECRETS = objects.texts("spec", "secrets")

_ADDRESS = objects.text("spec", "address")
_CONFIG_MAP = objects.anything("spec", "configMap")
_SOURCE_TYPE = objects.text("spec", "sourceType")
_IMAGE = objects.text("spec", "image")
_CLUSTER_IMAGE = objects.text("spec", "source", "image", "ref")
_IMAGE_TEMPLATE = objects.text(*objects.ANNOTATIONS, "olm.catalogImageTemplate")
_MANAGED_BY = objects.text(*objects.ANNOTATIONS, "operatorframework.io/managed-by")
_DEFAULT_REGISTRY = "registry.redhat.io/redhat/"
_MARKETPLACE = "openshift-marketplace"
_DEFAULT_INDEXES = {
    "redhat-operators": "redhat-operator-index",
    "certified-operators": "certified-operator-index",
    "community-operators": "community-operator-index",
    "redhat-marketplace": "redhat-marketplace-index",
}
_NO_DEFAULT_FROM = {"redhat-marketplace": (4, 22)}
_AVAILABILITY = objects.anything("spec", "availabilityMode")

Catalogs = tuple[PrioritizedCatalog, ...]


def checked(catalogs: Iterable[Catalog]) -> list[Catalog]:
    """Sort catalogs by name. Raises InputError for two with the same name and source object."""
    known: dict[tuple[str, str], Catalog] = {}
    for catalog in [catalogs] if isinstance(catalogs, Catalog) else catalogs:
        if not isinstance(catalog, Catalog):
            kind = type(catalog).__name__
            raise TypeError(f"a catalog must come from load_catalog, not be a {kind}")
        if known.setdefault((catalog.name, str(catalog.source)), catalog) is not catalog:
            raise InputError(f"two catalogs are called {catalog.name!r}; give each its own name")
    return [known[key] for key in sorted(known)]


def set_aside(catalog: KubeObject) -> Edit:
    return edits.patch(catalog, _AVAILABILITY.patch("Unavailable"))


def made_available(catalog: KubeObject) -> Edit:
    return edits.patch(catalog, _AVAILABILITY.patch("Available"))


def is_lone(catalogs: Sequence[Catalog]) -> bool:
    """Whether there is one catalog without a name, which then serves every request."""
    return len(catalogs) == 1 and not catalogs[0].named


def image_field(obj: KubeObject) -> objects.Field[str]:
    return _CLUSTER_IMAGE if obj.ref.kind == CLUSTER_CATALOG.kind else _IMAGE


def image_of(obj: KubeObject) -> str:
    return image_field(obj).or_default(obj.data)


def address_of(obj: KubeObject) -> str:
    return _ADDRESS.or_default(obj.data)


def served_image(obj: KubeObject) -> str:
    """The image that OLM reads. It connects to ``spec.address`` whenever there is one."""
    return "" if address_of(obj) else image_of(obj)


def serves_without_an_image(source: KubeObject) -> str:
    """The field that a CatalogSource is served from, unless that is its image."""
    if address_of(source):
        return "spec.address"
    is_mapped = _SOURCE_TYPE.or_default(source.data) in ("configmap", "internal")
    is_mapped |= bool(_CONFIG_MAP.or_default(source.data)) and not image_of(source)
    return "spec.configMap" if is_mapped else ""


def default_index(obj: KubeObject, minor: str) -> str:
    """The image behind a default CatalogSource that names none, as with a hosted control plane."""
    if obj.ref.namespace != _MARKETPLACE or not is_default_of_openshift(obj.ref.name, minor):
        return ""
    index = _DEFAULT_INDEXES[obj.ref.name.removeprefix("openshift-")]
    return f"{_DEFAULT_REGISTRY}{index}:v{minor or 'X.Y'}"


def catalog_objects(inventory: Inventory) -> list[KubeObject]:
    return [*inventory.all(CATALOG_SOURCE), *inventory.all(CLUSTER_CATALOG)]


def catalog_images(inventory: Inventory) -> dict[str, str]:
    """The image of each catalog that has one, by name."""
    return {obj.ref.name: image for obj in catalog_objects(inventory) if (image := image_of(obj))}


def called(obj: KubeObject, name: str) -> KubeObject:
    """The same catalog under another name."""
    change = {"metadata": {"name": name, "labels": {NAME_LABEL: None}}}
    return KubeObject(obj.ref._replace(name=name), edits.as_written(obj, change).data)


def is_default_of_openshift(name: str, minor: str) -> bool:
    """``minor`` is a version such as 4.18, or empty for any."""
    name = name.removeprefix("openshift-")
    is_dropped = name in _NO_DEFAULT_FROM and minor_order(minor) >= _NO_DEFAULT_FROM[name]
    return name in _DEFAULT_INDEXES and not is_dropped


def follows_the_platform(obj: KubeObject, minor: str) -> bool:
    """Whether the upgrade of OpenShift to that minor changes the catalog's image."""
    if obj.ref.kind == CLUSTER_CATALOG.kind:
        is_its_own = obj.ref.name.startswith("openshift-")
    else:
        is_its_own = obj.ref.namespace == _MARKETPLACE and _is_managed_by_openshift(obj)
    is_default = is_its_own and is_default_of_openshift(obj.ref.name, minor)
    return is_default or bool(image_template(obj))


def _is_managed_by_openshift(source: KubeObject) -> bool:
    """A site may disable the defaults, and give its own mirror the name of one.

    A hosted control plane's default names no image, and a snapshot may have lost the annotation.
    """
    image = served_image(source)
    is_unknown = LACKS_ANNOTATIONS.or_default(source.data) and image.startswith(_DEFAULT_REGISTRY)
    return bool(_MANAGED_BY.or_default(source.data) or not image or is_unknown)


def image_template(obj: KubeObject) -> str:
    """What OLM makes a CatalogSource's image of, if that has the minor version of Kubernetes."""
    template = _IMAGE_TEMPLATE.or_default(obj.data) if obj.ref.kind == CATALOG_SOURCE.kind else ""
    return template if "{kube_minor_version}" in template else ""


def is_down(source: KubeObject) -> bool:
    return CONNECTION_STATE.or_default(source.data) not in ("", "READY")


def copied(source: KubeObject, namespace: str) -> KubeObject | None:
    """The CatalogSource for another namespace. None if the copy would not work there."""
    if _CONFIG_MAP.or_default(source.data) or is_down(source):
        return None
    change = {"metadata": {"namespace": namespace, "labels": None}}
    return CATALOG_SOURCE.identify(edits.as_written(source, change).data)


class CatalogObjects:
    def __init__(
        self,
        catalogs: Sequence[Catalog],
        inventory: Inventory,
        global_namespaces: Sequence[str],
        misses: Mapping[Ref, Miss],
        is_complete: bool,
        other_subscriptions: Sequence[KubeObject],
    ) -> None:
        self.all = catalogs
        self._inventory = inventory
        self._is_complete = is_complete
        self._other_subscriptions = other_subscriptions
        self.is_lone = is_lone(catalogs)
        self._misses = misses
        self._global = global_namespaces
        self._cluster = {obj.ref.name: obj for obj in inventory.all(CLUSTER_CATALOG)}
        self._sources = inventory.by_name(CATALOG_SOURCE)

    def visible(self, namespace: str | None, places: Sequence[str] | None = None) -> Catalogs:
        """The catalogs that a scope sees: by priority, then the namespace's own, then by name.

        ``places`` are the namespaces whose CatalogSources count: by default its own and the global.
        """
        if self.is_lone:
            return (PrioritizedCatalog(self.all[0]),)
        places = places or [*filter(None, [namespace]), *self._global]
        ranked: list[tuple[tuple[int, bool, str, int], PrioritizedCatalog]] = []
        for catalog in self.all:
            holders = self._holders(catalog, namespace, places)
            if holders is None or holders:
                obj = holders[0] if holders else None
                priority = PRIORITY.or_default(obj.data) if obj else 0
                is_own = obj and namespace and obj.ref.namespace == namespace
                rank = (-priority, not is_own, catalog.name, len(ranked))
                ranked.append((rank, PrioritizedCatalog(catalog, priority)))
        return tuple(catalog for _, catalog in sorted(ranked))

    def _holders(
        self, catalog: Catalog, namespace: str | None, places: Sequence[str]
    ) -> list[KubeObject] | None:
        """The objects that make a catalog visible. None if it has none, and is seen everywhere."""
        homes, of_cluster = self._sources.get(catalog.name, {}), self._cluster.get(catalog.name)
        near = [homes[place] for place in places if place in homes]
        if catalog.source:
            seen = near if namespace else self.of_cluster_scope()
            return [obj for obj in seen if obj.ref == catalog.source]
        if of_cluster and (namespace is None or not homes):
            return [] if is_unavailable(of_cluster) else [of_cluster]
        return near if homes else None

    def of_cluster_scope(self) -> list[KubeObject]:
        """The ClusterCatalogs or, in a cluster that has none, the global CatalogSources."""
        if not self._cluster:
            return self.sources_in(self._global)
        return [obj for obj in self._cluster.values() if not is_unavailable(obj)]

    def is_supplied(self, ref: Ref) -> bool:
        return self.is_lone or any(_serves(catalog, ref) for catalog in self.all)

    def not_supplied(self, places: Sequence[str]) -> list[Ref]:
        """The CatalogSources of these namespaces whose content is unknown."""
        return [obj.ref for obj in self.sources_in(places) if not self.is_supplied(obj.ref)]

    def unread_by(self, namespace: str | None) -> list[faults.CatalogNotSupplied]:
        """A scope's catalogs that were not supplied, including those that are only mentioned."""
        if namespace is None:
            known, named = {obj.ref for obj in self.of_cluster_scope()}, set[Ref]()
        else:
            places = (namespace, *self._global)
            seen, named = ({r for at in places for r in some[at]} for some in self._mentioned)
            known = {*self.not_supplied(places), *seen}
        unread = (ref for ref in sorted(known | named) if ref.name and not self.is_supplied(ref))
        return [self._fault(ref, exists=ref in known) for ref in unread]

    def _fault(self, ref: Ref, exists: bool = True) -> faults.CatalogNotSupplied:
        return faults.CatalogNotSupplied(ref.name, ref.kind, *self.miss(ref), exists=exists)

    @cached_property
    def _mentioned(self) -> tuple[Mapping[str, set[Ref]], Mapping[str, set[Ref]]]:
        """By namespace: the CatalogSources that OLM has seen, and those that Subscriptions name."""
        seen, named = defaultdict[str, set[Ref]](set), defaultdict[str, set[Ref]](set)
        listed = [*self._inventory.all(subscriptions.SUBSCRIPTION), *self._other_subscriptions]
        for obj in () if self._is_complete else listed:
            for ref in subscriptions.catalogs_seen(obj):
                seen[ref.namespace].add(ref)
            if not subscriptions.says_catalog_is_missing(obj):
                named[(ref := subscriptions.source_of(obj)).namespace].add(ref)
        return seen, named

    def miss(self, ref: Ref) -> Miss:
        return self._misses.get(ref, Miss())

    def sources_in(self, places: Sequence[str]) -> list[KubeObject]:
        found = [obj for place in places for obj in self._inventory.within(CATALOG_SOURCE, place)]
        return sorted(found, key=lambda obj: obj.ref.name)

    def home_of(self, name: str, namespace: str = "") -> str | None:
        """Where the CatalogSource of that name is, as seen from a namespace."""
        homes = self._sources.get(name, {})
        return next((place for place in (namespace, *self._global) if place in homes), None)

    def named(
        self,
        reader: Reader,
        obj: KubeObject,
        name: str,
        home: str,
        visible: Catalogs,
        places: Sequence[str],
    ) -> Catalogs:
        """The catalog that a Subscription names in the namespace ``home``, or none and a fault.

        ``places`` are the namespaces whose CatalogSources the Subscription can see.
        """
        homes, ref = self._sources.get(name), Ref(CATALOG_SOURCE.kind, home, name)
        if homes:
            usable = tuple(place for place in places if place in homes)
            if not usable or (home and home not in usable):
                reader.fail(faults.CatalogElsewhere(name, home, tuple(sorted(homes)), usable))
                return ()
            ref = ref._replace(namespace=home or usable[0])
            reader.get(homes[ref.namespace], PRIORITY)
        if self.is_lone:
            return visible
        for one in visible:
            if _serves(one.catalog, ref):
                return (one,)
        if homes or (not self._is_complete and ref in subscriptions.catalogs_seen(obj)):
            reader.fail(self._fault(ref))
        elif self._is_complete or subscriptions.says_catalog_is_missing(obj):
            known = {*(catalog.name for catalog, _ in visible), *self._sources}
            reader.fail(faults.CatalogUnknown(name, tuple(sorted(known))))
        else:
            reader.fail(faults.CatalogNotSupplied(name, ref.kind, exists=False))
        return ()

    def unseen_match(self, selector: Selector) -> faults.CatalogNotSupplied | None:
        """The fault for a selector that matches no supplied catalog, if an unseen one may match."""
        labels = (_with_name(obj, LABELS.or_default(obj.data)) for obj in self._cluster.values())
        if self._is_complete or any(map(selector.matches, labels)):
            return None
        name, kind = selector.required_value(NAME_LABEL), CLUSTER_CATALOG.kind
        if name in self._cluster or any(catalog.name == name for catalog in self.all):
            return None
        return faults.CatalogNotSupplied(name, kind, exists=False, selector=str(selector))

    def only_unavailable(self, selector: Selector) -> list[KubeObject]:
        """The ClusterCatalogs that a selector matches, unless any of them is available."""
        every = self._cluster.values()
        found = [o for o in every if selector.matches(_with_name(o, LABELS.or_default(o.data)))]
        return found if all(map(is_unavailable, found)) else []

    def selected(self, reader: Reader, selector: Selector, visible: Catalogs) -> Catalogs:
        """The catalogs that a request of the cluster scope selects."""
        chosen = {obj.ref.name: obj for obj in self._selected_objects(reader, selector)}
        if self.is_lone:
            return visible if chosen or not self._cluster else ()
        for name, obj in chosen.items():
            conditions = reader.get(obj, CONDITIONS)
            if is_not_serving(conditions):
                said = map(conditions.get, ("Progressing", "Serving"))  # the first has the cause
                failing = (one for one in said if one and one.reason != "Succeeded")
                reader.fail(faults.CatalogNotServing(name, next((c.message for c in failing), "")))
        wanted = [*(obj.ref for obj in chosen.values()), *self._missed_sources(reader, selector)]
        for ref in (ref for ref in wanted if not self.is_supplied(ref)):
            reader.fail(self._fault(ref))
        return tuple(
            one
            for one in visible
            if (name := one.catalog.name) in chosen
            or (name not in self._cluster and selector.matches(self._labels(reader, name)))
        )

    def _selected_objects(self, reader: Reader, selector: Selector) -> Iterator[KubeObject]:
        for obj in self._cluster.values():
            labels = _with_name(obj, reader.get(obj, LABELS))
            if selector.matches(labels) and not is_unavailable(obj):
                reader.get(obj, PRIORITY)
                yield obj

    def _missed_sources(self, reader: Reader, selector: Selector) -> Iterator[Ref]:
        """The CatalogSources that serve in place of ClusterCatalogs, and were not fetched."""
        for obj in () if self._cluster else self.of_cluster_scope():
            if obj.ref in self._misses and selector.matches(self._labels(reader, obj.ref.name)):
                yield obj.ref

    def _labels(self, reader: Reader, name: str) -> Mapping[str, Any]:
        home = self.home_of(name)
        return {NAME_LABEL: name, **(reader.get(self._sources[name][home], LABELS) if home else {})}


def _serves(catalog: Catalog, ref: Ref) -> bool:
    return catalog.name == ref.name and catalog.source in (None, ref)


def _with_name(obj: KubeObject, labels: Mapping[str, Any]) -> Mapping[str, Any]:
    """A selector also sees a ClusterCatalog's name as a label."""
    return {NAME_LABEL: obj.ref.name, **labels}


def is_not_serving(conditions: Mapping[str, Condition]) -> bool:
    """A ClusterCatalog without any conditions is a manifest, and counts as serving."""
    serving = conditions.get("Serving")
    return bool(conditions) and not (serving and serving.status == "True")


def is_unavailable(obj: KubeObject) -> bool:
    return bool(_AVAILABILITY.or_default(obj.data) == "Unavailable")


def without_catalog(ref: Ref, miss: Miss) -> CodedWarning:
    state = "could not be fetched" if miss.tried else "was not supplied"
    how = how_to_supply(ref.name, *miss) if miss.tried else ""
    text = f"{short(ref)} {state}, so no dependency can come from it{how}."
    return warning("catalog-not-supplied", text, ref)
