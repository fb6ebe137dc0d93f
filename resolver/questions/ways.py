"""Whether a plan can take a request to a version that is several hops away."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from resolver.explain import phrases
from resolver.explain.narrator import narrate
from resolver.explain.statements import Line, NoEdge, Requested
from variables.model.bundles import Bundle
from variables.model.requests import Request
from variables.planning.planner import nearest, plan_group
from variables.solving.solution import Solution
from variables.versions.ranges import parse_range


class Way(NamedTuple):
    hops: Sequence[Bundle] = ()
    blocked: Sequence[Line] = ()
    """Why there is no way, if there is none."""

    def retold(self, lines: Sequence[Line]) -> list[Line]:
        """The lines with this way in place of the shortest by the edges, which may be blocked."""
        route = tuple(map(phrases.version_of, self.hops))
        return [
            Line(1, replace(statement, route=route))
            if depth == 1 and isinstance(statement, NoEdge) and statement.route[-1:] == route[-1:]
            else Line(depth, statement)
            for depth, statement in lines
        ]


def way_to(solution: Solution, request: Request, bundle: Bundle) -> Way:
    """Plan the request's group, as if the request asked for just this version."""
    pinned = replace(request, range=parse_range(bundle.version or "*", "request"))
    group = [pinned if m is request else m for m in solution.rules.groups.around(request)]
    plan = plan_group(solution.rules.scope.with_members(group), solution.deadline, nearest)
    for failure in plan.end.failures:
        if pinned in failure.members:
            return Way(blocked=[_as_asked(line, request) for line in narrate(failure.cause)])
    stops = dict.fromkeys(places[pinned] for places in plan.places)
    return Way([stop.bundle for stop in stops if stop and stop is not request.installed])


def _as_asked(line: Line, request: Request) -> Line:
    if isinstance(line.statement, Requested) and line.statement.subject == request.ref:
        own = None if request.range is None else str(request.range)
        return Line(line.depth, replace(line.statement, range=own))
    return line
