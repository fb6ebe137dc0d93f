"""A request has to end up within its range and its channels."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from constraints import Conflict, Constraint
from variables.model.moves import Limit, Moves
from variables.model.requests import Request
from variables.sources.source import Source


class Targets(Source):
    holds_on_the_way = False

    def __init__(self, moves: Moves) -> None:
        super().__init__(moves)
        self._followers: defaultdict[str, list[Request]] = defaultdict(list)
        for request in self.scope.requests:
            if _follows_one_channel(request):
                self._followers[request.package].append(request)

    def for_request(self, request: Request) -> Iterator[Constraint]:
        offer = self.moves.offer(request)
        if offer.fault:
            return
        if request.range is not None:
            outside = [entry for entry in offer.ranked if not request.admits(entry.bundle)]
            yield Conflict(*outside, reason=Limit.RANGE)
        if not offer.stay_listed:
            yield Conflict(request.installed, reason=Limit.CHANNELS)
        followers = self._followers.get(request.package, ())
        if len(followers) > 1 and request in followers:
            for other in followers:
                if other.candidates.channels != request.candidates.channels:
                    yield Conflict(other, reason=Limit.SAME_CHANNEL)


def _follows_one_channel(request: Request) -> bool:
    return request.candidates.follows_one_channel and bool(request.candidates.channels)
