"""Facts: the reasons that constraints carry, as data.

A fact's tag is its ``kind`` in a result, and its fields are its ``details``. Both are released
interface. A source defines the facts that only it gives; ``resolver.explain`` words them all.
"""

from __future__ import annotations

from msgspec import Struct


class Fact(Struct, frozen=True, rename="camel"):
    """Something true that is part of an explanation."""


class BundleFact(Fact, frozen=True):
    """The reason for a constraint on an entry. Bundles that share one are told together."""


class RequestFact(Fact, frozen=True):
    """The reason for a constraint on a request, told below that request."""


class BadRequirement(BundleFact, frozen=True, tag="bad-requirement"):
    problem: str


class CelMissing(BundleFact, frozen=True, tag="cel-missing"):
    """The bundle has a CEL rule, and the extra that evaluates it is not installed."""


class MinVersion(BundleFact, frozen=True, tag="min-version"):
    """The OS image can only be applied to a machine at a later version."""

    needs: str
    has: str


# The facts of planning. They are here so that wording a conflict imports no planner.


class Unreachable(Fact, frozen=True, tag="unreachable"):
    """No sequence of steps reaches the ``goal`` bundles with these packages consistent."""

    goal: tuple[str, ...]
    between: tuple[str, ...]


class LeftBehind(BundleFact, frozen=True, tag="left-behind"):
    """Every way to the bundle takes the ``other`` package past the versions that it needs."""

    other: str


class BlocksUpgrade(BundleFact, frozen=True, tag="blocks-upgrade"):
    needs: str
    """The bundle's maxOpenShiftVersion."""
    to: str
    flaw: str = ""
    """Why OLM takes the limit for invalid, if it does."""


class Unlisted(BundleFact, frozen=True, tag="unlisted"):
    """The last catalog does not have the bundle in a channel that its request can follow."""

    channels: tuple[str, ...] = ()
    versions: tuple[tuple[str, str], ...] = ()


class OutOfRange(BundleFact, frozen=True, tag="out-of-range"):
    range: str


class WithinReach(RequestFact, frozen=True, tag="within-reach"):
    """The versions that upgrade edges lead to in this stage."""

    versions: tuple[tuple[str, str], ...] = ()
    others: tuple[str, ...] = ()
    """The channels that the request may not change to."""
    highest: str = ""
    """The catalog's highest version, if that is out of reach."""


class EndsAt(RequestFact, frozen=True, tag="ends-at"):
    """The versions that this request can reach in this stage."""

    versions: tuple[tuple[str, str], ...] = ()


class CannotCome(BundleFact, frozen=True, tag="cannot-come"):
    """A new dependency is not on offer in this stage, or cannot get from there to the end."""
