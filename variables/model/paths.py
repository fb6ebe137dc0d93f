"""Breadth-first walks from entry to entry."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

from variables.model.bundles import Entry

T = TypeVar("T", bound=Hashable)
Step = Callable[[Entry], Iterable[Entry]]


def explore(starts: Iterable[T], step: Callable[[T], Iterable[T]]) -> dict[T, T | None]:
    """Breadth first: every entry that can be reached, with the one before it on a shortest path."""
    before: dict[T, T | None] = dict.fromkeys(starts)
    queue = list(before)
    for entry in queue:
        for following in step(entry):
            if following not in before:
                before[following] = entry
                queue.append(following)
    return before


def path_to(targets: Iterable[Entry], before: dict[Entry, Entry | None]) -> list[Entry]:
    """The hops to the first target that was reached, without the start. Empty if none was."""
    hops: list[Entry] = []
    entry = next(filter(before.__contains__, targets), None)
    while entry is not None and before[entry] is not None:
        hops.append(entry)
        entry = before[entry]
    return hops[::-1]


def depths(starts: Iterable[Entry], step: Step, first: int) -> dict[Entry, int]:
    """How many hops each entry is from the starts, which count as ``first``."""
    found: dict[Entry, int] = {}
    for entry, before in explore(starts, step).items():
        found[entry] = first if before is None else found[before] + 1
    return found
