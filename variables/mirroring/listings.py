"""Which entries a mirrored channel can list so that it has one head, and with which edges."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from itertools import pairwise

from msgspec import Struct
from msgspec.structs import replace

from constraints import Claim, Constraint, Dependency
from variables.model.bundles import Bundle, Entry
from variables.model.catalog import Channel
from variables.model.upgrade_graph import DeclaredEdges


class KeptBundle(Struct, frozen=True):
    bundle: Bundle


class OfAnEntry(Struct, frozen=True):
    """A variable of the mirror itself, which all plans have in common."""

    entry: Entry


class KeptEntry(OfAnEntry, frozen=True):
    pass


class _OnChain(OfAnEntry, frozen=True):
    pass


class _Below(OfAnEntry, frozen=True):
    """The entry is the next below ``above`` on the chain. With None it is the head."""

    above: Entry | None


class PrunedChannel:
    """One channel of a mirror. With ``as_written`` no edge is rewritten, so it has no gaps."""

    def __init__(self, channel: Channel, *, as_written: bool = False) -> None:
        self.channel = channel
        self._as_written = as_written
        self._usable = set(channel.chain)
        self._places = {entry: place for place, entry in enumerate(channel.walk)}

    def constraints(self, id: OfAnEntry) -> Iterator[Constraint]:
        match id:
            case KeptEntry(entry):
                yield Dependency(KeptBundle(entry.bundle))
                if not self._usable:  # a broken channel is kept whole, as it is
                    yield from (Dependency(KeptEntry(e)) for e in self.channel.entries.values())
                elif entry in self._usable:
                    yield Dependency(_OnChain(entry))
                else:
                    yield Dependency(*map(KeptEntry, self._above(entry)))
            case _OnChain(entry):
                yield Dependency(KeptEntry(entry))
                place = self._places[entry]
                above = (e for e in self._above(entry) if self._places.get(e, place) < place)
                heads = [_Below(entry, None)] if entry in self._usable else []
                yield Dependency(*heads, *(_Below(entry, other) for other in above))
            case _Below(_, above):
                yield Claim((self.channel, above))
                if above:
                    yield Dependency(_OnChain(above))

    def spanning(self, wanted: Collection[Entry]) -> list[Entry]:
        """The wanted entries, and those that join them to one head with no edge rewritten."""
        if not self._usable:
            return list(self.channel.entries.values())
        found = list(wanted)
        for entry in found:
            if entry not in self._usable:
                naming = (e for e in self.channel.entries.values() if e.names(entry.bundle.name))
                found += [other for other in naming if other not in found][:1]
        places = [self._places[entry] for entry in found if entry in self._places] or [0]
        return list(dict.fromkeys([*self.channel.walk[min(places) : max(places) + 1], *found]))

    def spelt(self, listed: Collection[Entry]) -> list[Entry]:
        """The listed entries, the lowest first, with the edges that they have in the mirror."""
        entries = {e: e for e in self.channel.entries.values() if e in listed}
        if not self._usable or len(entries) == len(self.channel.entries):
            return list(entries)
        for above, below in pairwise(self._chain([e for e in self.channel.walk if e in listed])):
            if above.replaces != below.bundle.name:  # what is installed still needs the old edge
                skips = (*above.skips, above.replaces)
                entries[above] = replace(above, replaces=below.bundle.name, skips=skips)
        for entry in (entry for entry in listed if entry not in self._usable):
            if not any(entry.bundle.name in other.skips for other in entries.values()):
                above = next(other for other in self._above(entry) if other in listed)
                skips = (*entries[above].skips, entry.bundle.name)
                entries[above] = replace(entries[above], skips=skips)
        spelt = (replace(e, skips=tuple(dict.fromkeys(e.skips))) for e in entries.values())
        return sorted(spelt, key=lambda entry: (entry.bundle.rank, entry.bundle.name))

    def _chain(self, walk: Sequence[Entry]) -> list[Entry]:
        """The mirror's replaces chain: usable entries, and skipped ones only to join two."""
        chain: list[Entry] = []
        for entry in reversed(walk):
            if entry in self._usable or (chain and not self._joins(walk, chain[-1])):
                chain.append(entry)
        return chain[::-1]

    def _joins(self, walk: Sequence[Entry], below: Entry) -> bool:
        higher = [e for e in walk[: walk.index(below)] if e in self._usable]
        return not higher or higher[-1] in self._above(below)

    def _above(self, entry: Entry) -> list[Entry]:
        """The entries to which an edge leads from this one, the nearest first."""
        found = (self._graph.naming if self._as_written else self._graph.successors)(entry.bundle)
        return sorted(found, key=lambda other: (-self._places.get(other, -1), other.bundle.name))

    @cached_property
    def _graph(self) -> DeclaredEdges:
        return DeclaredEdges(self.channel.entries.values())
