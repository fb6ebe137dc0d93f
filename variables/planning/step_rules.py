"""A scope's rules, copied for each step. The variable (entry, t): installed after step t."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct

from constraints import (
    Claim,
    Conflict,
    Constraint,
    Deadline,
    Dependency,
    Id,
    LazyProblem,
    Prohibited,
    Variable,
)
from variables.model.bundles import Entry
from variables.solving.rules import Need, Rules


class Without(Struct, frozen=True):
    """A member is left out of the question, so anything of its package can be installed at once.

    This variable replaces the candidates that the member cannot get to, and conflicts with the
    member's ``start``. A minimal set of failing anchors then includes that member.
    """

    start: Id


class _NeedMet(Struct, frozen=True):
    """A waived need is met after this step. As with any other need, it then has to stay met."""

    need: Need
    step: int


class _NeedOpen(Struct, frozen=True):
    """A waived need is still not met after this step."""

    need: Need
    step: int


class _Gone(Struct, frozen=True):
    """The entry is no longer installed after this step."""

    entry: Entry
    step: int


class StepRules:
    """A subclass says which entries are possible after a step, and links each step to the next."""

    def __init__(self, rules: Rules, steps: int, deadline: Deadline) -> None:
        self.problem = LazyProblem(self._variable, deadline)
        self._rules = rules
        self._steps = steps
        self._variables: dict[Id, Variable] = {}

    def constraints(self, id: Id) -> tuple[Constraint, ...]:
        return self._variable(id).constraints

    def _at(self, entries: Sequence[Entry], step: int) -> list[tuple[Entry, int]]:
        """The variables of the entries that are possible after this step."""
        raise NotImplementedError

    def _one_of(self, candidates: Sequence[Entry], step: int) -> list[Id]:
        """The possible candidates, and then a ``Without`` for each member that bars the others."""
        raise NotImplementedError

    def _variable(self, id: Id) -> Variable:
        variable = self._variables.get(id)
        if variable is None:
            variable = self._variables[id] = Variable(id, self._constraints(id))
        return variable

    def _constraints(self, id: Id) -> Iterable[Constraint]:
        match id:
            case Without(start):
                return [Conflict(start)]
            case _NeedOpen(need, step):
                return [Conflict(*self._at(need.candidates, step))]
            case _NeedMet(need, step):
                now = Dependency(*self._at(need.candidates, step))
                later = Dependency(_Gone(need.owner, step + 1), _NeedMet(need, step + 1))
                return [now] if step == self._steps else [now, later]
            case _Gone(entry, step):
                return [Conflict((entry, step))]
        raise TypeError(f"{id!r} is no variable of a step")

    def _rules_of(self, entry: Entry, step: int) -> Iterator[Constraint]:
        for constraint in self._rules.variable(entry).constraints:
            yield self._copy(constraint, step)
        for need in self._rules.waived_needs(entry):
            yield Dependency(_NeedOpen(need, step), _NeedMet(need, step))

    def _copy(self, constraint: Constraint, step: int) -> Constraint:
        """The same constraint, between the variables of one step. Its reason is the original."""
        match constraint:
            case Claim():
                return Claim(*[(resource, step) for resource in constraint.resources])
            case Dependency():
                return Dependency(*self._one_of(constraint.ids, step), reason=constraint)
            case Conflict():
                return Conflict(*self._at(constraint.ids, step), reason=constraint)
            case Prohibited():
                return Prohibited(reason=constraint)
        raise TypeError(f"an entry cannot carry the constraint {constraint!r}")
