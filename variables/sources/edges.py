"""Upgrade edges: where an installed bundle may go in one step."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from constraints.model import Conflict, Constraint
from variables import reasons
from variables.bundles import Bundle, Entry
from variables.ranges import parse_range, range_or_none
from variables.requests import Request
from variables.scope import SuccessorFunction, Successors


def successors(
    request: Request, current: Bundle, candidates: Sequence[Entry], rule: Successors
) -> list[Entry]:
    """The candidates that one step can reach from ``current``, in their given order.

    Force drops the edges. Without it, only an edge that names the bundle can lead lower.
    """
    if request.force:
        return [e for e in candidates if not e.installed and e.bundle is not current]
    name = current.name
    others = [e for e in candidates if not e.installed and e.bundle.name != name]
    if rule == "legacy" or not request.follows_edges:
        return [e for e in others if e.names(name) or leads_up(request, current, e)]
    function: SuccessorFunction = _semver if isinstance(rule, str) else rule
    bundles = list(dict.fromkeys(entry.bundle for entry in others))
    chosen = set(function(current, bundles))
    return [
        entry
        for entry in others
        if entry.bundle in chosen
        and (entry.names(name) or request.compare(entry.bundle, current) >= 0)
    ]


def constraints(request: Request, barred: Sequence[Entry]) -> Iterator[Constraint]:
    """Rule out the candidates that the edges do not lead to."""
    current = request.installed
    lower = [e for e in barred if current and request.compare(e.bundle, current.bundle) < 0]
    if lower:
        yield Conflict(*lower, reason=reasons.DOWNGRADE)
    if len(lower) < len(barred):
        below = set(lower)
        yield Conflict(*(entry for entry in barred if entry not in below), reason=reasons.NO_EDGE)


def in_skip_range(current: Bundle, entry: Entry) -> bool:
    """As in OLM, a skipRange that does not parse counts as absent."""
    versions = range_or_none(entry.skip_range) if entry.skip_range else None
    return versions is not None and versions.contains(current.version)


def leads_up(request: Request, current: Bundle, entry: Entry) -> bool:
    """Whether the entry is higher, and succeeds ``current`` by version rather than by name."""
    return (
        bool(entry.skip_range or entry.follows_any)
        and request.compare(entry.bundle, current) > 0
        and (entry.follows_any or in_skip_range(current, entry))
    )


def _semver(installed: Bundle, candidates: list[Bundle]) -> list[Bundle]:
    """OLM v1's ForceSemverUpgradeConstraints: any higher version that semver calls compatible."""
    if not installed.version:
        return []
    compatible = parse_range(f"^{installed.version}, !={installed.version}", "request")
    return [bundle for bundle in candidates if compatible.contains(bundle.version)]
