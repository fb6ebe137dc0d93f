"""``plan``: the whole way to the best state that can be reached."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Unpack

from resolver.input.options import Options
from resolver.kinds.registry import context_of
from resolver.kube.inventory import Objects
from resolver.report.plans import plan_result
from resolver.results.models import Plan
from resolver.timing.lateness import whole
from variables.model.catalog import Catalog


def plan(catalogs: Iterable[Catalog], objects: Objects, **options: Unpack[Options]) -> Plan:
    """Find the fewest safe steps to the best state that can be reached.

    A range constrains the end state only. Present holds become warnings. Raises InputError, and
    a Timeout whose ``result`` has the scopes that were planned in time. A plan is the shortest.
    """
    context = context_of(catalogs, objects, options)
    return whole(plan_result(context), context.settings.deadline)
