"""Why an installed bundle stays."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import Struct

from variables.bundles import Entry
from variables.requests import HOLD_ORDER, Ranking, Request
from variables.rules import Cause, Rules
from variables.settlement import Settlement

REASONS = (
    "ResolutionFailed",
    "Unmanaged",
    *HOLD_ORDER,
    "Blocked",
    "Pinned",
    "DowngradeRefused",
    "Stranded",
    "UpToDate",
)
"""The first that applies is the one given."""


class Stay(Struct, frozen=True):
    reason: str
    entries: Sequence[Entry] = ()
    """What it does not move to: the successors or the offers that the reason speaks of."""
    cause: Cause | None = None


def stay_of(settlement: Settlement, request: Request, installed: Entry) -> Stay:
    if request in settlement.failed:
        return Stay("ResolutionFailed")
    if request.ranking is Ranking.ORPHAN:
        return Stay("Unmanaged")
    if hold := settlement.rules.hold(request):
        return Stay(hold.kind)
    rules, current = settlement.rules, installed.bundle
    ahead = ahead_of(rules, request, installed)
    allowed = [entry for entry in ahead if request.admits(entry.bundle)]
    if allowed and (cause := settlement.obstacle(allowed, request, before=installed)):
        return Stay("Blocked", allowed, cause)
    if ahead and not allowed:
        return Stay("Pinned", ahead)
    listed = listed_for(rules, request)
    offered = [entry for entry in listed if request.admits(entry.bundle)]
    if (
        offered
        and not request.force
        and all(request.compare(e.bundle, current) < 0 for e in offered)
    ):
        return Stay("DowngradeRefused", offered)
    higher = [entry for entry in listed if request.compare(entry.bundle, current) > 0]
    if higher and not allowed:
        return Stay("Stranded", higher)
    return Stay("UpToDate", allowed)


def listed_for(rules: Rules, request: Request) -> Sequence[Entry]:
    """All that the requested channels hold, the skipped and the installed bundle included."""
    return request.given or [e for c in rules.offer(request).channels for e in c.entries.values()]


def ahead_of(rules: Rules, request: Request, standing: Entry) -> list[Entry]:
    """The successors that would be a step forward: higher, or ranked above staying."""
    successors = rules.connected(request)
    if not successors:
        return []
    ranked = rules.offer(request).ranked
    better = set(ranked[: ranked.index(standing)])
    return [e for e in successors if e in better or request.compare(e.bundle, standing.bundle) > 0]
