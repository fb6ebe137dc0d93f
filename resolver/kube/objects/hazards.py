"""What makes a bundle fail once it is applied, although no resolver objects to it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from resolver.common.errors import FieldError
from resolver.common.phrases import join_names
from resolver.kube.objects import alongside, objects, operator_groups
from resolver.kube.objects.csvs import bundle_of
from resolver.kube.objects.health import REASON
from resolver.kube.objects.inventory import STORED_VERSIONS, Inventory, crds_in
from resolver.kube.objects.objects import ANNOTATIONS, KubeObject
from resolver.kube.objects.operator_groups import ALL_NAMESPACES
from resolver.kube.objects.reading import Reader
from resolver.kube.objects.resources import CRD, CSV, OPERATOR_GROUP
from resolver.readers.catalogs.properties import BundleReader
from variables.model.bundles import Api, Bundle, Crd, Entry, Installed
from variables.model.refs import Ref
from variables.model.scope import Scope

_PROVIDED = objects.text(*ANNOTATIONS, "olm.providedAPIs")


class DropsStoredVersion(NamedTuple):
    crd: Ref
    dropped: Sequence[str]
    served: Sequence[str]
    """The versions that the bundle has."""

    def __str__(self) -> str:
        """The end of the sentence "the bundle ..."."""
        return (
            f"has only {join_names(self.served)} of the CRD {self.crd.name}, and the cluster "
            f"stores {join_names(self.dropped)}"
        )


def dropped_versions(apis: Iterable[Api], bundle: Bundle) -> set[Api]:
    """The versions among ``apis`` that the bundle lacks, although it has their CRD."""
    crds = {api.crd for api in bundle.apis}
    return {api for api in set(apis) - set(bundle.apis) if api.crd in crds}


class ApiOwner(NamedTuple):
    """An operator that provides an API from a namespace of its own."""

    namespace: str
    bundle: str
    """Empty if the only evidence is an OperatorGroup."""
    evidence: Ref
    reach: frozenset[str]
    """The namespaces that the operator serves."""
    is_new: bool = False
    """Whether the operator is only about to be installed."""


class OwnedElsewhere(NamedTuple):
    apis: Sequence[Api]
    owner: ApiOwner

    def __str__(self) -> str:
        """The end of the sentence "the bundle ..."."""
        owner = self.owner
        verb = "is about to provide" if owner.is_new else "already provides"
        return (
            f"provides the API {join_names(map(str, self.apis), most=3)}, which "
            f"{owner.bundle or 'an operator'} in namespace {owner.namespace} {verb} to overlapping "
            "targets"
        )


Hazard = DropsStoredVersion | OwnedElsewhere

Elsewhere = dict[tuple[str, str], tuple[Sequence[Api], set[str]]]
"""By the namespace and name of an operator's CSV: its APIs, and the namespaces that it serves."""


def operators_elsewhere(inventory: Inventory, others: Sequence[KubeObject]) -> Elsewhere:
    """The operators known from copied CSVs, and from ``others``: CSVs of namespaces left out."""
    found: Elsewhere = {}
    for csv in (*others, *filter(alongside.is_copy, inventory.all(CSV))):
        if (home := alongside.home_of(csv)) and not _has_lost(csv):
            if (key := (home, csv.ref.name)) not in found:
                found[key] = _owned_apis(csv), set()
            found[key][1].update([csv.ref.namespace], alongside.targets(csv) or ())
    return found


class Hazards:
    """The one check of a bundle against the cluster, for a step, an approval, a fix or a plan.

    ``selected`` has each scope with the entries that are selected there, now or on a later hop.
    """

    def __init__(
        self,
        inventory: Inventory,
        elsewhere: Elsewhere,
        selected: Iterable[tuple[Scope, Iterable[Entry]]],
    ) -> None:
        self._inventory = inventory
        self.elsewhere = elsewhere
        self._selected = list(selected)
        self._namespaces = [(s, e) for s, e in self._selected if s.namespace and s.machine is None]
        self._reader = Reader(inventory)
        self._reaches: dict[str, frozenset[str]] = {}

    @cached_property
    def are_possible(self) -> bool:
        """No hazard is possible without a CRD or a sign of a second namespace."""
        kinds, namespaces = self._inventory.kinds, {s.namespace for s, _ in self._namespaces}
        if OPERATOR_GROUP.kind in kinds:
            namespaces.update(self._groups)
        return CRD.kind in kinds or len(namespaces) > 1 or bool(self.elsewhere)

    @cached_property
    def endangered(self) -> set[tuple[str | None, str]]:
        """The namespace and name of each selected bundle that has a hazard."""
        entries = ((scope.namespace, entry) for scope, some in self._selected for entry in some)
        return {(place, e.bundle.name) for place, e in entries if any(self.of(place, e))}

    def of(self, namespace: str | None, entry: Entry) -> Iterator[Hazard]:
        if not isinstance(entry, Installed):
            yield from self._stored_versions(entry.bundle)
        if namespace is not None and self._may_be_contested(namespace, entry.bundle):
            yield from self._other_owners(namespace, entry.bundle)

    def _stored_versions(self, bundle: Bundle) -> Iterator[DropsStoredVersion]:
        if not self._crds:
            return
        versions = defaultdict(list)
        for api in bundle.apis:
            versions[api.crd].append(api.version)
        for key, served in versions.items():
            crd = self._crds.get(key)
            stored = STORED_VERSIONS.or_default(crd.data) if crd else ()
            if crd and (dropped := [version for version in stored if version not in served]):
                yield DropsStoredVersion(crd.ref, dropped, sorted(served))

    def _other_owners(self, namespace: str, bundle: Bundle) -> Iterator[OwnedElsewhere]:
        first: dict[str, ApiOwner] = {}
        apis: defaultdict[str, dict[Api, None]] = defaultdict(dict)
        for api in bundle.apis:
            owners = self._owners.get(api, ())
            is_ours = any(owner.namespace == namespace and not owner.is_new for owner in owners)
            for owner in owners:
                if owner.namespace == namespace or (owner.is_new and is_ours):
                    continue
                if _overlap(owner.reach, self._reach(namespace)):
                    first.setdefault(owner.namespace, owner)
                    apis[owner.namespace][api] = None
        return (OwnedElsewhere(sorted(apis[name]), first[name]) for name in sorted(first))

    @cached_property
    def _crds(self) -> dict[Crd, KubeObject]:
        return crds_in(self._inventory)

    @cached_property
    def stored_versions(self) -> dict[Crd, Sequence[str]]:
        return {crd: STORED_VERSIONS.or_default(obj.data) for crd, obj in self._crds.items()}

    @cached_property
    def _groups(self) -> dict[str, list[KubeObject]]:
        return self._inventory.by_namespace(OPERATOR_GROUP)

    def _reach(self, namespace: str) -> frozenset[str]:
        """The namespaces served from this one, as OLM counts: itself and its group's targets."""
        if namespace not in self._reaches:
            groups = self._groups.get(namespace, ())
            targets = (operator_groups.targets(self._reader, group) for group in groups)
            self._reaches[namespace] = frozenset({namespace}).union(*targets)
        return self._reaches[namespace]

    def _may_be_contested(self, namespace: str, bundle: Bundle) -> bool:
        """Most bundles have no API that another namespace has, and so need no owners."""
        return any(self._homes.get(api, namespace) != namespace for api in bundle.apis)

    @cached_property
    def _homes(self) -> dict[Api, str | None]:
        """The namespace that may own each API. None if there are several."""
        found = defaultdict[str, set[Api]](set)
        for scope, entries in self._namespaces:
            found[scope.namespace or ""].update(
                *(e.bundle.apis for e in (*scope.installed, *entries))
            )
        for apis, owner in (*self._from_csvs(), *self._from_groups()):
            found[owner.namespace].update(apis)
        homes: dict[Api, str | None] = {}
        for name, own in found.items():
            homes |= {api: None if api in homes else name for api in own}
        return homes

    @cached_property
    def _owners(self) -> dict[Api, list[ApiOwner]]:
        """Each API's owners, best evidence first: bundles, other CSVs, then OperatorGroups."""
        found: defaultdict[Api, dict[object, ApiOwner]] = defaultdict(dict)
        for apis, owner in (*self._from_scopes(), *self._from_csvs(), *self._from_groups()):
            alike = owner.namespace, owner.reach, owner.is_new  # as the hops of a long plan are
            for api in apis:
                found[api].setdefault(alike, owner)
        return {api: list(owners.values()) for api, owners in found.items()}

    def _from_scopes(self) -> Iterator[tuple[Iterable[Api], ApiOwner]]:
        for scope, entries in self._namespaces:
            namespace = scope.namespace or ""
            reach = self._reach(namespace)
            for entry in dict.fromkeys([*scope.installed, *entries]):
                ref = CSV.ref(namespace, entry.bundle.name)
                is_new = not isinstance(entry, Installed)
                csv = self._inventory.get(ref)
                if not (csv and _has_lost(csv)):
                    seen = reach.union(alongside.targets(csv) or ()) if csv else reach
                    yield entry.bundle.apis, ApiOwner(namespace, ref.name, ref, seen, is_new)

    def _from_csvs(self) -> Iterator[tuple[Iterable[Api], ApiOwner]]:
        for (home, name), (apis, seen) in self.elsewhere.items():
            yield apis, ApiOwner(home, name, CSV.ref(home, name), self._reach(home) | seen)

    def _from_groups(self) -> Iterator[tuple[Iterable[Api], ApiOwner]]:
        for group in self._inventory.all(OPERATOR_GROUP):
            names = (name.split(".", 2) for name in _PROVIDED.or_default(group.data).split(","))
            apis = [Api(parts[2], parts[1], parts[0]) for parts in names if len(parts) == 3]
            namespace = group.ref.namespace
            yield apis, ApiOwner(namespace, "", group.ref, self._reach(namespace))


def _overlap(one: frozenset[str], other: frozenset[str]) -> bool:
    return not one.isdisjoint(other) or one | other >= ALL_NAMESPACES


def _has_lost(csv: KubeObject) -> bool:
    """Whether OLM has failed the CSV because another operator owns its API."""
    return REASON.or_default(csv.data) == "InterOperatorGroupOwnerConflict"


def _owned_apis(csv: KubeObject) -> Sequence[Api]:
    try:
        return bundle_of(csv, "", BundleReader()).apis
    except FieldError:
        return []
