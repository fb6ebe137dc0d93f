"""The moves of each step of a plan, with the advice that makes ``resolve`` take them."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from resolver.explain.advice import MEND_FIRST, advice_for_olm, advice_sentence
from resolver.explain.phrases import clip, escape_controls
from resolver.kinds.context import Context, Reading
from resolver.kinds.registry import KINDS
from resolver.report.selections import in_order, selection, why_arrives
from resolver.results.models import Selection
from variables.model.bundles import Entry
from variables.model.requests import Request
from variables.model.scope import Scope
from variables.planning.advice import Advice, MendFirst, Postpone, advice_for
from variables.planning.group_plan import GroupPlan, Places
from variables.planning.routes import ImplicitSubscription
from variables.solving.standing import needs_among


def steps_of(
    plans: Sequence[GroupPlan], context: Context, reading: Reading
) -> list[list[Selection]]:
    adviser = _Adviser(context, reading)
    steps: list[list[Selection]] = [
        [] for _ in range(1, max((len(p.states) for p in plans), default=0))
    ]
    for plan in plans:
        for number in range(1, len(plan.states)):
            steps[number - 1] += _moves(plan, number, adviser)
    steps = list(map(in_order, steps))
    # A group with a conflict may need advice to stay where it ends, while others still move.
    for plan in plans:
        later = steps[len(plan.states) - 1 :]
        if plan.end.failures and later:
            advice = advice_for(plan, plan.places[-1], plan.places[-1])
            if notes := "".join(f"; {adviser.sentence(one, plan.routes.scope)}" for one in advice):
                for moves in later:
                    message = clip(moves[-1].message + escape_controls(notes))
                    moves[-1] = moves[-1].model_copy(update={"message": message})
    return steps


class _Adviser:
    """Words advice in the names that the command line takes."""

    def __init__(self, context: Context, reading: Reading) -> None:
        self._inventory = context.inventory
        self._run_by_olm = {one.name for one in reading.namespaces if one.is_run_by_olm}
        self._scopes_with = Counter(
            name for scope in reading.scopes for name in set(map(self._name, scope.requests))
        )

    def sentence(self, advice: Advice, scope: Scope) -> str:
        if isinstance(advice, MendFirst):
            return MEND_FIRST
        if scope.namespace in self._run_by_olm and not isinstance(advice, Postpone):
            return advice_for_olm(advice, scope)
        name = self._name(advice.request)
        own = int(not isinstance(advice.request, ImplicitSubscription))
        return advice_sentence(advice, name, scope, is_ambiguous=self._scopes_with[name] > own)

    def _name(self, request: Request) -> str:
        if isinstance(request, ImplicitSubscription):
            return request.package
        return KINDS[request.ref.kind].name_of(self._inventory[request.ref])


def _moves(plan: GroupPlan, number: int, adviser: _Adviser) -> Iterator[Selection]:
    before, after = plan.places[number - 1 : number + 1]
    moves, movers = plan.end.rules.moves, _movers(before, after)
    needs = needs_among(plan.end.rules, plan.states[number])
    notes: defaultdict[Entry, list[str]] = defaultdict(list)
    for advice in advice_for(plan, before, after):
        # Advice that makes an operator wait is told beside a move that it makes room for.
        own = None if isinstance(advice, MendFirst) else after[advice.request]
        beside = own if own in movers else next(iter(movers))
        notes[beside].append(adviser.sentence(advice, moves.scope))
    for entry, request in movers.items():
        old, needed = before.get(request), needs.get(entry, ())
        owner = request if request in before else None  # a new dependency has no request yet
        message = "; ".join([why_arrives(moves, owner, old, entry, needed), *notes[entry]])
        yield selection(moves, owner, old, entry, needed, message)


def _movers(before: Places, after: Places) -> dict[Entry, Request]:
    """Who moves to each entry. Of several, one that had something installed is named."""
    movers: dict[Entry, Request] = {}
    for request, entry in after.items():
        if entry and entry is not before.get(request):
            first = movers.setdefault(entry, request)
            if before.get(request) and not before.get(first):
                movers[entry] = request
    return movers
