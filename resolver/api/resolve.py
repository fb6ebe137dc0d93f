"""``resolve``: the next safe step."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Unpack

from resolver.common.options import Options
from resolver.common.results import Result
from resolver.common.schedule import raise_if_partial
from resolver.explain.report.assessment import Assessment
from resolver.explain.report.step import step_result
from resolver.kube.kinds.registry import context_of
from resolver.kube.objects.inventory import Objects
from variables.model.catalog import Catalog


def resolve(catalogs: Iterable[Catalog], objects: Objects, **options: Unpack[Options]) -> Result:
    """Decide the next safe step for every request among the Kubernetes objects.

    A request that cannot be met is a conflict in the result, and the others are still resolved.
    Whatever else stops an operator, such as a failed InstallPlan, is among the ``problems``.
    The inputs are not modified, and their order does not matter. Any number of threads may call
    this with the same catalogs. Raises InputError, and a Timeout whose ``result`` has the scopes
    that were resolved in time.
    """
    context = context_of(catalogs, objects, options)
    return raise_if_partial(step_result(Assessment(context)), context.settings.deadline)
