"""The ways in which solving can fail."""

from __future__ import annotations

from typing import Any

from constraints.model import Rule


class NotSatisfiable(Exception):
    """There is no solution.

    ``constraints`` lists (variable, constraint) pairs that cannot all hold. It is minimal:
    drop any one, and the rest can be satisfied.
    """

    def __init__(self, constraints: list[Rule]) -> None:
        super().__init__(constraints)
        self.constraints = constraints

    def __str__(self) -> str:
        lines = (
            f"\n  {rule.describe(variable.id)}" + _bracketed(getattr(rule, "reason", None))
            for variable, rule in self.constraints
        )
        return "these constraints cannot all hold:" + "".join(lines)


def _bracketed(reason: object) -> str:
    return "" if reason is None else f" ({reason})"


class Timeout(TimeoutError):
    """The time ran out. A solution may or may not exist."""

    result: Any = None
    """What had been worked out by then, if the function that was called keeps a part."""


class DuplicateIdentifier(ValueError):
    """Two variables have the same identifier."""


class UnknownIdentifier(ValueError):
    """A constraint refers to a variable that was not given."""
