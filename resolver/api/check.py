"""``check``: a gate for a catalog, before it ships."""

from __future__ import annotations

from constraints import Deadline
from resolver.checks.catalog import Checkup
from resolver.results.models import Report
from resolver.timing.lateness import whole
from resolver.timing.schedule import Schedule
from variables.model.catalog import Catalog


def check(
    catalog: Catalog, against: Catalog | None = None, *, timeout: float | None = None
) -> Report:
    """Find what is invalid, cannot be installed, or cannot be upgraded in a catalog.

    ``against`` is the released catalog: none of its users may be stranded, and no bundle changed.
    Raises Timeout after ``timeout`` seconds, with the findings until then as its ``result``.
    """
    deadline = Deadline(timeout)
    return whole(Checkup(catalog, against).report(Schedule(deadline, None)), deadline)
