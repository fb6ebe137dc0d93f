"""Breadth-first walks over a graph that a function gives."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import TypeVar

T = TypeVar("T", bound=Hashable)


def explore(starts: Iterable[T], step: Callable[[T], Iterable[T]]) -> dict[T, T | None]:
    """Breadth first: every node that can be reached, with the one before it on a shortest path."""
    before: dict[T, T | None] = dict.fromkeys(starts)
    queue = list(before)
    for node in queue:
        for following in step(node):
            if following not in before:
                before[following] = node
                queue.append(following)
    return before


def path_to(targets: Iterable[T], before: Mapping[T, T | None]) -> list[T]:
    """The hops to the first target that was reached, without the start. Empty if none was."""
    hops: list[T] = []
    node = next(filter(before.__contains__, targets), None)
    while node is not None and before[node] is not None:
        hops.append(node)
        node = before[node]
    return hops[::-1]


def depths(starts: Iterable[T], step: Callable[[T], Iterable[T]], first: int) -> dict[T, int]:
    """How many hops each node is from the starts, which count as ``first``."""
    found: dict[T, int] = {}
    for node, before in explore(starts, step).items():
        found[node] = first if before is None else found[before] + 1
    return found


def predecessors(edges: Mapping[T, Iterable[T]]) -> defaultdict[T, list[T]]:
    """The graph with each edge reversed."""
    found = defaultdict(list)
    for node, onward in edges.items():
        for other in onward:
            found[other].append(node)
    return found
