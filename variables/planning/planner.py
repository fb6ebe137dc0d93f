"""Finding the best state that can be reached, and the fewest steps to it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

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
from variables.solving.obstacles import Obstacles
from variables.solving.rules import Rules
from variables.solving.solution import Choose, Failure, Solution, solve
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


def plan_scope(scope: Scope, deadline: Deadline, aim: Aim = best) -> list[GroupPlan]:
    """One plan for each group of members that cannot affect another."""
    groups = Rules.of(OneStep(scope)).groups.all()
    return [plan_group(scope.with_members(group), deadline, aim) for group in groups]


def plan_group(scope: Scope, deadline: Deadline, aim: Aim = best) -> GroupPlan:
    """Attempt a plan until no further member fails.

    A member that breaks a rule today is not failed at once for lack of a way. It first gets leave
    to go on breaking that rule until the end state. Each round gives such leave to one more
    bundle, or fails one more member.
    """
    routes = Routes(scope)
    failures: list[Failure] = []
    excused: list[Installed] = []
    while True:
        failed = {member for failure in failures for member in failure.members}
        attempt = _Attempt(routes, deadline, aim, failed, excused)
        goal, states = attempt.run()
        if not goal.failures:
            return GroupPlan(routes, replace(goal, failures=failures), states, excused)
        failing = [m.installed for f in goal.failures for m in f.members if m.installed]
        rules = goal.rules
        broken = [
            e for e in rules.relied_on(failing) if rules.broken_today([e]) and e not in excused
        ]
        if broken and attempt.has_looked_at_the_way:
            excused = [*excused, *broken]
        else:
            failures += goal.failures


@dataclass
class _Attempt:
    """Planning with one set of failed members. It ends early if another member fails."""

    routes: Routes
    deadline: Deadline
    aim: Aim
    failed: Collection[Member]
    excused: Sequence[Installed]
    has_looked_at_the_way: bool = False

    def run(self) -> tuple[Solution, Sequence[State]]:
        """Take the best goal that is not known to be a dead end, until one is reached.

        Each round rules its own goal out, or returns.
        """
        moves = self._everywhere
        goal = self._goal(moves, ())
        if goal.failures or all(isinstance(entry, Installed) for entry in goal.entries):
            return goal, [goal.entries]
        self.has_looked_at_the_way = True
        if (narrowed := self._narrowed(moves)) is not moves:
            moves = narrowed
            goal = self._goal(moves, ())
        search = StepSearch(moves, self._on_the_way(moves))
        dead_ends: list[DeadEnd] = []
        while not goal.failures:
            goal, outcome = self._reach(search, goal)
            if not isinstance(outcome, DeadEnd):
                return goal, outcome
            dead_ends.append(outcome)
            goal = self._goal(moves, dead_ends)
        return goal, ()

    def _goal(self, moves: ManySteps, dead_ends: Sequence[DeadEnd]) -> Solution:
        rules = Rules.of(moves, self._exclusions, DeadEnds(moves, dead_ends))
        return solve(rules, self.deadline, self._failed_in_order, self.aim(moves))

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

    def _narrowed(self, moves: ManySteps) -> ManySteps:
        """Leave out each entry that is in no consistent state, and what only it leads to."""
        waiting = {request for request in moves.reach if not request.installed}
        while True:
            rules = self._on_the_way(moves, self._exclusions)
            any_state = Solution(rules, self.deadline, {}, {*self.failed, *waiting}, ())
            narrower = _without_impassable(moves, any_state)
            if narrower is None:
                return moves
            moves = narrower

    def _on_the_way(self, moves: ManySteps, *more: Source) -> Rules:
        failed = [member for member in self._failed_in_order if isinstance(member, Request)]
        rules = Rules.of(moves, Withdrawals(moves, failed), *more).on_the_way()
        stays = [member.installed for member in self._failed_in_order if member.installed]
        if not (stays or self.excused):
            return rules
        return rules.waiving(rules.broken_today([*rules.relied_on(stays), *self.excused]))

    @cached_property
    def _failed_in_order(self) -> list[Member]:
        return [member for member in self.routes.scope.members if member in self.failed]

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
