"""The rules for where a plan may end, and for the states that it passes through."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct

from constraints.model import AtMost, Constraint, Variable
from variables import reasons
from variables.bundles import Bundle, Entry
from variables.planning.graph import Graph, Reach
from variables.requests import Request
from variables.rules import Cause, Rules, Wanted
from variables.settlement import Settlement
from variables.sources.offers import Offer


class Unreachable(Struct, frozen=True, eq=False):
    """While these requests stand, no sequence of steps ends with all of these bundles."""

    requests: Sequence[Request]
    goals: Sequence[Wanted]

    def constraint(self) -> AtMost:
        members = [*(r.anchor for r in self.requests), *(e for g in self.goals for e in g.entries)]
        reason = reasons.because(
            "unreachable",
            goal=[goal.entries[0].bundle.name for goal in self.goals],
            between=[request.package or request.ref.name for request in self.requests],
        )
        return AtMost(len(self.requests) + len(self.goals) - 1, *members, reason=reason)


class GoalRules(Rules):
    """As for one step, but a request may move to anything within reach, and nothing is held.

    ``impassable`` has the entries that narrowed the reach, each with the states that exclude it.
    """

    def __init__(
        self,
        graph: Graph,
        reach: Reach,
        traces: Mapping[Entry, Sequence[Constraint]],
        unreachable: Sequence[Unreachable] = (),
        impassable: Mapping[Entry, Settlement] | None = None,
    ) -> None:
        super().__init__(graph.scope, whole_channels=True)
        self.graph = graph
        self.reach = reach
        self._traces = traces
        self.always = tuple(unreachable)
        self._impassable = dict(impassable or {})
        for one in unreachable:
            self[one] = Variable(one, [one.constraint()])

    def _entry_constraints(self, entry: Entry) -> list[Constraint]:
        return [*super()._entry_constraints(entry), *self._traces.get(entry, ())]

    def offer(self, request: Request) -> Offer:
        return self.graph.offer(request)

    def origins(self, request: Request) -> Sequence[Entry]:
        return self.graph.origins(request)

    def successors(self, request: Request, current: Bundle) -> list[Entry]:
        return self.graph.steps(request, current)

    def connected(self, request: Request) -> Sequence[Entry]:
        return [entry for entry in self.graph.reach(request) if not entry.installed]

    def within_reach(self, request: Request) -> Sequence[Entry] | None:
        # What can be installed directly needs no way to it; its own rules speak for it.
        return self.reach.get(request) if request.installed or request.start else None

    def hold(self, request: Request) -> None:
        return None

    def roadblock(self, request: Request, hops: Sequence[Entry]) -> Cause | None:
        for hop in [*self.origins(request)[:1], *hops] if hops else ():
            if states := self._impassable.get(hop):
                return states.cause(
                    Wanted((hop,)), [a for a in states.anchors() if a is not request]
                )
        return None


class EnRouteRules(GoalRules):
    """On the way, a range does not apply, and a request may have installed nothing yet."""

    def _request_constraints(self, request: Request) -> Iterator[Constraint]:
        for constraint in super()._request_constraints(request) if request.installed else ():
            if constraint.reason in (reasons.OFFERED, reasons.NO_EDGE, reasons.DOWNGRADE):
                yield constraint
