"""Catalogs that share the top priority have to agree on the image of their best bundle."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from constraints import Constraint, Prohibited
from variables.model.bundles import Entry
from variables.model.candidates import InVersionOrder
from variables.model.facts import RequestFact
from variables.model.requests import Request
from variables.sources.source import Source


class CatalogTie(RequestFact, frozen=True, tag="catalog-tie"):
    offers: Mapping[str, str]
    """The best bundle of each tied catalog."""
    priority: int


class CatalogTies(Source):
    holds_on_the_way = False

    def for_request(self, request: Request) -> Iterable[Constraint]:
        candidates = request.candidates
        if not isinstance(candidates, InVersionOrder) or len(candidates.catalogs) < 2:
            return ()
        barred = set(self.moves.out_of_reach(request))
        best: dict[str, Entry] = {}
        for entry in self.moves.offer(request).contenders:
            if entry not in barred and request.admits(entry.bundle):
                best.setdefault(entry.catalog, entry)
        top = min(map(candidates.standing, best.values()), default=(False, 0))
        tied = [entry for entry in best.values() if candidates.standing(entry) == top]
        if len({entry.bundle.image for entry in tied}) < 2:
            return ()
        offers = {entry.catalog: entry.bundle.name for entry in tied}
        return [Prohibited(reason=CatalogTie(offers, priority=-top[1]))]
