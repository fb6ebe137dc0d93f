"""The nearest end state: the fewest hops, and then the fewest operators moved or added."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence

from constraints import Id, LazyProblem, Picks
from variables.model import paths
from variables.model.bundles import Entry, Installed
from variables.model.moves import AnyOf
from variables.model.requests import Ambition, Request
from variables.planning.routes import ManySteps, has_to_travel
from variables.solving.solution import Choose


def least(moves: ManySteps) -> Choose:
    """The requests that aim for the best choose first. The others then move as little as they can.

    Of bundles that are equally near, the lowest is taken. A new dependency counts after the hops:
    a longer way may shed it from the end state, but nothing uninstalls it.
    """
    eager = [request for request in moves.reach if request.ambition is Ambition.BEST]
    modest = (r for r in moves.reach if r not in eager and has_to_travel(r))
    distances = {request: _distances(moves, request) for request in modest}
    hops: defaultdict[Id, list[tuple[Request, int]]] = defaultdict(list)
    for request, known in distances.items():
        for entry, distance in known.items():
            hops[entry] += ((request, hop) for hop in range(distance))
    requested = {request.package for request in moves.reach}

    def each_hop(id: Id) -> Iterable[Hashable]:
        return hops.get(id, ())

    def each_operator(id: Id) -> Iterable[Hashable]:
        if not isinstance(id, Entry) or isinstance(id, Installed):
            return ()
        return [id.bundle.package] if hops.get(id) or id.bundle.package not in requested else ()

    def choose(problem: LazyProblem, anchors: Sequence[Id]) -> Picks | None:
        if (first := problem.prefer([*eager, *anchors])) is None:
            return None
        chosen = [next(filter(first.__contains__, moves.offer(r).ranked)) for r in eager]
        near = [AnyOf(tuple(known)) for known in distances.values() if known]
        return problem.prefer_cheapest([*chosen, *near, *anchors], [each_hop, each_operator])

    return choose


def _distances(moves: ManySteps, request: Request) -> dict[Entry, int]:
    """The hops to each entry within reach, the nearest and then the lowest first."""
    reach, successors = set(moves.reach[request]), moves.graph(request).successors
    origins = filter(reach.__contains__, moves.origins(request))
    found = paths.depths(origins, lambda e: filter(reach.__contains__, successors(e.bundle)), 0)
    return dict(sorted(found.items(), key=lambda item: (item[1], item[0].bundle.rank)))
