"""Uniqueness: a scope has one bundle of each package, and one provider of each API."""

from __future__ import annotations

from collections.abc import Hashable

from constraints.model import Claim, Constraint, Prohibited
from variables.bundles import Entry
from variables.reasons import because


def resources(entry: Entry) -> tuple[Hashable, ...]:
    bundle = entry.bundle
    if bundle.package:
        return (bundle.package, *entry.slots, *bundle.apis)
    return (*entry.slots, *bundle.apis)


def constraint(entry: Entry) -> Constraint:
    apis = entry.bundle.apis
    if len(apis) > 1 and len(set(apis)) < len(apis):  # OLM counts it as two providers
        repeated = next(api for api in apis if apis.count(api) > 1)
        return Prohibited(reason=because("api-repeated", api=str(repeated)))
    return Claim(*resources(entry))
