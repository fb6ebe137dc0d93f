"""Where OLM v0, which knows nothing of the caller's rules, would break them by itself."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise

from resolver.kinds.context import Context
from resolver.kinds.registry import KINDS
from resolver.results.warnings import OlmIgnoresPolicy, OlmIgnoresRequirement
from variables.model.bundles import Entry
from variables.model.moves import OneStep
from variables.model.scope import Scope
from variables.planning.planner import plan_scope
from variables.solving.rules import Rules
from variables.solving.solution import solve

Breach = OlmIgnoresPolicy | OlmIgnoresRequirement


def in_next_step(context: Context, scope: Scope) -> Iterator[Breach]:
    if _is_left_to_olm(context, scope):
        unaided = solve(Rules.of(OneStep(scope.with_policy(None))), context.settings.deadline)
        yield from _breaches(scope, [scope.installed, list(unaided.entries)])


def in_any_step(context: Context, scope: Scope) -> Iterator[Breach]:
    if _is_left_to_olm(context, scope):
        plans = list(plan_scope(scope.with_policy(None), context.settings.deadline))
        steps = range(max(len(plan.states) for plan in plans))
        states = [[e for p in plans for e in p.states[min(n, len(p.states) - 1)]] for n in steps]
        yield from _breaches(scope, states)


def _is_left_to_olm(context: Context, scope: Scope) -> bool:
    objects = (context.inventory[request.ref] for request in scope.requests)
    unread = (not KINDS[obj.ref.kind].reads_annotations(obj) for obj in objects)
    return scope.policy is not None and scope.namespace is not None and any(unread)


def _breaches(scope: Scope, states: Sequence[Sequence[Entry]]) -> Iterator[Breach]:
    """Only the first bundle of each package that breaks a rule."""
    assert scope.policy and scope.namespace is not None
    bundles, told = [[entry.bundle for entry in state] for state in states], set[str]()
    for before, after in pairwise(bundles):
        for bundle, rule in scope.policy.broken_by([b for b in after if b not in before], before):
            if rule.rule != "require" and bundle.package not in told:
                told.add(bundle.package)
                yield OlmIgnoresPolicy(scope.namespace, bundle, rule, package=bundle.package)
    for bundle in bundles[-1]:
        for needs in scope.policy.requirements(bundle.package):
            if not any(map(needs.matches, bundles[-1])):
                yield OlmIgnoresRequirement(scope.namespace, needs.fact, package=bundle.package)
