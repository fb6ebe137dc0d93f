"""End states that no sequence of steps leads to: as a rule, and a quick test for some of them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct

from constraints import AtMost, Variable
from variables.model import paths
from variables.model.bundles import Entry
from variables.model.facts import Unreachable
from variables.model.moves import AnyOf, Moves
from variables.model.requests import Member, Request, is_plain
from variables.planning.routes import ManySteps
from variables.solving.rules import Rules
from variables.sources.source import Source


class UnreachableGoal(Struct, frozen=True, eq=False):
    """While these members are met, no sequence of steps ends with all of these bundles."""

    members: Sequence[Member]
    goals: Sequence[AnyOf]
    failed: Sequence[Member] = ()
    """The failed members that are in the way too. Their bundles stay in any case."""


class UnreachableGoals(Source):
    """For each unreachable goal: not all of its members and bundles are selected."""

    holds_on_the_way = False
    waivable = False

    def __init__(self, moves: Moves, found: Iterable[UnreachableGoal]) -> None:
        super().__init__(moves)
        self._found = tuple(found)

    def unconditional(self) -> Iterable[Variable]:
        for unreachable in self._found:
            members, goals = unreachable.members, unreachable.goals
            fact = Unreachable(
                tuple(goal.entries[0].bundle.name for goal in goals),
                tuple(
                    member.package or member.ref.name for member in (*members, *unreachable.failed)
                ),
            )
            entries = (entry for goal in goals for entry in goal.entries)
            not_all = AtMost(len(members) + len(goals) - 1, *members, *entries, reason=fact)
            yield Variable(unreachable, [not_all])


class _Trap(NamedTuple):
    member: Member
    """The failed member that has the need."""
    entries: Collection[Entry]
    """The entries that meet the need, all of one package."""


class Traps:
    """Version ranges that a request cannot leave again, once its way has led into them.

    If a failed operator lacks db 2.x today, then db must stay at 2.x from the step that takes it
    there. The search over steps finds that too, but only after trying every length. This exists
    for the benchmark row "plan 30 coupled operators".
    """

    def __init__(self, moves: ManySteps, rules: Rules) -> None:
        self._moves = moves
        self._by_package: defaultdict[str, list[_Trap]] = defaultdict(list)
        moving = {request.installed for request in moves.reach}
        for member in moves.scope.members:
            if member.installed and member.installed not in moving:
                for need in rules.waived_needs(member.installed):
                    if len(packages := {entry.bundle.package for entry in need.candidates}) == 1:
                        self._by_package[packages.pop()].append(_Trap(member, {*need.candidates}))

    def unreachable_goal(self, wanted: Mapping[Request, AnyOf]) -> UnreachableGoal | None:
        """The first request that traps keep from its goal, with a minimal set of those."""
        for request, ends in wanted.items():
            traps = self._by_package.get(request.package)
            if traps and is_plain(request) and not self._gets_past(traps, request, ends):
                for trap in traps[::-1]:
                    fewer = [other for other in traps if other is not trap]
                    traps = traps if self._gets_past(fewer, request, ends) else fewer
                return UnreachableGoal(
                    [request], [ends], list(dict.fromkeys(t.member for t in traps))
                )
        return None

    def _gets_past(self, traps: Sequence[_Trap], request: Request, ends: AnyOf) -> bool:
        successors = self._moves.graph(request).successors

        def onward(entry: Entry) -> list[Entry]:
            inside = [trap.entries for trap in traps if entry in trap.entries]
            return [e for e in successors(entry.bundle) if all(e in one for one in inside)]

        reached = paths.explore(self._moves.origins(request), onward)
        return not reached.keys().isdisjoint(ends.entries)
