"""Finding the best state that can be reached, and the fewest steps to it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache

from constraints import Deadline, Id, Picks, Problem
from variables.model.bundles import Entry, Installed
from variables.model.moves import AnyOf, OneStep
from variables.model.requests import Member, Request
from variables.model.scope import Scope
from variables.planning.group_plan import GroupPlan
from variables.planning.path_exclusions import PathExclusions
from variables.planning.routes import ManySteps, Routes, has_to_travel
from variables.planning.step_search import StepSearch
from variables.planning.timeline import State
from variables.planning.unreachable import DeadEnd, DeadEnds
from variables.solving.failures import Failure, FailureSearch, Precedents
from variables.solving.obstacles import Obstacles
from variables.solving.rules import Rules
from variables.solving.solution import (
    Choose,
    Solution,
    in_scope_order,
    lone_failures,
    solve_all,
    withdrawing,
)
from variables.sources.source import Source
from variables.sources.withdrawals import Withdrawals

Aim = Callable[[ManySteps], Choose]
"""Which of the end states that can be reached to plan for."""


def best(moves: ManySteps) -> Choose:
    """Requests choose in order, each by its own ranking."""
    return Problem.prefer


def nearest(moves: ManySteps) -> Choose:
    """Each request moves as little as it can, which is the quickest way to learn who fails."""
    near = {request: AnyOf(tuple(entries)) for request, entries in moves.reach.items()}

    def choose(problem: Problem, anchors: Sequence[Id]) -> Picks | None:
        return problem.prefer([*filter(None, map(near.get, anchors)), *anchors])

    return choose


def plan_scope(
    scope: Scope, deadline: Deadline, aim: Aim = best, precedents: Precedents | None = None
) -> list[GroupPlan]:
    """One plan for each group of members that cannot affect another."""
    groups = Rules.of(OneStep(scope)).groups
    precedents = precedents or Precedents(groups)
    return [plan_group(scope.with_members(g), deadline, aim, precedents) for g in groups.all()]


def plan_group(
    scope: Scope, deadline: Deadline, aim: Aim = best, precedents: Precedents | None = None
) -> GroupPlan:
    """A member that fails stays where it is, which changes the question for the others.

    Those that fail in every end state are found first. Then each round fails one more member,
    for want of a way to any end state, or returns.
    """
    routes = Routes(scope)

    @lru_cache(maxsize=1)
    def attempt(failed: frozenset[Member]) -> _Attempt:
        return _Attempt(routes, deadline, aim, failed)

    def end_rules(failed: Collection[Member]) -> Rules:
        return attempt(frozenset(failed)).end_rules

    search = FailureSearch(
        scope.members, end_rules, deadline, precedents or Precedents(end_rules(()).groups)
    )
    search.fail(scope.terminating)
    for failure in lone_failures(end_rules(()), deadline):
        search.record(failure)
    while True:
        search.run()
        outcome = attempt(frozenset(search.failed)).run()
        if not isinstance(outcome, Failure):
            goal, states = outcome
            failures = in_scope_order(search.failures, scope)
            return GroupPlan(routes, replace(goal, failures=failures), states)
        search.record(outcome)


@dataclass
class _Attempt:
    """Planning with one set of failed members. What it learns holds only while no other fails."""

    routes: Routes
    deadline: Deadline
    aim: Aim
    failed: Collection[Member]

    def run(self) -> tuple[Solution, Sequence[State]] | Failure:
        """Take the best goal that is not known to be a dead end, until one is reached.

        Each round rules its own goal out, or returns.
        """
        moves = self._everywhere
        goal = self._goal(moves, ())
        if isinstance(goal, Failure):
            return goal
        if all(isinstance(entry, Installed) for entry in goal.entries):
            return goal, [goal.entries]
        if (narrowed := self._narrowed(moves, goal)) is not moves:
            moves = narrowed
            goal = self._goal(moves, ())
        search: StepSearch | None = None
        dead_ends: list[DeadEnd] = []
        while not isinstance(goal, Failure):
            if search is None or search.rules.waivers != goal.rules.waivers:
                search = StepSearch(moves, self._on_the_way(moves, goal))
            goal, outcome = self._reach(search, goal)
            if not isinstance(outcome, DeadEnd):
                return goal, outcome
            dead_ends.append(outcome)
            goal = self._goal(moves, dead_ends)
        return goal

    def _goal(self, moves: ManySteps, dead_ends: Sequence[DeadEnd]) -> Solution | Failure:
        rules = Rules.of(moves, self._exclusions, DeadEnds(moves, dead_ends))
        return solve_all(rules, self.deadline, self.failed, self.aim(moves))

    def _reach(self, search: StepSearch, goal: Solution) -> tuple[Solution, list[State] | DeadEnd]:
        """The way to the goal, and the goal with the dependencies that only the way needs.

        Nothing is uninstalled, so those stay and follow their channels. Each round adds the
        package of one, or returns.
        """
        followed: set[str] = set()
        while not isinstance(states := search.run(goal), DeadEnd):
            bundles = {entry.bundle for entry in goal.entries}
            leftovers = [entry for entry in states[-1] if entry.bundle not in bundles]
            if not leftovers:
                break
            packages = {entry.bundle.package for entry in leftovers}
            offers = (self.routes.offer(self.routes.implicit_subscription(e)) for e in leftovers)
            picks = goal.problem().prefer([*goal.picks, *(AnyOf(tuple(o.ranked)) for o in offers)])
            if picks is None or packages <= followed:
                as_they_are: Picks = {entry: (None, (entry,)) for entry in leftovers}
                return goal.with_picks(goal.picks | as_they_are), states
            followed |= packages
            goal = goal.with_picks(goal.picks | picks | goal.picks)
        return goal, states

    def _narrowed(self, moves: ManySteps, goal: Solution) -> ManySteps:
        """Leave out each entry that is in no consistent state, and what only it leads to."""
        waiting = {request for request in moves.reach if not request.installed}
        while True:
            rules = self._on_the_way(moves, goal, self._exclusions)
            any_state = Solution(rules, self.deadline, {}, {*self.failed, *waiting}, ())
            narrower = _without_impassable(moves, any_state)
            if narrower is None:
                return moves
            moves = narrower

    def _on_the_way(self, moves: ManySteps, goal: Solution, *more: Source) -> Rules:
        withdrawals = Withdrawals(moves, (m for m in self.failed if isinstance(m, Request)))
        return Rules.of(moves, withdrawals, *more).on_the_way().waiving(goal.rules.waivers)

    @cached_property
    def end_rules(self) -> Rules:
        """What is known of the end state before any way is looked for."""
        return withdrawing(Rules.of(self._everywhere, self._exclusions), self.failed)

    @cached_property
    def _everywhere(self) -> ManySteps:
        movers = (r for r in self.routes.scope.requests if r not in self.failed)
        return ManySteps(self.routes, {r: self.routes.reach(r) for r in movers}, {})

    @cached_property
    def _exclusions(self) -> PathExclusions:
        return PathExclusions(self._everywhere)


def _without_impassable(moves: ManySteps, any_state: Solution) -> ManySteps | None:
    """The moves that avoid each entry which no state can hold. None if no reach gets shorter."""
    problem, anchors = any_state.problem(), any_state.anchors()
    if not problem.satisfiable(anchors):
        return None
    impassable, obstacles = dict(moves.impassable), Obstacles(any_state)

    @cache
    def usable(entry: Entry) -> bool:
        if entry not in impassable and not problem.satisfiable([entry, *anchors]):
            impassable[entry] = obstacles
        return entry not in impassable

    reach = {
        request: moves.routes.reach(request, usable) if has_to_travel(request) else entries
        for request, entries in moves.reach.items()
    }
    if all(len(reach[request]) == len(entries) for request, entries in moves.reach.items()):
        return None
    return ManySteps(moves.routes, reach, impassable)
