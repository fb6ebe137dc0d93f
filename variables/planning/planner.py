"""Finding the best state that can be reached, and the fewest steps to it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache

from msgspec.structs import replace

from constraints.deadline import Deadline
from constraints.model import Dependency
from variables import paths
from variables.bundles import Entry
from variables.groups import Groups
from variables.planning.goals import EnRouteRules, GoalRules, Unreachable
from variables.planning.graph import Graph, Reach
from variables.planning.timeline import Distances, State, Timeline
from variables.planning.traces import Traces, traces
from variables.requests import Ranking, Request
from variables.rules import Cause, Rules, Wanted
from variables.scope import Scope
from variables.settlement import Settlement

_LONGEST_TRIAL = 64


class TooHard(Exception):
    """Trying a fix would need too long a search. A real plan never gives up like this."""


class Journey(Settlement):
    """The end state of one group of requests, with the states that lead to it."""

    rules: GoalRules
    states: Sequence[State] = ()


def journeys(scope: Scope, deadline: Deadline, explain: bool) -> list[Journey]:
    """One for each group of requests that cannot affect another."""
    groups = Groups(Rules(scope)).all()
    return [
        _Planner(replace(scope, requests=tuple(group)), deadline, explain).plan()
        for group in groups
    ]


class _Planner:
    def __init__(self, scope: Scope, deadline: Deadline, explain: bool) -> None:
        self._explain = explain
        self._graph = Graph(scope)
        self._deadline = deadline
        self._conflicts: list[Cause] = []

    def plan(self) -> Journey:
        """A request that fails stays where it is, which changes the question for the others."""
        while True:
            failed = {request for cause in self._conflicts for request in cause.requests}
            journey = self._attempt(failed)
            if not journey.conflicts:
                journey.conflicts = self._conflicts
                return journey
            self._conflicts += journey.conflicts

    def _attempt(self, failed: set[Request]) -> Journey:
        """Take the best goal not known to be out of reach, until one is reached or none is left."""
        requests = self._graph.scope.requests
        movers = [r for r in requests if r not in failed and r.ranking is not Ranking.ORPHAN]
        reach = {request: self._graph.reach(request) for request in movers}
        left = traces(self._graph, reach)
        unreachable: list[Unreachable] = []
        impassable: dict[Entry, Settlement] = {}

        def best() -> Journey:
            rules = GoalRules(self._graph, reach, left, unreachable, impassable)
            return Journey(rules, self._deadline, failed, self._explain)

        journey = best()
        if (
            not journey.conflicts
            and (narrowed := self._narrow(reach, left, failed, impassable)) != reach
        ):
            reach = narrowed
            journey = best()
        search = _StepSearch(trial=not self._explain)
        kept: list[Wanted] = []
        while not journey.conflicts:
            if kept:
                journey.picks = (
                    journey.problem().prefer([*journey.picks, *kept]) or {}
                ) | journey.picks
            outcome = search.run(journey)
            if isinstance(outcome, Unreachable):
                unreachable.append(outcome)
            elif leftovers := self._leftovers(journey, outcome[-1]):
                kept += leftovers
            else:
                journey.states = outcome
                break
            journey = best()
        return journey

    def _narrow(
        self, reach: Reach, left: Traces, failed: set[Request], impassable: dict[Entry, Settlement]
    ) -> Reach:
        """Leave out each entry that is in no consistent state, and what only it leads to."""
        while True:
            rules = EnRouteRules(self._graph, reach, left, (), impassable)
            states = Settlement(rules, self._deadline, failed, explain=False)
            if states.conflicts:
                return reach
            usable = _usability(states, impassable)
            travellers = (request for request in reach if request.installed or request.start)
            narrowed = reach | {
                request: self._graph.reach(request, usable) for request in travellers
            }
            if all(len(narrowed[request]) == len(reach[request]) for request in reach):
                return reach
            reach = narrowed

    def _leftovers(self, journey: Journey, end: State) -> list[Wanted]:
        """Dependencies that only the way needed. They stay, and follow their channels."""
        goal = {pick.bundle for pick in journey.picks if type(pick) is Entry}
        followers = (self._graph.follower(entry) for entry in end if entry.bundle not in goal)
        return [Wanted(tuple(self._graph.offer(follower).ranked)) for follower in followers]


class _StepSearch:
    """The fewest steps to a goal. One search serves goals that differ in nothing but the picks."""

    def __init__(self, trial: bool) -> None:
        self._trial = trial
        self._longest: Timeline | None = None

    def run(self, journey: Journey) -> list[State] | Unreachable:
        rules = journey.rules
        goals = {r: _same_bundle(rules.reach[r], journey.chosen(r)) for r in rules.reach}
        taken = {entry for wanted in goals.values() for entry in wanted.entries}
        picks = [pick for pick in journey.picks if type(pick) is Entry]
        extras = [Wanted((pick,)) for pick in picks if pick not in taken and not pick.installed]
        ends = list(dict.fromkeys([*goals.values(), *extras]))
        if self._longest is not None and (blame := self._blame(journey, self._longest, ends)):
            return blame
        distances = Distances(rules, goals)

        def attempt(steps: int) -> list[State] | None:
            return Timeline(journey, rules, distances, steps, aimed=True).states(extras)

        too_few = max(distances.fewest, bool(extras)) - 1
        enough, most = too_few + 1, None
        while (states := attempt(enough)) is None:
            most = most or _most_steps(rules)
            if self._trial and most > _LONGEST_TRIAL:
                raise TooHard
            if enough >= most:
                self._longest = Timeline(journey, rules, distances, most, aimed=False)
                return self._blame(journey, self._longest, ends) or Unreachable(list(goals), ends)
            too_few, enough = enough, min(most, enough + 4 * (enough - too_few))
        while enough - too_few > 1:
            middle = (enough + too_few) // 2
            if (shorter := attempt(middle)) is None:
                too_few = middle
            else:
                states, enough = shorter, middle
        return states

    def _blame(self, journey: Journey, longest: Timeline, ends: list[Wanted]) -> Unreachable | None:
        starts = longest.starts
        goals = longest.problem.minimal_anchors(ends, given=list(starts))
        if goals is None:
            return None
        needed = longest.problem.minimal_anchors(list(starts), given=goals) or ()
        return Unreachable(
            [starts[one] for one in needed if starts[one] not in journey.failed], goals
        )


def _usability(states: Settlement, impassable: dict[Entry, Settlement]) -> Callable[[Entry], bool]:
    problem, anchors = states.problem(), states.anchors()

    @cache
    def usable(entry: Entry) -> bool:
        if entry not in impassable and not problem.satisfiable([entry, *anchors]):
            impassable[entry] = states
        return entry not in impassable

    return usable


def _same_bundle(entries: Sequence[Entry], chosen: Entry | None) -> Wanted:
    """The goal is a bundle, through whichever channel the way is shortest."""
    return Wanted(tuple(entry for entry in entries if chosen and entry.bundle is chosen.bundle))


def _most_steps(rules: GoalRules) -> int:
    """No shortest plan is longer, since in each step something moves to a bundle that is new."""

    def dependencies(entry: Entry) -> list[Entry]:
        needs = (rule.ids for rule in rules[entry].constraints if type(rule) is Dependency)
        return [other for ids in needs for other in ids if other.bundle.package not in managed]

    def onward(entry: Entry) -> list[Entry]:
        free = not entry.installed and entry not in within
        later = rules.successors(rules.graph.follower(entry), entry.bundle) if free else []
        return [*dependencies(entry), *later]

    managed = {
        request.package
        for request in rules.scope.requests
        if request.installed or request in rules.reach
    }
    within = {entry for entries in rules.reach.values() for entry in entries}
    installed = filter(None, (request.installed for request in rules.scope.requests))
    everything = paths.explore([*within, *installed], onward)
    return max(1, len({entry.bundle for entry in everything if not entry.installed}))
