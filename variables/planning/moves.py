"""A journey as moves, and the pins that make ``resolve`` take them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from msgspec.structs import replace

from variables.bundles import Entry
from variables.planning.graph import FOLLOWER
from variables.planning.planner import Journey
from variables.planning.timeline import State
from variables.ranges import parse_range
from variables.requests import Ranking, Request
from variables.rules import Rules
from variables.settlement import Settlement

Places = Mapping[Request, Entry | None]
"""Where each request, and each dependency's follower, stands."""


class Pin(NamedTuple):
    request: Request
    entry: Entry | None
    """Where the plan has it after the step. None if it is not to be installed yet."""
    unaided: Entry | None
    """Where ``resolve`` would take it. None if it would fail, or not install it."""


def places(journey: Journey) -> list[Places]:
    """For the start and for each step."""
    graph, reach = journey.rules.graph, journey.rules.reach
    homes = {request: set(entries) for request, entries in reach.items()}

    def locate(state: State) -> Places:
        found = {r: next(filter(home.__contains__, state), None) for r, home in homes.items()}
        others = (e for e in state if not e.installed and e not in found.values())
        return found | {graph.follower(entry): entry for entry in others}

    return [locate(state) for state in journey.states]


def pins(journey: Journey, before: Places, after: Places) -> list[Pin]:
    """Pin what ``resolve`` would do otherwise, until it agrees with the plan."""
    if all(_is_first_choice(journey, request, before, after[request]) for request in after):
        return []
    found: dict[Request, Pin] = {}
    while True:
        unaided = dict(_resolve(journey, before, after, found))
        differing = [
            request
            for request, entry in after.items()
            if request not in found and _name(unaided.get(request)) != _name(entry)
        ]
        if not differing:
            return list(found.values())
        # A request that would fail comes first: the others may be held back by it alone.
        first = next((r for r in differing if r in before and not unaided.get(r)), differing[0])
        found[first] = Pin(first, after[first], unaided.get(first))


def _is_first_choice(
    journey: Journey, request: Request, before: Places, entry: Entry | None
) -> bool:
    """Whether nothing ranks above the planned entry, which spares resolving the step."""
    rules, current = journey.rules, before.get(request)
    if (
        current is None
        or entry is None
        or rules.offer(request).contenders
        or not request.admits(entry.bundle)
    ):
        return False
    onward = [e for e in rules.successors(request, current.bundle) if request.admits(e.bundle)]
    if entry is current or not onward:
        return not onward
    ranked = rules.offer(request).ranked
    staying_is_last = request.ranking is Ranking.CHANNEL and not request.force
    return entry is onward[0] and (staying_is_last or ranked.index(entry) < ranked.index(current))


def _resolve(
    journey: Journey, before: Places, after: Places, pinned: Mapping[Request, Pin]
) -> Iterator[tuple[Request, Entry | None]]:
    """What ``resolve`` does in the state ``before``, with these pins."""
    scope = journey.rules.scope
    installed = {e: e if e.installed else replace(e, installed=True) for e in before.values() if e}
    copies = {}
    for request in dict.fromkeys([*scope.requests, *before, *pinned]):
        changes: dict[str, object] = {"holds": ()}
        if current := before.get(request):
            changes["installed"] = installed[current]
        if request in pinned:
            if (entry := pinned[request].entry) is None:
                continue
            version = entry.bundle.version
            changes["range"] = parse_range(version, "request") if version else None
        copies[request] = replace(request, **changes)
    ordered = sorted(
        copies.values(), key=lambda r: (r.ranking is Ranking.ORPHAN, r.ref.name, r.ref.kind)
    )
    failed = [copies[request] for request in journey.failed]
    step = Settlement(Rules(replace(scope, requests=tuple(ordered))), journey.deadline, failed)
    by_package = {pick.bundle.package: pick for pick in step.picks if type(pick) is Entry}
    for request in after:
        if request in copies:
            yield request, None if copies[request] in step.failed else step.chosen(copies[request])
        elif request.ref.kind == FOLLOWER:
            yield request, by_package.get(request.package)


def _name(entry: Entry | None) -> str | None:
    return entry.bundle.name if entry else None
