"""Minimal conflicts, and solutions of the least cost."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from typing import TypeVar

from constraints.deadline import Deadline
from constraints.encoding import Encoding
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


class _GuardedFormula(Encoding):
    """A formula in which each rule holds only while its guard literal is assumed."""

    def __init__(self, variables: Sequence[Variable], deadline: Deadline) -> None:
        super().__init__(deadline)
        self.rules: dict[int, Rule] = {}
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

    def clause(self, literals: list[int]) -> None:
        self.sat.clause([-self._guard, *literals])

    def at_most(self, n: int, literals: list[int]) -> None:
        self.sat.at_most(n, literals, self._guard)


def keep_fewest(sat: Sat, assumed: Sequence[int], costs: Sequence[int]) -> None:
    """Narrow a formula, satisfiable under ``assumed``, to the models with the fewest costs.

    A cost is a literal that is true. Cores are relaxed one at a time, as in the OLL algorithm.
    Leaving out the costs that are certain exists for the benchmark row "mirror, 1,000 releases".
    """
    # A wish is an assumption: that a cost is false, or that a sum is within a bound.
    certain = sat.implied(list(assumed))
    wishes: dict[int, tuple[list[int], int]] = {-c: ([], 0) for c in costs if c not in certain}

    def allow(literals: list[int], most: int) -> None:
        if most < len(literals):
            wishes[guard := sat.fresh()] = (literals, most)
            sat.at_most(most, literals, guard)

    while not sat.solve([*assumed, *wishes]):
        core = [wish for wish in sat.core() if wish in wishes]
        assert core, "there is no model at all"
        for wish in core:
            literals, most = wishes.pop(wish)
            allow(literals, most + 1)
        allow([-wish for wish in core], 1)
    for wish in wishes:
        sat.clause([wish])
