"""What to change about the requests, so that ``resolve`` takes a step of a plan.

Advice is tried before it is given: the step is resolved with it, as the cluster would be.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from functools import cache
from typing import NamedTuple

from msgspec.structs import replace

from variables.model.bundles import Bundle, ClusterEntry, Entry, Installed
from variables.model.candidates import InChannelOrder
from variables.model.faults import Names
from variables.model.moves import OneStep
from variables.model.requests import Ambition, ImplicitSubscription, Member, Request, is_plain
from variables.planning.group_plan import GroupPlan, Places
from variables.solving.failures import RegionCache
from variables.solving.rules import Rules
from variables.solving.solution import Solution, solve_group
from variables.versions.ranges import parse_range


class Pin(NamedTuple):
    """Set the request's range to this one version."""

    request: Request
    entry: Entry
    unaided: Entry | None
    """Where ``resolve`` would take the request without the pin. None if it would fail."""


class RequestDependency(NamedTuple):
    """Ask for a new dependency at this version."""

    request: Request
    entry: Entry
    unaided: Entry | None
    """What ``resolve`` would install of the package without the request, if anything."""


class Postpone(NamedTuple):
    """Do not create the request until the step is done."""

    request: Request


class FixFirst(NamedTuple):
    """No change to the requests makes ``resolve`` take the step while the plan's conflicts last."""


Advice = Pin | RequestDependency | Postpone | FixFirst


class Steering:
    """The advice for the steps of one plan. Most steps need what the one before them did."""

    def __init__(self, plan: GroupPlan) -> None:
        self.plan = plan
        self._rehearsal = _Rehearsal(plan)
        self._last: list[Request] = []

    def advice(self, old: int, new: int) -> list[Advice]:
        """The least advice that makes ``resolve`` go from one state to another with no conflict."""
        before, after = self.plan.places[old], self.plan.places[new]
        if not self.plan.end.failures and all(
            _is_first_choice(self.plan, request, before, entry) for request, entry in after.items()
        ):
            return []
        step = _PlannedStep(self._rehearsal, before, after, self.plan.channels[new])
        advised = self._enough(step)
        outcome = step.resolve(advised)
        if outcome.differing:
            return [FixFirst()]
        advice = []
        for request in advised[::-1]:
            others = [other for other in advised if other is not request]
            without = step.resolve(others)
            if without.faults <= outcome.faults:
                advised, outcome = others, without
            else:
                advice.append(step.advice(request, without))
        self._last = advised
        return advice[::-1]

    def _enough(self, step: _PlannedStep) -> list[Request]:
        """The requests to advise for the fewest faults. Some may be needless."""
        advised: list[Request] = []
        outcome = step.resolve(advised)
        while any(outcome.faults) and (request := step.next_to_advise(outcome, advised)):
            advised = [*advised, request]
            outcome = step.resolve(advised)
        if not any(outcome.faults):
            return advised
        # Pinning a request that is in its place can still change who fails.
        as_before = [r for r in step.advisable if r in advised or r in self._last]
        return min(advised, as_before, step.advisable, key=lambda some: step.resolve(some).faults)


class _Deviation(NamedTuple):
    """How the step that ``resolve`` takes differs from the planned one."""

    places: Mapping[Request, Entry | None]
    failed: Collection[Request]
    differing: Collection[Bundle]
    """The bundles that are selected in only one of the two."""
    failing: Collection[Request]
    """The failed requests that do not fail in the plan."""

    @property
    def faults(self) -> tuple[int, int]:
        return len(self.differing), len(self.failing)


class _Rehearsal:
    """Resolves the requests as they would be at some step, with one cache for all steps.

    The cache exists for the benchmark row "plan 30 coupled operators".
    """

    def __init__(self, plan: GroupPlan) -> None:
        self.plan = plan
        self.copy = cache(self._request_at)
        self._installed = cache(_as_installed)
        self._region_cache: RegionCache | None = None

    def resolve(self, members: list[Member]) -> Solution:
        rules = Rules.of(OneStep(self.plan.routes.scope.with_members(members)))
        are_plain = all(map(is_plain, members))
        region_cache = (are_plain and self._region_cache) or RegionCache(rules)
        self._region_cache = region_cache if are_plain else None
        return solve_group(rules, self.plan.end.deadline, region_cache)

    def _request_at(
        self, request: Request, at: Entry | None, pin: Entry | None, channels: Names | None
    ) -> Request:
        copy = replace(request, installed=self._installed(at) if at else None)
        if request.candidates.switch:
            channels = channels or request.candidates.channels
            copy = replace(copy, candidates=replace(copy.candidates, channels=channels, switch=()))
        copy = self.plan.routes.scope.heading_for_targets(replace(copy, ambition=Ambition.BEST))
        return replace(copy, range=parse_range(pin.bundle.version, "request")) if pin else copy


class _PlannedStep:
    def __init__(
        self,
        rehearsal: _Rehearsal,
        before: Places,
        after: Places,
        channels: Mapping[Request, Names],
    ) -> None:
        self._rehearsal = rehearsal
        self._channels = channels
        self._before = before
        self._after = after
        self._known: dict[tuple[Request, ...], _Deviation] = {}
        self.advisable = [r for r, entry in after.items() if entry is None or entry.bundle.version]

    def resolve(self, advised: list[Request]) -> _Deviation:
        key = tuple(advised)
        if key not in self._known:
            self._known[key] = self._resolve(advised)
        return self._known[key]

    def next_to_advise(self, outcome: _Deviation, advised: list[Request]) -> Request | None:
        """A request that would fail comes first, because it may hold the others back."""

        def urgency(request: Request) -> tuple[bool, bool, bool]:
            planned = self._after[request]
            is_misplaced = _bundle(outcome.places[request]) is not _bundle(planned)
            fails = request in outcome.failing
            return fails and planned is None, fails and is_misplaced, fails or is_misplaced

        possible = [r for r in self.advisable if r not in advised and any(urgency(r))]
        return max(possible, key=urgency, default=None)

    def advice(self, request: Request, without: _Deviation) -> Advice:
        entry = self._after[request]
        if entry is None:
            return Postpone(request)
        unaided = None if request in without.failed else without.places[request]
        kind = Pin if request in self._before else RequestDependency
        return kind(request, entry, unaided)

    def _resolve(self, advised: list[Request]) -> _Deviation:
        plan, copy_of = self._rehearsal.plan, self._rehearsal.copy
        before, after, channels = self._before, self._after, self._channels.get
        copies = {r: copy_of(r, before[r], None, channels(r)) for r in before if r not in advised}
        copies |= {r: copy_of(r, before.get(r), after[r], channels(r)) for r in advised if after[r]}
        orphans = plan.routes.scope.orphans
        solution = self._rehearsal.resolve([*copies.values(), *orphans])
        by_package = {entry.bundle.package: entry for entry in solution.entries}
        places = {request: solution.chosen(copy) for request, copy in copies.items()}
        for request in after.keys() - copies.keys():
            is_dependency = isinstance(request, ImplicitSubscription)
            places[request] = by_package.get(request.package) if is_dependency else None
        wanted = {entry.bundle for entry in after.values() if entry}
        wanted |= {orphan.installed.bundle for orphan in orphans}
        failed = [r for r, copy in copies.items() if copy in solution.failed]
        return _Deviation(
            places,
            failed,
            wanted ^ {entry.bundle for entry in solution.entries},
            [request for request in failed if request not in plan.end.failed],
        )


def _is_first_choice(
    plan: GroupPlan, request: Request, before: Places, entry: Entry | None
) -> bool:
    """Whether nothing ranks above the planned entry, which spares resolving the step.

    This exists for the benchmark row "plan community".
    """
    offer, current = plan.routes.offer(request), before.get(request)
    if current is None or entry is None or offer.contenders or request.targets:
        return False
    if not request.admits(entry.bundle):
        return False
    successors = plan.routes.graph(request).successors(current.bundle)
    onward = [successor for successor in successors if request.admits(successor.bundle)]
    if entry is current or not onward:
        return not onward
    if entry is not onward[0]:
        return False
    staying_is_last = isinstance(request.candidates, InChannelOrder) and not request.force
    return staying_is_last or offer.ranked.index(entry) < offer.ranked.index(current)


def _as_installed(entry: Entry) -> Installed:
    """The entry once it is installed and healthy."""
    slots = entry.slots if isinstance(entry, ClusterEntry) else ()
    return Installed(entry.bundle, entry.catalog, entry.channel, slots=slots)


def _bundle(entry: Entry | None) -> Bundle | None:
    return entry.bundle if entry else None
