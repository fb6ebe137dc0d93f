"""ManagedOSImages that would give one machine different images."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations

from resolver.common.phrases import join_names
from resolver.explain.problems.detector_input import DetectorInput
from resolver.explain.problems.diagnosis import Diagnosis, detector, member_names
from resolver.kube.kinds import os_image
from variables.model.bundles import Bundle
from variables.model.refs import Ref
from variables.model.requests import Request
from variables.solving.explained import ExplainedSolution


@detector()
def clashing_images(inputs: DetectorInput) -> Iterator[Diagnosis]:
    """Each image is rolled out by a plan of its own, and neither waits for the other."""
    by_machine = defaultdict(list)
    for explained in (one for one in inputs.solved_scopes if one.scope.machine):
        by_machine[explained.scope.namespace, explained.scope.machine].append(explained)
    clashes: defaultdict[tuple[Ref, ...], list[tuple[ExplainedSolution, ...]]] = defaultdict(list)
    for pair in (pair for some in by_machine.values() for pair in combinations(some, 2)):
        if _pull_apart(*pair):
            clashes[tuple(one.scope.requests[0].ref for one in pair)].append(pair)
    for refs, pairs in clashes.items():
        overlap = os_image.share_a_cluster(*(inputs.inventory[ref] for ref in refs))
        if overlap is False:
            continue
        machines = join_names(pair[0].scope.machine or "" for pair in pairs)
        members = [one.scope.requests[0] for pair in pairs for one in pair]
        lines = [
            f"{member_names(members)} {'clash' if overlap else 'may clash'} on {machines}.",
            *(f"{request.ref.name} installs {_target(request).name}" for request in members[:2]),
            "neither waits for the other, so both may run at once, and the later one wins",
            "" if overlap else "that is so only if their clusterTargets select the same cluster",
            "keep one of them, or keep their nodeSelector or clusterTargets apart",
        ]
        yield Diagnosis("image-clash", lines, members, severity="error" if overlap else "warning")


def _target(request: Request) -> Bundle:
    return request.candidates.given[0].bundle


def _pull_apart(one: ExplainedSolution, other: ExplainedSolution) -> bool:
    """Whether both move the machine, or one moves it off the other's repository, and so back."""
    requests = [one.scope.requests[0], other.scope.requests[0]]
    if not all(request.candidates.given and not request.terminating for request in requests):
        return False
    first, second = map(_target, requests)
    can_undo = first.package != second.package
    moving = bool(one.solution.arrivals) + bool(other.solution.arrivals)
    return first.name != second.name and moving >= (1 if can_undo else 2)
