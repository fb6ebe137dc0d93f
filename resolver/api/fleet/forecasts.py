"""Where ``plan`` takes each operator, worked out once for all namespaces that are alike."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import astuple, replace

from constraints import Deadline
from resolver.api.plan.result import hops_in, plans_of
from resolver.readers.catalogs.partial import packages_that_matter
from variables.model.bundles import Bundle, Entry, Requirement
from variables.model.catalog import Catalog
from variables.model.moves import OneStep
from variables.model.policy import Policy
from variables.model.refs import Ref
from variables.model.requests import Member, cluster_entries
from variables.model.scope import Platform, Scope
from variables.planning.group_plan import GroupPlan
from variables.solving.rules import Rules
from variables.sources.platform import misfits
from variables.versions.ranges import Range

_MOST_CATALOG_SETS = 8
_MOST_GROUPS = 20_000


class Forecast(NamedTuple):
    """What a plan does with one member."""

    arrivals: Sequence[Entry] = ()
    fails: bool = False


class Forecasts:
    """Remembers the plans that were made with the latest few sets of catalogs.

    It keeps those catalogs alive too, so that later snapshots find their packages parsed.
    """

    def __init__(self) -> None:
        self._by_catalogs: dict[Hashable, _Known] = {}

    def of(
        self, scopes: Sequence[Scope], catalogs: Sequence[Catalog], deadline: Deadline
    ) -> dict[Member, Forecast]:
        """``scopes`` are those of one cluster, as a plan reads them. Raises Timeout."""
        key = tuple((catalog.name, *catalog.packages.values()) for catalog in catalogs)
        known = self._by_catalogs.pop(key) if key in self._by_catalogs else _Known(catalogs)
        self._by_catalogs[key] = known
        if len(self._by_catalogs) > _MOST_CATALOG_SETS:
            del self._by_catalogs[next(iter(self._by_catalogs))]
        places = {catalog: place for place, catalog in enumerate(catalogs)}
        return {
            member: forecast
            for scope in scopes
            for group in groups_of(scope)
            for member, forecast in zip(
                group.members, known.of(group, places, deadline), strict=True
            )
        }


class _Known:
    """The plans that were made with one set of catalogs."""

    def __init__(self, catalogs: Sequence[Catalog]) -> None:
        self._catalogs = catalogs
        self._plans: dict[Hashable, list[Forecast]] = {}
        self._unfit = lru_cache(_MOST_GROUPS)(self._find_unfit)

    def of(self, group: Scope, places: Mapping[Catalog, int], deadline: Deadline) -> list[Forecast]:
        key = self._key(group, places)
        if key not in self._plans:
            if len(self._plans) >= _MOST_GROUPS:
                del self._plans[next(iter(self._plans))]
            self._plans[key] = _forecasts(group, plans_of(group, deadline))
        return self._plans[key]

    def _key(self, group: Scope, places: Mapping[Catalog, int]) -> Hashable:
        """A cluster's versions matter to a plan only through the bundles that they rule out."""
        platform, members = group.platform, group.members
        packages = (*(m.package for m in members), *(group.policy.required if group.policy else ()))
        own = [entry.bundle for member in members for entry in cluster_entries(member)]
        needs = frozenset(one for bundle in own for one in bundle.requirements)
        unfit = self._unfit(packages, needs, platform), *(any(misfits(b, platform)) for b in own)
        anywhere = replace(platform, kube=None, openshift=None)
        bare = replace(group, namespace=group.namespace and "*", platform=anywhere, crds={})
        return _likeness(bare, places), unfit

    def _find_unfit(
        self, packages: Sequence[str], needs: Collection[Requirement], platform: Platform
    ) -> frozenset[Bundle]:
        names = packages_that_matter(self._catalogs, packages, needs)
        copies = (c.packages[name] for c in self._catalogs for name in names if name in c.packages)
        return frozenset(b for p in copies for b in p.bundles.values() if any(misfits(b, platform)))


def groups_of(scope: Scope) -> Iterator[Scope]:
    """The parts of a scope that cannot affect one another."""
    if len(scope.members) < 2:
        return iter([scope])
    return map(scope.with_members, Rules.of(OneStep(scope)).groups.all())


def _forecasts(group: Scope, plans: Sequence[GroupPlan]) -> list[Forecast]:
    hops = (way for plan in plans for way in hops_in(group, plan))
    ways: dict[Member | None, Sequence[Entry]] = {way.request: way.arrivals for way in hops}
    failing = {m for plan in plans for failure in plan.end.failures for m in failure.members}
    return [Forecast(ways.get(member, ()), member in failing) for member in group.members]


def _likeness(value: object, catalogs: Mapping[Catalog, int]) -> Hashable:
    """All that a plan can depend on, by value. The name of the namespace is no part of that."""
    if value is None or isinstance(value, str | bool):
        return value
    match value:
        case Bundle():
            return astuple(value)
        case Struct():
            return type(value), *[_likeness(field, catalogs) for field in astuple(value)]
        case Ref():
            return value.kind, value.name
        case tuple() | list():
            return tuple([_likeness(item, catalogs) for item in value])
        case dict():
            return _likeness(list(value.items()), catalogs)
        case Catalog():
            return catalogs[value]
        case Policy():
            return value.rules
        case Range():
            return str(value)
    return value
