"""The moves of each step of a plan, with the advice that makes ``resolve`` take them."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple, assert_never

from resolver.api.plan.request_edits import RequestEdits
from resolver.common.phrases import version_of
from resolver.common.results import Selection
from resolver.explain.report.selections import in_order, selection, why_arrives, with_remark
from resolver.kube.kinds.context import Context, Reading
from resolver.kube.kinds.registry import KINDS
from variables.model.bundles import Entry, Installed
from variables.model.dropped_crds import has_loss_ahead, runs_on
from variables.model.refs import Ref
from variables.model.requests import Ambition, ImplicitSubscription, Request
from variables.model.scope import Scope
from variables.planning.advice import Advice, FixFirst, Pin, Postpone, RequestDependency, Steering
from variables.planning.group_plan import GroupPlan, Places
from variables.solving.explained import needs_among

_FIX_FIRST = "fix the conflicts first, or resolve would take a different step"


def advice_sentence(
    advice: Pin | RequestDependency | Postpone, name: str, scope: Scope, is_ambiguous: bool
) -> str:
    """``name`` is the request's on the command line, and ambiguous if other scopes have it."""
    place = f"namespace {scope.namespace}" if scope.namespace else "the cluster scope"
    where = f" in {place}" if is_ambiguous else ""
    match advice:
        case Postpone():
            return f"do not request {name}{where} before this step is done"
        case Pin(_, entry, unaided):
            needed, otherwise = f"--pin {name}={entry.bundle.version}{where}", "fail"
        case RequestDependency(_, entry, unaided):
            needed, otherwise = f"the request {name}@{entry.bundle.version}", "not install it"
            needed += where if scope.namespace else " as a ClusterExtension"
        case _:
            assert_never(advice)
    if unaided and unaided.bundle is entry.bundle:
        otherwise = "take a different step"
    elif unaided:
        verb = "keep" if isinstance(unaided, Installed) else "take"
        otherwise = f"{verb} {version_of(unaided.bundle)}"
    return f"needs {needed}, or resolve would {otherwise}"


def advice_for_olm(advice: Pin | RequestDependency, scope: Scope) -> str:
    """For a namespace that OLM runs, where a pin has no effect."""
    package, version = advice.entry.bundle.package, version_of(advice.entry.bundle)
    if isinstance(advice, RequestDependency):
        return (
            f"needs a Subscription to {package} in namespace {scope.namespace}, with the "
            f"startingCSV {advice.entry.bundle.name} and installPlanApproval: Manual"
        )
    text = f"needs `opresolve upgrade`, which holds {package} to {version}"
    unaided = advice.unaided
    if unaided and unaided.bundle is not advice.entry.bundle:
        verb = "keep" if isinstance(unaided, Installed) else "take"
        text += f", because OLM would {verb} {version_of(unaided.bundle)}"
    return text


class GroupSteps(NamedTuple):
    moves: list[list[Selection]]
    afterwards: str
    """A group with a conflict may need advice to stay where it ends, while others still move."""


def steps_of(plan: GroupPlan, adviser: Adviser, edits: RequestEdits) -> GroupSteps:
    steering = Steering(plan)
    moves = [
        list(_moves(steering, number, adviser, edits)) for number in range(1, len(plan.states))
    ]
    advice = steering.advice(-1, -1) if plan.end.failures and adviser.is_needed else []
    return GroupSteps(moves, "; ".join(adviser.sentence(a, plan.routes.scope) for a in advice))


def side_by_side(groups: Sequence[GroupSteps]) -> list[list[Selection]]:
    together = zip_longest(*(group.moves for group in groups), fillvalue=())
    steps = [in_order(move for moves in step for move in moves) for step in together]
    for group in groups:
        for moves in steps[len(group.moves) :] if group.afterwards else ():
            moves[-1] = with_remark(moves[-1], group.afterwards)
    return steps


class Adviser:
    """Words advice in the names that the command line takes."""

    def __init__(self, context: Context, reading: Reading) -> None:
        self._inventory = context.inventory
        self.is_needed = not context.invocation.is_steered
        self.advised: set[Ref] = set()
        """The requests that it has said to change."""
        self._run_by_olm = {one.name for one in reading.namespaces if one.is_run_by_olm}
        self._scopes_with = Counter(
            name for scope in reading.scopes for name in set(map(self._name, scope.requests))
        )

    def is_obeyed(self, scope: Scope) -> bool:
        """Whether a pin has any effect there."""
        return scope.namespace not in self._run_by_olm

    def sentence(self, advice: Advice, scope: Scope) -> str:
        if isinstance(advice, FixFirst):
            return _FIX_FIRST
        self.advised.add(advice.request.ref)
        if not self.is_obeyed(scope) and not isinstance(advice, Postpone):
            return advice_for_olm(advice, scope)
        name = self._name(advice.request)
        own = int(not isinstance(advice.request, ImplicitSubscription))
        return advice_sentence(advice, name, scope, is_ambiguous=self._scopes_with[name] > own)

    def _name(self, request: Request) -> str:
        if isinstance(request, ImplicitSubscription):
            return request.package
        return KINDS[request.ref.kind].name_of(self._inventory[request.ref])


def _moves(
    steering: Steering, number: int, adviser: Adviser, edits: RequestEdits
) -> Iterator[Selection]:
    plan = steering.plan
    before, after = plan.places[number - 1 : number + 1]
    moves, movers = plan.end.rules.moves, _movers(before, after)
    needs = needs_among(plan.end.rules, plan.states[number])
    notes: defaultdict[Entry, list[str]] = defaultdict(list)
    pins: defaultdict[Entry, list[Pin]] = defaultdict(list)
    for advice in steering.advice(number - 1, number) if adviser.is_needed else ():
        # Advice that makes an operator wait is told beside a move that it makes room for.
        own = None if isinstance(advice, FixFirst) else after[advice.request]
        beside = own if own in movers else next(iter(movers))
        notes[beside].append(adviser.sentence(advice, moves.scope))
        if isinstance(advice, Pin) and adviser.is_obeyed(moves.scope):
            pins[beside].append(advice)
    for entry, request in movers.items():
        pinned = {pin.request for pin in pins[entry]}
        for mover in (r for r in after if after[r] is entry and r not in pinned):
            way = (place for later in plan.places[number:] if (place := later.get(mover)))
            is_held = has_to_stay_pinned(moves.scope, mover, [*way])
            edits.pin(mover, str(entry.bundle.version) if is_held else None)
        for pin in pins[entry]:
            edits.pin(pin.request, str(pin.entry.bundle.version))
        if edits.follow(request, plan.channels[number].get(request, request.candidates.channels)):
            notes[entry].insert(0, f"change its channel to {entry.channel} first")
        old, needed = before.get(request), needs.get(entry, ())
        owner = request if request in before else None  # a new dependency has no request yet
        why = why_arrives(moves, owner, old, entry, needed)
        yield selection(moves, owner, old, entry, needed, why, notes[entry], edits=edits.take())


def has_to_stay_pinned(scope: Scope, request: Request, way: Sequence[Entry]) -> bool:
    """Whether OLM v1 would lose data on the way or after it, or go past a goal of the plan."""
    if scope.namespace is not None:
        return False
    stops_short = request.targets or request.ambition is not Ambition.BEST
    return has_loss_ahead(scope, request, way) or bool(
        stops_short and (way[1:] or runs_on(scope, request, way[-1]))
    )


def _movers(before: Places, after: Places) -> dict[Entry, Request]:
    """Who moves to each entry. Of several, one that had something installed is named."""
    movers: dict[Entry, Request] = {}
    for request, entry in after.items():
        if entry and entry is not before.get(request):
            first = movers.setdefault(entry, request)
            if before.get(request) and not before.get(first):
                movers[entry] = request
    return movers
