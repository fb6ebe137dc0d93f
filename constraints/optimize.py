"""Making as few literals true as possible, by relaxing cores one at a time (the OLL algorithm)."""

from __future__ import annotations

from collections.abc import Sequence

from constraints.sat import Sat


def keep_fewest(sat: Sat, assumed: Sequence[int], costs: Sequence[int]) -> None:
    """Narrow a formula, satisfiable under ``assumed``, to the models with the fewest costs."""
    # Each wish is an assumption. It says that a cost is false, or that a sum is within a bound.
    wishes: dict[int, tuple[list[int], int]] = {-cost: ([], 0) for cost in costs}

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
