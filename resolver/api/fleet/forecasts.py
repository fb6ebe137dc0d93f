"""Where ``plan`` takes each operator, worked out once for all namespaces that are alike."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import astuple, replace

from constraints import Deadline
from resolver.api.plan.result import hops_in
from variables.model.bundles import Bundle, Entry
from variables.model.catalog import Catalog
from variables.model.moves import OneStep
from variables.model.policy import Policy
from variables.model.refs import Ref
from variables.model.requests import Member
from variables.model.scope import Scope
from variables.planning.group_plan import GroupPlan
from variables.planning.planner import plan_scope
from variables.solving.rules import Rules
from variables.staged_planning.cheapest import with_fewest_switches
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
        self._known: OrderedDict[Hashable, dict[Hashable, list[Forecast]]] = OrderedDict()

    def of(
        self, scopes: Sequence[Scope], catalogs: Sequence[Catalog], deadline: Deadline
    ) -> dict[Member, Forecast]:
        """``scopes`` are those of one cluster, as a plan reads them. Raises Timeout."""
        known, found = self._made_with(catalogs), dict[Member, Forecast]()
        places = {catalog: place for place, catalog in enumerate(catalogs)}
        for group in (group for scope in scopes for group in groups_of(scope)):
            key = _likeness(replace(group, namespace=group.namespace and "*", crds={}), places)
            if key not in known:
                if len(known) >= _MOST_GROUPS:
                    del known[next(iter(known))]
                known[key] = _forecasts(group, plans_of(group, deadline))
            found.update(zip(group.members, known[key], strict=True))
        return found

    def _made_with(self, catalogs: Sequence[Catalog]) -> dict[Hashable, list[Forecast]]:
        key = tuple((catalog.name, *catalog.packages.values()) for catalog in catalogs)
        known = self._known[key] = self._known.pop(key, {})
        if len(self._known) > _MOST_CATALOG_SETS:
            self._known.popitem(last=False)
        return known


def groups_of(scope: Scope) -> Iterator[Scope]:
    """The parts of a scope that cannot affect one another."""
    if len(scope.members) < 2:
        return iter([scope])
    return map(scope.with_members, Rules.of(OneStep(scope)).groups.all())


def plans_of(scope: Scope, deadline: Deadline) -> list[GroupPlan]:
    return list(map(with_fewest_switches, plan_scope(scope, deadline)))


def _forecasts(group: Scope, plans: Sequence[GroupPlan]) -> list[Forecast]:
    ways = {way.request: way.arrivals for plan in plans for way in hops_in(group, plan)}
    failing = {m for plan in plans for failure in plan.end.failures for m in failure.members}
    return [Forecast(ways.get(member, ()), member in failing) for member in group.members]  # type: ignore[arg-type]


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
