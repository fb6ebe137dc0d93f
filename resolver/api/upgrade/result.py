"""``upgrade``: from the caller's wishes to the events of a run."""

from __future__ import annotations

import math
from collections.abc import Generator, Iterable
from datetime import timedelta
from typing import Unpack

from resolver.api.inputs.cluster import Cluster
from resolver.api.inputs.live import LiveCluster
from resolver.api.inputs.sources import as_list
from resolver.api.upgrade.goal import goal_of
from resolver.api.upgrade.preview import Preview, conclusion
from resolver.api.upgrade.survey import Surveyor
from resolver.common.errors import InputError
from resolver.common.limits import SOAK, STEP_TIMEOUT
from resolver.common.options import Options, reusable
from resolver.common.results import UpgradeEvent


def upgrade(
    cluster: Cluster,
    packages: str | Iterable[str] = (),
    *,
    to: str | None = None,
    dry_run: bool = False,
    soak: float | timedelta = SOAK,
    step_timeout: float | timedelta = STEP_TIMEOUT,
    parallel: int = 1,
    **options: Unpack[Options],
) -> Generator[UpgradeEvent, None, None]:
    """Carry a plan out on a running cluster, one healthy hop at a time. This writes to it.

    Each of ``packages`` is ``PKG[@RANGE]``; with none, every request moves. With ``to``, it takes
    the steps of the present stage on the way to that version of OpenShift. Times are in seconds.

    Nothing happens unless the events are read. The first is ``planned``, and comes before any
    write, so stopping there declines the plan. It comes again if the plan grows. The last is
    ``done``, ``failed`` or ``timed-out``. InputError and Timeout are raised only before any write.
    """
    goal = goal_of(cluster, as_list(packages), to)
    times = _seconds("soak", soak), _seconds("step_timeout", step_timeout)
    if not isinstance(parallel, int) or parallel < 1:
        raise InputError(f"parallel: {parallel!r} is not a positive number")
    if not (dry_run or cluster.provenance.client):
        raise InputError("an upgrade needs the running cluster, and no files: use --cluster alone")
    live = LiveCluster(cluster)
    surveyor = Surveyor(live, goal, reusable(options))

    def events() -> Generator[UpgradeEvent, None, None]:
        live.read_all()
        survey = surveyor.survey()
        preview = Preview(survey)
        yield preview.event()
        if not preview.plan.writes:
            yield from (*preview.locks, conclusion(survey, 0, cluster))
        elif dry_run:
            outcome = "done" if preview.plan.resolved else "failed"
            yield UpgradeEvent(type=outcome, message="This was a dry run, so nothing was written.")
        else:
            from resolver.api.upgrade.run import Pace, Run  # a dry run of files needs no client

            yield from Run(live, surveyor, Pace(*times, parallel)).events(preview)

    return events()


def _seconds(option: str, time: float | timedelta) -> float:
    seconds = time.total_seconds() if isinstance(time, timedelta) else time
    if not isinstance(seconds, int | float) or not 0 <= seconds < math.inf:
        raise InputError(f"{option}: {time!r} is not a number of seconds")
    return seconds
