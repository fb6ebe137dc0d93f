"""The parts of an answer, as data."""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum, auto

from msgspec import Struct

from resolver.common.results import Selection
from resolver.explain.conflicts.statements import Line
from variables.model.bundles import Bundle, Entry
from variables.model.catalog import Channel
from variables.model.faults import Spans
from variables.model.policy import Policy
from variables.model.requests import Member, Request
from variables.solving.rules import Need


class _Verdict(Struct, frozen=True):
    subject: str
    """The package, with the version if one was asked about."""


class Absent(_Verdict, frozen=True):
    """No scope requests it, needs it or has it installed."""

    catalogs: Sequence[str]
    similar: Sequence[str]


class Chain(Struct, frozen=True):
    """From a bundle's dependent up to the member that brought it in."""

    needs: Sequence[Need]
    origin: Member | None


class Stands(_Verdict, frozen=True):
    selection: Selection
    requests: Sequence[Request]
    chains: Sequence[Chain]
    passed_over: str | None


class IfRemoved(_Verdict, frozen=True):
    needs: Sequence[Need]
    """For each package that would break, directly or in turn, the need that it would lack."""


class Replaced(_Verdict, frozen=True):
    """It is installed, and this step replaces it."""


class NoSuchVersion(_Verdict, frozen=True):
    versions: Spans


class LostToConflict(_Verdict, frozen=True):
    """The version was not chosen, for the conflicts that follow."""


class InConflict(_Verdict, frozen=True):
    lines: Sequence[Line]


class NotOffered(_Verdict, frozen=True):
    """The request does not have these entries among its candidates."""

    request: Request
    entries: Sequence[Entry]
    channels: Sequence[Channel]


class Obstacle(Enum):
    HELD = auto()
    HOPS = auto()
    EVERY_WAY_BLOCKED = auto()
    EARLIER_CHOICE = auto()
    RULES = auto()


class NotChosen(_Verdict, frozen=True):
    obstacle: Obstacle
    lines: Sequence[Line]
    hops: int = 0


class Preference(Struct, frozen=True):
    """A request or a need ranks another entry first."""

    chooser: Request | Need
    winner: Entry
    loser: Entry
    policy: Policy | None


class LessPreferred(_Verdict, frozen=True):
    preferences: Sequence[Preference]


class Unneeded(_Verdict, frozen=True):
    pass


Verdict = (
    Absent
    | Stands
    | IfRemoved
    | Replaced
    | NoSuchVersion
    | LostToConflict
    | InConflict
    | NotOffered
    | NotChosen
    | LessPreferred
    | Unneeded
)


def is_version(bundle: Bundle, version: str) -> bool:
    """Whether the text is the bundle's name, or its version with or without a ``v``."""
    own = bundle.version or bundle.tag
    return version == bundle.name or version.removeprefix("v") == own.removeprefix("v")
