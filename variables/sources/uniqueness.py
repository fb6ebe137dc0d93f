"""Uniqueness: a scope has one bundle of each package, and one provider of each API."""

from __future__ import annotations

from collections.abc import Hashable
from functools import lru_cache

from constraints.model import Claim, Constraint, Prohibited
from variables.bundles import Api, Entry
from variables.reasons import because


def resources(entry: Entry) -> tuple[Hashable, ...]:
    return _resources(entry.bundle.package, entry.slots, entry.bundle.apis)


def constraint(entry: Entry) -> Constraint:
    return _constraint(entry.bundle.package, entry.slots, entry.bundle.apis)


def _resources(
    package: str, slots: tuple[Hashable, ...], apis: tuple[Api, ...]
) -> tuple[Hashable, ...]:
    return (package, *slots, *apis) if package else (*slots, *apis)


@lru_cache(maxsize=1 << 14)  # releases that claim alike share a constraint, and are encoded as one
def _constraint(package: str, slots: tuple[Hashable, ...], apis: tuple[Api, ...]) -> Constraint:
    if len(set(apis)) < len(apis):  # OLM counts it as two providers
        repeated = next(api for api in apis if apis.count(api) > 1)
        return Prohibited(reason=because("api-repeated", api=str(repeated)))
    return Claim(*_resources(package, slots, apis))
