"""The rules about a request: its candidates, its range and channels, the edges, holds and ties."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping

from constraints import Conflict, Constraint, Dependency, Prohibited
from variables.model.bundles import Entry
from variables.model.candidates import InVersionOrder
from variables.model.facts import RequestFact
from variables.model.moves import Limit, Moves
from variables.model.requests import Ambition, Request
from variables.sources.source import Source


class Offers(Source):
    def for_request(self, request: Request) -> Iterable[Constraint]:
        offer = self.moves.offer(request)
        if offer.fault:
            return [Prohibited(reason=offer.fault)]
        return [Dependency(*offer.ranked, reason=Limit.OFFER)]


class Ranges(Source):
    holds_on_the_way = False
    binds_a_first_install = False

    def __init__(self, moves: Moves) -> None:
        super().__init__(moves)
        self._sharers: defaultdict[str, list[Request]] = defaultdict(list)
        for request in self.scope.requests:
            self._sharers[request.package].append(request)

    def for_request(self, request: Request) -> Iterable[Constraint]:
        offer = self.moves.offer(request)
        found: list[Constraint] = []
        if offer.fault:
            return found
        if request.is_limited:
            outside = [entry for entry in offer.ranked if not request.admits(entry.bundle)]
            found.append(Conflict(*outside, reason=Limit.RANGE))
        if not offer.stay_listed and request.ambition is not Ambition.NONE:
            found.append(Conflict(request.installed, reason=Limit.CHANNELS))
        sharers = self._sharers.get(request.package, ())
        if len(sharers) > 1 and request in sharers and _follows_one_channel(request):
            for other in filter(_follows_one_channel, sharers):
                if other.candidates.channels != request.candidates.channels:
                    found.append(Conflict(other, reason=Limit.SAME_CHANNEL))
        return found


def _follows_one_channel(request: Request) -> bool:
    return request.candidates.follows_one_channel and bool(request.candidates.channels)


class UpgradeEdges(Source):
    binds_a_first_install = False

    def for_request(self, request: Request) -> Iterable[Constraint]:
        barred = self.moves.out_of_reach(request)
        if not barred:
            return ()
        by_limit: dict[Limit, list[Entry]] = {Limit.DOWNGRADE: [], Limit.EDGES: []}
        current, compare = request.installed, request.candidates.compare
        for entry in barred:
            is_lower = current and compare(entry.bundle, current.bundle) < 0
            by_limit[Limit.DOWNGRADE if is_lower else Limit.EDGES].append(entry)
        return [Conflict(*found, reason=limit) for limit, found in by_limit.items() if found]


class Holds(Source):
    binds_a_first_install = False

    def for_request(self, request: Request) -> Iterable[Constraint]:
        if not (request.installed and self.moves.hold(request)):
            return ()
        others = (e for e in self.moves.offer(request).ranked if e is not request.installed)
        return [Conflict(*others, reason=Limit.HOLD)]


class CatalogTie(RequestFact, frozen=True, tag="catalog-tie"):
    offers: Mapping[str, str]
    """The best bundle of each tied catalog."""
    priority: int


class CatalogTies(Source):
    holds_on_the_way = False
    binds_a_first_install = False

    def for_request(self, request: Request) -> Iterable[Constraint]:
        candidates = request.candidates
        if not isinstance(candidates, InVersionOrder) or len(candidates.catalogs) < 2:
            return ()
        barred, offered = (
            set(self.moves.out_of_reach(request)),
            self.moves.offer(request).contenders,
        )
        tied = candidates.finalists(
            e for e in offered if e not in barred and request.admits(e.bundle)
        )
        if len({entry.bundle.image for entry in tied}) < 2:
            return ()
        offers = {entry.catalog: entry.bundle.name for entry in tied}
        return [
            Prohibited(reason=CatalogTie(offers, priority=-candidates.catalog_rank(tied[0])[1]))
        ]
