"""Solving one scope, so that a failure costs only the members that cause it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from constraints import Deadline, Id, Picks, Problem
from variables.model.bundles import Entry, Installed
from variables.model.moves import Cause
from variables.model.requests import Member, Orphan, Request
from variables.model.scope import Scope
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
    """The members of the failures, and the requests that are being deleted."""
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

    def in_conflict(self, member: Member) -> bool:
        return member in self.failed and not (isinstance(member, Request) and member.terminating)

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
    solver, members = _Solver(rules, deadline, choose, failed), rules.scope.members
    for failure in solver.lone_failures():
        solver.record(failure)
    picks = solver.attempt(members)
    if picks is None:
        picks = {}
        for group in rules.groups.all():
            if 2 * len(group) <= len(members):  # what is encoded is mostly about other groups
                solver.forget()
            picks |= solver.solve_group(group)
    return solver.solution(picks)


def solve_all(
    rules: Rules, deadline: Deadline, failed: Iterable[Member], choose: Choose
) -> Solution | Failure:
    """Meet every member that is not in ``failed``, or else stop at the first failure."""
    solver, members = _Solver(rules, deadline, choose, failed), rules.scope.members
    for failure in solver.lone_failures():
        return failure
    picks = solver.attempt(members)
    return solver.first_failure(members) if picks is None else solver.solution(picks)


def in_scope_order(failures: Iterable[Failure], scope: Scope) -> list[Failure]:
    return sorted(failures, key=lambda failure: scope.members.index(failure.members[0]))


def anchors_of(members: Sequence[Member]) -> list[Id]:
    """An orphan's entry is an anchor too, so that its dependencies choose before a request's."""
    return [*members, *(member.installed for member in members if isinstance(member, Orphan))]


class _Solver:
    """The state of one call of ``solve`` or ``solve_all``."""

    def __init__(
        self, rules: Rules, deadline: Deadline, choose: Choose, failed: Iterable[Member]
    ) -> None:
        self.rules = rules
        self.failed: set[Member] = set()
        self._failures: list[Failure] = []
        self._deadline = deadline
        self._choose = choose
        self.forget()
        self._fail([*failed, *rules.scope.terminating], rules.scope.members)

    def solution(self, picks: Picks) -> Solution:
        failures = in_scope_order(self._failures, self.rules.scope)
        return Solution(self.rules, self._deadline, picks, frozenset(self.failed), failures)

    def lone_failures(self) -> list[Failure]:
        """The requests that have a fault and nothing installed. They affect nobody else."""
        offer = self.rules.moves.offer
        return [
            Failure([request], (), self.rules, self._deadline)
            for request in self.rules.scope.requests
            if not request.installed and offer(request).fault and request not in self.failed
        ]

    def forget(self) -> None:
        self._problem = self.rules.problem(self._deadline)

    def attempt(self, members: Sequence[Member]) -> Picks | None:
        return self._choose(self._problem, _anchors(members, self.failed))

    def solve_group(self, group: Sequence[Member]) -> Picks:
        """Each round fails a member or more, because what stays can always stand by itself."""
        while (picks := self.attempt(group)) is None:
            failure = self.first_failure(group)
            self.record(failure)
            self._fail(failure.members, group)
        return picks

    def first_failure(self, group: Sequence[Member]) -> Failure:
        stays = _stays(group, self.failed)
        active = [member for member in group if member not in self.failed]
        members = self._problem.minimal_anchors(active, given=stays)
        assert members, "what stays cannot stand by itself"
        return Failure(members, stays, self.rules, self._deadline)

    def record(self, failure: Failure) -> None:
        self._failures.append(failure)
        self.failed.update(failure.members)

    def _fail(self, members: Sequence[Member], group: Sequence[Member]) -> None:
        """Mark members as failed, and waive enough that all that stays in the group can stand."""
        if not members:
            return
        self.failed.update(members)
        if givers := [m for m in members if isinstance(m, Request) and m.candidates.given]:
            self._adopt(self.rules.adding(Withdrawals(self.rules.moves, givers)))
        stays = _stays(group, self.failed)
        own = self.rules.broken_today(stays)
        self._adopt(self.rules.waiving(waiver for waiver in own if isinstance(waiver, Unmet)))
        # What is installed obeys every rule, except those that are broken today. So a clash among
        # the bundles that stay involves such a rule, and each round waives at least one.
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
