"""The SAT solver. No other module imports PySAT."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial

from constraints.deadline import Deadline

# Nearly every call ends within this many propagations, and so never pays for a thread.
_FIRST_BUDGET = 30_000
_HINTED_BUDGET = 3  # propagations for each variable, after which the hints are dropped
_LONG = 24  # shorter clauses and smaller groups get no shortcuts


class Shortcuts:
    """Implied clauses for long choices from one large at-most-one.

    "One of a, b" with a, b and c in one at-most-one implies "not c". Unaided, the solver needs a
    conflict for each such c. The clauses are costly, so they are added only once a call proves
    hard. ``test_overlapping_choices_from_one_large_group`` bounds the conflicts.
    """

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


class Sat:
    """An incremental solver that stops at a deadline."""

    def __init__(self, deadline: Deadline) -> None:
        from pysat import solvers  # slow to import, and most problems never need it

        self._solver = solvers.Minicard()  # it has native at-most-k, and can be interrupted
        self._deadline = deadline
        self._variables = 0
        self._all_false: list[int] = []
        self._shortcuts = Shortcuts()

    def fresh(self) -> int:
        self._variables += 1
        return self._variables

    def clause(self, literals: list[int]) -> None:
        self._solver.add_clause(literals)
        if len(literals) > _LONG:
            self._shortcuts.add_clause(literals)

    def at_most(self, n: int, literals: list[int], guard: int | None = None) -> None:
        """At most n of the literals hold; with a guard, only while the guard holds."""
        unless = [] if guard is None else [-guard]
        if n >= len(literals):
            return
        if n < 0:
            self.clause(unless)
            return
        if n == 1 and len(literals) > _LONG:
            self._shortcuts.add_group(literals, unless)
        if guard is not None or len(set(literals)) < len(literals):
            # The native constraint takes no guard and counts a literal once, so count proxies.
            proxies = [self.fresh() for _ in literals]
            for literal, proxy in zip(literals, proxies, strict=True):
                self.clause([*unless, -literal, proxy])
            literals = proxies
        self._solver.add_atmost(literals, n)

    def solve(self, assumptions: list[int], phase_hints: Sequence[int] = ()) -> bool:
        """``phase_hints`` are literals to try first. They never change the answer."""
        self._deadline.check()
        answer = None
        if phase_hints:
            answer = self._attempt(assumptions, phase_hints, _HINTED_BUDGET * self._variables)
        if answer is None:
            answer = self._attempt(assumptions, (), _FIRST_BUDGET + self._variables)
        if answer is None:
            for clause in self._shortcuts.implied(self.fresh):
                self._solver.add_clause(clause)
            answer = self._solve_at_length(assumptions)
        return answer

    def implied(self, assumptions: list[int]) -> set[int]:
        """Some of the literals that follow from the assumptions, found without any search."""
        return set(self._solver.propagate(assumptions)[1])

    def model(self) -> list[int]:
        """After a satisfiable call: the literal of variable v is at index v - 1."""
        model: list[int] = self._solver.get_model()
        model.extend(range(-len(model) - 1, -self._variables - 1, -1))  # those in no clause
        return model

    def core(self) -> list[int]:
        """After an unsatisfiable call: assumptions that cannot hold together."""
        return self._solver.get_core() or []

    def _attempt(
        self, assumptions: list[int], phase_hints: Sequence[int], budget: int
    ) -> bool | None:
        # Nearly everything is false in a solution. A guess of true, left over from an earlier
        # call, can cost a conflict for each member of a large at-most-one.
        self._all_false.extend(range(-len(self._all_false) - 1, -self._variables - 1, -1))
        self._solver.set_phases(self._all_false)
        self._solver.set_phases(phase_hints)
        self._solver.prop_budget(budget)
        answer: bool | None = self._solver.solve_limited(assumptions, expect_interrupt=True)
        return answer

    def _solve_at_length(self, assumptions: list[int]) -> bool:
        """Solve in a worker thread, so that the caller can notice the deadline and Ctrl-C."""
        from concurrent.futures import ThreadPoolExecutor

        solver = self._solver
        solve = partial(solver.solve_limited, assumptions, expect_interrupt=True)
        solver.prop_budget(-1)
        while True:  # a call that is interrupted at the end of a turn keeps what it has learnt
            seconds = min(self._deadline.until_check(), threading.TIMEOUT_MAX)
            try:
                with ThreadPoolExecutor(1) as worker:
                    try:
                        call = worker.submit(solve)
                        with suppress(TimeoutError):
                            return bool(call.result(seconds))
                    finally:
                        solver.interrupt()
            finally:
                solver.clear_interrupt()
            self._deadline.check()
