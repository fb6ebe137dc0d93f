"""``check``: a gate for a catalog, before it ships."""

from __future__ import annotations

from constraints import Deadline
from resolver.checks.catalog import check_catalog
from resolver.results.models import Report
from resolver.timing.lateness import whole
from resolver.timing.schedule import Schedule
from variables.model.catalog import Catalog


def check(
    catalog: Catalog, against: Catalog | None = None, *, timeout: float | None = None
) -> Report:
    """Find what is invalid, cannot be installed, or cannot be upgraded in a catalog.

    ``against`` is an older catalog: its entries that have no way to the head here are stranded.
    Raises Timeout after ``timeout`` seconds, with the findings until then as its ``result``.
    """
    deadline = Deadline(timeout)
    return whole(check_catalog(catalog, against, Schedule(deadline, None)), deadline)
