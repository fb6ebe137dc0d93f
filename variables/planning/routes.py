"""Where the requests of one group can get to, many hops deep."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from msgspec.structs import replace

from variables.model import paths
from variables.model.bundles import Entry, Installed
from variables.model.candidates import InChannelOrder, Offer
from variables.model.moves import Cause, Moves, OneStep
from variables.model.requests import ImplicitSubscription, Member, Request
from variables.model.scope import Scope
from variables.model.upgrade_graph import UpgradeGraph
from variables.solving.solution import Obstacles

Reaches = Mapping[Request, Sequence[Entry]]
"""For each request that can move: the entries that it can be at."""


class GroupRoutes:
    """The offers and the edges, which no round of planning changes."""

    def __init__(self, scope: Scope, one_step: OneStep) -> None:
        self.scope = scope
        self._one_step = one_step
        self._after_start: dict[Request, tuple[Offer, UpgradeGraph]] = {}
        self._whole_reach: dict[Request, list[Entry]] = {}
        self._implicit: dict[tuple[str, str, str], Request] = {}

    def origins(self, request: Request) -> Sequence[Entry]:
        """The installed entry, or else the entries that can be installed first."""
        return [request.installed] if request.installed else self._one_step.offer(request).ranked

    def offer(self, request: Request) -> Offer:
        """The offer for one step, except that a startingCSV is only where the way begins."""
        return self._whole(request)[0] if request.start else self._one_step.offer(request)

    def graph(self, request: Request) -> UpgradeGraph:
        return self._whole(request)[1] if request.start else self._one_step.graph(request)

    def reach(self, request: Request, usable: Callable[[Entry], bool] | None = None) -> list[Entry]:
        """All that edges lead to, passing only through usable entries."""
        if usable is None and request in self._whole_reach:
            return self._whole_reach[request]
        successors = self.graph(request).successors
        origins = self.origins(request)
        starts = origins if request.installed else filter(usable, origins)
        found = list(paths.explore(starts, lambda e: filter(usable, successors(e.bundle))))
        if usable is None:
            self._whole_reach[request] = found
        return found

    def implicit_subscription(self, entry: Entry) -> Request:
        package = entry.bundle.package
        key = (entry.catalog, package, entry.channel)
        if key not in self._implicit:
            catalogs = tuple(c for c in self.scope.catalogs if c.catalog.name == entry.catalog)
            candidates = InChannelOrder(catalogs, (entry.channel,))
            self._implicit[key] = ImplicitSubscription.to(package, candidates, self.scope.policy)
        return self._implicit[key]

    def _whole(self, request: Request) -> tuple[Offer, UpgradeGraph]:
        if request not in self._after_start:
            offer = self._one_step.offer(request)
            if not offer.fault:
                later = replace(request, candidates=replace(request.candidates, start="")).offer()
                offer = replace(offer, ranked=list(dict.fromkeys([*later.ranked, *offer.ranked])))
            self._after_start[request] = offer, request.graph(offer.ranked, self.scope.successors)
        return self._after_start[request]


class ManySteps(Moves):
    """A request may move to anything within its reach, and nothing is held.

    ``impassable`` has the entries that narrowed the reach, each with the means to explain it.
    """

    whole_channels = True

    def __init__(
        self, routes: GroupRoutes, reach: Reaches, impassable: Mapping[Entry, Obstacles]
    ) -> None:
        self.scope = routes.scope
        self.routes = routes
        self.reach = reach
        self.impassable = impassable
        self.offer = routes.offer

    def graph(self, request: Request) -> UpgradeGraph:
        return self.routes.graph(request)

    def origins(self, request: Request) -> Sequence[Entry]:
        return self.routes.origins(request)

    def connected(self, request: Request) -> Sequence[Entry]:
        return [entry for entry in self.routes.reach(request) if not isinstance(entry, Installed)]

    def reachable(self, request: Request) -> Sequence[Entry] | None:
        return self.reach.get(request) if has_to_travel(request) else None

    def hold(self, member: Member) -> None:
        return None

    def roadblock(self, request: Request, hops: Sequence[Entry]) -> Cause | None:
        if not hops:
            return None
        for hop in [*self.origins(request)[:1], *hops]:
            if obstacles := self.impassable.get(hop):
                others = [a for a in obstacles.solution.anchors() if a is not request]
                return obstacles.beside(others, [hop])
        return None


def has_to_travel(request: Request) -> bool:
    """Whether the request starts from one bundle. Any other can install its goal directly."""
    return bool(request.installed or request.start)
