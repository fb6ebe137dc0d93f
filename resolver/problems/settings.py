"""Settings of a request that do nothing, or that do harm if they are left on."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from resolver.fixes.proposals import Harm, Proposal, name_of
from resolver.kinds.registry import KINDS
from resolver.kube import edits, subscriptions
from resolver.kube.annotations import FORCE_ANNOTATION, RANGE_ANNOTATION, our_annotations
from resolver.kube.objects import KubeObject
from resolver.problems.diagnoses import ForceRepeats, IgnoredAnnotation
from resolver.problems.survey import Survey
from variables.model.refs import Ref
from variables.model.requests import Request
from variables.solving.standing import Standing

_RANGE, _FORCE = RANGE_ANNOTATION.path[-1], FORCE_ANNOTATION.path[-1]


def ignored_annotations(survey: Survey) -> Iterator[IgnoredAnnotation]:
    invocation = survey.context.invocation
    from_flags = {_RANGE: invocation.pinned, _FORCE: invocation.forced}
    for site in survey.sites:
        for request, obj in site.seen_by_olm:
            keys = [key for key in our_annotations(obj) if obj.ref not in from_flags.get(key, ())]
            if keys and subscriptions.is_run_by_olm(obj):
                remedies = _manual_approval(request, obj) if _RANGE in keys else ()
                yield IgnoredAnnotation(
                    keys, objects=[obj.ref], members=[request], remedies=remedies
                )


def repeating_forces(survey: Survey) -> Iterator[ForceRepeats]:
    forced: defaultdict[Ref, list[tuple[Standing, Request]]] = defaultdict(list)
    for standing, request in survey.requests():
        if request.force and request.ref not in survey.context.invocation.forced:
            forced[request.ref].append((standing, request))
    for ref, found in forced.items():
        again = [(standing, request) for standing, request in found if _repeats(standing, request)]
        if again and (installed := again[0][1].installed):
            machines = [s.scope.machine for s, _ in again if s.scope.machine]
            # Until every machine has the image, the force may still be needed.
            remedies = _without_force(survey, *again[0]) if len(again) == len(found) else ()
            members = [request for _, request in again]
            yield ForceRepeats(
                installed.bundle, machines, objects=[ref], members=members, remedies=remedies
            )


def _manual_approval(request: Request, obj: KubeObject) -> Iterator[Proposal]:
    if not subscriptions.is_manual(obj):
        summary = (
            f"make {name_of(request)} Manual, and approve only what is within the range; every "
            f"InstallPlan in {obj.ref.namespace} then waits for approval"
        )
        change = subscriptions.APPROVAL.patch("Manual")
        yield Proposal(Harm.RETARGET, summary, [edits.patch(obj, change)])


def _repeats(standing: Standing, request: Request) -> bool:
    new, old = standing.solution.chosen(request), request.installed
    return bool(new and old and new is not old and request.reinstalls(old.bundle, new.bundle))


def _without_force(survey: Survey, standing: Standing, request: Request) -> Iterator[Proposal]:
    if edit := KINDS[request.ref.kind].clear_force(survey.inventory, survey.inventory[request.ref]):
        proposal = Proposal(Harm.REPAIR, f"remove the force from {name_of(request)}", [edit])
        for proven, after in survey.trials.that_work(
            [proposal], standing.solution.rules, [request]
        ):
            if not after.arrival(request.ref):
                yield proven
