"""The steps to one goal, each linked to the next by the edges.

The variable (entry, t) says that the entry stands after step t, and (request, t) that the
request has installed nothing by then. Whatever stands must stay or follow one edge, and the
uniqueness of its package leaves it no other way on. Step 0 is today, and no rule binds it.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from constraints import Conflict, Constraint, Dependency, Id
from variables.model import paths
from variables.model.bundles import ClusterEntry, Entry
from variables.model.moves import AnyOf
from variables.model.requests import Member, Request
from variables.planning.routes import ManySteps
from variables.planning.step_rules import StepRules, Without
from variables.solving.rules import Rules
from variables.solving.solution import Solution

State = Sequence[Entry]


class Distances:
    """How many steps each entry is, at the least, from the start and from the goal."""

    finds_blame = False

    def __init__(self, moves: ManySteps, goal: Mapping[Request, AnyOf]) -> None:
        self.from_start: dict[Entry, int] = {}
        self.to_goal: dict[Entry, int] = {}
        self.fewest = 0
        for request, wanted in goal.items():
            inside, successors = set(moves.reach[request]), moves.graph(request).successors
            onward = {e: [n for n in successors(e.bundle) if n in inside] for e in inside}
            back = defaultdict(list)
            for entry, following in onward.items():
                for other in following:
                    back[other].append(entry)
            origins = filter(inside.__contains__, moves.origins(request))
            start = paths.depths(origins, onward.__getitem__, 0 if request.installed else 1)
            # Two requests may share an entry, and then the nearer one counts.
            _keep_least(self.from_start, start)
            _keep_least(self.to_goal, paths.depths(wanted.entries, back.__getitem__, 0))
            nearest = min((start[e] for e in wanted.entries if e in start), default=0)
            self.fewest = max(self.fewest, nearest)

    def allow(self, entry: Entry, step: int, steps: int) -> bool:
        """Whether the entry can stand after this step, in a plan of so many steps to the goal."""
        return self.from_start[entry] <= step <= steps - self.to_goal.get(entry, steps + 1)


class AnyGoal(Distances):
    """Distances that leave every end state open, for finding out who is in the way of one."""

    finds_blame = True

    def allow(self, entry: Entry, step: int, steps: int) -> bool:
        return self.from_start[entry] <= step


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
        """What stands at the start and after each step, moving as early as possible."""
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
                return self._standing(entry, step)
            case (Request() as request, step):
                return self._absent(request, step)
            case AnyOf(entries):
                return [Dependency(*self._at(entries, self._steps))]
        return super()._constraints(id)

    def _standing(self, entry: Entry, step: int) -> Iterator[Constraint]:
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
            packages = (e.bundle.package for e in candidates if not self._can_stand(e, step))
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
        return [(entry, step) for entry in entries if self._can_stand(entry, step)]

    def _can_stand(self, entry: Entry, step: int) -> bool:
        if entry in self._distances.from_start:
            return self._distances.allow(entry, step, self._steps)
        if entry in self._fixed:
            return True
        return not (isinstance(entry, ClusterEntry) or entry.bundle.package in self._start_of)


def _keep_least(known: dict[Entry, int], found: dict[Entry, int]) -> None:
    known |= {entry: min(n, known.get(entry, n)) for entry, n in found.items()}
