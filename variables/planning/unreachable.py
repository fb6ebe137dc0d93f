"""End states that no sequence of steps leads to, as a rule."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from msgspec import Struct

from constraints import AtMost, Variable
from variables.model.facts import Fact
from variables.model.moves import AnyOf, Moves
from variables.model.requests import Member
from variables.sources.source import Source


class Unreachable(Fact, frozen=True, tag="unreachable"):
    goal: tuple[str, ...]
    between: tuple[str, ...]


class DeadEnd(Struct, frozen=True, eq=False):
    """While these members stand, no sequence of steps ends with all of these bundles."""

    members: Sequence[Member]
    goals: Sequence[AnyOf]
    failed: Sequence[Member] = ()
    """Those that are in the way too, and stand in any case."""


class DeadEnds(Source):
    holds_on_the_way = False
    waivable = False

    def __init__(self, moves: Moves, found: Iterable[DeadEnd]) -> None:
        super().__init__(moves)
        self._found = tuple(found)

    def unconditional(self) -> Iterable[Variable]:
        for dead_end in self._found:
            members, goals = dead_end.members, dead_end.goals
            fact = Unreachable(
                tuple(goal.entries[0].bundle.name for goal in goals),
                tuple(member.package or member.ref.name for member in (*members, *dead_end.failed)),
            )
            entries = (entry for goal in goals for entry in goal.entries)
            not_all = AtMost(len(members) + len(goals) - 1, *members, *entries, reason=fact)
            yield Variable(dead_end, [not_all])
