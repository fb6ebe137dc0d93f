"""Finding the best state that can be reached, and the fewest steps to it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache, partial

from constraints import Deadline, Id, LazyProblem, Picks
from variables.model.bundles import Entry, Installed
from variables.model.moves import AnyOf, OneStep
from variables.model.refs import Ref
from variables.model.requests import Ambition, Member, Request, is_plain
from variables.model.scope import Scope
from variables.planning.group_plan import GroupPlan, State, without_early_installs
from variables.planning.least import least
from variables.planning.path_exclusions import PathExclusions
from variables.planning.routes import GroupRoutes, ManySteps, has_to_travel
from variables.planning.step_search import StepSearch
from variables.planning.unreachable import UnreachableGoal, UnreachableGoals
from variables.solving import solution
from variables.solving.failures import Failure, FailureSearch, RegionCache
from variables.solving.rules import Rules
from variables.solving.solution import Choose, Solution
from variables.solving.waivers import Waiver
from variables.sources.exclusions import Withdrawals
from variables.sources.source import Source

Aim = Callable[[ManySteps], Choose]
"""Which of the end states that can be reached to plan for."""


def best(moves: ManySteps) -> Choose:
    """Requests choose in order, each by its own ranking."""
    return LazyProblem.prefer


def nearest(moves: ManySteps) -> Choose:
    """Each request moves as little as it can, which is the quickest way to learn who fails."""
    near = {request: AnyOf(tuple(entries)) for request, entries in moves.reach.items()}

    def choose(problem: LazyProblem, anchors: Sequence[Id]) -> Picks | None:
        return problem.prefer([*filter(None, map(near.get, anchors)), *anchors])

    return choose


def plan_scope(scope: Scope, deadline: Deadline) -> list[GroupPlan]:
    """One plan for each group of members that cannot affect another."""
    rules = Rules.of(OneStep(scope))
    region_cache = RegionCache(rules)
    groups = map(scope.with_members, rules.groups.all())
    aim = best if all(r.ambition is Ambition.BEST for r in scope.requests) else least
    return [_GroupPlanner(group, deadline, aim, region_cache).plan() for group in groups]


def plan_group(scope: Scope, deadline: Deadline, aim: Aim) -> GroupPlan:
    return _GroupPlanner(scope, deadline, aim, None).plan()


def who_fails_to_plan(
    scope: Scope, deadline: Deadline, region_cache: RegionCache | None, until: Collection[Ref]
) -> Solution:
    """The failures that ``plan_scope`` finds, up to the first of a member in ``until``."""
    return _GroupPlanner(scope, deadline, nearest, region_cache).who_fails(until)


class _GroupPlanner:
    """A member that fails stays where it is, which changes the question for the others."""

    def __init__(
        self, scope: Scope, deadline: Deadline, aim: Aim, region_cache: RegionCache | None
    ) -> None:
        self._scope = scope
        self._deadline = deadline
        self._aim = aim
        self._region_cache = region_cache or RegionCache(Rules.of(OneStep(scope)))
        self._routes = GroupRoutes(scope, self._region_cache.edges)
        self._attempt = lru_cache(maxsize=1)(self._run_attempt)
        self._ends = lru_cache(maxsize=2)(partial(_Ends, self._routes))

    def plan(self) -> GroupPlan:
        search = self._search(())
        while isinstance(outcome := self._attempt(frozenset(search.failed)), Failure):
            search.record(outcome)
            search.run()
        goal, states = outcome
        failures = solution.in_scope_order(search.failures, self._scope)
        plan = GroupPlan(self._routes, replace(goal, failures=failures), states)
        return without_early_installs(plan)

    def who_fails(self, until: Collection[Ref]) -> Solution:
        search = self._search(until)
        rules = self._end_rules(search.failed).waiving(search.waivers)
        return Solution(rules, self._deadline, {}, search.failed, search.failures)

    def _search(self, until: Collection[Ref]) -> FailureSearch:
        """Find the members that fail in every end state, and then those that have no way there."""
        members, deadline = self._scope.members, self._deadline
        search = FailureSearch(members, self._end_rules, deadline, self._region_cache, until)
        search.fail(self._scope.terminating)
        for failure in solution.lone_failures(self._end_rules(()), deadline):
            search.record(failure)
        search.confirm(self._lacking_a_way)
        return search

    def _lacking_a_way(self, region: Collection[Member]) -> Failure | None:
        """Plan for one region while the rest of the scope stays, which cannot affect it."""
        outcome = self._attempt(frozenset(self._scope.members).difference(region))
        return outcome if isinstance(outcome, Failure) else None

    def _run_attempt(self, failed: frozenset[Member]) -> tuple[Solution, Sequence[State]] | Failure:
        exclusions = self._ends_beside(failed).exclusions
        return _Attempt(self._routes, exclusions, self._deadline, self._aim, failed).run()

    def _end_rules(self, failed: Collection[Member]) -> Rules:
        return solution.withdrawing(self._ends_beside(failed).rules, failed)

    def _ends_beside(self, failed: Collection[Member]) -> _Ends:
        return self._ends(frozenset(m for m in failed if not (m.installed and is_plain(m))))


class _Ends:
    """What is known of the end state before any way is looked for.

    These rules stay valid after an installed request fails, since its bundle only stays. The
    package of an ``absent`` request is free to come as a dependency, by any channel.
    """

    def __init__(self, routes: GroupRoutes, absent: Collection[Member]) -> None:
        moves = _everywhere(routes, absent)
        self.exclusions = PathExclusions(moves)
        self.rules = Rules.of(moves, self.exclusions)


def _everywhere(routes: GroupRoutes, failed: Collection[Member]) -> ManySteps:
    movers = (request for request in routes.scope.requests if request not in failed)
    return ManySteps(routes, {request: routes.reach(request) for request in movers}, {})


@dataclass
class _Attempt:
    """Planning with one set of failed members. What it learns holds only while no other fails."""

    routes: GroupRoutes
    exclusions: PathExclusions
    deadline: Deadline
    aim: Aim
    failed: Collection[Member]

    def run(self) -> tuple[Solution, Sequence[State]] | Failure:
        """Take the best goal that is not known to be unreachable, until one is reached.

        Each round rules its own goal out, or returns.
        """
        moves = _everywhere(self.routes, self.failed)
        goal = self._goal(moves, (), ())
        if isinstance(goal, Failure):
            return goal
        if all(isinstance(entry, Installed) for entry in goal.entries):
            return goal, [goal.entries]
        if (narrowed := self._narrowed(moves, goal)) is not moves:
            moves = narrowed
            goal = self._goal(moves, (), goal.rules.waivers)
        search: StepSearch | None = None
        unreachable: list[UnreachableGoal] = []
        while not isinstance(goal, Failure):
            if search is None or search.rules.waivers != goal.rules.waivers:
                search = StepSearch(moves, self._on_the_way(moves, goal))
            goal, outcome = self._reach(search, goal)
            if not isinstance(outcome, UnreachableGoal):
                return goal, outcome
            unreachable.append(outcome)
            goal = self._goal(moves, unreachable, goal.rules.waivers)
        return goal

    def _goal(
        self, moves: ManySteps, unreachable: Sequence[UnreachableGoal], waivers: Iterable[Waiver]
    ) -> Solution | Failure:
        rules = Rules.of(moves, self.exclusions, UnreachableGoals(moves, unreachable))
        return solution.solve_all(
            rules.waiving(waivers), self.deadline, self.failed, self.aim(moves)
        )

    def _reach(
        self, search: StepSearch, goal: Solution
    ) -> tuple[Solution, list[State] | UnreachableGoal]:
        """The way to the goal, and the goal with the dependencies that only the way needs.

        Nothing is uninstalled, so those stay. They follow their channels, unless the aim is to move
        little. Each round adds the package of one, or returns.
        """
        followed: set[str] = set()
        while not isinstance(states := search.run(goal), UnreachableGoal):
            bundles = {entry.bundle for entry in goal.entries}
            leftovers = [entry for entry in states[-1] if entry.bundle not in bundles]
            if not leftovers:
                break
            packages = {entry.bundle.package for entry in leftovers}
            offers = (self.routes.offer(self.routes.implicit_subscription(e)) for e in leftovers)
            picks = goal.problem().prefer([*goal.picks, *(AnyOf(tuple(o.ranked)) for o in offers)])
            if picks is None or packages <= followed or self.aim is least:
                as_they_are: Picks = {entry: (None, (entry,)) for entry in leftovers}
                return goal.with_picks(goal.picks | as_they_are), states
            followed |= packages
            goal = goal.with_picks(goal.picks | picks | goal.picks)
        return goal, states

    def _narrowed(self, moves: ManySteps, goal: Solution) -> ManySteps:
        """Leave out each entry that is in no consistent state, and what only it leads to.

        This exists for the benchmark row "plan 30 coupled operators", and to name roadblocks.
        """
        waiting = {request for request in moves.reach if not request.installed}
        while True:
            rules = self._on_the_way(moves, goal, self.exclusions)
            any_state = Solution(rules, self.deadline, {}, {*self.failed, *waiting}, ())
            narrower = _without_impassable(moves, any_state)
            if narrower is None:
                return moves
            moves = narrower

    def _on_the_way(self, moves: ManySteps, goal: Solution, *more: Source) -> Rules:
        withdrawals = Withdrawals(moves, (m for m in self.failed if isinstance(m, Request)))
        return Rules.of(moves, withdrawals, *more).on_the_way().waiving(goal.rules.waivers)


def _without_impassable(moves: ManySteps, any_state: Solution) -> ManySteps | None:
    """The moves that avoid each entry which no state can hold. None if no reach gets shorter."""
    problem, anchors = any_state.problem(), any_state.anchors()
    if not problem.satisfiable(anchors):
        return None
    impassable, obstacles = dict(moves.impassable), solution.Obstacles(any_state)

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
