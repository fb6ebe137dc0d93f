"""Variables as a SAT formula that grows a few variables at a time."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator

from constraints.deadline import Deadline
from constraints.model import Id, Variable
from constraints.sat import Sat


class Claims:
    """Who claims which resource."""

    def __init__(self) -> None:
        self._takers: defaultdict[Hashable, list[int]] = defaultdict(list)
        self._family: dict[int, Hashable] = {}
        self._changed: dict[Hashable, None] = {}

    def add(self, subject: int, resources: tuple[Hashable, ...]) -> None:
        for resource in resources:
            self._family.setdefault(subject, resource)
            self._takers[resource].append(subject)
            self._changed[resource] = None

    def newly_contested(self) -> Iterator[tuple[Hashable, list[int]]]:
        """Resources that gained takers, unless the takers' first claim already parts them."""
        changed, self._changed = self._changed, {}
        for resource in changed:
            takers = self._takers[resource]
            families = set(map(self._family.__getitem__, takers))
            if len(takers) > 1 and (len(families) > 1 or resource in families):
                yield resource, takers


class Literals(dict[Id, int]):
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
        self._claims = Claims()
        self._literals = Literals(self.sat)

    def add(self, variables: Iterable[Variable]) -> None:
        for variable in variables:
            if variable.id not in self.added:
                self._deadline.check()
                subject = self.added[variable.id] = self._literals[variable.id]
                for constraint in variable.constraints:
                    constraint.encode(subject, self)
        for _, takers in self._claims.newly_contested():
            self.sat.at_most(1, takers)

    def literal(self, id: Id) -> int:
        return self._literals[id]

    def clause(self, literals: list[int]) -> None:
        self.sat.clause(literals)

    def at_most(self, n: int, literals: list[int]) -> None:
        self.sat.at_most(n, literals)

    def claim(self, subject: int, resources: tuple[Hashable, ...]) -> None:
        self._claims.add(subject, resources)
