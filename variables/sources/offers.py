"""A request needs one of its candidates, and prefers them in their order."""

from __future__ import annotations

from collections.abc import Iterable

from constraints import Constraint, Dependency, Prohibited
from variables.model.moves import Limit
from variables.model.requests import Request
from variables.sources.source import Source


class Offers(Source):
    def for_request(self, request: Request) -> Iterable[Constraint]:
        offer = self.moves.offer(request)
        if offer.fault:
            return [Prohibited(reason=offer.fault)]
        return [Dependency(*offer.ranked, reason=Limit.OFFER)]
