"""The default: an operator that should move is stuck, unless OLM shows progress."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from resolver.common.phrases import duration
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
OF_THE_CATALOG = "it is not known since when the cluster's catalog has had that bundle"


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
    for task in tasks:
        since = times.latest(task.times)
        idle = inputs.present - since if since and inputs.present else None
        if idle is not None and idle < PATIENCE:
            continue
        if since and idle and not task.doubt:
            start = (
                f"OLM has made no progress with {task.what} for {duration(idle)}, since "
                f"{timestamp(since)}."
            )
            yield Diagnosis(
                "stalled", [start, *task.evidence], task.members, task.objects, task.remedies
            )
        else:
            lines = [
                f"OLM shows no progress with {task.what}, but the input cannot show since when.",
                task.doubt or "its objects have no timestamps",
                *task.evidence,
                f"if it is still so in {duration(PATIENCE)}, it is stuck",
            ]
            yield Diagnosis("stalled", lines, task.members, task.objects, task.remedies, "warning")


def progress_of_workloads(inputs: DetectorInput, owner: KubeObject) -> Iterator[datetime | None]:
    for deployment in inputs.inventory.deployments_of(owner):
        yield from (*times.changes_of(deployment), *times.within(deployment.data.get("status")))


def is_as_olm_sees_it(context: Context, request: Request) -> bool:
    """False if the step comes of what is only tried in this run."""
    invocation, names = context.invocation, _catalogs_of(request)
    tried = (
        ref.name
        for ref in invocation.applied
        if ref.kind in (CATALOG_SOURCE.kind, CLUSTER_CATALOG.kind)
    )
    is_tried = invocation.is_unseen(request.ref) or names & {*invocation.tried_catalogs, *tried}
    return not is_tried and context.settings.successors == "legacy"


def is_given(context: Context, request: Request) -> bool:
    return not _catalogs_of(request).isdisjoint(context.invocation.given_catalogs)


def _catalogs_of(request: Request) -> set[str]:
    return {catalog.name for catalog, _ in request.candidates.catalogs}
