"""What the plan of one group asks of a mirror."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property

from variables.itineraries.cheapest import every_way
from variables.itineraries.courses import Graphs
from variables.itineraries.following import Following, Newcomer
from variables.itineraries.stops import Channels, Itinerary, Kind, Stop
from variables.itineraries.switches import itineraries_of
from variables.model.bundles import Entry, Installed
from variables.model.catalog import Package, packages_named
from variables.model.requests import Request
from variables.planning.group_plan import GroupPlan
from variables.sources.platform import misfits


class _ByChannel(Following):
    """Each stop names the one channel through which it has arrived."""

    def settings(self, stop: Stop) -> Sequence[Channels]:
        return [(channel.name,) for channel in self.requests[0].offer().channels]

    def candidates(self, stop: Stop, channels: Channels) -> Sequence[Entry]:
        return [e for e in super().candidates(stop, channels) if (e.channel,) == channels]

    def _next(self, stop: Stop) -> Iterator[Stop]:
        return (other for other in super()._next(stop) if other.kind is not Kind.SWITCHING)


class Needs:
    """``identified`` are the installed entries of which only a catalog tells what they are."""

    def __init__(self, plan: GroupPlan, identified: Collection[Installed]) -> None:
        self.plan = plan
        self.scope = plan.routes.scope
        self._identified = identified

    @cached_property
    def graphs(self) -> Graphs | None:
        """Its ways to the same end. None if one of its movers follows no channel."""
        goals = self.plan.places[-1]

        def is_there(itinerary: Following, stop: Stop) -> bool:
            goal = goals[itinerary.requests[0]]
            is_goal = goal is not None and stop.bundle is goal.bundle
            return is_goal and (itinerary.lists(stop) or not self._own_listings(itinerary, goal))

        found = itineraries_of(self.plan, is_there, _ByChannel)
        if found is None:
            return None
        graphs = every_way(found) if found else {}
        return graphs if all(graphs.values()) else None

    @cached_property
    def packages(self) -> list[Package]:
        """Those that it has anything of."""
        entries = (entry for state in self.plan.states for entry in state)
        names = {*(e.bundle.package for e in entries), *(m.package for m in self.scope.members)}
        return [p for name in sorted(names) for p in packages_named(name, self.scope.catalogs)]

    def always(self) -> Iterator[list[Entry]]:
        """Of each list, one entry has to be there whatever the way."""
        for entry in (*self.plan.states[-1], *self._identified):
            if listings := self._listings(entry):
                yield listings
        yield from self._installable()

    def at(self, stop: Stop) -> list[Entry] | None:
        """One of these has to be there for the stop. None if it needs nothing."""
        itinerary = stop.owner
        if not isinstance(itinerary, Following) or not stop.bundle or stop == itinerary.start:
            return None
        channels = itinerary.offer(0, stop.channels).channels
        named = [e for channel in channels if (e := channel.entries.get(stop.bundle.name))]
        own = [entry for entry in named if entry.bundle is stop.bundle]
        return own or named or [entry for channel in channels for entry in channel.chain]

    def on_its_way(self) -> Iterator[Entry]:
        """Enough for the very plan that it has, and for the order of its dependencies."""
        for entry in dict.fromkeys(e for state in self.plan.states for e in state):
            yield from self._listings(entry)[:1]
        for request in (r for r in self.scope.requests if r not in self.plan.end.failed):
            yield from (e for channel in request.offer().channels[:1] for e in channel.chain[:1])
        yield from (fitting[0] for fitting in self._installable())

    def _installable(self) -> Iterator[list[Entry]]:
        """Where a request stays, its channels keep an entry that the platform allows."""
        for request, end in self.plan.places[-1].items():
            if isinstance(end, Installed):
                chains = [e for channel in request.offer().channels for e in channel.chain]
                fitting = [e for e in chains if not any(misfits(e.bundle, self.scope.platform))]
                is_kept = any(entry.bundle.name == end.bundle.name for entry in fitting)
                if 0 < len(fitting) < len(chains) and not is_kept:
                    yield fitting

    def _listings(self, entry: Entry) -> list[Entry]:
        """The entries of its bundle in its catalog, its own channel's first."""
        packages = packages_named(entry.bundle.package, self.scope.catalogs)
        channels = [c for p in packages if p.catalog == entry.catalog for c in p.channels.values()]
        channels.sort(key=lambda channel: channel.name != entry.channel)
        return [e for channel in channels if (e := channel.entries.get(entry.bundle.name))]

    def _own_listings(self, itinerary: Itinerary, goal: Entry | None) -> bool:
        request = itinerary.member
        if goal is None or isinstance(itinerary, Newcomer) or not isinstance(request, Request):
            return True
        return any(goal.bundle.name in channel.entries for channel in request.offer().channels)
