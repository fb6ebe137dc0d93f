"""What the way to an entry rules out for good.

If every way to an entry passes through a release that needs db 1.x, then db is at 1.x or
somewhere that 1.x leads to. The search over steps would find that out too, but one end state at
a time. This finds it for all of them at once, looking at two packages at a time.
It exists for the benchmark row "plan 30 coupled operators".
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence

from constraints import Conflict, Constraint, check_share
from variables.model import paths
from variables.model.bundles import ClusterEntry, Entry, Installed
from variables.model.catalog import packages_named
from variables.model.facts import LeftBehind
from variables.model.requests import Request
from variables.planning.routes import ManySteps, has_to_travel
from variables.sources.dependencies import Dependencies
from variables.sources.source import Source

Entries = frozenset[Entry]


class PathExclusions(Source):
    """For each entry within reach: the entries of other packages that it rules out."""

    waivable = False

    def __init__(self, moves: ManySteps) -> None:
        super().__init__(moves)
        self._routes = moves.routes
        self._reach = moves.reach
        self._movers = {request.package: request for request in moves.reach}
        self._dependencies = Dependencies(moves)
        self._known_onward: dict[Entries, Entries] = {}
        self._found: defaultdict[Entry, list[Constraint]] = defaultdict(list)
        self._pending: defaultdict[str, list[Request]] = defaultdict(list)
        """By the packages within their reach, the requests that have not been looked at."""
        for request in filter(has_to_travel, moves.reach):
            for package in {entry.bundle.package for entry in moves.reach[request]}:
                self._pending[package].append(request)

    def for_entry(self, entry: Entry) -> Iterable[Constraint]:
        own = entry.bundle.package
        for request in self._pending.pop(own, ()):
            for package, needs in self._needs(self._reach[request]).items():
                self._exclude(request, own, package, needs)
        return self._found.get(entry, ())

    def _needs(self, entries: Sequence[Entry]) -> dict[str, dict[Entry, Entries]]:
        """For each package that alone can meet a requirement: what each entry accepts of it."""
        needs: defaultdict[str, dict[Entry, Entries]] = defaultdict(dict)
        for entry in entries:
            for constraint in self._dependencies.for_entry(entry):
                accepted = frozenset(constraint.mentions())
                packages = set(map(_sole_claim, accepted))
                name = packages.pop() if len(packages) == 1 else ""
                if name not in ("", entry.bundle.package):
                    needs[name][entry] = needs[name].get(entry, accepted) & accepted
        return needs

    def _exclude(
        self, request: Request, own: str, package: str, needs: dict[Entry, Entries]
    ) -> None:
        if package in self._movers:
            everything = self._reach[self._movers[package]]
        else:
            homes = packages_named(package, self.scope.catalogs)
            everything = [entry for home in homes for entry in home.by_version]
        for entry, possible in self._possible(request, needs).items():
            check_share()
            accepted = needs.get(entry)
            gone = (other for other in everything if other not in possible)
            lost = [other for other in gone if accepted is None or other in accepted]
            if lost and entry.bundle.package == own:
                self._found[entry].append(Conflict(*lost, reason=LeftBehind(package)))

    def _possible(self, request: Request, needs: dict[Entry, Entries]) -> dict[Entry, Entries]:
        """Where the other package can be while the request is at each entry, if not anywhere."""
        successors = self._routes.graph(request).successors
        known: dict[Entry, Entries | None] = {}
        origins = self._routes.origins(request)
        pending: list[tuple[Entry, Entries | None]] = [(entry, None) for entry in origins]
        for entry, before in pending:
            now = before
            # Today's state need not be consistent, so an installed entry's needs prove nothing.
            if entry in needs and not isinstance(entry, Installed):
                now = self._onward(needs[entry] if before is None else needs[entry] & before)
            if entry in known:
                old = known[entry]
                if old is None or (now is not None and now <= old):
                    continue
                now = None if now is None else now | old
            known[entry] = now
            pending += ((following, now) for following in successors(entry.bundle))
        return {entry: possible for entry, possible in known.items() if possible is not None}

    def _onward(self, entries: Entries) -> Entries:
        if entries not in self._known_onward:
            check_share()
            self._known_onward[entries] = frozenset(paths.explore(entries, self._successors))
        return self._known_onward[entries]

    def _successors(self, entry: Entry) -> Sequence[Entry]:
        request = self._movers.get(entry.bundle.package)
        if request is None and isinstance(entry, Installed):
            return ()
        graph = self._routes.graph(request or self._routes.implicit_subscription(entry))
        return graph.successors(entry.bundle)


def _sole_claim(entry: Entry) -> str:
    """The entry's package. Empty if it has a slot, through which it can become another package."""
    return "" if isinstance(entry, ClusterEntry) and entry.slots else entry.bundle.package
