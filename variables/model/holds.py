"""Holds: the evidence that an installed bundle has to stay where it is."""

from __future__ import annotations

from typing import Literal, NamedTuple

from msgspec import Struct

from variables.model.faults import BadField
from variables.model.refs import Ref

HoldKind = Literal["Unhealthy", "NotUpgradeable", "Progressing"]
HOLD_ORDER: tuple[HoldKind, ...] = ("Unhealthy", "NotUpgradeable", "Progressing")


class Condition(NamedTuple):
    """A condition in the status of an object."""

    type: str = ""
    status: str = ""
    reason: str = ""
    message: str = ""
    generation: object = 0


class _Observation(Struct, frozen=True):
    source: Ref
    """The object that shows the evidence."""


class CsvPhase(_Observation, frozen=True):
    phase: str
    reason: str


class FailsAgain(_Observation, frozen=True):
    """A CSV has failed several times since it last succeeded."""

    times: int
    reason: str


class Reported(_Observation, frozen=True):
    condition: Condition


class Overridden(_Observation, frozen=True):
    """An OperatorCondition has an override that forbids upgrades."""

    condition: Condition


class StaleStatus(_Observation, frozen=True):
    """An OperatorCondition has changed since OLM last read it."""


class PastDeadline(_Observation, frozen=True):
    """A Deployment has not progressed in time."""


class RollingOut(_Observation, frozen=True):
    available: int
    wanted: int


class Unavailable(_Observation, frozen=True):
    """A Deployment has finished its rollout, and is not available."""


class SpecUnobserved(_Observation, frozen=True):
    """The object's controller has not acted on its latest generation."""


class NotInstalledYet(_Observation, frozen=True):
    """The object does not say Installed=True."""


class PivotPending(_Observation, frozen=True):
    """A Bundle is selected, and not yet active."""


class BeingDeleted(_Observation, frozen=True):
    pass


class HandOver(_Observation, frozen=True):
    """The CSVs that this one replaces still exist."""

    outgoing: tuple[str, ...]
    stale_crds: tuple[str, ...]
    succeeded: bool


Evidence = (
    CsvPhase
    | FailsAgain
    | Reported
    | Overridden
    | StaleStatus
    | PastDeadline
    | RollingOut
    | Unavailable
    | SpecUnobserved
    | NotInstalledYet
    | PivotPending
    | BeingDeleted
    | HandOver
    | BadField
)


class Hold(NamedTuple):
    kind: HoldKind
    evidence: Evidence
    message: str = ""
    """The condition's own words."""
    during: HandOver | None = None
    """The hand-over that is going on at the same time."""
