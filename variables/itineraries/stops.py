"""The ways that one member can go by itself, as a graph of stops."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from enum import Enum, auto
from functools import cached_property
from heapq import heappop, heappush
from itertools import count
from operator import add
from typing import NamedTuple

from constraints import check_share
from variables.model.bundles import Bundle, Entry
from variables.model.requests import Member

Channels = tuple[str, ...]
"""What a request is set to follow. Empty means every channel."""


class Kind(Enum):
    AT = auto()
    SWITCHING = auto()
    """The channel is being changed. The next stop says to which."""
    LEAVING = auto()
    """This is what stands when the stage ends."""


class Stop(NamedTuple):
    owner: Itinerary
    stage: int
    bundle: Bundle | None
    """None while nothing is installed."""
    channels: Channels = ()
    kind: Kind = Kind.AT


Graph = Mapping[Stop, Sequence[Stop]]
"""Each stop with those that can come next, the preferred first."""


class Itinerary:
    """A member that stays as it is, through so many stages. A subclass can move, or be stopped."""

    def __init__(self, member: Member, stages: int) -> None:
        self.member = member
        self.last = stages - 1
        self.entries: dict[Bundle, Entry] = {}
        """One for each bundle that it has come across. The rules are the same for any other."""
        installed = member.installed
        if installed:
            self.entries[installed.bundle] = installed
        self.start = Stop(self, 0, installed.bundle if installed else None)
        self._onward: dict[Stop, list[Stop]] = {}

    def onward(self, stop: Stop) -> list[Stop]:
        if stop not in self._onward:
            check_share()
            if stop.kind is not Kind.LEAVING:
                found = list(dict.fromkeys(self._next(stop)))
            else:
                found = [stop._replace(stage=stop.stage + 1, kind=Kind.AT)][
                    : self.last - stop.stage
                ]
            self._onward[stop] = found
        return self._onward[stop]

    def is_end(self, stop: Stop) -> bool:
        return stop.kind is Kind.LEAVING and stop.stage == self.last

    def explore(self, *, thrifty: bool) -> tuple[Graph, int]:
        """All that can be reached, and the fewest channel changes to an end.

        If ``thrifty``, it leaves out the stops that take more changes than that.
        """
        graph: dict[Stop, list[Stop]] = {}
        level, changes, has_end = [self.start], 0, False
        while level and not (thrifty and has_end):
            switches: list[Stop] = []
            for stop in level:
                if stop not in graph:
                    graph[stop] = self.onward(stop)
                    has_end |= self.is_end(stop)
                    for other in graph[stop]:
                        (switches if other.kind is Kind.SWITCHING else level).append(other)
            level, changes = switches, changes + (not has_end)
        return graph, changes

    @cached_property
    def best_way(self) -> Graph:
        """The way with the fewest drawbacks, then the earliest moves. Empty if there is none."""
        order, before = count(), dict[Stop, Stop | None]()
        nothing = (0,) * (len(Drawback) + 2)
        queue: list[tuple[tuple[int, ...], int, Stop, Stop | None]] = [
            (nothing, 0, self.start, None)
        ]
        while queue:
            cost, _, stop, previous = heappop(queue)
            if before.setdefault(stop, previous) is not previous:
                continue
            if self.is_end(stop):
                way: dict[Stop, list[Stop]] = {stop: []}
                while previous:
                    way[previous], stop, previous = [stop], previous, before[previous]
                return way
            had = set(self.drawbacks(stop))
            for rank, other in enumerate(self.onward(stop)):
                if other not in before:
                    new = [kind for kind, what in self.drawbacks(other) if (kind, what) not in had]
                    step = (*map(new.count, Drawback), *((stop.stage, rank) if new else (0, 0)))
                    heappush(queue, (tuple(map(add, cost, step)), next(order) + 1, other, stop))
        return {}

    def arrival(self, old: Stop, new: Stop) -> Entry:
        """The entry through which it gets from one stop to the next, which has another bundle."""
        raise NotImplementedError

    def drawbacks(self, stop: Stop) -> Iterator[tuple[Drawback, object]]:
        """Each counts once, however many stops have it."""
        return iter(())

    def _next(self, stop: Stop) -> Iterator[Stop]:
        yield stop._replace(kind=Kind.LEAVING)


class Drawback(Enum):
    """What a way has as little of as it can, the weightiest first."""

    SWITCH = auto()
    MOVE = auto()
    AVOIDED = auto()
    DEPRECATED = auto()
    NOT_DEFAULT = auto()


def predecessors(graph: Graph) -> Mapping[Stop, list[Stop]]:
    found = defaultdict(list)
    for stop, onward in graph.items():
        for other in onward:
            found[other].append(stop)
    return found


def leading_to_an_end(graph: Graph) -> Graph:
    before = predecessors(graph)
    found = [stop for stop in graph if stop.owner.is_end(stop)]
    useful = set(found)
    for stop in found:
        new = [other for other in before.get(stop, ()) if other not in useful]
        useful.update(new)
        found += new
    return {stop: [s for s in graph[stop] if s in useful] for stop in graph if stop in useful}
