"""A scope's rules, copied once for each step, and linked from step to step by the edges.

The variable (entry, t) says that the entry stands after step t, and (request, t) that the
request has installed nothing by then. Whatever stands must stay or follow one edge, and the
uniqueness of its package leaves it no other way on. Step 0 is today, and no rule binds it.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from constraints import Claim, Conflict, Constraint, Dependency, Id, Problem, Prohibited, Variable
from variables.model import paths
from variables.model.bundles import ClusterEntry, Entry, Installed
from variables.model.moves import AnyOf
from variables.model.requests import Member, Request
from variables.planning.routes import ManySteps
from variables.solving.rules import Rules
from variables.solving.solution import Solution
from variables.solving.waivers import Unmet

State = Sequence[Entry]

_STILL_UNMET = "still unmet"
"""The last candidate of a requirement that may go unmet on the way. Nothing constrains it."""


class Distances:
    """How many steps each entry is, at the least, from the start and from the goal."""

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


class Timeline:
    """The ways of ``steps`` steps that obey ``rules``. Steps towards ``goal`` are preferred."""

    def __init__(
        self, moves: ManySteps, rules: Rules, goal: Solution, distances: Distances, steps: int
    ) -> None:
        self.problem = Problem(self._variable, goal.deadline)
        self.starts: dict[Id, Member] = {}
        """The variables of step 0, each with its member."""
        self._moves = moves
        self._rules = rules
        self._goal = goal
        self._distances = distances
        self._steps = steps
        self._variables: dict[Id, Variable] = {_STILL_UNMET: Variable(_STILL_UNMET)}
        self._wanted = {entry.bundle for entry in goal.entries}
        self._packages = {request.package for request in moves.reach}
        self._movers: defaultdict[Entry, list[Request]] = defaultdict(list)
        self._fixed: set[Entry] = set()
        for member in moves.scope.members:
            if isinstance(member, Request) and member in moves.reach:
                self.starts.setdefault((member.installed or member, 0), member)
                for entry in moves.reach[member]:
                    self._movers[entry].append(member)
            elif member.installed:
                self.starts.setdefault((member.installed, 0), member)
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

    def _variable(self, id: AnyOf | tuple[Entry | Request, int]) -> Variable:
        variable = self._variables.get(id)
        if variable is None:
            if isinstance(id, AnyOf):
                variable = Variable(id, [Dependency(*self._at(id.entries, self._steps))])
            elif isinstance(id[0], Request):
                variable = Variable(id, self._absent(id[0], id[1]))
            else:
                variable = Variable(id, self._standing(id[0], id[1]))
            self._variables[id] = variable
        return variable

    def _standing(self, entry: Entry, step: int) -> Iterator[Constraint]:
        if step:
            for constraint in self._rules.variable(entry).constraints:
                yield self._copy(constraint, step)
            if isinstance(entry, Installed):
                yield from self._early_repairs(entry, step)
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

    def _copy(self, constraint: Constraint, step: int) -> Constraint:
        """The same constraint, between the variables of one step."""
        match constraint:
            case Claim():
                return Claim(*[(resource, step) for resource in constraint.resources])
            case Dependency():
                return Dependency(*self._at(constraint.ids, step))
            case Conflict():
                return Conflict(*self._at(constraint.ids, step))
            case Prohibited():
                return constraint
        raise TypeError(f"an entry cannot carry the constraint {constraint!r}")

    def _early_repairs(self, entry: Installed, step: int) -> Iterator[Constraint]:
        """A need that is waived only on the way is met as soon as it can be, as by ``resolve``."""
        for need in self._goal.rules.needs(entry):
            if Unmet(entry, need.requirement) in self._rules.waivers:
                yield Dependency(*self._at(need.candidates, step), _STILL_UNMET)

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
        return not (isinstance(entry, ClusterEntry) or entry.bundle.package in self._packages)


class AnyGoal(Distances):
    """Distances that leave every end state open."""

    def allow(self, entry: Entry, step: int, steps: int) -> bool:
        return self.from_start[entry] <= step


def _keep_least(known: dict[Entry, int], found: dict[Entry, int]) -> None:
    known |= {entry: min(n, known.get(entry, n)) for entry, n in found.items()}
