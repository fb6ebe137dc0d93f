"""What has to be true before a stage of a platform upgrade can end."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from variables.itineraries.following import Following
from variables.itineraries.stops import Itinerary, Stop
from variables.model.bundles import Bundle
from variables.model.facts import BundleFact
from variables.model.faults import Names
from variables.model.openshift_limits import blocking_limit
from variables.model.requests import Member
from variables.model.scope import Scope


class BlocksUpgrade(BundleFact, frozen=True, tag="blocks-upgrade"):
    needs: str
    """Its maxOpenShiftVersion."""
    to: str
    flaw: str = ""
    """Why OLM takes the limit for invalid, if it does."""


class Unlisted(BundleFact, frozen=True, tag="unlisted"):
    """The last catalog does not have the bundle in a channel that its request can follow."""

    channels: Names = ()
    versions: tuple[tuple[str, str], ...] = ()


class OutOfRange(BundleFact, frozen=True, tag="out-of-range"):
    range: str


def blocking(scopes: Sequence[Scope], stage: int, bundle: Bundle) -> BlocksUpgrade | None:
    scope, following = scopes[stage], scopes[stage + 1 :]
    if following and (limit := blocking_limit(bundle, scope.platform)):
        assert following[0].platform.openshift
        return BlocksUpgrade(limit.text, following[0].platform.openshift.text, limit.flaw)
    return None


def objection(scopes: Sequence[Scope], itinerary: Itinerary, stop: Stop) -> BundleFact | None:
    if stop.bundle is None:
        return None
    if stop.stage < itinerary.last or not isinstance(itinerary, Following):
        return blocking(scopes, stop.stage, stop.bundle)
    request = itinerary.requests[-1]
    if not request.admits(stop.bundle):
        return OutOfRange(str(request.range))
    return None if itinerary.lists(stop) else Unlisted()


def can_end(scopes: Sequence[Scope], itinerary: Itinerary, stop: Stop) -> bool:
    return objection(scopes, itinerary, stop) is None


class Staying(Itinerary):
    """A member that follows no channel, such as an orphan. It can still block an upgrade."""

    def __init__(self, member: Member, scopes: Sequence[Scope]) -> None:
        super().__init__(member, len(scopes))
        self._scopes = scopes

    def _next(self, stop: Stop) -> Iterator[Stop]:
        return (other for other in super()._next(stop) if can_end(self._scopes, self, other))
