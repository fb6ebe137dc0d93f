"""An installed bundle moves only along the edges of the upgrade graph."""

from __future__ import annotations

from collections.abc import Iterable

from constraints import Conflict, Constraint
from variables.model.bundles import Entry
from variables.model.moves import Limit
from variables.model.requests import Request
from variables.sources.source import Source


class Edges(Source):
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
