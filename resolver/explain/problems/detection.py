"""Running the detectors. Each module of ``detectors`` is found there."""

from __future__ import annotations

import pkgutil
from importlib import import_module

from resolver.explain.problems import detectors
from resolver.explain.problems.detector_input import DetectorInput
from resolver.explain.problems.diagnosis import DETECTORS, Diagnosis, Round, in_order

for module in pkgutil.iter_modules(detectors.__path__):
    import_module(f"{detectors.__name__}.{module.name}")


def diagnose(inputs: DetectorInput) -> list[Diagnosis]:
    """The most severe diagnosis comes first."""
    for one in () if inputs.is_blank else Round:
        inputs.add([diagnosis for detect in DETECTORS[one] for diagnosis in detect(inputs)])
    return in_order(inputs.found)
