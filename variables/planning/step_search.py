"""The fewest steps to one end state, or the part of it that cannot be reached.

The variable (entry, t) says that the entry is installed after step t, and (request, t) that the
request has installed nothing by then. An installed entry stays or follows one edge:
(entry, t) implies (entry, t + 1) or (successor, t + 1). Step 0 is today, and no rule binds it.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from constraints import Conflict, Constraint, Dependency, Id
from variables.model import paths
from variables.model.bundles import ClusterEntry, Entry, Installed
from variables.model.moves import AnyOf
from variables.model.requests import Member, Request
from variables.planning.group_plan import State
from variables.planning.routes import ManySteps
from variables.planning.step_rules import StepRules, Without
from variables.planning.unreachable import Traps, UnreachableGoal
from variables.solving.rules import Rules
from variables.solving.solution import Solution


class Distances:
    """How many steps each entry is, at the least, from the start and from the goal.

    With ``finds_blame`` any end state is allowed, to find out who is in the way of the goal.
    """

    def __init__(self, moves: ManySteps, goal: Mapping[Request, AnyOf], finds_blame: bool) -> None:
        self.finds_blame = finds_blame
        self.from_start: dict[Entry, int] = {}
        self.to_goal: dict[Entry, int] = {}
        self.fewest = 0
        for request, wanted in goal.items():
            inside, successors = set(moves.reach[request]), moves.graph(request).successors
            onward = {e: [n for n in successors(e.bundle) if n in inside] for e in inside}
            back = paths.predecessors(onward)
            origins = filter(inside.__contains__, moves.origins(request))
            start = paths.depths(origins, onward.__getitem__, 0 if request.installed else 1)
            # Two requests may share an entry, and then the nearer one counts.
            _keep_least(self.from_start, start)
            _keep_least(self.to_goal, paths.depths(wanted.entries, back.__getitem__, 0))
            nearest = min((start[e] for e in wanted.entries if e in start), default=0)
            self.fewest = max(self.fewest, nearest)

    def allow(self, entry: Entry, step: int, steps: int) -> bool:
        """Whether the entry is possible after this step, in a plan of so many steps."""
        last = steps if self.finds_blame else steps - self.to_goal.get(entry, steps + 1)
        return self.from_start[entry] <= step <= last


class Timeline(StepRules):
    """The ways of ``steps`` steps that obey ``rules``. Steps towards ``goal`` are preferred."""

    def __init__(
        self, moves: ManySteps, rules: Rules, goal: Solution, distances: Distances, steps: int
    ) -> None:
        super().__init__(rules, steps, goal.deadline)
        self.starts: dict[Id, Member] = {}
        """The variables of step 0, each with its member."""
        self._moves = moves
        self._distances = distances
        self._wanted = {entry.bundle for entry in goal.entries}
        self._start_of: dict[str, Id] = {}  # for the package of each member
        self._movers: defaultdict[Entry, list[Request]] = defaultdict(list)
        self._fixed: set[Entry] = set()
        for member in moves.scope.members:
            if isinstance(member, Request) and member in moves.reach:
                start = self._start_of[member.package] = (member.installed or member, 0)
                self.starts.setdefault(start, member)
                for entry in moves.reach[member]:
                    self._movers[entry].append(member)
            elif member.installed:
                start = (member.installed, 0)
                self.starts.setdefault(start, member)
                self._start_of.setdefault(member.installed.bundle.package, start)
                self._fixed.add(member.installed)

    def states(self, ends: Sequence[AnyOf]) -> list[State] | None:
        """The state today and after each step, with each move as early as possible."""
        picks = self.problem.prefer([*self.starts, *ends])
        if picks is None:
            return None
        states: list[list[Entry]] = [[] for _ in range(self._steps + 1)]
        for pick in picks:
            if type(pick) is tuple and isinstance(pick[0], Entry):
                states[pick[1]].append(pick[0])
        return [*states]

    def _constraints(self, id: Id) -> Iterable[Constraint]:
        match id:
            case (Entry() as entry, step):
                return self._installed(entry, step)
            case (Request() as request, step):
                return self._absent(request, step)
            case AnyOf(entries):
                return [Dependency(*self._at(entries, self._steps))]
        return super()._constraints(id)

    def _installed(self, entry: Entry, step: int) -> Iterator[Constraint]:
        if step:
            yield from self._rules_of(entry, step)
        if step == self._steps:
            return
        if entry in self._fixed:
            yield Dependency((entry, step + 1))
            return
        routes = self._moves.routes
        for request in self._movers.get(entry) or [routes.implicit_subscription(entry)]:
            onward = routes.graph(request).successors(entry.bundle)
            stays_gladly = request.force or entry.bundle in self._wanted
            options = [entry, *onward] if stays_gladly else [*onward, entry]
            yield Dependency(*self._at(self._goal_first(options), step + 1))

    def _one_of(self, candidates: Sequence[Entry], step: int) -> list[Id]:
        possible: list[Id] = [*self._at(candidates, step)]
        if self._distances.finds_blame and len(possible) < len(candidates):
            packages = (e.bundle.package for e in candidates if not self._is_possible(e, step))
            starts = filter(None, map(self._start_of.get, dict.fromkeys(packages)))
            possible += map(Without, starts)
        return possible

    def _absent(self, request: Request, step: int) -> Iterator[Constraint]:
        yield Conflict(*self._at(self._moves.reach[request], step))
        if step == self._steps:
            yield Dependency()
            return
        first = self._at(self._goal_first(self._moves.origins(request)), step + 1)
        # Waiting is better than installing anything but the goal or the startingCSV.
        eager = [id for id in first if request.start or id[0].bundle in self._wanted]
        yield Dependency(*eager, (request, step + 1), *first[len(eager) :])

    def _goal_first(self, entries: Sequence[Entry]) -> list[Entry]:
        return sorted(entries, key=lambda entry: entry.bundle not in self._wanted)

    def _at(self, entries: Sequence[Entry], step: int) -> list[tuple[Entry, int]]:
        return [(entry, step) for entry in entries if self._is_possible(entry, step)]

    def _is_possible(self, entry: Entry, step: int) -> bool:
        if entry in self._distances.from_start:
            return self._distances.allow(entry, step, self._steps)
        if entry in self._fixed:
            return True
        return not (isinstance(entry, ClusterEntry) or entry.bundle.package in self._start_of)


def _keep_least(known: dict[Entry, int], found: dict[Entry, int]) -> None:
    known |= {entry: min(n, known.get(entry, n)) for entry, n in found.items()}


class StepSearch:
    """One search serves all the goals that share their moves and the ``rules`` for the way."""

    def __init__(self, moves: ManySteps, rules: Rules) -> None:
        self._moves = moves
        self.rules = rules
        self._traps = Traps(moves, rules)
        self._longest: Timeline | None = None

    def run(self, goal: Solution) -> list[State] | UnreachableGoal:
        moves = self._moves
        wanted = {request: self._same_bundle(request, goal) for request in moves.reach}
        taken = {entry for one in wanted.values() for entry in one.entries}
        new = (entry for entry in goal.entries if not isinstance(entry, Installed))
        extras = [AnyOf((entry,)) for entry in new if entry not in taken]
        ends = list(dict.fromkeys([*wanted.values(), *extras]))
        if unreachable := self._traps.unreachable_goal(wanted):
            return unreachable
        if self._longest and (unreachable := _blame(self._longest, goal, ends)):
            return unreachable
        distances = Distances(moves, wanted, finds_blame=False)

        def attempt(steps: int) -> list[State] | None:
            return Timeline(moves, self.rules, goal, distances, steps).states(extras)

        too_few = max(distances.fewest, bool(extras)) - 1
        enough, most = too_few + 1, None
        while (states := attempt(enough)) is None:
            most = most or self._most_steps(goal)
            if enough >= most:
                any_end = Distances(moves, wanted, finds_blame=True)
                self._longest = Timeline(moves, self.rules, goal, any_end, most)
                active = [m for m in moves.scope.members if m not in goal.failed]
                return _blame(self._longest, goal, ends) or UnreachableGoal(active, ends)
            too_few, enough = enough, min(most, enough + 4 * (enough - too_few))
        while enough - too_few > 1:
            middle = (enough + too_few) // 2
            if (shorter := attempt(middle)) is None:
                too_few = middle
            else:
                states, enough = shorter, middle
        return states

    def _same_bundle(self, request: Request, goal: Solution) -> AnyOf:
        """The entries of the request's goal bundle, since any channel that lists it will do."""
        chosen = goal.chosen(request)
        reach = self._moves.reach[request]
        return AnyOf(tuple(entry for entry in reach if chosen and entry.bundle is chosen.bundle))

    def _most_steps(self, goal: Solution) -> int:
        """An upper bound on the steps: one for each bundle that anything could move to."""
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


def _blame(longest: Timeline, goal: Solution, ends: Sequence[AnyOf]) -> UnreachableGoal | None:
    """A minimal part of the goal that the longest timeline cannot reach, and who is in its way."""
    starts = longest.starts
    goals = longest.problem.minimal_anchors(ends, given=list(starts))
    if goals is None:
        return None
    needed = longest.problem.minimal_anchors(list(starts), given=goals) or ()
    members = [starts[id] for id in needed]
    active = [member for member in members if member not in goal.failed]
    assert active or goals, "the bundles that stay conflict with one another"
    return UnreachableGoal(active, goals, [member for member in members if member in goal.failed])
