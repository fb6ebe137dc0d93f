"""Settings of a request that do nothing, or that do harm if they are left on."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from resolver.common.phrases import join_names, placed
from resolver.explain.fixes.proposals import Harm, Proposal, name_of
from resolver.explain.problems.detector_input import DetectorInput
from resolver.explain.problems.diagnosis import Diagnosis, Stops, detector
from resolver.kube.kinds.registry import KINDS
from resolver.kube.objects import edits, subscriptions
from resolver.kube.objects.objects import KubeObject
from resolver.kube.objects.reading import FORCE_ANNOTATION, RANGE_ANNOTATION, our_annotations
from variables.model.refs import Ref
from variables.model.requests import Request
from variables.solving.explained import ExplainedSolution

_RANGE, _FORCE = RANGE_ANNOTATION.path[-1], FORCE_ANNOTATION.path[-1]


@detector()
def ignored_annotations(inputs: DetectorInput) -> Iterator[Diagnosis]:
    invocation = inputs.context.invocation
    from_flags = {_RANGE: invocation.pinned, _FORCE: invocation.forced}
    for state in inputs.namespaces:
        for request, obj in state.seen_by_olm:
            keys = [key for key in our_annotations(obj) if obj.ref not in from_flags.get(key, ())]
            if keys and subscriptions.is_run_by_olm(obj):
                remedies = _manual_approval(request, obj) if _RANGE in keys else ()
                lines = [
                    f"OLM runs {placed(obj.ref)}, and does not read {join_names(keys)}.",
                    "opresolve ignores it too, to match what OLM will do",
                    "with OLM, use manual approval instead of a range, and a reinstall instead "
                    "of force",
                ]
                yield Diagnosis(
                    "ignored-annotation", lines, [request], (), remedies, "warning", Stops.OPERATOR
                )


def _manual_approval(request: Request, obj: KubeObject) -> Iterator[Proposal]:
    if not subscriptions.is_manual(obj):
        summary = (
            f"make {name_of(request)} Manual, and approve only what is within the range; every "
            f"InstallPlan in {obj.ref.namespace} then waits for approval"
        )
        change = subscriptions.APPROVAL.patch("Manual")
        yield Proposal(Harm.RETARGET, summary, [edits.patch(obj, change)])


@detector()
def repeating_forces(inputs: DetectorInput) -> Iterator[Diagnosis]:
    forced: defaultdict[Ref, list[tuple[ExplainedSolution, Request]]] = defaultdict(list)
    for explained, request in inputs.requests():
        if request.force and request.ref not in inputs.context.invocation.forced:
            forced[request.ref].append((explained, request))
    for found in forced.values():
        again = [pair for pair in found if _repeats(*pair)]
        if again and (installed := again[0][1].installed):
            members = [request for _, request in again]
            machines = [one.scope.machine for one, _ in again if one.scope.machine]
            # Until every machine has the image, the force may still be needed.
            remedies = _without_force(inputs, members[0]) if len(again) == len(found) else ()
            where = f" on {join_names(machines)}" if machines else ""
            lines = [
                f"{placed(members[0].ref)} is still forced, and will reinstall on every run.",
                f"{installed.bundle.name} is already installed{where}",
            ]
            yield Diagnosis(
                "force-repeats", lines, members, (), remedies, "warning", Stops.OPERATOR
            )


def _repeats(explained: ExplainedSolution, request: Request) -> bool:
    new, old = explained.solution.chosen(request), request.installed
    return bool(new and old and new is not old and request.reinstalls(old.bundle, new.bundle))


def _without_force(inputs: DetectorInput, request: Request) -> Iterator[Proposal]:
    if edit := KINDS[request.ref.kind].clear_force(inputs.inventory, inputs.inventory[request.ref]):
        proposal = Proposal(Harm.REPAIR, f"remove the force from {name_of(request)}", [edit])
        for proven, trial in inputs.proven([proposal], request):
            if not trial.arrival(request.ref):
                yield proven
