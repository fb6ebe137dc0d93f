"""Our own guards and pins, wherever they hold an operator back."""

from __future__ import annotations

from collections.abc import Iterator

from resolver.common import phrases
from resolver.common.phrases import join_names, placed
from resolver.explain.fixes import guard_edits
from resolver.explain.fixes.proposals import Harm, Proposal, name_of
from resolver.explain.problems.detector_input import DetectorInput, NamespaceState
from resolver.explain.problems.diagnosis import Diagnosis, Stops, detector
from resolver.kube.kinds.olm_v1 import own_range, pinned_by_upgrade, unpinning
from resolver.kube.objects import edits
from resolver.kube.objects.guards import STEP
from variables.model.bundles import Guard

_MOVES_IT = "`opresolve upgrade` has left it, and moves it by itself"
_UNDER_WAY = "`opresolve upgrade` is on its way to {}; if it was stopped, run it again"


@detector()
def guarded_namespaces(inputs: DetectorInput) -> Iterator[Diagnosis]:
    for state in inputs.namespaces:
        for guard in state.scope.guards:
            if not inputs.inventory[guard.objects[0]].terminating:
                yield from (*_unasked(inputs, state, guard), *_holding(inputs, state, guard))


def _holding(inputs: DetectorInput, state: NamespaceState, guard: Guard) -> Iterator[Diagnosis]:
    successors, ref = state.explained.moves.connected, guard.objects[0]
    held = [r for r in state.requests if not all(guard.allows(e.bundle) for e in successors(r))]
    step = STEP.or_default(inputs.inventory[ref].data)
    if held or step:
        limits = (phrases.needs(limit) for r in held for limit in guard.limits(r.package))
        origin = "to go further, commit a new one from `opresolve plan -o lock`"
        lines = [
            f"Namespace {state.name} is held by {phrases.guard(guard)}.",
            f"it allows only {join_names(limits)}" if held else "",
            _UNDER_WAY.format(step) if step else origin if guard.is_lock else _MOVES_IT,
        ]
        members = held or state.requests
        lifting = [guard_edits.deletion(inputs.context, state.scope, guard)]
        trials = inputs.proven(lifting, *members) if members and not step else ()
        remedies = (proven for proven, _ in trials)
        yield Diagnosis("guarded", lines, members, [ref], remedies, "notice", Stops.OPERATOR)


def _unasked(inputs: DetectorInput, state: NamespaceState, guard: Guard) -> Iterator[Diagnosis]:
    """OLM installs a package that a guard names, also after it has been uninstalled."""
    explained, scope = state.explained, state.scope
    needed = {n.requirement for e in explained.operators for n in state.solution.rules.needs(e)}
    unasked = [
        bundle.package
        for entry in explained.solution.arrivals
        if guard.limits((bundle := entry.bundle).package) and entry not in explained.members
        if not any(requirement.matches(bundle) for requirement in needed)
    ]
    if unasked:
        lines = [
            f"OLM will install {join_names(unasked)} in namespace {state.name}, only because "
            f"{phrases.guard(guard)} names it.",
            "that is right only if a later hop needs it",
        ]
        members = explained.members[guard]
        remedy = guard_edits.without(inputs.context, scope, guard, unasked)
        remedies = (proven for proven, _ in inputs.proven([remedy], *members))
        yield Diagnosis("guarded", lines, members, (), remedies, "warning", Stops.OPERATOR)


@detector()
def pinned_extensions(inputs: DetectorInput) -> Iterator[Diagnosis]:
    for one in inputs.extensions:
        if (pin := pinned_by_upgrade(one.obj)) and not one.is_unseen:
            request, step, own = one.request, STEP.or_default(one.obj.data), own_range(one.obj)
            lines = [
                f"{placed(request.ref)} is pinned to {pin}; its own range is {own or 'open'}.",
                _UNDER_WAY.format(step) if step else _MOVES_IT,
            ]
            summary = f"give {name_of(request)} its own range back; OLM then upgrades by itself"
            lifting = [Proposal(Harm.RETARGET, summary, [edits.patch(one.obj, unpinning(one.obj))])]
            remedies = (proven for proven, _ in inputs.proven([] if step else lifting, request))
            yield Diagnosis("guarded", lines, [request], (), remedies, "notice", Stops.OPERATOR)
