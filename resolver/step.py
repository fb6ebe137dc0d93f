"""``resolve``: the next safe step."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Unpack

from resolver import cautions, status
from resolver.conflicts import conflicts_of
from resolver.explain.phrases import plain
from resolver.fields import Json
from resolver.options import Options
from resolver.run import Objects, start
from resolver.selections import Selections, in_order
from variables.catalog import Catalog

if TYPE_CHECKING:
    from resolver.results import Result


def resolve(catalogs: Iterable[Catalog], objects: Objects, **options: Unpack[Options]) -> Result:
    """Decide the next safe step for every request among the Kubernetes objects.

    A request that cannot be met is a conflict in the result, and the others are still resolved.
    The inputs are not modified, and their order does not matter. Any number of threads may call
    this with the same catalogs. Raises InputError and Timeout.
    """
    from resolver.results import (
        Result,
    )  # the command line does without pydantic, which is slow to import

    return Result.model_validate(decide(catalogs, objects, options))


def decide(catalogs: Iterable[Catalog], objects: Objects, options: Options) -> Json:
    """The fields of the Result."""
    run = start(catalogs, objects, options)
    context = run.context
    scopes = [Selections(settlement) for settlement in run.settlements]
    conflicts = conflicts_of(run)
    failures = {request: c["message"] for c in conflicts for request in c["requests"]}
    warnings = context.warnings.union(*map(cautions.about_step, scopes))
    return {
        "resolved": not conflicts,
        "selections": in_order(row for scope in scopes for row in scope.rows.values()),
        "conflicts": conflicts,
        "updates": list(status.updates(context.inventory, scopes, failures, context.settings.now)),
        "retire": sorted(context.retire),
        "warnings": sorted(map(plain, warnings)),
    }
