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


class Node(NamedTuple):
    owner: MemberGraph
    stage: int
    bundle: Bundle | None
    """None while nothing is installed."""
    channels: Channels = ()
    kind: Kind = Kind.AT


EdgeMap = Mapping[Node, Sequence[Node]]
"""Each stop with those that can come next, the preferred first."""


class MemberGraph:
    """A member that stays as it is, through so many stages. A subclass can move, or be stopped."""

    def __init__(self, member: Member, stages: int) -> None:
        self.member = member
        self.last = stages - 1
        self.entries: dict[Bundle, Entry] = {}
        """One for each bundle that it has come across. The rules are the same for any other."""
        installed = member.installed
        if installed:
            self.entries[installed.bundle] = installed
        self.start = Node(self, 0, installed.bundle if installed else None)
        self._onward: dict[Node, list[Node]] = {}

    def onward(self, node: Node) -> list[Node]:
        if node not in self._onward:
            check_share()
            if node.kind is not Kind.LEAVING:
                found = list(dict.fromkeys(self._next(node)))
            else:
                found = [node._replace(stage=node.stage + 1, kind=Kind.AT)][
                    : self.last - node.stage
                ]
            self._onward[node] = found
        return self._onward[node]

    def is_end(self, node: Node) -> bool:
        return node.kind is Kind.LEAVING and node.stage == self.last

    def explore(self, *, thrifty: bool) -> tuple[EdgeMap, int]:
        """All that can be reached, and the fewest channel changes to an end.

        If ``thrifty``, it leaves out the stops that take more changes than that.
        """
        edges: dict[Node, list[Node]] = {}
        level, changes, has_end = [self.start], 0, False
        while level and not (thrifty and has_end):
            switches: list[Node] = []
            for node in level:
                if node not in edges:
                    edges[node] = self.onward(node)
                    has_end |= self.is_end(node)
                    for other in edges[node]:
                        (switches if other.kind is Kind.SWITCHING else level).append(other)
            level, changes = switches, changes + (not has_end)
        return edges, changes

    @cached_property
    def best_way(self) -> EdgeMap:
        """The way with the fewest drawbacks, then the earliest moves. Empty if there is none."""
        order, before = count(), dict[Node, Node | None]()
        nothing = (0,) * (len(Cost) + 2)
        queue: list[tuple[tuple[int, ...], int, Node, Node | None]] = [
            (nothing, 0, self.start, None)
        ]
        while queue:
            cost, _, node, previous = heappop(queue)
            if before.setdefault(node, previous) is not previous:
                continue
            if self.is_end(node):
                way: dict[Node, list[Node]] = {node: []}
                while previous:
                    way[previous], node, previous = [node], previous, before[previous]
                return way
            had = set(self.drawbacks(node))
            for rank, other in enumerate(self.onward(node)):
                if other not in before:
                    new = [kind for kind, what in self.drawbacks(other) if (kind, what) not in had]
                    step = (*map(new.count, Cost), *((node.stage, rank) if new else (0, 0)))
                    heappush(queue, (tuple(map(add, cost, step)), next(order) + 1, other, node))
        return {}

    def arrival(self, old: Node, new: Node) -> Entry:
        """The entry through which it gets from one stop to the next, which has another bundle."""
        raise NotImplementedError

    def drawbacks(self, node: Node) -> Iterator[tuple[Cost, object]]:
        """Each counts once, however many stops have it."""
        return iter(())

    def _next(self, node: Node) -> Iterator[Node]:
        yield node._replace(kind=Kind.LEAVING)


class Cost(Enum):
    """What a way has as little of as it can, the weightiest first."""

    SWITCH = auto()
    MOVE = auto()
    AVOIDED = auto()
    DEPRECATED = auto()
    NOT_DEFAULT = auto()


def predecessors(edges: EdgeMap) -> Mapping[Node, list[Node]]:
    found = defaultdict(list)
    for node, onward in edges.items():
        for other in onward:
            found[other].append(node)
    return found


def leading_to_an_end(edges: EdgeMap) -> EdgeMap:
    before = predecessors(edges)
    found = [node for node in edges if node.owner.is_end(node)]
    useful = set(found)
    for node in found:
        new = [other for other in before.get(node, ()) if other not in useful]
        useful.update(new)
        found += new
    return {node: [s for s in edges[node] if s in useful] for node in edges if node in useful}
