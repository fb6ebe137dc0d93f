"""The list of detectors."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import get_args

from resolver.common.codes import SEVERITIES, ProblemCode
from resolver.explain.problems import (
    approvals,
    hazards,
    health,
    installs,
    olm_resolution,
    prerequisites,
    settings,
    upgrades,
)
from resolver.explain.problems.detector_input import DetectorInput
from resolver.explain.problems.diagnoses import AnyDiagnosis

_DETECTORS: tuple[Callable[[DetectorInput], Iterable[AnyDiagnosis]], ...] = (
    installs.failed_plans,
    installs.failed_subscriptions,
    installs.stopped_extensions,
    installs.missing_csvs,
    health.unhealthy,
    health.unmet_requirements,
    health.terminating,
    prerequisites.catalogs_down,
    prerequisites.catalogs_missing,
    prerequisites.groups_missing,
    hazards.hazards,
    hazards.data_losses,
    olm_resolution.stopped_neighbours,
    upgrades.stranded,
    upgrades.platform_blockers,
    settings.ignored_annotations,
    settings.repeating_forces,
)


def diagnose(inputs: DetectorInput) -> list[AnyDiagnosis]:
    """The most severe first, and then by the object to act on."""
    if inputs.is_blank:
        return []
    found = [diagnosis for detect in _DETECTORS for diagnosis in detect(inputs)]
    # These two depend on what the others have found.
    found += list(olm_resolution.disagreements(inputs, found))
    found += list(approvals.approvals(inputs, found))
    inputs.reader.warnings += installs.overdue(
        inputs, {ref for one in found for ref in one.objects}
    )
    return sorted(found, key=_place)


def _place(one: AnyDiagnosis) -> tuple[int, str, int, str]:
    first = one.objects[0]
    namespace = first.name if first.kind == "Namespace" else first.namespace
    return (
        SEVERITIES.index(one.severity),
        namespace,
        get_args(ProblemCode).index(one.code),
        str(first),
    )
