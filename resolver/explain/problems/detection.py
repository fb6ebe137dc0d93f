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
from resolver.explain.problems.diagnosis import DetectorInput, Diagnosis

_DETECTORS: tuple[Callable[[DetectorInput], Iterable[Diagnosis]], ...] = (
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
    # The last two read ``inputs.found``.
    olm_resolution.disagreements,
    approvals.approvals,
)


def diagnose(inputs: DetectorInput) -> list[Diagnosis]:
    """Run every detector. The most severe diagnosis comes first."""
    if not inputs.is_blank:
        for detect in _DETECTORS:
            inputs.found += list(detect(inputs))
        inputs.reader.warnings += installs.overdue(inputs)
        inputs.found.sort(key=_order)
    return inputs.found


def _order(one: Diagnosis) -> tuple[int, str, int, str]:
    first, codes = one.objects[0], get_args(ProblemCode)
    namespace = first.name if first.kind == "Namespace" else first.namespace
    return SEVERITIES.index(one.severity), namespace, codes.index(one.code), str(first)
