"""Where OLM, left to itself, would leave the way that a plan has for a request."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from variables.itineraries.following import Following
from variables.itineraries.stops import Kind, Stop
from variables.model.bundles import Bundle
from variables.model.candidates import InChannelOrder


class Drift(NamedTuple):
    stop: Stop
    bundle: Bundle
    """What is installed there."""
    taken: Bundle
    """What OLM would go on to."""
    planned: Bundle | None
    """None if the plan makes no move from there."""

    @property
    def is_after_the_end(self) -> bool:
        return self.planned is None and self.stop.stage == self.stop.owner.last


def drifts(itinerary: Following, way: Sequence[tuple[Stop, int]]) -> Iterator[Drift]:
    stops = list(dict.fromkeys(stop for stop, _ in way))
    for old, new in zip(stops, [*stops[1:], stops[-1]], strict=True):
        if old.kind is Kind.LEAVING:
            continue
        is_move = new.bundle is not old.bundle
        channels = new.channels if old.kind is Kind.SWITCHING else old.channels
        taken = first_choice(itinerary, old._replace(channels=channels))
        if taken and old.bundle and not (is_move and taken is new.bundle):
            yield Drift(old, old.bundle, taken, new.bundle if is_move else None)


def first_choice(itinerary: Following, stop: Stop) -> Bundle | None:
    """OLM v0 reads no range. OLM v1 stays within it, and takes only a higher version."""
    request = itinerary.requests[stop.stage]
    offered = (entry.bundle for entry in itinerary.candidates(stop, stop.channels))
    if isinstance(request.candidates, InChannelOrder):
        return next(offered, None)
    higher = (b for b in offered if not stop.bundle or request.compare(b, stop.bundle) > 0)
    return next(filter(request.admits, higher), None)
