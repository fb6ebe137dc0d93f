"""The default: an operator that should move is stuck, unless OLM shows progress."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from enum import StrEnum
from typing import NamedTuple

from resolver.common.phrases import duration, join_names
from resolver.common.warnings import CodedWarning, warning
from resolver.explain.fixes.proposals import Proposal
from resolver.explain.problems.detector_input import GRACE_PERIOD, DetectorInput
from resolver.explain.problems.diagnosis import Diagnosis
from resolver.kube.kinds.context import Context
from resolver.kube.objects import times
from resolver.kube.objects.conditions import timestamp
from resolver.kube.objects.health import OBSERVED
from resolver.kube.objects.objects import GENERATION, KubeObject
from resolver.kube.objects.resources import CATALOG_KINDS
from resolver.kube.objects.times import Times
from variables.model.refs import Ref
from variables.model.requests import Member, Request

PATIENCE = timedelta(minutes=20)
"""Longer than OLM v0 may take to look at a namespace again by itself."""

READ_THE_LOG = "no cause is known; read the log of {}"
_MOST_STEPS = 5


class Doubt(StrEnum):
    """Why a task may be younger than all of its times, and what would settle that."""

    NO_TIMES = "its objects have no timestamps"
    CATALOG = (
        "the catalog here may be newer than the cluster's; --cluster without -c reads what the "
        "cluster serves"
    )
    UNRECORDED = (
        "only managedFields would show when it was last changed; use --cluster, or dump with "
        "--show-managed-fields"
    )


class OpenTask(NamedTuple):
    """Something that OLM has yet to finish."""

    what: str
    """The end of "OLM has made no progress with ..."."""
    members: Sequence[Member]
    objects: Sequence[Ref]
    evidence: Sequence[str]
    times: Times
    """The signs of progress, and of whatever may have set the task."""
    doubt: Doubt | None = None
    remedies: Iterable[Proposal] = ()


def judged(inputs: DetectorInput, tasks: Iterable[OpenTask]) -> Iterator[Diagnosis]:
    """An error for each task that has been idle too long, or a warning if that cannot be told."""
    now, not_begun, recent = inputs.context.settings.now, list[OpenTask](), list[OpenTask]()
    for task in tasks:
        since = times.latest(task.times)
        idle = inputs.present - since if since and inputs.present else None
        if since and idle is not None and idle < PATIENCE:
            if since - now > GRACE_PERIOD:
                inputs.reader.warnings.append(_from_the_future(task, since, now))
            elif now - since >= PATIENCE and task.doubt is not Doubt.CATALOG:  # --now cannot help
                recent.append(task)
        elif task.doubt is Doubt.CATALOG:
            not_begun.append(task)
        elif since and idle and not task.doubt:
            yield _stalled(task, since, idle)
        else:
            yield _undated(task)
    if not_begun:
        yield _undated(_as_one(not_begun))
    if recent and inputs.present:
        inputs.reader.warnings.append(_under_way_in_a_dump(recent, inputs.present))


def _stalled(task: OpenTask, since: datetime, idle: timedelta) -> Diagnosis:
    how_long = f"for {duration(idle)}, since {timestamp(since)}"
    lines = [f"OLM has made no progress with {task.what} {how_long}.", *task.evidence]
    return Diagnosis("stalled", lines, task.members, task.objects, task.remedies)


def _undated(task: OpenTask) -> Diagnosis:
    lines = [
        f"OLM shows no progress with {task.what}, but the input cannot show since when.",
        *task.evidence,
        f"it is stuck if that has lasted {duration(PATIENCE)}",
        task.doubt or Doubt.NO_TIMES,
    ]
    return Diagnosis("stalled", lines, task.members, task.objects, task.remedies, "warning")


def _as_one(tasks: Sequence[OpenTask]) -> OpenTask:
    """A catalog that is newer than the cluster's makes steps due everywhere at once."""
    if len(tasks) == 1:
        return tasks[0]
    members = [member for task in tasks for member in task.members]
    evidence = [task.evidence[0] for task in tasks[:_MOST_STEPS]]
    evidence += [f"and {len(tasks) - _MOST_STEPS} more"] if len(tasks) > _MOST_STEPS else []
    return OpenTask(f"{len(members)} steps that are due", members, (), evidence, (), Doubt.CATALOG)


def _under_way_in_a_dump(tasks: Sequence[OpenTask], newest: datetime) -> CodedWarning:
    text = (
        f"OLM has yet to finish {join_names(task.what for task in tasks)}. The dump ends at "
        f"{timestamp(newest)}, and does not say how much later it was taken. Give that time with "
        "--now."
    )
    return warning("undated-dump", text, *(m.ref for task in tasks for m in task.members))


def _from_the_future(task: OpenTask, since: datetime, now: datetime) -> CodedWarning:
    text = (
        f"OLM was at work on {task.what} at {timestamp(since)}, but the present is taken to be "
        f"{timestamp(now)}. Correct --now, or the clock."
    )
    return warning("undated-dump", text, *(member.ref for member in task.members))


def doubt_about_workloads(inputs: DetectorInput, *owners: KubeObject) -> Doubt | None:
    """A Deployment that has just been edited has only old times in its status."""
    for one in (one for owner in owners for one in inputs.inventory.deployments_of(owner)):
        is_ahead = 0 < OBSERVED.or_default(one.data) < GENERATION.or_default(one.data)
        if is_ahead and not any(times.edits_of(one)):
            return Doubt.UNRECORDED
    return None


def progress_of_workloads(inputs: DetectorInput, owner: KubeObject) -> Iterator[datetime | None]:
    for deployment in inputs.inventory.deployments_of(owner):
        yield from (*times.changes_of(deployment), *times.within(deployment.data.get("status")))


def is_as_olm_sees_it(context: Context, request: Request) -> bool:
    """False if the step comes of what is only tried in this run."""
    invocation = context.invocation
    applied = (ref.name for ref in invocation.applied if ref.kind in CATALOG_KINDS)
    names = {catalog.name for catalog, _ in request.candidates.catalogs}
    is_tried = invocation.is_unseen(request.ref) or names & {*invocation.tried_catalogs, *applied}
    return not is_tried and context.settings.successors == "legacy"


def has_served_catalogs(request: Request) -> bool:
    return all(catalog.is_as_served for catalog, _ in request.candidates.catalogs)
