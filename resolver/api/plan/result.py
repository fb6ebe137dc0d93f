"""``plan``: the whole way to the best state that can be reached."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import groupby, pairwise
from typing import NamedTuple, Unpack

from constraints import Deadline
from resolver.api.inputs.cluster import Cluster, context_for
from resolver.api.plan.departures import departures
from resolver.api.plan.moves import Adviser, GroupSteps, has_to_stay_pinned, side_by_side, steps_of
from resolver.api.plan.request_edits import RequestEdits
from resolver.api.plan.steps import Steps, assumptions, left_by_upgrade
from resolver.common import phrases
from resolver.common.options import Options, reusable
from resolver.common.phrases import title, version_of
from resolver.common.results import Conflict, Plan, Selection
from resolver.common.schedule import Part, Schedule, raise_if_partial
from resolver.common.warnings import CodedWarning, warning
from resolver.explain.conflicts.messages import one_line
from resolver.explain.conflicts.narrator import narrate
from resolver.explain.fixes.trials import Trials
from resolver.explain.report.assessment import Assessment
from resolver.explain.report.conflicts import distinct, with_fixes
from resolver.explain.report.hops import Hops, deprecations
from resolver.explain.report.selections import (
    NO_MOVE,
    in_order,
    selection,
    selection_of,
    why_stands,
    with_remark,
)
from resolver.explain.report.step import step_result
from resolver.explain.report.warnings import (
    Shown,
    is_policy_unenforced,
    missing_input,
    policy_breaches,
)
from resolver.kube.kinds.context import Context, Reading
from resolver.kube.kinds.registry import KINDS, for_planning, read
from resolver.kube.objects.inventory import Objects
from variables.model.bundles import Entry, Installed
from variables.model.catalog import Catalog
from variables.model.refs import Ref
from variables.model.requests import Ambition, Request
from variables.model.scope import Scope
from variables.planning.group_plan import GroupPlan
from variables.planning.planner import plan_scope, who_fails_to_plan
from variables.solving.explained import ExplainedSolution
from variables.solving.failures import RegionCache
from variables.solving.keep_reasons import KeepReason, ahead_of
from variables.solving.solution import Solution
from variables.staged_planning.cheapest import with_fewest_switches


class _Told(NamedTuple):
    """The plan of one group, in words."""

    plan: GroupPlan
    steps: GroupSteps
    end: list[Selection]


def plan_result(context: Context, today: Callable[[], Assessment] | None = None) -> Plan:
    """``today`` gives the context's assessment. It is called only if the plan comes to need it."""
    today = today or cache(partial(Assessment, context))
    found = list(left_by_upgrade(context))
    context = for_planning(context, context.settings.switch_channels or ())
    reading, schedule = read(context), context.schedule()
    adviser = Adviser(context, reading)

    def told(scope: Scope) -> list[_Told]:
        plans = plans_of(scope, schedule.deadline)
        schedule.enter("explaining")
        if is_policy_unenforced(context, scope):
            found.extend(policy_breaches(scope, _states_without_policy(scope, schedule)))
        edits = RequestEdits(context)
        return [_Told(one, steps_of(one, adviser, edits), _end_of(one, edits)) for one in plans]

    by_scope = schedule.answers({scope: Part.of(scope) for scope in reading.scopes}, told)
    groups = [group for groups in by_scope.values() for group in groups]
    plans, steps = [group.plan for group in groups], Steps(context)
    moves = list(map(steps.step, side_by_side([group.steps for group in groups])))
    end = steps.end(in_order(selection for group in groups for selection in group.end))
    conflicts = conflicts_of(context, plans, schedule, today)
    failures = distinct(failure for plan in plans for failure in plan.end.failures)
    found += (*missing_input(context, reading, failures), *_unread_ranges(context, reading))
    found += departures(context, reading, plans)
    found += (one for plan in plans for one in (*end_deprecations(plan), *_before_avoided(plan)))
    ways = [way for scope, some in by_scope.items() for g in some for way in hops_in(scope, g.plan)]
    found = steps.warnings(by_scope, ways, found, adviser.advised)
    found += assumptions(today, context, by_scope, found)
    return Plan(
        resolved=not conflicts and schedule.has_every_answer,
        steps=moves,
        selections=end,
        conflicts=conflicts,
        unfinished=schedule.unfinished,
        **Shown(context, found).fields,
    )


def plans_of(scope: Scope, deadline: Deadline) -> list[GroupPlan]:
    return list(map(with_fewest_switches, plan_scope(scope, deadline)))


def conflicts_of(
    context: Context,
    plans: Sequence[GroupPlan],
    schedule: Schedule,
    today: Callable[[], Assessment],
) -> list[Conflict]:
    failures = distinct(failure for plan in plans for failure in plan.end.failures)
    trials = Trials(context, [plan.end for plan in plans], _who_fails)
    return with_fixes(trials, failures, schedule, today)


def _states_without_policy(scope: Scope, schedule: Schedule) -> list[list[Entry]]:
    plans = plan_scope(scope.with_policy(None), schedule.deadline)
    steps = range(max(len(plan.states) for plan in plans))
    return [[e for p in plans for e in p.states[min(n, len(p.states) - 1)]] for n in steps]


def _who_fails(
    context: Context, scope: Scope, region_cache: RegionCache | None, until: Collection[Ref]
) -> Solution:
    return who_fails_to_plan(scope, context.settings.deadline, region_cache, until)


def _end_of(plan: GroupPlan, edits: RequestEdits) -> list[Selection]:
    plan.end.find_causes()
    explained = ExplainedSolution(plan.end)
    return [_ending(plan, explained, entry, edits) for entry in explained.operators]


def _ending(
    plan: GroupPlan, explained: ExplainedSolution, entry: Entry, edits: RequestEdits
) -> Selection:
    """The end of one operator. The edits lift a spare pin, or make a last change of channel."""
    if _is_sufficient(explained, entry):
        member, needs = explained.named.get(entry), explained.needs.get(entry, ())
        kept = KeepReason("Sufficient")
        found = selection(explained.moves, member, entry, entry, needs, NO_MOVE, kept=kept)
    else:
        found = selection_of(explained, entry, *_why_it_ends(plan, explained, entry))
    update: dict[str, object] = {}
    for request in (m for m in explained.members.get(entry, ()) if isinstance(m, Request)):
        if not has_to_stay_pinned(explained.scope, request, [entry]):
            edits.pin(request, None)
        if request.candidates.switch and (channels := plan.last_channels.get(request.ref)):
            last = plan.places[-1][request]
            update["channel"] = last.channel if last and last.channel in channels else channels[0]
            if edits.follow(request, channels):
                found = with_remark(found, f"change its channel to {channels[0]}")
    if changes := edits.take():
        update["edits"] = changes
    return found.model_copy(update=update) if update else found


def _is_sufficient(explained: ExplainedSolution, entry: Entry) -> bool:
    """Whether the entry stays only because its request asks for no more."""
    request = explained.named.get(entry)
    if not isinstance(request, Request) or request.ambition is Ambition.BEST:
        return False
    kept = explained.kept.get(request)
    return bool(kept and kept.entries and kept.code in ("UpToDate", "Blocked"))


def _why_it_ends(
    plan: GroupPlan, explained: ExplainedSolution, entry: Entry
) -> tuple[str, list[str]]:
    """The reason, and remarks. With no reason, ``selection_of`` finds both."""
    request = explained.named.get(entry)
    if not isinstance(request, Request):
        return "", []
    why = why_stands(explained, entry)
    if entry is request.installed:
        return why, []
    hops = sum(old[request] is not new[request] for old, new in pairwise(plan.places))
    if request.installed and hops > 1:
        why = f"{hops} hops from {version_of(request.installed.bundle)}"
    moves = plan.end.rules.moves
    better = [e for e in ahead_of(moves, request, entry) if request.admits(e.bundle)]
    is_eager = request.ambition is Ambition.BEST
    if (
        better
        and is_eager
        and (cause := explained.obstacles.to_choice(better, request, before=entry))
    ):
        further = phrases.versions(phrases.spans_of(e.bundle for e in better))
        return why, [f"cannot go on to {further}: {one_line(narrate(cause))}"]
    return why, []


def hops_in(scope: Scope, plan: GroupPlan) -> Iterator[Hops]:
    for request in dict.fromkeys([*plan.routes.scope.requests, *plan.places[-1]]):
        stops = (entry for entry, _ in groupby(places.get(request) for places in plan.places))
        yield Hops(scope, request, [e for e in stops if e and not isinstance(e, Installed)])


def end_deprecations(plan: GroupPlan) -> Iterator[CodedWarning]:
    owners = {entry: request for request, entry in plan.places[-1].items()}
    for entry in plan.end.entries:
        yield from deprecations(plan.routes.scope, owners.get(entry), entry)


def _unread_ranges(context: Context, reading: Reading) -> Iterator[CodedWarning]:
    for request in (r for scope in reading.scopes for r in scope.requests if r.range is not None):
        if not KINDS[request.ref.kind].reads_annotations(context.inventory[request.ref]):
            text = (
                f"OLM does not read the range {request.range} of {request.ref}. "
                "`opresolve upgrade` holds it to this plan, which Manual approval alone cannot."
            )
            yield warning("olm-differs", text, request.ref)


def _before_avoided(plan: GroupPlan) -> Iterator[CodedWarning]:
    """An upgrade to an avoided bundle comes before staying, so only a pin keeps the plan's end."""
    policy = plan.routes.scope.policy
    for request, end in plan.places[-1].items() if policy and policy.avoids else ():
        if policy and end and end is not request.installed:
            onward = (e.bundle for e in plan.routes.graph(request).successors(end.bundle))
            usable = (b for b in onward if request.admits(b) and not policy.forbidding(b))
            if avoided := next((b for b in usable if policy.avoiding(b) is not None), None):
                text = (
                    f"The plan ends at {title(end.bundle)}, because {version_of(avoided)} is "
                    f"avoided. To keep {request.ref} from going on, pin it once it is there: "
                    f"--pin {end.bundle.package}={end.bundle.version}."
                )
                yield warning("avoided", text, request.ref, package=request.package)


def plan(
    catalogs: Cluster | Iterable[Catalog],
    objects: Objects | None = None,
    **options: Unpack[Options],
) -> Plan:
    """Find the fewest safe steps to the best state that can be reached.

    A range constrains the end state only. Present holds and errors become warnings. Raises
    InputError, and a Timeout whose ``result`` has the scopes that were planned in time.
    """
    options = reusable(options)
    context = context_for(catalogs, objects, options)
    today = cache(partial(Assessment, context))
    result = plan_result(context, today)
    if isinstance(catalogs, Cluster) and catalogs.before:
        from resolver.explain.report.gate import judged

        then, now = Assessment(catalogs.before.context(options)), today()
        before = plan_result(then.context, lambda: then)
        steps = [step_result(then), step_result(now)]
        result = judged(result, before, result, catalogs.invocation, steps)
    return raise_if_partial(result, context.settings.deadline)
