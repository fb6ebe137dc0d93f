"""What OLM v1 has yet to finish, and its signs of progress."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

from resolver.common import phrases
from resolver.common.phrases import placed, quoted, title
from resolver.explain.conflicts.holds import evidence_of
from resolver.explain.problems.detector_input import DetectorInput, Extension
from resolver.explain.problems.diagnosis import Diagnosis, Round, detector
from resolver.explain.problems.stalls import (
    OF_THE_CATALOG,
    READ_THE_LOG,
    OpenTask,
    is_as_olm_sees_it,
    is_given,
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
    for one in inputs.extensions:
        if not (one.is_unseen or inputs.errors_of(one.request)):
            yield from judged(inputs, islice(_tasks_of_extension(inputs, one), 1))


def _tasks_of_extension(inputs: DetectorInput, one: Extension) -> Iterator[OpenTask]:
    """The time of Progressing stays as it is when a rollout begins, so it dates no upgrade."""
    obj, request, hold = one.obj, one.request, one.request.hold
    conditions, written = (
        CONDITIONS.or_default(obj.data),
        list(times.within(obj.data["metadata"].get("managedFields"))),
    )
    said, changes = conditions.get("Progressing"), [*times.changes_of(obj), *written]
    log = READ_THE_LOG.format("operator-controller")

    def task(evidence: str, more: Times = (), doubt: str = "") -> OpenTask:
        return OpenTask(
            placed(obj.ref), [request], [obj.ref], [evidence, log], [*changes, *more], doubt
        )

    workloads = list(progress_of_workloads(inputs, obj))
    if said and extensions.is_rolling_out(obj):
        revisions = list(times.within(extensions.REVISIONS.or_default(obj.data)))
        is_moving = (
            any(isinstance(h.evidence, RollingOut) for h in request.installed.holds)
            if request.installed
            else False
        )
        is_dated = (
            not one.installed or any((*written, *revisions)) or (is_moving and any(workloads))
        )
        doubt = "" if is_dated else "OLM v1 does not record when a rollout began"
        yield task(
            f"it says {phrases.condition(said)}{quoted(said.message)}",
            [*revisions, *workloads],
            doubt,
        )
    if hold and isinstance(hold.evidence, RollingOut) and (said or any(workloads)):
        yield task(evidence_of(hold) + quoted(hold.message), workloads)
    if said and extensions.is_about_earlier_spec(obj, said):
        doubt = "" if any(written) else "it does not say when its spec was changed"
        yield task("OLM has not acted on the latest change of its spec", doubt=doubt)
    new = one.explained.solution.chosen(request)
    if not new or isinstance(new, Installed) or not is_as_olm_sees_it(inputs.context, request):
        return
    if (
        not one.installed
        and CREATED.or_default(obj.data)
        and not conditions.keys() & {"Progressing", "Installed"}
    ):
        yield task(f"{title(new.bundle)} is due, and OLM has written no status at all")
    if said:
        catalog = inputs.inventory.get(CLUSTER_CATALOG.ref(None, new.catalog))
        unpacked = _UNPACKED.or_default(catalog.data) if catalog else None
        is_dated = not one.installed or bool(unpacked and not is_given(inputs.context, request))
        evidence = (
            f"{title(new.bundle)} is due, and it says "
            f"{phrases.condition(said)}{quoted(said.message)}"
        )
        yield task(
            evidence,
            [unpacked, *(times.changes_of(catalog) if catalog else ())],
            "" if is_dated else OF_THE_CATALOG,
        )
