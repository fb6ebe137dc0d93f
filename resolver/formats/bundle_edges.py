"""The entries of a channel, for bundles that come without one."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from itertools import pairwise

from resolver.input.fields import Json


def channel_entries(declared: Sequence[Json], members: Collection[str], mode: str) -> list[Json]:
    """``declared`` has the edges that each CSV of the package states, the lowest version first.

    The mode is an ``updateGraph`` of ci.yaml, or ``bridged``: replaces-mode with its gaps closed.
    """
    known = {entry["name"]: dict(entry) for entry in declared}
    if mode == "semver-mode":
        ladder = pairwise(["", *filter(members.__contains__, known)])
        return [known[name] | {"replaces": lower, "skips": []} for lower, name in ladder]
    listed = {*members, *(name for member in members for name in _links(member, known, members))}
    entries = [entry for name, entry in known.items() if name in listed]
    if mode == "bridged":
        _close_gaps(entries, listed)
    return entries


def _links(member: str, known: dict[str, Json], members: Collection[str]) -> list[str]:
    """The bundles of other channels through which this member replaces another."""
    between: list[str] = []
    name = known[member]["replaces"]
    while name in known and name not in members and name not in between:
        between.append(name)
        name = known[name]["replaces"]
    return between if name in members else []


def _close_gaps(entries: list[Json], listed: set[str]) -> None:
    named = {name for entry in entries for name in (entry["replaces"], *entry["skips"])}
    for lower, entry in pairwise(entries):
        if lower["name"] not in named:
            if entry["replaces"] in listed:
                entry["skips"] = [*entry["skips"], lower["name"]]
            else:
                entry["replaces"] = lower["name"]
