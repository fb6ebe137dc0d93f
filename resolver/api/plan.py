"""``plan``: the whole way to the best state that can be reached."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Unpack

from resolver.input.options import Options
from resolver.kinds.registry import context_of
from resolver.kube.inventory import Objects
from resolver.report.plans import plan_result
from resolver.results.models import Plan
from variables.model.catalog import Catalog


def plan(catalogs: Iterable[Catalog], objects: Objects, **options: Unpack[Options]) -> Plan:
    """Find the fewest safe steps to the best state that can be reached.

    A range constrains the end state only. Present holds become warnings. Raises InputError, and
    Timeout if the search does not end in time: a plan that is returned is the shortest.
    """
    return plan_result(context_of(catalogs, objects, options))
