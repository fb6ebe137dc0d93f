"""The SAT solver. No other module imports PySAT."""

from __future__ import annotations

import threading
from collections.abc import Sequence

from constraints.deadline import Deadline
from constraints.shortcuts import LONG, Shortcuts

BACKEND = "Minicard"  # native at-most-k, and it can be interrupted

# Nearly every call ends within this many propagations, and so never pays for a thread.
_FIRST_BUDGET = 30_000
_HINTED_BUDGET = 3  # propagations for each variable, after which the hints are dropped


class Sat:
    """An incremental solver that stops at a deadline."""

    def __init__(self, deadline: Deadline, backend: str = BACKEND) -> None:
        from pysat import solvers  # slow to import, and most problems never need it

        self._solver = getattr(solvers, backend)()
        self._deadline = deadline
        self._variables = 0
        self._all_false: list[int] = []
        self._shortcuts = Shortcuts()

    def fresh(self) -> int:
        """A new variable."""
        self._variables += 1
        return self._variables

    def clause(self, literals: list[int]) -> None:
        self._solver.add_clause(literals)
        if len(literals) > LONG:
            self._shortcuts.add_clause(literals)

    def at_most(self, n: int, literals: list[int], guard: int | None = None) -> None:
        """At most n of the literals hold; with a guard, only while the guard holds."""
        unless = [] if guard is None else [-guard]
        if n >= len(literals):
            return
        if n < 0:
            self.clause(unless)
            return
        if n == 1 and len(literals) > LONG:
            self._shortcuts.add_group(literals, unless)
        if guard is not None or len(set(literals)) < len(literals):
            # The native constraint takes no guard and counts a literal once, so count proxies.
            proxies = [self.fresh() for _ in literals]
            for literal, proxy in zip(literals, proxies, strict=True):
                self.clause([*unless, -literal, proxy])
            literals = proxies
        self._solver.add_atmost(literals, n)

    def solve(self, assumptions: list[int], phase_hints: Sequence[int] = ()) -> bool:
        """``phase_hints`` are literals to try first. They affect the model, never the answer."""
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
        """In a thread of its own, so that this one can notice the deadline and Ctrl-C."""
        from concurrent.futures import ThreadPoolExecutor

        solver, seconds = self._solver, min(self._deadline.remaining(), threading.TIMEOUT_MAX)
        solver.prop_budget(-1)
        try:
            with ThreadPoolExecutor(1) as worker:
                try:
                    call = worker.submit(solver.solve_limited, assumptions, expect_interrupt=True)
                    return bool(call.result(seconds))
                except TimeoutError:
                    raise self._deadline.expired() from None
                finally:
                    solver.interrupt()
        finally:
            solver.clear_interrupt()
