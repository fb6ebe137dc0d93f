"""``why``: why a package is installed and not moving, or why a version was not chosen."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Unpack

from resolver.input.options import Options
from resolver.kinds.registry import context_of
from resolver.kube.inventory import Objects
from resolver.questions.answer import answer
from resolver.report.assessment import Assessment
from resolver.report.focus import Focus
from resolver.results.models import Answer
from resolver.timing.lateness import whole
from variables.model.catalog import Catalog


def why(
    catalogs: Iterable[Catalog],
    objects: Objects,
    package: str,
    version: str | None = None,
    **options: Unpack[Options],
) -> Answer:
    """Explain the next step for one package or, given a version, why that one is not chosen.

    ``package`` may also be the name of a request or of a CSV, and ``version`` that of a bundle.
    The answer covers each scope that has the package, and carries its problems and warnings.
    Raises InputError and Timeout.
    """
    assessment = Assessment(context_of(catalogs, objects, options))
    found = answer(assessment, Focus(assessment, [package]), package, version)
    return whole(found, assessment.schedule.deadline)
