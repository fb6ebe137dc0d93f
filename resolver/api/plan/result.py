"""``plan``: the whole way to the best state that can be reached."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple, Unpack

from resolver.api.plan.moves import Adviser, GroupSteps, side_by_side, steps_of
from resolver.api.plan.request_edits import RequestEdits
from resolver.common import phrases
from resolver.common.options import Options
from resolver.common.results import Conflict, Plan, Selection
from resolver.common.schedule import Part, Schedule, raise_if_partial
from resolver.common.warnings import (
    AnyWarning,
    EndsBeforeAvoided,
    HoldAssumedOver,
    RangeNeedsApproval,
)
from resolver.explain.conflicts.messages import one_line
from resolver.explain.conflicts.narrator import narrate
from resolver.explain.conflicts.warnings import worded
from resolver.explain.fixes.trials import Trials
from resolver.explain.report import warnings
from resolver.explain.report.conflicts import distinct, with_fixes
from resolver.explain.report.hop_warnings import HopWarnings
from resolver.explain.report.missing_input import missing_input
from resolver.explain.report.selections import (
    in_order,
    selection_of,
    why_it_and_no_better,
    why_stands,
)
from resolver.explain.report.warnings import Breach, in_any_step
from resolver.kube.kinds.context import Context, Reading
from resolver.kube.kinds.registry import KINDS, context_of, read
from resolver.kube.objects.inventory import Objects
from variables.model.bundles import Entry, Installed
from variables.model.catalog import Catalog
from variables.model.dropped_crds import has_loss_ahead
from variables.model.refs import Ref
from variables.model.requests import Request
from variables.model.scope import Scope
from variables.planning.group_plan import GroupPlan
from variables.planning.planner import plan_scope, who_fails_to_plan
from variables.solving.explained import ExplainedSolution
from variables.solving.failures import RegionCache
from variables.solving.keep_reasons import ahead_of
from variables.solving.solution import Solution
from variables.staged_planning.cheapest import with_fewest_switches


class _Told(NamedTuple):
    """The plan of one group, in words."""

    plan: GroupPlan
    steps: GroupSteps
    end: list[Selection]


def plan_result(context: Context) -> Plan:
    context = context.for_planning(context.settings.switch_channels or ())
    reading, schedule = read(context), context.schedule()
    adviser, breaches = Adviser(context, reading), list[Breach]()

    def told(scope: Scope) -> list[_Told]:
        plans = list(map(with_fewest_switches, plan_scope(scope, schedule.deadline)))
        schedule.enter("explaining")
        breaches.extend(in_any_step(context, scope))
        edits = RequestEdits(context)
        return [_Told(one, steps_of(one, adviser, edits), _end_of(one, edits)) for one in plans]

    by_scope = schedule.answers({scope: Part.of(scope) for scope in reading.scopes}, told)
    groups = [group for groups in by_scope.values() for group in groups]
    failures = distinct(failure for group in groups for failure in group.plan.end.failures)
    found = [
        *missing_input(context, reading, failures),
        *_unread_ranges(context, reading),
        *breaches,
    ]
    of_hops = HopWarnings(context.inventory)
    found += (warning for group in groups for warning in _warnings(group.plan, of_hops))
    conflicts = conflicts_of(context, [group.plan for group in groups], schedule)
    return Plan(
        resolved=not conflicts and schedule.has_every_answer,
        steps=side_by_side([group.steps for group in groups]),
        selections=in_order(selection for group in groups for selection in group.end),
        conflicts=conflicts,
        warnings=worded(found),
        unfinished=schedule.unfinished,
    )


def conflicts_of(
    context: Context, plans: Sequence[GroupPlan], schedule: Schedule
) -> list[Conflict]:
    failures = distinct(failure for plan in plans for failure in plan.end.failures)
    return with_fixes(Trials(context, [plan.end for plan in plans], _who_fails), failures, schedule)


def _who_fails(
    context: Context, scope: Scope, region_cache: RegionCache | None, until: Collection[Ref]
) -> Solution:
    return who_fails_to_plan(scope, context.settings.deadline, region_cache, until)


def _end_of(plan: GroupPlan, edits: RequestEdits) -> list[Selection]:
    plan.end.find_causes()
    explained = ExplainedSolution(plan.end)
    return [_ending(plan, explained, entry, edits) for entry in explained.entries]


def _ending(
    plan: GroupPlan, explained: ExplainedSolution, entry: Entry, edits: RequestEdits
) -> Selection:
    """Its edits take back a pin that can go, and make a change of channel that no move needed."""
    found = selection_of(explained, entry, _why_it_ends(plan, explained, entry))
    update: dict[str, object] = {}
    for request in (m for m in explained.members.get(entry, ()) if isinstance(m, Request)):
        if not has_loss_ahead(explained.scope, request, [entry]):
            edits.pin(request, None)
        if request.candidates.switch and (channels := plan.last_channels.get(request.ref)):
            last = plan.places[-1][request]
            update["channel"] = last.channel if last and last.channel in channels else channels[0]
            if edits.follow(request, channels):
                update["message"] = f"{found.message}; change its channel to {channels[0]}"
    if changes := edits.take():
        update["edits"] = changes
    return found.model_copy(update=update) if update else found


def _why_it_ends(plan: GroupPlan, explained: ExplainedSolution, entry: Entry) -> str:
    request = explained.member_of(entry)
    if not isinstance(request, Request):
        return why_it_and_no_better(explained, entry)
    if entry is request.installed:
        return why_stands(explained, entry)
    hops = sum(old[request] is not new[request] for old, new in pairwise(plan.places))
    if request.installed and hops > 1:
        message = f"{hops} hops from {phrases.version_of(request.installed.bundle)}"
    else:
        message = why_stands(explained, entry)
    moves = plan.end.rules.moves
    better = [e for e in ahead_of(moves, request, entry) if request.admits(e.bundle)]
    if better and (cause := explained.obstacles.to_choice(better, request, before=entry)):
        further = phrases.versions(phrases.spans_of(e.bundle for e in better))
        return f"{message}; cannot go on to {further}: {one_line(narrate(cause))}"
    return message


def _unread_ranges(context: Context, reading: Reading) -> Iterator[RangeNeedsApproval]:
    for request in (r for scope in reading.scopes for r in scope.requests if r.range is not None):
        if not KINDS[request.ref.kind].reads_annotations(context.inventory[request.ref]):
            yield RangeNeedsApproval(request.ref, str(request.range))


def _warnings(plan: GroupPlan, of_hops: HopWarnings) -> Iterator[AnyWarning]:
    scope = plan.routes.scope
    for member in scope.members:
        if member.installed and member.hold:
            yield HoldAssumedOver(member.installed.bundle, member.hold)
    for entry in plan.end.entries:
        yield from warnings.deprecations(scope, entry)
    yield from _before_avoided(plan)
    for request in dict.fromkeys([*scope.requests, *plan.places[-1]]):
        way = (entry for entry, _ in groupby(places.get(request) for places in plan.places))
        arrivals = [entry for entry in way if entry and not isinstance(entry, Installed)]
        yield from of_hops.along(scope, request, arrivals)
    for before, after in pairwise(plan.places):
        for request, old in before.items():
            if old and (new := after.get(request)) and new is not old:
                yield from warnings.named_downgrade(request, old, new)


def _before_avoided(plan: GroupPlan) -> Iterator[EndsBeforeAvoided]:
    policy = plan.routes.scope.policy
    for request, end in plan.places[-1].items() if policy and policy.avoids else ():
        if policy and end and end is not request.installed:
            onward = (e.bundle for e in plan.routes.graph(request).successors(end.bundle))
            usable = (b for b in onward if request.admits(b) and not policy.forbidding(b))
            if avoided := next((b for b in usable if policy.avoiding(b) is not None), None):
                yield EndsBeforeAvoided(request.ref, end.bundle, avoided)


def plan(catalogs: Iterable[Catalog], objects: Objects, **options: Unpack[Options]) -> Plan:
    """Find the fewest safe steps to the best state that can be reached.

    A range constrains the end state only. Present holds become warnings. Raises InputError, and
    a Timeout whose ``result`` has the scopes that were planned in time. A plan is the shortest.
    """
    context = context_of(catalogs, objects, options)
    return raise_if_partial(plan_result(context), context.settings.deadline)
