"""Running the detectors. Each module of ``detectors`` is found there."""

from __future__ import annotations

import pkgutil
from importlib import import_module
from typing import get_args

from resolver.common.codes import SEVERITIES, ProblemCode
from resolver.explain.problems import detectors
from resolver.explain.problems.detector_input import DetectorInput
from resolver.explain.problems.diagnosis import DETECTORS, Diagnosis, Round

for module in pkgutil.iter_modules(detectors.__path__):
    import_module(f"{detectors.__name__}.{module.name}")


def diagnose(inputs: DetectorInput) -> list[Diagnosis]:
    """The most severe diagnosis comes first."""
    for one in () if inputs.is_blank else Round:
        inputs.add([diagnosis for detect in DETECTORS[one] for diagnosis in detect(inputs)])
    inputs.found.sort(key=_order)
    return inputs.found


def _order(one: Diagnosis) -> tuple[int, str, int, str, str]:
    first, codes = one.objects[0], get_args(ProblemCode)
    namespace = first.name if first.kind == "Namespace" else first.namespace
    return (
        SEVERITIES.index(one.severity),
        namespace,
        codes.index(one.code),
        str(first),
        one.lines[0],
    )
