"""The reasons not to approve an InstallPlan, as data."""

from __future__ import annotations

from msgspec import Struct

from resolver.kube.objects.hazards import Hazard
from variables.model.bundles import Bundle
from variables.model.facts import BundleFact
from variables.model.holds import Hold
from variables.model.refs import Ref


class Unchecked(Struct, frozen=True):
    missing: str
    """What would be needed to check it."""


class OutOfDate(Struct, frozen=True):
    """Resolving now gives other bundles."""


class Superseded(OutOfDate, frozen=True):
    by: Ref


class OtherSource(OutOfDate, frozen=True):
    """It has a bundle of the right name, from another catalog or image than it would now."""

    bundle: Bundle
    planned: str
    now: str


class NeedsForce(Struct, frozen=True):
    request: Ref


class NeedsGoing(Struct, frozen=True):
    """A bundle of the plan needs one that is being deleted."""

    needed: Bundle


class MovesHeld(Struct, frozen=True):
    installed: Bundle
    hold: Hold


class MovesBlocked(Struct, frozen=True):
    installed: Bundle
    why: str


class MovesFailed(Struct, frozen=True):
    """The request is in a conflict, or is being deleted."""

    request: Ref
    terminating: bool


class Misfit(Struct, frozen=True):
    bundle: Bundle
    fact: BundleFact


class OutsideRange(Struct, frozen=True):
    bundle: Bundle
    request: Ref
    range: str


class Endangered(Struct, frozen=True):
    bundle: Bundle
    hazard: Hazard


class MeetsError(Struct, frozen=True):
    code: str
    object: Ref


Objection = (
    Unchecked
    | OutOfDate
    | NeedsForce
    | NeedsGoing
    | MovesHeld
    | MovesBlocked
    | MovesFailed
    | Misfit
    | OutsideRange
    | Endangered
    | MeetsError
)
