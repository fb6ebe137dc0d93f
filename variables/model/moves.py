"""Where each request may move to, and the causes that explain why it cannot."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from enum import Enum, auto
from functools import cached_property

from msgspec import Struct

from constraints import Rule
from variables.model import paths
from variables.model.bundles import Entry
from variables.model.candidates import InChannelOrder, Offer
from variables.model.holds import Hold
from variables.model.requests import Member, Request
from variables.model.scope import Scope
from variables.model.upgrade_graph import UpgradeGraph


class Limit(Enum):
    """The reasons for the built-in constraints that narrow a request's candidates.

    These limits are explained together, by what they leave of the offer.
    """

    OFFER = auto()
    RANGE = auto()
    CHANNELS = auto()
    SAME_CHANNEL = auto()
    HOLD = auto()
    DOWNGRADE = auto()
    EDGES = auto()


class AnyOf(Struct, frozen=True):
    """The variable for a question: what if one of these entries had to be selected?"""

    entries: tuple[Entry, ...]


class Cause(Struct, frozen=True):
    """Why something is impossible. Every part is needed."""

    moves: Moves
    members: Sequence[Member]
    fixed: Sequence[Entry]
    """Entries taken as given: what failed members have installed, and earlier choices."""
    rules: Sequence[Rule]
    wanted: AnyOf | None = None
    stage: str = ""
    """In a platform upgrade, the version of OpenShift that the cause applies to."""


class Moves:
    """How far the requests of a scope may go: in one step, or in a whole plan."""

    scope: Scope

    whole_channels: bool = False
    """Whether a dependency may be selected through any channel that lists it, or only the first."""

    offer: Callable[[Request], Offer]

    @cached_property
    def is_first_install(self) -> bool:
        """Whether nothing is installed, and each request names just a package and a channel.

        Most rules then have nothing to say, and are not asked. This exists for the benchmark rows
        "resolve 1,000 bundles".
        """
        scope = self.scope
        plain = {
            r.package
            for r in scope.requests
            if type(own := r.candidates) is InChannelOrder
            and len(own.channels) == 1
            and not (r.installed or r.range or r.targets or r.approved or own.start)
        }
        return len(plain) == len(scope.requests) and not (scope.orphans or scope.policy)

    def graph(self, request: Request) -> UpgradeGraph:
        """The edges between the entries of the request's offer."""
        raise NotImplementedError

    def origins(self, request: Request) -> Sequence[Entry]:
        """Where the request's way along the edges begins."""
        raise NotImplementedError

    def connected(self, request: Request) -> Sequence[Entry]:
        """Where the edges lead from the origins, whatever stands in the way."""
        raise NotImplementedError

    def reachable(self, request: Request) -> Sequence[Entry] | None:
        """The connected entries that nothing blocks. None if any entry can be installed at once."""
        raise NotImplementedError

    def hold(self, member: Member) -> Hold | None:
        """The hold that keeps the member from moving at all."""
        raise NotImplementedError

    def roadblock(self, request: Request, hops: Sequence[Entry]) -> Cause | None:
        """Why a route cannot be travelled, if that is known."""
        return None

    def out_of_reach(self, request: Request) -> list[Entry]:
        """The entries of the offer that the request cannot get to."""
        reachable = self.reachable(request)
        if reachable is None:
            return []
        allowed = {request.installed, *reachable}
        return [entry for entry in self.offer(request).ranked if entry not in allowed]

    def route(self, request: Request, targets: Sequence[Entry]) -> list[Entry]:
        """By the edges alone, the fewest hops to the first target that they lead to."""
        before = self.graph(request).explore(self.origins(request))
        best = next((entry.bundle for entry in targets if entry in before), None)
        return paths.path_to((entry for entry in before if entry.bundle is best), before)


class _Offers(dict[Request, Offer]):
    def __missing__(self, request: Request) -> Offer:
        offer = self[request] = request.offer()
        return offer


class OneStep(Moves):
    """Each request that has something installed follows at most one edge."""

    def __init__(self, scope: Scope, whole_channels: bool = False) -> None:
        self.scope = scope
        self.whole_channels = whole_channels
        self.offer = _Offers().__getitem__
        self._graphs: dict[Request, UpgradeGraph] = {}

    def graph(self, request: Request) -> UpgradeGraph:
        graph = self._graphs.get(request)
        if graph is None:
            ranked = self.offer(request).ranked
            graph = self._graphs[request] = request.graph(ranked, self.scope.successors)
        return graph

    def origins(self, request: Request) -> Sequence[Entry]:
        return [request.installed] if request.installed else []

    def connected(self, request: Request) -> Sequence[Entry]:
        return self.graph(request).successors(request.installed.bundle) if request.installed else []

    def reachable(self, request: Request) -> Sequence[Entry] | None:
        return self.connected(request) if request.installed else None

    def hold(self, member: Member) -> Hold | None:
        return member.hold
