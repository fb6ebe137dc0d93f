"""A scope's rules, copied once for each step, and linked from step to step by the edges.

The variable (entry, t) says that the entry stands after step t, and (request, t) that the
request has installed nothing by then. Whatever stands must stay or follow one edge, and the
uniqueness of its package leaves it no other way on. Step 0 is the present, which is as it is.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from constraints.model import Claim, Conflict, Constraint, Dependency, Id, Variable
from constraints.problem import Problem
from variables import paths
from variables.bundles import Entry
from variables.planning.goals import GoalRules
from variables.requests import Request
from variables.rules import Wanted
from variables.settlement import Settlement

State = list[Entry]


class Distances:
    """How many steps each entry is, at the least, from the start and from the goal."""

    def __init__(self, rules: GoalRules, goal: Mapping[Request, Wanted]) -> None:
        self.from_start: dict[Entry, int] = {}
        self.to_goal: dict[Entry, int] = {}
        self.fewest = 0
        for request, wanted in goal.items():
            inside = set(rules.reach[request])
            onward = {
                e: [n for n in rules.successors(request, e.bundle) if n in inside] for e in inside
            }
            back = defaultdict(list)
            for entry, following in onward.items():
                for other in following:
                    back[other].append(entry)
            origins = filter(inside.__contains__, rules.origins(request))
            start = paths.depths(origins, onward.__getitem__, 0 if request.installed else 1)
            self.from_start |= start
            self.to_goal |= paths.depths(wanted.entries, back.__getitem__, 0)
            self.fewest = max(
                self.fewest, min((start[e] for e in wanted.entries if e in start), default=0)
            )


class Timeline(dict[Id, Variable]):
    """With ``aimed``, it leaves out whatever cannot reach the goal in the steps that remain."""

    def __init__(
        self, goal: Settlement, rules: GoalRules, distances: Distances, steps: int, aimed: bool
    ) -> None:
        self.problem = Problem(self.__getitem__, goal.deadline)
        self._rules = rules
        self._steps = steps
        self._from_start = distances.from_start
        self._to_goal = distances.to_goal if aimed else None
        self._goal = {pick.bundle for pick in goal.picks if type(pick) is Entry}
        self._movers: defaultdict[Entry, list[Request]] = defaultdict(list)
        self._packages = {request.package for request in rules.reach}
        self._fixed = set()
        self.starts: dict[Id, Request] = {}
        for request in rules.scope.requests:
            if request in rules.reach:
                self.starts.setdefault((request.installed or request, 0), request)
                for entry in rules.reach[request]:
                    self._movers[entry].append(request)
            elif request.installed:
                self.starts.setdefault((request.installed, 0), request)
                self._fixed.add(request.installed)

    def states(self, ends: Sequence[Wanted]) -> list[State] | None:
        """What stands at the start and after each step, moving as early as possible."""
        picks = self.problem.prefer([*self.starts, *ends])
        if picks is None:
            return None
        states: list[State] = [[] for _ in range(self._steps + 1)]
        for pick in picks:
            if type(pick) is tuple and type(pick[0]) is Entry:
                states[pick[1]].append(pick[0])
        return states

    def __missing__(self, id: Wanted | tuple[Entry | Request, int]) -> Variable:
        if isinstance(id, Wanted):
            constraints: list[Constraint] = [Dependency(*self._at(id.entries, self._steps))]
        elif isinstance(id[0], Request):
            constraints = list(self._absent(id[0], id[1]))
        else:
            constraints = list(self._standing(id[0], id[1]))
        variable = self[id] = Variable(id, constraints)
        return variable

    def _standing(self, entry: Entry, step: int) -> Iterator[Constraint]:
        for rule in self._rules[entry].constraints if step else ():
            if type(rule) is Claim:
                yield Claim(*[(resource, step) for resource in rule.resources])
            elif type(rule) is Dependency:
                yield Dependency(*self._at(rule.ids, step))
            elif type(rule) is not Conflict:  # those are traces, which the steps imply
                yield rule
        if step == self._steps:
            return
        if entry in self._fixed:
            yield Dependency((entry, step + 1))
            return
        for request in self._movers.get(entry) or [self._rules.graph.follower(entry)]:
            onward = self._rules.successors(request, entry.bundle)
            options = (
                [entry, *onward]
                if request.force or entry.bundle in self._goal
                else [*onward, entry]
            )
            yield Dependency(*self._at(self._goal_first(options), step + 1))

    def _absent(self, request: Request, step: int) -> Iterator[Constraint]:
        yield Conflict(*self._at(self._rules.reach[request], step))
        if step == self._steps:
            yield Dependency()
            return
        first = self._at(self._goal_first(self._rules.origins(request)), step + 1)
        keen = (
            len(first) if request.start else sum(entry.bundle in self._goal for entry, _ in first)
        )
        yield Dependency(*first[:keen], (request, step + 1), *first[keen:])

    def _goal_first(self, entries: Sequence[Entry]) -> list[Entry]:
        return sorted(entries, key=lambda entry: entry.bundle not in self._goal)

    def _at(self, entries: Sequence[Entry], step: int) -> list[tuple[Entry, int]]:
        return [(entry, step) for entry in entries if self._can_stand(entry, step)]

    def _can_stand(self, entry: Entry, step: int) -> bool:
        earliest = self._from_start.get(entry)
        if earliest is None:  # no request can be there, so it is fixed or a dependency
            return entry in self._fixed or not (
                entry.installed or entry.slots or entry.bundle.package in self._packages
            )
        if self._to_goal is None:
            return earliest <= step
        return earliest <= step <= self._steps - self._to_goal.get(entry, self._steps + 1)
