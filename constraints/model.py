"""Variables, and the constraints that they carry.

In the formulas, S is the variable that carries the constraint. Every constraint takes a
``reason``: any object, which the solver never reads and hands back with a conflict. A subclass of
a constraint behaves as its parent does.
"""

from __future__ import annotations

import copy
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Protocol, TypeVar

Id = Any
"""Any hashable value can identify a variable."""


C = TypeVar("C", bound="Constraint")


class Formula(Protocol):
    """What a constraint writes itself into. A literal is an integer, negative when negated."""

    def literal(self, id: Id, /) -> int:
        """The literal of a variable that the constraint mentions."""

    def clause(self, literals: list[int]) -> None:
        """At least one of the literals holds."""

    def at_most(self, n: int, literals: list[int]) -> None:
        """No more than ``n`` of the literals hold."""

    def claim(self, subject: int, resources: tuple[Hashable, ...]) -> None:
        """Of the subjects that claim a resource, at most one holds."""


@dataclass(slots=True, unsafe_hash=True)
class Constraint:
    """A rule that can encode and describe itself. A subclass overrides the three methods."""

    reason: Any = field(default=None, kw_only=True, compare=False, repr=False)

    def mentions(self) -> tuple[Id, ...]:
        """The other variables that this constraint refers to."""
        return ()

    def encode(self, subject: int, formula: Formula) -> None:
        """``subject`` is the literal of the variable that carries the constraint."""
        raise NotImplementedError

    def describe(self, subject: Id) -> str:
        return f"{subject} has the constraint {type(self).__name__}"


@dataclass(slots=True, unsafe_hash=True)
class Mandatory(Constraint):
    """S. The search starts from the mandatory variables, in input order."""

    def encode(self, subject: int, formula: Formula) -> None:
        formula.clause([subject])

    def describe(self, subject: Id) -> str:
        return f"{subject} is mandatory"


@dataclass(slots=True, unsafe_hash=True)
class Prohibited(Constraint):
    """not S."""

    def encode(self, subject: int, formula: Formula) -> None:
        formula.clause([-subject])

    def describe(self, subject: Id) -> str:
        return f"{subject} is prohibited"


@dataclass(slots=True, unsafe_hash=True, init=False)
class _OverOthers(Constraint):
    ids: tuple[Id, ...]

    def __init__(self, *ids: Id, reason: Any = None) -> None:
        self.ids = ids
        self.reason = reason

    def mentions(self) -> tuple[Id, ...]:
        return self.ids


class Dependency(_OverOthers):
    """S implies one of the ids, and an earlier one is preferred. With no ids: not S."""

    __slots__ = ()

    def encode(self, subject: int, formula: Formula) -> None:
        formula.clause([-subject, *map(formula.literal, self.ids)])

    def describe(self, subject: Id) -> str:
        if not self.ids:
            return f"{subject} has a dependency that nothing satisfies"
        return f"{subject} requires {_listed(self.ids, ' or ')}"


class Conflict(_OverOthers):
    """S implies none of the ids."""

    __slots__ = ()

    def encode(self, subject: int, formula: Formula) -> None:
        for other in self.ids:
            formula.clause([-subject, -formula.literal(other)])

    def describe(self, subject: Id) -> str:
        return f"{subject} conflicts with {_listed(self.ids)}"


@dataclass(slots=True, unsafe_hash=True, init=False)
class AtMost(_OverOthers):
    """At most n of the ids, whether or not S is selected. An id listed twice counts twice."""

    n: int

    def __init__(self, n: int, *ids: Id, reason: Any = None) -> None:
        self.n = n
        self.ids = ids
        self.reason = reason

    def encode(self, subject: int, formula: Formula) -> None:
        formula.at_most(self.n, [formula.literal(id) for id in self.ids])

    def describe(self, subject: Id) -> str:
        return f"{subject} permits at most {self.n} of {_listed(self.ids)}"


@dataclass(slots=True, unsafe_hash=True)
class Or(Constraint):
    """S or the other variable, either of them negated on request. Always in force."""

    id: Id
    negate_subject: bool = False
    negate_other: bool = False

    def mentions(self) -> tuple[Id, ...]:
        return (self.id,)

    def encode(self, subject: int, formula: Formula) -> None:
        other = formula.literal(self.id)
        formula.clause(
            [-subject if self.negate_subject else subject, -other if self.negate_other else other]
        )

    def describe(self, subject: Id) -> str:
        first = "left out" if self.negate_subject else "selected"
        second = "left out" if self.negate_other else "selected"
        return f"{subject} must be {first}, or {self.id} {second}"


@dataclass(slots=True, unsafe_hash=True, init=False)
class Claim(Constraint):
    """S takes these resources, and a resource has at most one selected taker.

    It is an ``AtMost(1, ...)`` whose members declare themselves, so nobody has to list them
    before the search reaches them. Name first the resource that S shares with its closest
    rivals: a resource that only they claim then costs nothing.
    """

    resources: tuple[Hashable, ...]

    def __init__(self, *resources: Hashable, reason: Any = None) -> None:
        self.resources = resources
        self.reason = reason

    def encode(self, subject: int, formula: Formula) -> None:
        formula.claim(subject, self.resources)

    def describe(self, subject: Id) -> str:
        return f"only one variable can claim {_listed(self.resources)}"


ChoicePoint = tuple[Id, tuple[Id, ...]]
"""The variable that has to choose (None for an anchor), and its candidates, best first."""


_as_a_set = lru_cache(maxsize=1 << 14)(frozenset[Hashable])
"""A set is compared without hashing again, and variables that claim alike share one."""
_NOTHING = frozenset[Hashable]()


class Effects:
    """What selecting a variable means for the search, which asks for it again and again.

    It exists for the benchmark rows "resolve 1,000 bundles" and "resolve 100 coupled operators".
    """

    __slots__ = ("choices", "claims", "conflicts", "is_possible", "resources")

    def __init__(self, variable: Variable) -> None:
        self.choices: list[ChoicePoint] = []
        self.claims: tuple[Hashable, ...] = ()
        self.resources: frozenset[Hashable] = _NOTHING
        self.conflicts: tuple[Id, ...] = ()
        self.is_possible = True
        for rule in variable.constraints:
            if isinstance(rule, Dependency):
                self.choices.append((variable.id, rule.ids))
                if not rule.ids:
                    self.is_possible = False
            elif isinstance(rule, Claim):
                self.claims += rule.resources
                self.resources = _as_a_set(self.claims)
            elif isinstance(rule, Conflict):
                self.conflicts += rule.ids
                self.is_possible &= variable.id not in rule.ids
            elif isinstance(rule, Prohibited):
                self.is_possible = False


@dataclass(slots=True, unsafe_hash=True, init=False)
class Variable:
    """Something that is selected or not, and the constraints that it carries."""

    id: Id
    constraints: tuple[Constraint, ...]
    _effects: Effects | None = field(compare=False, repr=False)

    def __init__(self, id: Id, constraints: Iterable[Constraint] = ()) -> None:
        self.id = id
        self.constraints = tuple(constraints)
        self._effects = None

    @property
    def effects(self) -> Effects:
        if self._effects is None:
            self._effects = Effects(self)
        return self._effects


Rule = tuple[Variable, Constraint]
"""A constraint together with the variable that carries it."""


def reworded(constraint: C, describe: Callable[[C, Id], str]) -> C:
    """A copy that ``describe(constraint, subject)`` describes. It behaves as the original does."""
    kind, result = type(constraint), copy.copy(constraint)
    members = {"__slots__": (), "describe": lambda _, subject: describe(constraint, subject)}
    object.__setattr__(result, "__class__", type(kind.__name__, (kind,), members))
    return result


def _listed(ids: Iterable[Id], separator: str = ", ") -> str:
    return separator.join(map(str, ids))
