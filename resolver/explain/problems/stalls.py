"""The default: an operator that should move is stuck, unless OLM shows progress."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from resolver.common.phrases import duration
from resolver.common.warnings import CodedWarning, warning
from resolver.explain.fixes.proposals import Proposal
from resolver.explain.problems.detector_input import DetectorInput
from resolver.explain.problems.diagnosis import Diagnosis
from resolver.kube.kinds.context import Context
from resolver.kube.objects import times
from resolver.kube.objects.conditions import timestamp
from resolver.kube.objects.objects import KubeObject
from resolver.kube.objects.resources import CATALOG_SOURCE, CLUSTER_CATALOG
from resolver.kube.objects.times import Times
from variables.model.refs import Ref
from variables.model.requests import Member, Request

PATIENCE = timedelta(minutes=20)
"""Longer than OLM v0 may take to look at a namespace again by itself."""

READ_THE_LOG = "no cause is known; read the log of {}"
OF_THE_CATALOG = "it is not known since when the cluster's own catalog has had the bundle"
_MOST_STEPS = 5


class OpenTask(NamedTuple):
    """Something that OLM has yet to finish."""

    what: str
    """The end of "OLM has made no progress with ..."."""
    members: Sequence[Member]
    objects: Sequence[Ref]
    evidence: Sequence[str]
    times: Times
    """The signs of progress, and of whatever may have set the task."""
    doubt: str = ""
    """Why the task may be younger than all of those times."""
    remedies: Iterable[Proposal] = ()


def judged(inputs: DetectorInput, tasks: Iterable[OpenTask]) -> Iterator[Diagnosis]:
    """An error for each task that has been idle too long, or a warning if that cannot be told."""
    not_begun: list[OpenTask] = []
    for task in tasks:
        since = times.latest(task.times)
        idle = inputs.present - since if since and inputs.present else None
        if since and idle is not None and idle < PATIENCE:
            if inputs.context.settings.now - since >= PATIENCE and task.doubt != OF_THE_CATALOG:
                inputs.reader.warnings.append(_under_way_in_a_dump(task, since))
        elif task.doubt == OF_THE_CATALOG:
            not_begun.append(task)
        elif since and idle and not task.doubt:
            yield _stalled(task, since, idle)
        else:
            yield _undated(task)
    if not_begun:
        yield _undated(_as_one(not_begun))


def _stalled(task: OpenTask, since: datetime, idle: timedelta) -> Diagnosis:
    how_long = f"for {duration(idle)}, since {timestamp(since)}"
    lines = [f"OLM has made no progress with {task.what} {how_long}.", *task.evidence]
    return Diagnosis("stalled", lines, task.members, task.objects, task.remedies)


def _undated(task: OpenTask) -> Diagnosis:
    lines = [
        f"OLM shows no progress with {task.what}, but the input cannot show since when.",
        task.doubt or "its objects have no timestamps",
        *task.evidence,
        f"if it is still so in {duration(PATIENCE)}, it is stuck",
    ]
    return Diagnosis("stalled", lines, task.members, task.objects, task.remedies, "warning")


def _as_one(tasks: Sequence[OpenTask]) -> OpenTask:
    """A catalog that is newer than the cluster's makes steps due everywhere at once."""
    if len(tasks) == 1:
        return tasks[0]
    members = [member for task in tasks for member in task.members]
    evidence = [task.evidence[0] for task in tasks[:_MOST_STEPS]]
    evidence += [f"and {len(tasks) - _MOST_STEPS} more"] if len(tasks) > _MOST_STEPS else []
    return OpenTask(f"{len(members)} steps that are due", members, (), evidence, (), OF_THE_CATALOG)


def _under_way_in_a_dump(task: OpenTask, since: datetime) -> CodedWarning:
    text = (
        f"OLM last made progress with {task.what} at {timestamp(since)}, and the dump does not "
        "say how much later it was taken. Give that time with --now."
    )
    return warning("undated-dump", text, *(member.ref for member in task.members))


def progress_of_workloads(inputs: DetectorInput, owner: KubeObject) -> Iterator[datetime | None]:
    for deployment in inputs.inventory.deployments_of(owner):
        yield from (*times.changes_of(deployment), *times.within(deployment.data.get("status")))


def is_as_olm_sees_it(context: Context, request: Request) -> bool:
    """False if the step comes of what is only tried in this run."""
    invocation, kinds = context.invocation, (CATALOG_SOURCE.kind, CLUSTER_CATALOG.kind)
    applied = (ref.name for ref in invocation.applied if ref.kind in kinds)
    names = {catalog.name for catalog, _ in request.candidates.catalogs}
    is_tried = invocation.is_unseen(request.ref) or names & {*invocation.tried_catalogs, *applied}
    return not is_tried and context.settings.successors == "legacy"


def is_from_the_cluster(request: Request) -> bool:
    """False if a catalog of the request was given, and so may be newer than the cluster's own."""
    return all(catalog.source for catalog, _ in request.candidates.catalogs)
