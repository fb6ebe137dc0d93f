"""Finding the fixes for conflicts: one for each, before a second for any."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

from resolver.explain.messages import with_remarks
from resolver.fixes.proposals import Safeguard
from resolver.fixes.search import FixSearch
from resolver.fixes.trials import Trials
from resolver.problems.safeguards import Safeguards
from resolver.report.assessment import Assessment
from resolver.report.conflicts import conflict_of
from resolver.results.models import Conflict
from resolver.timing.schedule import Part, Schedule
from variables.model.requests import Member
from variables.solving.failures import Failure

MANY = 10
"""In a group with more conflicts than this, each gets only its least harmful fix."""


class Fixing:
    def __init__(
        self, trials: Trials, failures: Sequence[Failure], schedule: Schedule, safeguard: Safeguard
    ) -> None:
        self._searches = [FixSearch(trials, failure, safeguard) for failure in failures]
        self._schedule = schedule

    def find_first(self) -> None:
        self._find(self._searches, FixSearch.find_one)

    def find_rest(self) -> None:
        groups = [_group_of(search.failure) for search in self._searches]
        conflicts = Counter(groups)
        few = [s for s, g in zip(self._searches, groups, strict=True) if conflicts[g] <= MANY]
        self._find(few, FixSearch.find_all)

    def added_to(self, conflicts: Sequence[Conflict]) -> list[Conflict]:
        """``conflicts`` are those of the failures."""
        found = []
        for conflict, search in zip(conflicts, self._searches, strict=True):
            message = with_remarks(conflict.message, (one.why for one in search.withheld))
            found.append(conflict.model_copy(update={"fixes": search.fixes(), "message": message}))
        return found

    def _find(self, searches: Sequence[FixSearch], find: Callable[[FixSearch], None]) -> None:
        by_scope = defaultdict(list)
        for search in searches:
            if not search.is_over:
                by_scope[Part.of(search.failure.rules.scope)].append(search)
        parts = {part: replace(part, size=len(some)) for part, some in by_scope.items()}
        self._schedule.each("fixing", parts, lambda part: list(map(find, by_scope[part])))


def with_fixes(trials: Trials, failures: Sequence[Failure], schedule: Schedule) -> list[Conflict]:
    """For a plan. Whether a fix is safe depends on the cluster as it is today."""
    conflicts = [conflict_of(trials, failure, schedule) for failure in failures]
    context = trials.context
    today = context._replace(invocation=context.invocation._replace(switch=(), progress=None))
    safeguards = Safeguards(context, cache(lambda: Assessment(today).findings))
    fixing = Fixing(trials, failures, schedule, safeguards.applied_to)
    fixing.find_first()
    fixing.find_rest()
    return fixing.added_to(conflicts)


def _group_of(failure: Failure) -> Member:
    return failure.rules.groups.around(failure.members[0])[0]
