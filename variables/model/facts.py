"""Facts: the reasons that constraints carry, as data.

A fact's tag is its ``kind`` in a result, and its fields are its ``details``. Both are released
interface. A source defines the facts that only it gives; ``resolver.explain`` words them all.
"""

from __future__ import annotations

from msgspec import Struct


class Fact(Struct, frozen=True, rename="camel"):
    """Something true that is part of an explanation."""


class BundleFact(Fact, frozen=True):
    """The reason for a constraint on an entry. It is told once for all bundles that share it."""


class RequestFact(Fact, frozen=True):
    """The reason for a constraint on a request. It is told below that request."""


class BadRequirement(BundleFact, frozen=True, tag="bad-requirement"):
    problem: str


class CelMissing(BundleFact, frozen=True, tag="cel-missing"):
    """The bundle has a CEL rule, and the extra that evaluates it is not installed."""


class MinVersion(BundleFact, frozen=True, tag="min-version"):
    """The OS image can only be applied to a machine at a later version."""

    needs: str
    has: str
