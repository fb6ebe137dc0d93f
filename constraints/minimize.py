"""Shrinking a failure until every part of it is needed."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Sequence
from typing import TypeVar

from constraints.deadline import Deadline
from constraints.encoding import Claims, Literals
from constraints.model import Claim, Constraint, Id, Rule, Variable
from constraints.sat import Sat

T = TypeVar("T")
RuleTest = Callable[[Id, Constraint], bool]


def earliest_minimal(
    items: Sequence[T], core_of: Callable[[list[T]], Collection[T] | None]
) -> list[T] | None:
    """The minimal failing subset that is left when later items are dropped first.

    ``core_of`` returns None for items that can hold together, else any failing subset of them.
    The cores only save calls: the answer does not depend on which ones come back.
    """
    core = core_of(list(items))
    if core is None:
        return None
    needed: list[T] = []
    for index in reversed(range(len(items))):
        if items[index] in core:
            without = core_of([*items[:index], *needed])
            if without is None:
                needed.append(items[index])
            else:
                core = without
    return needed[::-1]


def minimal_rules(
    variables: Sequence[Variable],
    anchors: Sequence[Id],
    deadline: Deadline,
    is_told: RuleTest | None = None,
) -> list[Rule]:
    """A minimal set of the variables' rules that rules out the anchors, earlier ones preferred.

    Each contested resource counts as one rule, a ``Claim`` of it by its first taker.
    """
    formula = _GuardedFormula(variables, deadline)
    for anchor in anchors:
        formula.sat.clause([formula.literal(anchor)])

    told = []
    for guard, (variable, rule) in formula.rules.items():
        if is_told is None or is_told(variable.id, rule):
            told.append(guard)
        else:
            formula.sat.clause([guard])

    def core_of(guards: list[int]) -> set[int] | None:
        return None if formula.sat.solve(guards) else set(formula.sat.core())

    return [formula.rules[guard] for guard in earliest_minimal(told, core_of) or ()]


class _GuardedFormula:
    """A formula in which each rule holds only while its guard literal is assumed."""

    def __init__(self, variables: Sequence[Variable], deadline: Deadline) -> None:
        self.sat = Sat(deadline)
        self.rules: dict[int, Rule] = {}
        self._literals = Literals(self.sat)
        self._claims = Claims()
        for variable in variables:
            deadline.check()
            for constraint in variable.constraints:
                if not isinstance(constraint, Claim):
                    self._begin((variable, constraint))
                constraint.encode(self.literal(variable.id), self)
        by_literal = {self.literal(variable.id): variable for variable in variables}
        for resource, takers in self._claims.newly_contested():
            self._begin((by_literal[takers[0]], Claim(resource)))
            self.at_most(1, takers)

    def _begin(self, rule: Rule) -> None:
        self._guard = self.sat.fresh()
        self.rules[self._guard] = rule

    def literal(self, id: Id) -> int:
        return self._literals[id]

    def clause(self, literals: list[int]) -> None:
        self.sat.clause([-self._guard, *literals])

    def at_most(self, n: int, literals: list[int]) -> None:
        self.sat.at_most(n, literals, self._guard)

    def claim(self, subject: int, resources: tuple[Hashable, ...]) -> None:
        self._claims.add(subject, resources)
