"""What makes a bundle fail once it is applied, although no resolver objects to it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property
from typing import NamedTuple, TypeVar

from resolver.common.errors import FieldError
from resolver.common.phrases import join_names
from resolver.kube.objects import alongside, objects, operator_groups
from resolver.kube.objects.csvs import bundle_of
from resolver.kube.objects.health import REASON
from resolver.kube.objects.inventory import STORED_VERSIONS, Inventory
from resolver.kube.objects.objects import ANNOTATIONS, KubeObject
from resolver.kube.objects.operator_groups import ALL_NAMESPACES
from resolver.kube.objects.reading import Reader
from resolver.kube.objects.resources import CSV, OPERATOR_GROUP
from resolver.readers.catalogs.properties import BundleReader
from variables.model.bundles import Api, Bundle, Crd, Entry, Installed
from variables.model.refs import Ref
from variables.model.scope import Scope

T = TypeVar("T")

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

Elsewhere = dict[str, dict[str, tuple[Sequence[Api], set[str]]]]
"""By the namespace and name of an operator's CSV: its APIs, and the namespaces that it serves."""


def operators_elsewhere(inventory: Inventory, others: Sequence[KubeObject]) -> Elsewhere:
    """The operators known from copied CSVs, and from ``others``: CSVs of namespaces left out."""
    found: Elsewhere = {}
    for csv in (*others, *filter(alongside.is_copy, inventory.all(CSV))):
        if (home := alongside.home_of(csv)) and not _has_lost(csv):
            own = found.setdefault(home, {})
            if csv.ref.name not in own:
                own[csv.ref.name] = _owned_apis(csv), set()
            own[csv.ref.name][1].update([csv.ref.namespace], alongside.targets(csv) or ())
    return found


Selected = Iterable[tuple[Scope, Iterable[Entry]]]
"""Each scope with the entries that are selected there, now or on a later hop."""


class Hazards:
    """The one check of a bundle against the cluster, for a step, an approval, a fix or a plan.

    With ``among``, the owners of APIs are looked for in these namespaces only.
    """

    def __init__(
        self,
        inventory: Inventory,
        elsewhere: Elsewhere,
        selected: Selected,
        among: Collection[str] | None = None,
    ) -> None:
        self._inventory = inventory
        self.elsewhere = elsewhere
        self._selected = defaultdict[str | None, list[tuple[Scope, Iterable[Entry]]]](list)
        for scope, entries in selected:
            self._selected[scope.namespace].append((scope, entries))
        if among is None:
            groups = (group.ref.namespace for group in inventory.all(OPERATOR_GROUP))
            own = (name for name in self._selected if name and self._scopes_in(name))
            among = {*own, *groups, *elsewhere}
        self._namespaces = among
        self._reader = Reader(inventory)
        self._reach = cache(self._find_reach)
        self._owners_in = cache(self._find_owners)

    @property
    def are_possible(self) -> bool:
        """No hazard is possible without a CRD or a sign of a second namespace."""
        return bool(self._inventory.crds or len(self._namespaces) > 1 or self.elsewhere)

    def of(self, namespace: str | None, entry: Entry) -> Iterator[Hazard]:
        if not isinstance(entry, Installed):
            yield from self._stored_versions(entry.bundle)
        if namespace is not None:
            yield from self._other_owners(namespace, entry.bundle)

    def would_grow(self, inventory: Inventory, selected: Selected, edited: Iterable[str]) -> bool:
        """Whether a bundle that has no hazard gets one, once some namespaces have changed.

        ``inventory`` is the new one, ``edited`` has the namespaces in which it differs, and
        ``selected`` replaces what was selected in the namespaces that it has.
        """
        selected = list(selected)
        solved = {scope.namespace for scope, _ in selected}

        def afterwards(among: set[str]) -> Hazards:
            same = (one for name in among - solved for one in self._selected.get(name, ()))
            return Hazards(inventory, self.elsewhere, [*selected, *same], among)

        changed = set(filter(None, [*solved, *edited]))
        alone = afterwards(changed)
        rivals = (self._rivals(alone._apis_in(n), alone._served_from(n)) for n in changed)
        endangered = afterwards(changed.union(*rivals))._endangered
        return bool(endangered) and not endangered <= self._endangered

    @cached_property
    def stored_versions(self) -> dict[Crd, Sequence[str]]:
        crds = self._inventory.crds
        return {crd: STORED_VERSIONS.or_default(obj.data) for crd, obj in crds.items()}

    @cached_property
    def _endangered(self) -> set[tuple[str | None, str]]:
        """The namespace and name of each selected bundle that has a hazard."""
        entries = ((n, e) for n, some in self._selected.items() for _, own in some for e in own)
        return {(place, e.bundle.name) for place, e in entries if any(self.of(place, e))}

    def _stored_versions(self, bundle: Bundle) -> Iterator[DropsStoredVersion]:
        if not self._inventory.crds:
            return
        versions = defaultdict(list)
        for api in bundle.apis:
            versions[api.crd].append(api.version)
        for key, served in versions.items():
            crd = self._inventory.crds.get(key)
            stored = STORED_VERSIONS.or_default(crd.data) if crd else ()
            if crd and (dropped := [version for version in stored if version not in served]):
                yield DropsStoredVersion(crd.ref, dropped, sorted(served))

    def _other_owners(self, namespace: str, bundle: Bundle) -> Iterator[OwnedElsewhere]:
        own = {namespace}
        shared = [api for api in bundle.apis if not self._homes.get(api, own) <= own]
        if not shared:
            return
        reach, ours = self._reach(namespace), self._owners_in(namespace)
        held = {api for api in shared if any(not one.is_new for one in ours.get(api, ()))}
        for other in sorted(self._rivals(shared, reach) - own):
            found = [
                (api, owner)
                for api in shared
                for owner in self._owners_in(other).get(api, ())
                if _overlap(owner.reach, reach) and not (owner.is_new and api in held)
            ]
            if found:
                yield OwnedElsewhere(sorted({api for api, _ in found}), found[0][1])

    def _rivals(self, apis: Iterable[Api], reach: frozenset[str]) -> set[str]:
        """The namespaces that may own one of the APIs, and may serve one of ``reach``."""
        homes = list(filter(None, map(self._homes.get, apis)))
        if not homes or reach >= ALL_NAMESPACES:
            return set().union(*homes)
        serving = [self._serving.get(name, set()) for name in reach | ALL_NAMESPACES]
        return set().union(*(some & near for some in homes for near in serving))

    @cached_property
    def _homes(self) -> dict[Api, set[str]]:
        """The namespaces that may own each API."""
        return _inverted({name: self._apis_in(name) for name in self._namespaces})

    @cached_property
    def _serving(self) -> dict[str, set[str]]:
        """For each namespace, those from which it may be served."""
        return _inverted({name: self._served_from(name) for name in self._namespaces})

    def _apis_in(self, namespace: str) -> set[Api]:
        entries = (
            e for scope, some in self._scopes_in(namespace) for e in (*scope.installed, *some)
        )
        others = (*self._from_csvs(namespace), *self._from_groups(namespace))
        return set().union(*(e.bundle.apis for e in entries), *(apis for apis, _ in others))

    def _served_from(self, namespace: str) -> frozenset[str]:
        owners = (one for some in self._owners_in(namespace).values() for one in some)
        return self._reach(namespace).union(*{owner.reach for owner in owners})

    def _scopes_in(self, namespace: str) -> list[tuple[Scope, Iterable[Entry]]]:
        return [one for one in self._selected.get(namespace, ()) if one[0].machine is None]

    def _find_reach(self, namespace: str) -> frozenset[str]:
        """The namespaces served from this one, as OLM counts: itself and its group's targets."""
        groups = self._inventory.within(OPERATOR_GROUP, namespace)
        return frozenset({namespace}).union(
            *(operator_groups.targets(self._reader, g) for g in groups)
        )

    def _find_owners(self, namespace: str) -> dict[Api, list[ApiOwner]]:
        """Each API's owners, best evidence first: bundles, other CSVs, then OperatorGroups."""
        found: defaultdict[Api, dict[object, ApiOwner]] = defaultdict(dict)
        for source in (self._from_scopes, self._from_csvs, self._from_groups):
            for apis, owner in source(namespace):
                alike = owner.reach, owner.is_new  # as the hops of a long plan are
                for api in apis:
                    found[api].setdefault(alike, owner)
        return {api: list(owners.values()) for api, owners in found.items()}

    def _from_scopes(self, namespace: str) -> Iterator[tuple[Iterable[Api], ApiOwner]]:
        reach = self._reach(namespace)
        for scope, entries in self._scopes_in(namespace):
            for entry in dict.fromkeys([*scope.installed, *entries]):
                ref = CSV.ref(namespace, entry.bundle.name)
                is_new = not isinstance(entry, Installed)
                csv = self._inventory.get(ref)
                if not (csv and _has_lost(csv)):
                    seen = reach.union(alongside.targets(csv) or ()) if csv else reach
                    yield entry.bundle.apis, ApiOwner(namespace, ref.name, ref, seen, is_new)

    def _from_csvs(self, home: str) -> Iterator[tuple[Iterable[Api], ApiOwner]]:
        for name, (apis, seen) in self.elsewhere.get(home, {}).items():
            yield apis, ApiOwner(home, name, CSV.ref(home, name), self._reach(home) | seen)

    def _from_groups(self, namespace: str) -> Iterator[tuple[Iterable[Api], ApiOwner]]:
        for group in self._inventory.within(OPERATOR_GROUP, namespace):
            names = (name.split(".", 2) for name in _PROVIDED.or_default(group.data).split(","))
            apis = [Api(parts[2], parts[1], parts[0]) for parts in names if len(parts) == 3]
            yield apis, ApiOwner(namespace, "", group.ref, self._reach(namespace))


def _inverted(values: Mapping[str, Iterable[T]]) -> dict[T, set[str]]:
    found = defaultdict(set)
    for name, own in values.items():
        for value in own:
            found[value].add(name)
    return found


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
