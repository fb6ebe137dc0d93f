"""A scope has one bundle of each package, and one provider of each API."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from functools import lru_cache

from constraints import Claim, Constraint, Prohibited
from variables.model.bundles import Api, ClusterEntry, Entry
from variables.model.catalog import packages_named
from variables.model.facts import BundleFact
from variables.sources.source import Source


class ApiRepeated(BundleFact, frozen=True, tag="api-repeated"):
    """OLM takes a bundle that lists an API twice for two providers."""

    api: Api


class Uniqueness(Source):
    def setting(self, has_requirements: bool) -> bool:
        return True

    def for_entry(self, entry: Entry) -> Iterable[Constraint]:
        bundle = entry.bundle
        slots = entry.slots if isinstance(entry, ClusterEntry) else ()
        return _constraints(bundle.package, slots, bundle.apis)

    def links(self, node: Hashable) -> Iterable[Hashable]:
        if isinstance(node, str):
            return [api for p in packages_named(node, self.scope.catalogs) for api in p.apis]
        return resources(node) if isinstance(node, Entry) else ()


def resources(entry: Entry) -> tuple[Hashable, ...]:
    """What the entry claims: its package, its slots and its APIs."""
    slots = entry.slots if isinstance(entry, ClusterEntry) else ()
    return _resources(entry.bundle.package, slots, entry.bundle.apis)


def _resources(
    package: str, slots: tuple[Hashable, ...], apis: tuple[Api, ...]
) -> tuple[Hashable, ...]:
    return tuple(dict.fromkeys((package, *slots, *apis) if package else (*slots, *apis)))


@lru_cache(maxsize=1 << 14)  # releases that claim alike share a constraint, and are encoded as one
def _constraints(
    package: str, slots: tuple[Hashable, ...], apis: tuple[Api, ...]
) -> tuple[Constraint, ...]:
    claim = Claim(*_resources(package, slots, apis))
    if len(set(apis)) == len(apis):
        return (claim,)
    repeated = next(api for api in apis if apis.count(api) > 1)
    return claim, Prohibited(reason=ApiRepeated(repeated))
