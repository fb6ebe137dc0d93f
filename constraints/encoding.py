"""Variables as a SAT formula that grows a few variables at a time."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from itertools import chain

from constraints.deadline import Deadline
from constraints.model import Id, Variable
from constraints.sat import Sat


class _Claims:
    """The takers of each resource. Takers that share one tuple of resources are handled as one."""

    def __init__(self) -> None:
        self._alike: dict[int, tuple[tuple[Hashable, ...], list[int]]] = {}
        self._claimed_in: defaultdict[Hashable, list[int]] = defaultdict(list)
        self._changed: dict[int, None] = {}

    def add(self, subject: int, resources: tuple[Hashable, ...]) -> None:
        key = id(resources)
        if key not in self._alike:
            self._alike[key] = (resources, [])
            for resource in resources:
                self._claimed_in[resource].append(key)
        self._alike[key][1].append(subject)
        self._changed[key] = None

    def newly_contested(self) -> Iterator[tuple[Hashable, list[int]]]:
        """Resources that gained takers, except those whose takers all share a first resource."""
        alike, changed, self._changed = self._alike, self._changed, {}
        for resource in dict.fromkeys(chain.from_iterable(alike[key][0] for key in changed)):
            keys = self._claimed_in[resource]
            firsts = {alike[key][0][0] for key in keys}
            if len(firsts) > 1 or resource in firsts:
                takers = [subject for key in keys for subject in alike[key][1]]
                if len(takers) > 1:
                    yield resource, takers


class _Literals(dict[Id, int]):
    """Numbers each variable when it is first looked up."""

    def __init__(self, sat: Sat) -> None:
        self._fresh = sat.fresh

    def __missing__(self, id: Id) -> int:
        literal = self[id] = self._fresh()
        return literal


class Encoding:
    """The constraints of some of a problem's variables.

    A variable that is mentioned but not yet added is unconstrained. The formula is therefore
    weaker than the problem, and whatever it rules out is truly impossible.
    """

    def __init__(self, deadline: Deadline) -> None:
        self.sat = Sat(deadline)
        self.added: dict[Id, int] = {}
        self._deadline = deadline
        self._claims = _Claims()
        self.literal = _Literals(self.sat).__getitem__

    def add(self, variables: Iterable[Variable]) -> None:
        for variable in variables:
            if variable.id not in self.added:
                self._deadline.check()
                subject = self.added[variable.id] = self.literal(variable.id)
                for constraint in variable.constraints:
                    constraint.encode(subject, self)
        for _, takers in self._claims.newly_contested():
            self.sat.at_most(1, takers)

    def clause(self, literals: list[int]) -> None:
        self.sat.clause(literals)

    def at_most(self, n: int, literals: list[int]) -> None:
        self.sat.at_most(n, literals)

    def claim(self, subject: int, resources: tuple[Hashable, ...]) -> None:
        self._claims.add(subject, resources)
