"""The upgrade graph of one group of requests, many hops deep."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from variables import paths
from variables.bundles import Bundle, Entry
from variables.requests import Ranking, Ref, Request
from variables.rules import Rules
from variables.scope import Scope
from variables.sources import edges
from variables.sources.offers import Offer, offer_for

Reach = dict[Request, list[Entry]]
"""For each request that can move: the entries that it can be at."""

FOLLOWER = "Dependency"
"""The kind of a request that stands for a dependency, which follows its channel."""


class Graph:
    """Remembers offers and edges, which no round of planning changes."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self._one_step = Rules(scope)
        self._whole: dict[Request, Offer] = {}
        self._steps: dict[tuple[Request, Bundle], list[Entry]] = {}
        self._followers: dict[tuple[str, str, str], Request] = {}

    def origins(self, request: Request) -> Sequence[Entry]:
        """The installed entry, or else those that can be installed first."""
        return [request.installed] if request.installed else self._one_step.offer(request).ranked

    def offer(self, request: Request) -> Offer:
        """As for one step, except that a startingCSV is only where the way begins."""
        first = self._one_step.offer(request)
        if not request.start or request.installed or first.fault:
            return first
        if request not in self._whole:
            later = offer_for(replace(request, start="")).ranked
            self._whole[request] = replace(
                first, ranked=list(dict.fromkeys([*later, *first.ranked]))
            )
        return self._whole[request]

    def steps(self, request: Request, current: Bundle) -> list[Entry]:
        key = (request, current)
        if key not in self._steps:
            ranked = self.offer(request).ranked
            self._steps[key] = edges.successors(request, current, ranked, self.scope.successors)
        return self._steps[key]

    def reach(self, request: Request, usable: Callable[[Entry], bool] | None = None) -> list[Entry]:
        """All that edges lead to, passing only through usable entries."""
        origins = [e for e in self.origins(request) if e.installed or not usable or usable(e)]
        return list(paths.explore(origins, lambda e: filter(usable, self.steps(request, e.bundle))))

    def follower(self, entry: Entry) -> Request:
        """The Subscription that OLM would create for a dependency."""
        package = entry.bundle.package
        key = (entry.catalog, package, entry.channel)
        if key not in self._followers:
            sources = tuple(s for s in self.scope.sources if s.catalog.name == entry.catalog)
            ref = Ref(FOLLOWER, "", package)
            self._followers[key] = Request(ref, package, Ranking.CHANNEL, sources, channels=key[2:])
        return self._followers[key]
