"""Puts the sources together: the variable for each request and each entry of a scope."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec import Struct

from constraints.model import Constraint, Dependency, Id, Prohibited, Rule, Variable
from variables import paths, reasons
from variables.bundles import Bundle, Entry
from variables.requests import Hold, Request
from variables.scope import Scope
from variables.sources import edges, health, offers, platform, uniqueness
from variables.sources.dependencies import Dependencies
from variables.sources.offers import Offer


class Wanted(Struct, frozen=True):
    """The variable for a question: what if one of these entries had to be selected?"""

    entries: tuple[Entry, ...]


class Cause(Struct, frozen=True):
    """Why something is impossible. Every part is needed."""

    under: Rules
    requests: Sequence[Request]
    fixed: Sequence[Entry]
    """Entries taken as given: what failed requests have installed, and earlier choices."""
    rules: Sequence[Rule]
    wanted: Wanted | None = None


class Rules(dict[Id, Variable]):
    """Maps an identifier to its variable, which is built when it is first looked up."""

    always: Sequence[Id] = ()
    """Variables whose constraints hold whether or not anything leads to them."""

    def __init__(self, scope: Scope, whole_channels: bool = False) -> None:
        self.scope = scope
        self.dependencies = Dependencies(scope, whole_channels)
        self._offers: dict[Request, Offer] = {}
        self._next: dict[Request, list[Entry]] = {}
        self._by_package: defaultdict[str, list[Request]] = defaultdict(list)
        self._vetoes = {e: request.veto for request in scope.requests for e in request.given}
        for request in scope.requests:
            self._by_package[request.package].append(request)

    def __missing__(self, id: Entry | Request | Wanted) -> Variable:
        if isinstance(id, Entry):
            variable = Variable(id, self._entry_constraints(id))
        elif isinstance(id, Request):
            variable = Variable(id, self._request_constraints(id))
        else:
            variable = Variable(id, [Dependency(*id.entries, reason=reasons.WANTED)])
        self[id] = variable
        return variable

    def offer(self, request: Request) -> Offer:
        offer = self._offers.get(request)
        if offer is None:
            offer = self._offers[request] = offers.offer_for(request)
        return offer

    def successors(self, request: Request, current: Bundle) -> list[Entry]:
        """The request's candidates that are one step from ``current``, best first."""
        return edges.successors(request, current, self.offer(request).ranked, self.scope.successors)

    def origins(self, request: Request) -> Sequence[Entry]:
        """Where the request's way along the edges begins."""
        return [request.installed] if request.installed else []

    def connected(self, request: Request) -> Sequence[Entry] | None:
        """Where the edges let the request move to. None if it may go anywhere."""
        if request.installed is None:
            return None
        if request not in self._next:
            self._next[request] = self.successors(request, request.installed.bundle)
        return self._next[request]

    def within_reach(self, request: Request) -> Sequence[Entry] | None:
        """Those of the connected entries to which the way is open. One hop always is."""
        return self.connected(request)

    def hold(self, request: Request) -> Hold | None:
        return request.hold

    def route(self, request: Request, targets: Sequence[Entry]) -> list[Entry]:
        """By the edges alone, the fewest hops to the first target that has any."""
        before = paths.explore(
            self.origins(request), lambda entry: self.successors(request, entry.bundle)
        )
        best = next((entry.bundle for entry in targets if entry in before), None)
        return paths.path_to((entry for entry in before if entry.bundle is best), before)

    def roadblock(self, request: Request, hops: Sequence[Entry]) -> Cause | None:
        """Why a route cannot be travelled. Only a plan looks further than the next hop."""
        return None

    def _request_constraints(self, request: Request) -> Iterator[Constraint]:
        offer = self.offer(request)
        yield from offers.constraints(request, offer)
        if offer.fault:
            return
        if len(siblings := self._by_package[request.package]) > 1:
            yield from offers.one_channel(request, siblings)
        barred: list[Entry] = []
        if (reach := self.within_reach(request)) is not None:
            allowed = {request.installed, *reach}
            barred = [entry for entry in offer.ranked if entry not in allowed]
            yield from health.constraints(self.hold(request), offer)
            yield from edges.constraints(request, barred)
        if offer.contenders:
            yield from offers.no_tie(request, offer, set(barred))

    def _entry_constraints(self, entry: Entry) -> list[Constraint]:
        found = [uniqueness.constraint(entry), *platform.constraints(entry, self.scope)]
        if entry.slots and (veto := self._vetoes.get(entry)):
            found.append(Prohibited(reason=veto))
        home = "" if entry.installed else entry.catalog
        for requirement in entry.bundle.requirements:
            found.append(self.dependencies.constraint(requirement, home))
        return found
