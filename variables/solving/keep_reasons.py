"""Why an installed bundle stays."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, get_args

from msgspec import Struct

from variables.model.bundles import Entry
from variables.model.holds import HOLD_ORDER, Hold, HoldKind
from variables.model.moves import Cause, Moves
from variables.model.requests import Member, Orphan, Request
from variables.solving.solution import Obstacles

_RankedCode = Literal[
    "ResolutionFailed",
    "Unmanaged",
    HoldKind,
    "Blocked",
    "Pinned",
    "DowngradeRefused",
    "Stranded",
    "UpToDate",
    "Terminating",
]
KeepCode = _RankedCode | Literal["Sufficient"]

KEEP_ORDER: tuple[KeepCode, ...] = get_args(_RankedCode)
"""Of several requests that share a bundle, the one with the first of these is named."""

HELD_BACK = frozenset({*HOLD_ORDER, "Blocked", "Stranded", "DowngradeRefused"})
"""The codes of a bundle that does not stay by its owner's choice."""


class KeepReason(Struct, frozen=True):
    code: KeepCode
    entries: Sequence[Entry] = ()
    """The successors or offers that the bundle does not move to."""
    cause: Cause | None = None
    hold: Hold | None = None


def keep_reason(obstacles: Obstacles, member: Member, installed: Entry) -> KeepReason:
    moves = obstacles.solution.rules.moves
    if member in obstacles.solution.failed:
        is_in_conflict = obstacles.solution.in_conflict(member)
        return KeepReason("ResolutionFailed" if is_in_conflict else "Terminating")
    hold = moves.hold(member)
    if isinstance(member, Orphan):
        return KeepReason("Unmanaged", hold=hold)
    if hold:
        return KeepReason(hold.kind, hold=hold)
    ahead = ahead_of(moves, member, installed)
    allowed = [entry for entry in ahead if member.admits(entry.bundle)]
    if allowed and (cause := obstacles.to_choice(allowed, member, before=installed)):
        return KeepReason("Blocked", allowed, cause)
    return by_edges_alone(moves, member, installed, ahead)


def by_edges_alone(
    moves: Moves, request: Request, installed: Entry, ahead: Sequence[Entry]
) -> KeepReason:
    """The reason that there would be if nothing held the bundle or blocked its successors."""
    current = installed.bundle
    allowed = [entry for entry in ahead if request.admits(entry.bundle)]
    if ahead and not allowed:
        return KeepReason("Pinned", ahead)
    listed = _listed(moves, request)
    offered = [entry for entry in listed if request.admits(entry.bundle)]
    only_lower = offered and all(request.compare(e.bundle, current) < 0 for e in offered)
    if only_lower and not request.force:
        return KeepReason("DowngradeRefused", offered)
    higher = [entry for entry in listed if request.compare(entry.bundle, current) > 0]
    if higher and not allowed:
        return KeepReason("Stranded", higher)
    return KeepReason("UpToDate", allowed)


def ahead_of(moves: Moves, request: Request, current: Entry) -> list[Entry]:
    """The connected entries that would be a step forward: higher, or ranked above ``current``."""
    connected = moves.connected(request)
    if not connected:
        return []
    ranked = moves.offer(request).ranked
    better = set(ranked[: ranked.index(current)])
    return [e for e in connected if e in better or request.compare(e.bundle, current.bundle) > 0]


def _listed(moves: Moves, request: Request) -> Sequence[Entry]:
    """All that the requested channels hold, the skipped and the installed bundle included."""
    channels = moves.offer(request).channels
    return request.candidates.given or [e for c in channels for e in c.entries.values()]
