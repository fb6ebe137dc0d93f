"""``resolve``: the next safe step."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Unpack

from resolver.input.options import Options
from resolver.kinds.registry import context_of
from resolver.kube.inventory import Objects
from resolver.report.assessment import Assessment
from resolver.report.step import step_result
from resolver.results.models import Result
from resolver.timing.lateness import whole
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
    return whole(step_result(Assessment(context)), context.settings.deadline)
