"""Solving a problem that is given whole."""

from __future__ import annotations

from collections.abc import Iterable

from constraints.deadline import Deadline
from constraints.errors import DuplicateIdentifier, NotSatisfiable, UnknownIdentifier
from constraints.minimize import minimal_rules
from constraints.model import Id, Mandatory, Variable
from constraints.problem import Problem


def solve(variables: Iterable[Variable], *, timeout: float | None = None) -> list[Variable]:
    """Return the preferred solution: the selected variables, in input order.

    The mandatory variables are picked first. Then, breadth first, each ``Dependency`` of a pick
    that no pick satisfies takes its first candidate with which a solution still exists.

    Raises ``NotSatisfiable`` with a minimal conflict, or ``Timeout`` after ``timeout`` seconds.
    """
    deadline = Deadline(timeout)
    by_id = _index(variables)
    anchors = [
        id
        for id, variable in by_id.items()
        if any(isinstance(constraint, Mandatory) for constraint in variable.constraints)
    ]
    problem = Problem(by_id.__getitem__, deadline, always=list(by_id))
    picks = problem.prefer(anchors)
    if picks is None:
        raise NotSatisfiable(minimal_rules(list(by_id.values()), (), deadline))
    selected = problem.fewest_extras(picks)
    return [variable for id, variable in by_id.items() if id in selected]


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
