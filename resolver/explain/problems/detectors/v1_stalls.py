"""What OLM v1 has yet to finish, and its signs of progress."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime

from resolver.common.phrases import placed, quoted, reported, short, title
from resolver.explain.conflicts.holds import evidence_of
from resolver.explain.problems.detector_input import DetectorInput, Extension
from resolver.explain.problems.diagnosis import Diagnosis, Round, detector
from resolver.explain.problems.stalls import (
    READ_THE_LOG,
    Doubt,
    OpenTask,
    doubt_about_workloads,
    has_served_catalogs,
    is_as_olm_sees_it,
    judged,
    progress_of_workloads,
)
from resolver.kube.objects import extensions, objects, times
from resolver.kube.objects.objects import CONDITIONS, CREATED
from resolver.kube.objects.resources import CLUSTER_CATALOG
from resolver.kube.objects.times import Times
from variables.model.bundles import Installed
from variables.model.holds import RollingOut

_UNPACKED = objects.time("status", "lastUnpacked")


@detector(Round.STALLS)
def stalled_extensions(inputs: DetectorInput) -> Iterator[Diagnosis]:
    """Each extension is judged by the first of: its rollout, its spec, its next step."""
    tasks = (
        _rollout(inputs, one) or _changed_spec(one) or _next_step(inputs, one)
        for one in inputs.extensions
        if not (one.is_unseen or inputs.errors_of(one.request))
    )
    return judged(inputs, filter(None, tasks))


def _task(one: Extension, evidence: str, more: Times = (), doubt: Doubt | None = None) -> OpenTask:
    lines = [evidence, READ_THE_LOG.format("operator-controller")]
    changes = [*times.changes_of(one.obj), *_writes(one), *more]
    return OpenTask(placed(one.obj.ref), [one.request], [], lines, changes, doubt)


def _writes(one: Extension) -> list[datetime | None]:
    """A write to the status is progress too, unless it reports one more failure."""
    if one.progress.reason == "Retrying":
        return times.edits_of(one.obj)
    return list(times.within(one.obj.data["metadata"].get("managedFields")))


def _rollout(inputs: DetectorInput, one: Extension) -> OpenTask | None:
    """The time of Progressing stays as it is when a rollout begins, so it dates no upgrade."""
    said, installed, hold = extensions.progressing(one.obj), one.request.installed, one.request.hold
    workloads = list(progress_of_workloads(inputs, one.obj))
    if said and extensions.is_rolling_out(one.obj):
        revisions = list(times.within(extensions.REVISIONS.or_default(one.obj.data)))
        is_moving = installed and any(isinstance(h.evidence, RollingOut) for h in installed.holds)
        is_dated = not installed or any(
            (*_writes(one), *revisions, *(workloads if is_moving else ()))
        )
        doubt = doubt_about_workloads(inputs, one.obj) if is_dated else Doubt.UNRECORDED
        return _task(one, f"it says {reported(said)}", [*revisions, *workloads], doubt)
    if hold and isinstance(hold.evidence, RollingOut) and (said or any(workloads)):
        doubt = doubt_about_workloads(inputs, one.obj)
        return _task(one, evidence_of(hold) + quoted(hold.message), workloads, doubt)
    return None


def _changed_spec(one: Extension) -> OpenTask | None:
    said = extensions.progressing(one.obj)
    if not (said and extensions.is_about_earlier_spec(one.obj, said)):
        return None
    doubt = None if any(_writes(one)) else Doubt.UNRECORDED
    return _task(one, "OLM has not acted on the latest change of its spec", doubt=doubt)


def _next_step(inputs: DetectorInput, one: Extension) -> OpenTask | None:
    new = one.explained.solution.chosen(one.request)
    if not new or isinstance(new, Installed) or not is_as_olm_sees_it(inputs.context, one.request):
        return None
    due = f"{title(new.bundle)} is due for {short(one.obj.ref)}"
    if not (said := extensions.progressing(one.obj)):
        has_status = one.installed or "Installed" in CONDITIONS.or_default(one.obj.data)
        is_waiting = not has_status and CREATED.or_default(one.obj.data)
        return _task(one, f"{due}, and OLM has written no status at all") if is_waiting else None
    catalog = inputs.inventory.get(CLUSTER_CATALOG.ref(None, new.catalog))
    unpacked = _UNPACKED.or_default(catalog.data) if catalog else None
    changes = [unpacked, *(times.changes_of(catalog) if catalog else ())]
    is_dated = not one.installed or (unpacked and has_served_catalogs(one.request))
    doubt = None if is_dated else Doubt.CATALOG
    return _task(one, f"{due}, which says {reported(said)}", changes, doubt)
