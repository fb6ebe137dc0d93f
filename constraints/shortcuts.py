"""Implied clauses that help the solver with long choices from one large at-most-one.

"One of these", where all are in one at-most-one, also means "none of the group's others". The
solver finds that out by one conflict for each member, and two such choices can keep it busy for
seconds. Spelling it out is too costly to do always, so it waits until a call proves hard.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator

LONG = 24
"""Shorter clauses and smaller groups are not worth it."""


class Shortcuts:
    def __init__(self) -> None:
        self._clauses: list[list[int]] = []
        self._groups: list[tuple[frozenset[int], list[int]]] = []
        self._names: dict[frozenset[int], int] = {}
        self._told: dict[tuple[int, ...], set[int]] = {}

    def add_clause(self, literals: list[int]) -> None:
        self._clauses.append(literals)

    def add_group(self, literals: list[int], unless: list[int]) -> None:
        """At most one of the literals holds, unless one of ``unless`` does."""
        self._groups.append((frozenset(literals), unless))

    def implied(self, fresh: Callable[[], int]) -> Iterator[list[int]]:
        """The clauses not yet given. Each set of choices gets a name: "one of these holds"."""
        clauses, self._clauses = self._clauses, []
        for clause in clauses:
            choices = frozenset(literal for literal in clause if literal > 0)
            if choices not in self._names:
                self._names[choices] = fresh()
            yield [*(literal for literal in clause if literal < 0), self._names[choices]]
        for choices, name in self._names.items():
            for group, unless in self._groups:
                if choices <= group:
                    told = self._told.setdefault((name, *unless), set())
                    yield from (
                        [*unless, -name, -other] for other in sorted(group - choices - told)
                    )
                    told |= group
