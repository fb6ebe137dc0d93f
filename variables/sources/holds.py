"""An operator that is failing, migrating or not yet up stays where it is."""

from __future__ import annotations

from collections.abc import Iterable

from constraints import Conflict, Constraint
from variables.model.moves import Limit
from variables.model.requests import Request
from variables.sources.source import Source


class Holds(Source):
    def for_request(self, request: Request) -> Iterable[Constraint]:
        if not (request.installed and self.moves.hold(request)):
            return ()
        others = (e for e in self.moves.offer(request).ranked if e is not request.installed)
        return [Conflict(*others, reason=Limit.HOLD)]
