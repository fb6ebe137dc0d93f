"""From the plan of each group to one Plan."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

from resolver.explain import phrases
from resolver.explain.messages import one_line
from resolver.explain.narrator import narrate
from resolver.explain.warnings import worded
from resolver.fixes.trials import Trials
from resolver.kinds.context import Context, Reading
from resolver.kinds.registry import KINDS, read
from resolver.report import warnings
from resolver.report.blind_spots import blind_spots
from resolver.report.conflicts import conflicts_of
from resolver.report.plan_steps import steps_of
from resolver.report.selections import in_order, selection_of, why_it_and_no_better, why_stands
from resolver.results.models import Plan, Selection
from resolver.results.warnings import AnyWarning, HoldAssumedOver, RangeNeedsApproval
from variables.model.bundles import Entry
from variables.model.requests import Request
from variables.planning.group_plan import GroupPlan
from variables.planning.planner import plan_scope, who_fails_to_plan
from variables.solving.keep_reasons import ahead_of
from variables.solving.standing import Standing


def plan_result(context: Context) -> Plan:
    context = context.for_planning()
    reading, deadline = read(context), context.settings.deadline
    plans = [plan for scope in reading.scopes for plan in plan_scope(scope, deadline)]
    end: list[Selection] = []
    failures = [failure for plan in plans for failure in plan.end.failures]
    found = [*blind_spots(context, reading, failures), *_unread_ranges(context, reading)]
    for plan in plans:
        standing = Standing(plan.end)
        end += (
            selection_of(standing, e, _why_it_ends(plan, standing, e)) for e in standing.entries
        )
        found += _warnings(plan)
    conflicts = conflicts_of(
        Trials(context, [plan.end for plan in plans], who_fails_to_plan), failures
    )
    return Plan(
        resolved=not conflicts,
        steps=steps_of(plans, context, reading),
        selections=in_order(end),
        conflicts=conflicts,
        warnings=worded(found),
    )


def _why_it_ends(plan: GroupPlan, standing: Standing, entry: Entry) -> str:
    request = standing.member_of(entry)
    if not isinstance(request, Request):
        return why_it_and_no_better(standing, entry)
    if entry is request.installed:
        return why_stands(standing, entry)
    hops = sum(old[request] is not new[request] for old, new in pairwise(plan.places))
    if request.installed and hops > 1:
        message = f"{hops} hops from {phrases.version_of(request.installed.bundle)}"
    else:
        message = why_stands(standing, entry)
    moves = plan.end.rules.moves
    better = [e for e in ahead_of(moves, request, entry) if request.admits(e.bundle)]
    if better and (cause := standing.obstacles.to_choice(better, request, before=entry)):
        further = phrases.versions(phrases.spans_of(e.bundle for e in better))
        return f"{message}; cannot go on to {further}: {one_line(narrate(cause))}"
    return message


def _unread_ranges(context: Context, reading: Reading) -> Iterator[RangeNeedsApproval]:
    for request in (r for scope in reading.scopes for r in scope.requests if r.range is not None):
        if not KINDS[request.ref.kind].reads_annotations(context.inventory[request.ref]):
            yield RangeNeedsApproval(request.ref, str(request.range))


def _warnings(plan: GroupPlan) -> Iterator[AnyWarning]:
    scope = plan.routes.scope
    for member in scope.members:
        if member.installed and member.hold:
            yield HoldAssumedOver(member.installed.bundle, member.hold)
    for entry in plan.end.entries:
        yield from warnings.deprecations(scope, entry)
    for before, after in pairwise(plan.places):
        for request, old in before.items():
            if old and (new := after.get(request)) and new is not old:
                yield from warnings.named_downgrade(request, old, new)
