"""The fewest steps to one end state, or the part of it that cannot be reached."""

from __future__ import annotations

from collections.abc import Sequence

from variables.model import paths
from variables.model.bundles import Entry, Installed
from variables.model.moves import AnyOf
from variables.model.requests import Request
from variables.planning.routes import ManySteps
from variables.planning.timeline import AnyGoal, Distances, State, Timeline
from variables.planning.traps import Traps
from variables.planning.unreachable import DeadEnd
from variables.solving.rules import Rules
from variables.solving.solution import Solution


class StepSearch:
    """One search serves all the goals that share their moves and the ``rules`` for the way."""

    def __init__(self, moves: ManySteps, rules: Rules) -> None:
        self._moves = moves
        self.rules = rules
        self._traps = Traps(moves, rules)
        self._longest: Timeline | None = None

    def run(self, goal: Solution) -> list[State] | DeadEnd:
        moves = self._moves
        wanted = {request: self._same_bundle(request, goal) for request in moves.reach}
        taken = {entry for one in wanted.values() for entry in one.entries}
        extras = [
            AnyOf((e,)) for e in goal.entries if e not in taken and not isinstance(e, Installed)
        ]
        ends = list(dict.fromkeys([*wanted.values(), *extras]))
        if dead_end := self._traps.dead_end(wanted):
            return dead_end
        if self._longest and (dead_end := _blame(self._longest, goal, ends)):
            return dead_end
        distances = Distances(moves, wanted)

        def attempt(steps: int) -> list[State] | None:
            return Timeline(moves, self.rules, goal, distances, steps).states(extras)

        too_few = max(distances.fewest, bool(extras)) - 1
        enough, most = too_few + 1, None
        while (states := attempt(enough)) is None:
            most = most or self._most_steps(goal)
            if enough >= most:
                self._longest = Timeline(moves, self.rules, goal, AnyGoal(moves, wanted), most)
                active = [m for m in moves.scope.members if m not in goal.failed]
                return _blame(self._longest, goal, ends) or DeadEnd(active, ends)
            too_few, enough = enough, min(most, enough + 4 * (enough - too_few))
        while enough - too_few > 1:
            middle = (enough + too_few) // 2
            if (shorter := attempt(middle)) is None:
                too_few = middle
            else:
                states, enough = shorter, middle
        return states

    def _same_bundle(self, request: Request, goal: Solution) -> AnyOf:
        """The goal is a bundle, through whichever channel the way is shortest."""
        chosen = goal.chosen(request)
        reach = self._moves.reach[request]
        return AnyOf(tuple(entry for entry in reach if chosen and entry.bundle is chosen.bundle))

    def _most_steps(self, goal: Solution) -> int:
        """No shortest plan is longer, since in each step something moves to a new bundle."""
        moves, routes = self._moves, self._moves.routes
        managed = {m.package for m in moves.scope.members if m.installed or m in moves.reach}
        within = {entry for entries in moves.reach.values() for entry in entries}

        def onward(entry: Entry) -> list[Entry]:
            needed = [other for need in goal.rules.needs(entry) for other in need.candidates]
            found = [other for other in needed if other.bundle.package not in managed]
            if not isinstance(entry, Installed) and entry not in within:
                found += routes.graph(routes.implicit_subscription(entry)).successors(entry.bundle)
            return found

        everything = paths.explore([*within, *moves.scope.installed], onward)
        return max(1, len({e.bundle for e in everything if not isinstance(e, Installed)}))


def _blame(longest: Timeline, goal: Solution, ends: Sequence[AnyOf]) -> DeadEnd | None:
    """A minimal part of the goal that the longest timeline cannot reach, and who is in its way."""
    starts = longest.starts
    goals = longest.problem.minimal_anchors(ends, given=list(starts))
    if goals is None:
        return None
    needed = longest.problem.minimal_anchors(list(starts), given=goals) or ()
    members = [starts[id] for id in needed]
    active = [member for member in members if member not in goal.failed]
    assert active or goals, "what stays cannot stand by itself"
    return DeadEnd(active, goals, [member for member in members if member in goal.failed])
