"""Solving one scope, so that a failure costs only the members that cause it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from constraints import Deadline, Id, Picks, Problem
from variables.model.bundles import Entry, Installed
from variables.model.moves import Cause
from variables.model.requests import Member, Orphan, Request
from variables.solving import waivers
from variables.solving.rules import Rules
from variables.solving.waivers import Unmet
from variables.sources.withdrawals import Withdrawals

Choose = Callable[[Problem, Sequence[Id]], Picks | None]
"""Which solution to take: ``Problem.prefer``, or ``Problem.find`` where any will do."""


@dataclass(frozen=True, eq=False)
class Failure:
    """A minimal set of members that cannot all be met, beside what has to stay."""

    members: Sequence[Member]
    stays: Sequence[Installed]
    rules: Rules
    deadline: Deadline

    @cached_property
    def cause(self) -> Cause:
        """A minimal set of rules against the members. Finding it takes a search of its own."""
        problem = self.rules.problem(self.deadline)
        fixed = problem.minimal_anchors(self.stays, given=self.members) or []
        rules = problem.minimal_rules([*anchors_of(self.members), *fixed])
        return Cause(self.rules.moves, self.members, fixed, rules)


@dataclass(frozen=True, eq=False)
class Solution:
    """The picks for the members that can be met, and the failures of the rest."""

    rules: Rules
    """The rules that the picks obey, with the waivers that the failures called for."""
    deadline: Deadline
    picks: Picks
    failed: Collection[Member]
    failures: Sequence[Failure]

    @property
    def entries(self) -> list[Entry]:
        """All that stands, in the order in which it was picked."""
        return [pick for pick in self.picks if isinstance(pick, Entry)]

    def chosen(self, member: Member) -> Entry | None:
        """The entry that stands for this member."""
        if isinstance(member, Orphan) or member in self.failed:
            return member.installed
        return next(filter(self.picks.__contains__, self.rules.moves.offer(member).ranked))

    def anchors(self, members: Sequence[Member] | None = None) -> list[Id]:
        """What has to be selected for some members, or for all."""
        return _anchors(self.rules.scope.members if members is None else members, self.failed)

    def with_picks(self, picks: Picks) -> Solution:
        return replace(self, picks=picks)

    def problem(self) -> Problem:
        return self.rules.problem(self.deadline)


def solve(
    rules: Rules, deadline: Deadline, failed: Iterable[Member] = (), choose: Choose = Problem.prefer
) -> Solution:
    """Meet as many members as possible. Those in ``failed`` count as failed from the start.

    What a failed member has installed stays, and binds the others by every rule that it meets
    today.
    """
    solver = _Solver(rules, deadline, choose)
    members = rules.scope.members
    solver.fail(list(failed), members)
    for request in rules.scope.requests:  # these fail by themselves, and bind nobody
        if (
            not request.installed
            and rules.moves.offer(request).fault
            and request not in solver.failed
        ):
            solver.record([request], ())
    picks = solver.attempt(members)
    if picks is None:
        picks = {}
        for group in rules.groups.all():
            if 2 * len(group) <= len(members):  # what is encoded is mostly about other groups
                solver.forget()
            picks |= solver.solve_group(group)
    places = {member: index for index, member in enumerate(members)} if solver.failures else {}
    failures = sorted(solver.failures, key=lambda failure: places[failure.members[0]])
    return Solution(solver.rules, deadline, picks, frozenset(solver.failed), failures)


def anchors_of(members: Sequence[Member]) -> list[Id]:
    """An orphan's entry is an anchor too, so that its dependencies choose before a request's."""
    return [*members, *(member.installed for member in members if isinstance(member, Orphan))]


class _Solver:
    """The state of one call of ``solve``."""

    def __init__(self, rules: Rules, deadline: Deadline, choose: Choose) -> None:
        self.rules = rules
        self.failed: set[Member] = set()
        self.failures: list[Failure] = []
        self._deadline = deadline
        self._choose = choose
        self.forget()

    def forget(self) -> None:
        self._problem = self.rules.problem(self._deadline)

    def attempt(self, members: Sequence[Member]) -> Picks | None:
        return self._choose(self._problem, _anchors(members, self.failed))

    def solve_group(self, group: Sequence[Member]) -> Picks:
        """Each round fails a member or more, because what stays can always stand by itself."""
        while (picks := self.attempt(group)) is None:
            stays = _stays(group, self.failed)
            active = [member for member in group if member not in self.failed]
            culprits = self._problem.minimal_anchors(active, given=stays)
            assert culprits, "what stays cannot stand by itself"
            self.record(culprits, stays)
            self.fail(culprits, group)
        return picks

    def record(self, members: Sequence[Member], stays: Sequence[Installed]) -> None:
        self.failures.append(Failure(members, stays, self.rules, self._deadline))
        self.failed.update(members)

    def fail(self, members: Sequence[Member], group: Sequence[Member]) -> None:
        """Mark members as failed, and waive enough that all that stays in the group can stand."""
        if not members:
            return
        self.failed.update(members)
        if givers := [m for m in members if isinstance(m, Request) and m.candidates.given]:
            self._adopt(self.rules.adding(Withdrawals(self.rules.moves, givers)))
        stays = _stays(group, self.failed)
        own = self.rules.broken_today(stays)
        self._adopt(self.rules.waiving(waiver for waiver in own if isinstance(waiver, Unmet)))
        # The stays and what they rely on break no rule but those that are broken today. So each
        # clash among them has such a rule, and each round waives one or more.
        while clashing := self._problem.minimal_anchors(stays):
            broken = self.rules.broken_today(self.rules.relied_on(stays))
            wider = self.rules.waiving(waivers.among(broken, self._problem.minimal_rules(clashing)))
            assert wider is not self.rules, "a rule that cannot be waived is broken today"
            self._adopt(wider)

    def _adopt(self, rules: Rules) -> None:
        if rules is not self.rules:
            self.rules = rules
            self.forget()


def _stays(members: Sequence[Member], failed: Collection[Member]) -> list[Installed]:
    return list(dict.fromkeys(m.installed for m in members if m.installed and m in failed))


def _anchors(members: Sequence[Member], failed: Collection[Member]) -> list[Id]:
    if not failed:
        return anchors_of(members)
    return [*anchors_of([m for m in members if m not in failed]), *_stays(members, failed)]
