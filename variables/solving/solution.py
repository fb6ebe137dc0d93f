"""Solving one scope so that a failure stays local, and asking why an entry is not selected."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import takewhile

from constraints import Deadline, Id, LazyProblem, Picks
from variables.model.bundles import Entry, Installed
from variables.model.moves import AnyOf, Cause
from variables.model.refs import Ref
from variables.model.requests import Member, Orphan, Request
from variables.model.scope import Scope
from variables.solving.failures import (
    Failure,
    FailureSearch,
    RegionCache,
    anchors_of,
    first_failure,
    stays_of,
    with_waivers_for,
)
from variables.solving.lookahead import lookahead_for
from variables.solving.rules import Rules
from variables.sources.exclusions import Withdrawals

Choose = Callable[[LazyProblem, Sequence[Id]], Picks | None]
"""Which solution to take: ``LazyProblem.prefer``, or ``LazyProblem.find`` where any will do."""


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
        """The selected entries, in the order in which they were picked."""
        return [pick for pick in self.picks if isinstance(pick, Entry)]

    @property
    def arrivals(self) -> list[Entry]:
        """The selected entries that are not installed yet."""
        return [entry for entry in self.entries if not isinstance(entry, Installed)]

    def chosen(self, member: Member) -> Entry | None:
        """The entry that is selected for this member."""
        if isinstance(member, Orphan) or member in self.failed:
            return member.installed
        for entry in self.rules.moves.offer(member).ranked:
            if entry in self.picks:
                return entry
        return None

    def in_conflict(self, member: Member) -> bool:
        return member in self.failed and not (isinstance(member, Request) and member.terminating)

    def anchors(self, members: Sequence[Member] | None = None) -> list[Id]:
        """What has to be selected for some members, or for all."""
        members, failed = self.rules.scope.members if members is None else members, self.failed
        if not failed:
            return anchors_of(members)
        return [*anchors_of([m for m in members if m not in failed]), *stays_of(members, failed)]

    def prefer(self, members: Sequence[Member]) -> Picks | None:
        """The best picks for some members. None if they cannot be met."""
        lookahead = lookahead_for(self.rules.moves, self.deadline)
        if lookahead:  # the catalog is in repeated use
            self.rules.build_ahead()
        return self.problem().prefer(self.anchors(members), lookahead)

    def find_causes(self) -> list[Cause]:
        return [failure.cause for failure in self.failures]

    def with_picks(self, picks: Picks) -> Solution:
        return Solution(self.rules, self.deadline, picks, self.failed, self.failures)

    def problem(self) -> LazyProblem:
        return self.rules.problem(self.deadline)


def solve(rules: Rules, deadline: Deadline) -> Solution:
    """Meet as many members as possible.

    What a failed member has installed stays, and binds the others by every rule that it meets
    today.
    """
    members, outcome = rules.scope.members, _at_first(rules, deadline)
    if (picks := outcome.prefer(members)) is not None:
        return outcome.with_picks(picks)
    groups = rules.groups.all()
    attempts = [(group, outcome.prefer(group) if len(groups) > 1 else None) for group in groups]
    stuck = {m for group, found in attempts if found is None for m in group}
    outcome = _with_failures(rules, outcome, [m for m in members if m in stuck], None)
    picks = {}
    for group, found in attempts:
        picks |= found or outcome.prefer(group) or {}
    return outcome.with_picks(picks)


def solve_group(rules: Rules, deadline: Deadline, region_cache: RegionCache) -> Solution:
    """As ``solve``, for one of many scopes that differ in a few members."""
    outcome = who_fails(rules, deadline, region_cache)
    return outcome.with_picks(outcome.prefer(rules.scope.members) or {})


def who_fails(
    rules: Rules, deadline: Deadline, region_cache: RegionCache | None, until: Collection[Ref] = ()
) -> Solution:
    """The failures that ``solve`` finds, up to the first of a member in ``until``. No picks."""
    start = _at_first(rules, deadline)
    return _with_failures(rules, start, rules.scope.members, region_cache, until)


def solve_all(
    rules: Rules, deadline: Deadline, failed: Collection[Member], choose: Choose
) -> Solution | Failure:
    """Meet every member that is not in ``failed``, or else stop at the first failure."""
    members, outcome = rules.scope.members, _around(rules, deadline, failed)
    problem = outcome.problem()
    picks = choose(problem, outcome.anchors())
    if picks is not None:
        return outcome.with_picks(picks)
    active = [member for member in members if member not in failed]
    failure = first_failure(outcome.rules, problem, active, stays_of(members, failed))
    assert failure
    return failure


def lone_failures(rules: Rules, deadline: Deadline) -> list[Failure]:
    """The requests that have a fault and nothing installed. Such a failure affects no other."""
    offer = rules.moves.offer
    return [
        Failure([request], (), rules, deadline)
        for request in rules.scope.requests
        if not request.installed and offer(request).fault and not request.terminating
    ]


def withdrawing(rules: Rules, failed: Iterable[Member]) -> Rules:
    givers = [m for m in failed if isinstance(m, Request) and m.candidates.given]
    return rules.adding(Withdrawals(rules.moves, givers)) if givers else rules


def in_scope_order(failures: Iterable[Failure], scope: Scope) -> list[Failure]:
    places = {member: place for place, member in enumerate(scope.members)}
    return sorted(failures, key=lambda failure: places[failure.members[0]])


def _at_first(rules: Rules, deadline: Deadline) -> Solution:
    """A solution without picks, with the members that fail whatever the others do."""
    failures = lone_failures(rules, deadline)
    failed = {*rules.scope.terminating, *(failure.members[0] for failure in failures)}
    return Solution(_around(rules, deadline, failed).rules, deadline, {}, failed, failures)


def _around(rules: Rules, deadline: Deadline, failed: Collection[Member]) -> Solution:
    if failed:
        stays = stays_of(rules.scope.members, failed)
        rules = with_waivers_for(withdrawing(rules, failed), stays, deadline)
    return Solution(rules, deadline, {}, frozenset(failed), ())


def _with_failures(
    rules: Rules,
    start: Solution,
    members: Sequence[Member],
    region_cache: RegionCache | None,
    until: Collection[Ref] = (),
) -> Solution:
    """``start``, with the failures among ``members``, which have to be whole groups."""
    region_cache = region_cache or RegionCache(rules)
    rules_for = partial(withdrawing, rules)
    search = FailureSearch(members, rules_for, start.deadline, region_cache, until)
    search.fail([member for member in members if member in start.failed])
    search.run()
    failed = frozenset({*start.failed, *search.failed})
    rules = withdrawing(rules, failed).waiving([*start.rules.waivers, *search.waivers])
    failures = in_scope_order([*start.failures, *search.failures], rules.scope)
    return Solution(rules, start.deadline, {}, failed, failures)


class Obstacles:
    """Asks a solution why some entries are not part of it."""

    def __init__(self, solution: Solution) -> None:
        self.solution = solution

    def to_choice(
        self, entries: Sequence[Entry], near: Request | str, before: Entry | None = None
    ) -> Cause | None:
        """Why none of the entries can be selected, given the picks made before ``before``.

        ``near`` is the entries' request or package. Requests are blamed rather than picks, so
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
        problem = solution.problem()
        needed = problem.minimal_anchors(anchors, given=[wanted])
        if needed is None:
            return None
        members = [anchor for anchor in needed if isinstance(anchor, Member)]
        fixed = [anchor for anchor in needed if isinstance(anchor, Entry)]
        rules = problem.minimal_rules([wanted, *anchors_of(members), *fixed])
        return Cause(solution.rules.moves, members, fixed, rules, wanted)
