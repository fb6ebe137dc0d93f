"""Version ranges that a request cannot leave again, once its way has led into them.

An operator that has failed may lack something today. Once a step has met that need, no later step
may break it. The search over steps would find that out too, but only after trying every length.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from variables.model import paths
from variables.model.bundles import Entry
from variables.model.moves import AnyOf
from variables.model.requests import Member, Request
from variables.planning.routes import ManySteps
from variables.planning.unreachable import DeadEnd
from variables.solving.regions import is_plain
from variables.solving.rules import Rules


class _Trap(NamedTuple):
    member: Member
    """It stays where it is, and has the need."""
    entries: Collection[Entry]
    """Those that meet it. They are all of one package."""


class Traps:
    def __init__(self, moves: ManySteps, rules: Rules) -> None:
        self._moves = moves
        self._by_package: defaultdict[str, list[_Trap]] = defaultdict(list)
        moving = {request.installed for request in moves.reach}
        for member in moves.scope.members:
            if member.installed and member.installed not in moving:
                for need in rules.waived_needs(member.installed):
                    if len(packages := {entry.bundle.package for entry in need.candidates}) == 1:
                        self._by_package[packages.pop()].append(_Trap(member, {*need.candidates}))

    def dead_end(self, wanted: Mapping[Request, AnyOf]) -> DeadEnd | None:
        """The first request that traps keep from its goal, with a minimal set of those."""
        for request, ends in wanted.items():
            traps = self._by_package.get(request.package)
            if traps and is_plain(request) and not self._gets_past(traps, request, ends):
                for trap in traps[::-1]:
                    fewer = [other for other in traps if other is not trap]
                    traps = traps if self._gets_past(fewer, request, ends) else fewer
                return DeadEnd([request], [ends], list(dict.fromkeys(t.member for t in traps)))
        return None

    def _gets_past(self, traps: Sequence[_Trap], request: Request, ends: AnyOf) -> bool:
        successors = self._moves.graph(request).successors

        def onward(entry: Entry) -> list[Entry]:
            inside = [trap.entries for trap in traps if entry in trap.entries]
            return [e for e in successors(entry.bundle) if all(e in one for one in inside)]

        reached = paths.explore(self._moves.origins(request), onward)
        return not reached.keys().isdisjoint(ends.entries)
