"""From the plan of each group to one Plan."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise

from constraints import Deadline
from resolver.explain import phrases
from resolver.explain.advice import advice_sentence
from resolver.explain.messages import one_line
from resolver.explain.narrator import narrate
from resolver.explain.warnings import worded
from resolver.kinds.context import Context, Reading
from resolver.kinds.registry import KINDS
from resolver.report import warnings
from resolver.report.conflicts import conflicts_of
from resolver.report.selections import Standing, in_order, needs_among, selection, why_arrives
from resolver.results.models import Plan, Selection
from resolver.results.warnings import AnyWarning, BrokenOnTheWay, HoldAssumedOver
from variables.model.bundles import Entry
from variables.model.requests import Request
from variables.model.scope import Scope
from variables.planning.advice import Advice, advice_for
from variables.planning.group_plan import GroupPlan
from variables.planning.planner import nearest, plan_scope
from variables.planning.routes import ImplicitSubscription
from variables.solving.keep_reasons import ahead_of
from variables.solving.solution import Solution


def plan_result(context: Context, reading: Reading) -> Plan:
    deadline = context.settings.deadline
    plans = [plan for scope in reading.scopes for plan in plan_scope(scope, deadline)]
    adviser = _Adviser(context, reading)
    steps: defaultdict[int, list[Selection]] = defaultdict(list)
    end: list[Selection] = []
    found = list(reading.warnings)
    for plan in plans:
        for number in range(1, len(plan.states)):
            steps[number] += _step(plan, number, adviser)
        standing = Standing(plan.end)
        end += (standing.selection(e, _why_it_ends(plan, standing, e)) for e in standing.entries)
        found += _warnings(plan)
    conflicts = conflicts_of(context, [plan.end for plan in plans], _any_plan)
    return Plan(
        resolved=not conflicts,
        steps=[in_order(steps[number]) for number in sorted(steps)],
        selections=in_order(end),
        conflicts=conflicts,
        warnings=worded(found),
    )


def _any_plan(scope: Scope, deadline: Deadline) -> list[Solution]:
    return [plan.end for plan in plan_scope(scope, deadline, nearest)]


class _Adviser:
    """Words advice in the names that the command line takes."""

    def __init__(self, context: Context, reading: Reading) -> None:
        self._inventory = context.inventory
        self._scopes_with = Counter(
            name for scope in reading.scopes for name in set(map(self._name, scope.requests))
        )

    def sentence(self, advice: Advice, scope: Scope) -> str:
        name = self._name(advice.request)
        own = int(not isinstance(advice.request, ImplicitSubscription))
        return advice_sentence(advice, name, scope, is_ambiguous=self._scopes_with[name] > own)

    def _name(self, request: Request) -> str:
        if isinstance(request, ImplicitSubscription):
            return request.package
        return KINDS[request.ref.kind].name_of(self._inventory[request.ref])


def _step(plan: GroupPlan, number: int, adviser: _Adviser) -> Iterator[Selection]:
    before, after = plan.places[number - 1 : number + 1]
    moves = plan.end.rules.moves
    needs = needs_among(plan.end.rules, plan.states[number])
    movers: dict[Entry, Request] = {}
    for request, entry in after.items():
        # Of requests that share an entry, the first that had something installed is named.
        is_move = entry and entry is not before.get(request)
        if entry and is_move and (entry not in movers or not before.get(movers[entry])):
            movers[entry] = request if before.get(request) else movers.get(entry, request)
    notes: defaultdict[Entry | None, list[str]] = defaultdict(list)
    for advice in advice_for(plan, before, after):
        # Advice that makes an operator wait is told beside a move that it makes room for.
        about = after[advice.request]
        beside = about if about in movers else next(iter(movers), None)
        notes[beside].append(adviser.sentence(advice, moves.scope))
    for entry, request in movers.items():
        mover, old, needed = (
            request if request in before else None,
            before.get(request),
            needs.get(entry, ()),
        )
        message = "; ".join([why_arrives(moves, mover, old, entry, needed), *notes[entry]])
        yield selection(moves, mover, old, entry, needed, message)


def _why_it_ends(plan: GroupPlan, standing: Standing, entry: Entry) -> str:
    request = standing.member_of(entry)
    if not isinstance(request, Request) or entry is request.installed:
        return standing.why(entry)
    hops = sum(old[request] is not new[request] for old, new in pairwise(plan.places))
    if request.installed and hops > 1:
        message = f"{hops} hops from {phrases.version_of(request.installed.bundle)}"
    else:
        message = standing.why(entry)
    moves = plan.end.rules.moves
    better = [e for e in ahead_of(moves, request, entry) if request.admits(e.bundle)]
    if better and (cause := standing.obstacles.to_choice(better, request, before=entry)):
        further = phrases.versions(phrases.spans_of(e.bundle for e in better))
        return f"{message}; cannot go on to {further}: {one_line(narrate(cause))}"
    return message


def _warnings(plan: GroupPlan) -> Iterator[AnyWarning]:
    scope = plan.routes.scope
    for member in scope.members:
        if member.installed and member.hold:
            yield HoldAssumedOver(member.installed.bundle, member.hold)
    for entry in plan.end.entries:
        yield from warnings.deprecations(scope, entry)
    for entry, step in plan.late_repairs():
        yield BrokenOnTheWay(entry.bundle, step)
    for before, after in pairwise(plan.places):
        for request, old in before.items():
            if old and (new := after.get(request)) and new is not old:
                yield from warnings.named_downgrade(request, old, new)
