"""The ways to the head of a channel."""

from __future__ import annotations

from functools import cached_property

from variables.model.bundles import Bundle, Entry
from variables.model.catalog import Channel
from variables.model.upgrade_graph import DeclaredEdges


class Ladder:
    """For a channel that has a head: from where a Subscription can get there."""

    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        self.head = channel.chain[0].bundle
        self._graph = DeclaredEdges(channel.chain)

    def leads_from(self, bundle: Bundle) -> bool:
        return bundle.name in self._good or self._graph.leads_to_any(bundle, self._good.values())

    @cached_property
    def bundles(self) -> list[Bundle]:
        """Those of the channel that have a way to the head, the lowest first."""
        listed = (entry.bundle for entry in self.channel.entries.values())
        return sorted(filter(self.leads_from, listed), key=lambda one: (one.rank, one.name))

    @cached_property
    def predecessors(self) -> list[list[int]]:
        """For each of the bundles, the places of those from which one edge leads to it."""
        found: dict[Bundle, list[int]] = {bundle: [] for bundle in self.bundles}
        for place, bundle in enumerate(self.bundles):
            for entry in self.successors(bundle):
                found.get(entry.bundle, []).append(place)
        return list(found.values())

    def successors(self, bundle: Bundle) -> list[Entry]:
        return self._graph.successors(bundle)

    def explore(self, start: Bundle) -> dict[Entry, Entry | None]:
        return self._graph.explore([Entry(start)])

    @cached_property
    def _good(self) -> dict[str, Entry]:
        return self._graph.leading_to(self.channel.chain[0])
