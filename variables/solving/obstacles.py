"""Asking a solution why some entries are not part of it."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from itertools import takewhile

from constraints import Id, Problem
from variables.model.bundles import Entry
from variables.model.moves import AnyOf, Cause
from variables.model.requests import Member, Request
from variables.solving.failures import anchors_of
from variables.solving.solution import Solution

_FEW_ANCHORS = 30  # beyond this, questions overlap enough to share what they encode


class Obstacles:
    def __init__(self, solution: Solution) -> None:
        self.solution = solution

    def to_choice(
        self, entries: Sequence[Entry], near: Request | str, before: Entry | None = None
    ) -> Cause | None:
        """Why none of the entries can be selected, given the picks made before ``before``.

        ``near`` is their request or their package. Requests are blamed rather than picks, so
        a cause holds picks only if the entries lost a choice and are not plainly impossible.
        """
        picks = self.solution.picks
        group = self.solution.rules.groups.around(near)
        group.sort(key=lambda member: member is not near)
        anchors = self.solution.anchors(group)
        inside = set(anchors)
        for pick in takewhile(lambda pick: pick is not before, picks):
            if picks[pick][0] in inside:
                inside.add(pick)
                anchors.append(pick)
        return self.beside(anchors, entries)

    def beside(self, anchors: Sequence[Id], entries: Sequence[Entry]) -> Cause | None:
        """Why the entries are all impossible beside these anchors; None if one is possible."""
        solution, wanted = self.solution, AnyOf(tuple(entries))
        problem = self._shared if len(anchors) > _FEW_ANCHORS else solution.problem()
        needed = problem.minimal_anchors(anchors, given=[wanted])
        if needed is None:
            return None
        members = [anchor for anchor in needed if isinstance(anchor, Member)]
        fixed = [anchor for anchor in needed if isinstance(anchor, Entry)]
        rules = problem.minimal_rules([wanted, *anchors_of(members), *fixed])
        return Cause(solution.rules.moves, members, fixed, rules, wanted)

    @cached_property
    def _shared(self) -> Problem:
        return self.solution.problem()
