"""Solving a problem that is given whole."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from constraints.deadline import Deadline
from constraints.minimize import minimal_rules
from constraints.model import Id, Mandatory, Rule, Variable
from constraints.problem import LazyProblem
from constraints.search import Picks


class NotSatisfiable(Exception):
    """There is no solution.

    ``constraints`` lists (variable, constraint) pairs that cannot all hold. It is minimal:
    drop any one, and the rest can be satisfied.
    """

    def __init__(self, constraints: list[Rule]) -> None:
        super().__init__(constraints)
        self.constraints = constraints

    def __str__(self) -> str:
        text = "these constraints cannot all hold:"
        for variable, rule in self.constraints:
            reason = getattr(rule, "reason", None)
            text += f"\n  {rule.describe(variable.id)}" + ("" if reason is None else f" ({reason})")
        return text


class DuplicateIdentifier(ValueError):
    """Two variables have the same identifier."""


class UnknownIdentifier(ValueError):
    """A constraint refers to a variable that was not given."""


class DeadEnd(NamedTuple):
    """A candidate that the search had to pass over, or the whole problem if it has no solution."""

    picks: list[Variable]
    """The picks made so far, followed by the candidate."""
    conflicts: list[Rule]
    """A minimal set of (variable, constraint) pairs against the picks."""


def solve(
    variables: Iterable[Variable],
    *,
    timeout: float | None = None,
    tracer: Callable[[DeadEnd], object] | None = None,
) -> list[Variable]:
    """Return the preferred solution: the selected variables, in input order.

    The mandatory variables are picked first. Then, breadth first, each ``Dependency`` of a pick
    that no pick satisfies takes its first candidate with which a solution still exists.

    ``tracer`` is called with each ``DeadEnd``, in the order of the search.

    Raises ``NotSatisfiable`` with a minimal conflict, or ``Timeout`` after ``timeout`` seconds.
    """
    deadline = Deadline(timeout)
    by_id = _index(variables)
    anchors = [
        id
        for id, variable in by_id.items()
        if any(isinstance(constraint, Mandatory) for constraint in variable.constraints)
    ]
    problem = LazyProblem(by_id.__getitem__, deadline, always=list(by_id))
    picks = problem.prefer(anchors)
    if picks is None:
        conflicts = minimal_rules(list(by_id.values()), (), deadline)
        if tracer:
            tracer(DeadEnd([by_id[id] for id in anchors], conflicts))
        raise NotSatisfiable(conflicts)
    if tracer:
        for tried in _passed_over(picks):
            conflicts = minimal_rules(list(by_id.values()), tried, deadline)
            tracer(DeadEnd([by_id[id] for id in tried], conflicts))
    selected = problem.fewest_extras(picks)
    return [variable for id, variable in by_id.items() if id in selected]


def _passed_over(picks: Picks) -> Iterator[list[Id]]:
    """Each candidate that comes before a pick, after the picks that had been made by then."""
    for place, (pick, (_, candidates)) in enumerate(picks.items()):
        for candidate in dict.fromkeys(candidates[: candidates.index(pick)]):
            yield [*islice(picks, place), candidate]


def _index(variables: Iterable[Variable]) -> dict[Id, Variable]:
    by_id: dict[Id, Variable] = {}
    for variable in variables:
        if variable.id in by_id:
            raise DuplicateIdentifier(f"two variables are called {variable.id!r}")
        by_id[variable.id] = variable
    for variable in by_id.values():
        for constraint in variable.constraints:
            for id in constraint.mentions():
                if id not in by_id:
                    raise UnknownIdentifier(f"{variable.id!r} refers to {id!r}, which is not given")
    return by_id
