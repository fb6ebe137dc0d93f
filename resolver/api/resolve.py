"""``resolve``: the next safe step."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, Unpack

from resolver.api.inputs.cluster import Cluster, context_for
from resolver.api.inputs.sources import as_list
from resolver.common.errors import FieldError, InputError
from resolver.common.options import Options, reusable
from resolver.common.results import Result
from resolver.common.schedule import raise_if_partial
from resolver.explain.report.assessment import Assessment, Focus
from resolver.explain.report.step import step_result
from resolver.kube.kinds.registry import RESOURCES
from resolver.kube.objects import alongside
from resolver.kube.objects.inventory import Inventory, Objects
from resolver.kube.objects.resources import CSV
from variables.model.catalog import Catalog


def resolve(
    catalogs: Cluster | Iterable[Catalog],
    objects: Objects | None = None,
    *,
    only: Iterable[str] = (),
    **options: Unpack[Options],
) -> Result:
    """Decide the next safe step for every request of a Cluster, or among Kubernetes objects.

    A request that cannot be met is a conflict in the result, and the others are still resolved.
    Whatever else stops an operator, such as a failed InstallPlan, is among the ``problems``.
    ``only`` narrows the result to some packages, requests or CSVs, and to what they depend on.
    The inputs are not modified, and their order does not matter. Any number of threads may call
    this with the same inputs. Raises InputError, and a Timeout whose ``result`` has the scopes
    that were resolved in time.
    """
    options = reusable(options)
    names = as_list(only)
    assessment = Assessment(context_for(catalogs, objects, options))
    focus = Focus(assessment, names) if names else None
    if focus and focus.unknown and assessment.schedule.has_every_answer:
        raise InputError(focus.unknown[0])
    result = step_result(assessment, focus)
    if isinstance(catalogs, Cluster) and catalogs.before:
        from resolver.explain.report.gate import judged

        before = step_result(Assessment(catalogs.before.context(options)))
        # A manifest may break an operator that is not asked about.
        after = step_result(assessment) if focus else result
        result = judged(result, before, after, catalogs.invocation)
    return raise_if_partial(result, assessment.schedule.deadline)


def annotate_crd(
    crd: Mapping[str, Any], csv: Mapping[str, Any], objects: Objects
) -> dict[str, Any]:
    """A copy of the CRD with an installed-alongside entry for ``csv``, to apply with that CSV.

    Entries whose CSV is not among ``objects``, or is a copy, are pruned. Raises InputError.
    """
    try:
        return alongside.annotated(
            dict(crd), CSV.identify(dict(csv)).ref, Inventory(objects, RESOURCES)
        )
    except FieldError as error:
        raise InputError(f"annotate_crd: {error}") from None
