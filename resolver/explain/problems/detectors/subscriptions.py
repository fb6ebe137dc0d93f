"""Subscriptions whose status names a CSV that is gone, is only a copy, or has another package."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

from resolver.common.phrases import placed, title
from resolver.explain.fixes import reinstalls
from resolver.explain.fixes.proposals import Harm, Proposal, name_of
from resolver.explain.problems.detector_input import DetectorInput, NamespaceState
from resolver.explain.problems.diagnosis import Diagnosis, Stops, detector
from resolver.kube.objects import alongside, edits
from resolver.kube.objects.alongside import REPLACES
from resolver.kube.objects.objects import KubeObject
from resolver.kube.objects.resources import CSV
from resolver.kube.objects.subscriptions import CURRENT_CSV, PACKAGE
from variables.model.refs import Ref
from variables.model.requests import Request, has_other_package


@detector()
def missing_csvs(inputs: DetectorInput) -> Iterator[Diagnosis]:
    for state in inputs.namespaces:
        unclaimed = {orphan.package for orphan in state.scope.orphans}  # reported as conflicts
        for request, obj in state.seen_by_olm:
            name = _lost_csv(state, request, obj)
            if not name or request.package in unclaimed:
                continue
            if original := _original_of(inputs, CSV.ref(state.name, name)):
                yield _copied(request, obj, original)
            elif inputs.context.settings.complete:
                lines = [
                    f"The CSV {name} is gone, and OLM will not install it again.",
                    f"{placed(obj.ref)} still names it in its status",
                ]
                remedies = _install_again(inputs, request, name)
                yield Diagnosis(
                    "csv-missing", lines, [request], (), remedies, stops=Stops.RESOLUTION
                )


def _lost_csv(state: NamespaceState, request: Request, obj: KubeObject) -> str:
    present, plan = state.csvs.by_name, state.current_plans.get(request)
    own, current = state.namespace.csv_of(obj), CURRENT_CSV.or_default(obj.data)
    if own and own not in present:
        return "" if plan and plan.phase != "Complete" and own in plan.bundles else own
    was_made = plan and plan.phase == "Complete" and current in plan.bundles
    is_replaced = any(REPLACES.or_default(csv.data) == current for csv in present.values())
    return current if was_made and current not in present and not is_replaced else ""


def _install_again(inputs: DetectorInput, request: Request, name: str) -> Iterator[Proposal]:
    context, moves = inputs.context, inputs.rules_of(request).moves
    if request.installed:  # the CSV that the operator was upgrading from is still there
        proposals = list(reinstalls.reinstall(context, request))
    else:
        is_listed = any(entry.bundle.name == name for entry in moves.offer(request).ranked)
        starts = [name, ""] if is_listed else [""]
        proposals = [p for start in starts for p in reinstalls.resubscribe(context, request, start)]
    for proposal, _ in islice(inputs.proven(proposals, request), 1):
        yield proposal


def _original_of(inputs: DetectorInput, ref: Ref) -> Ref | None:
    """The CSV that OLM copies to this place. Copies are rarely read, so its targets tell too."""
    for csv in inputs.csvs_by_name.get(ref.name, ()):
        targets = alongside.targets(csv) or frozenset()
        is_served = csv.ref == ref or (not alongside.is_copy(csv) and {"", ref.namespace} & targets)
        if is_served and alongside.home_of(csv) not in ("", ref.namespace):
            return ref._replace(namespace=alongside.home_of(csv))
    return None


def _copied(request: Request, obj: KubeObject, original: Ref) -> Diagnosis:
    lines = [
        f"{placed(obj.ref)} has installed nothing: its CSV {original.name} is only a copy.",
        f"the operator runs in namespace {original.namespace}, and already serves "
        f"{obj.ref.namespace}",
        "OLM takes the copy for its own install, so subscribing again changes nothing",
    ]
    summary = f"remove {name_of(request)}; the operator keeps running in {original.namespace}"
    removal = Proposal(Harm.REMOVE, summary, [edits.delete(obj)], proven=True)
    return Diagnosis("api-owned-elsewhere", lines, [request], [obj.ref, original], [removal])


@detector()
def changed_packages(inputs: DetectorInput) -> Iterator[Diagnosis]:
    """OLM keeps the CSV that the status names, unless an edge leads from it to the new package."""
    for state in inputs.namespaces:
        for request, obj in state.seen_by_olm:
            has = request.installed
            if not (has and has_other_package(request)) or request in state.solution.failed:
                continue
            if not state.explained.moves.connected(request) and not request.force:
                lines = [
                    f"{placed(obj.ref)} asks for {request.package}, but has {title(has.bundle)}.",
                    f"no edge leads from one to the other, so OLM keeps {has.bundle.package} "
                    f"without updates, and never installs {request.package}",
                ]
                remedies = _one_package(inputs, request, has.bundle.package)
                yield Diagnosis("package-changed", lines, [request], (), remedies)


def _one_package(inputs: DetectorInput, request: Request, installed: str) -> Iterator[Proposal]:
    summary = (
        f"set the package of {name_of(request)} back to {installed}; {request.package} needs a "
        "Subscription of its own"
    )
    change = edits.patch(inputs.inventory[request.ref], PACKAGE.patch(installed))
    proposals = [
        Proposal(Harm.REPAIR, summary, [change], installed),
        *reinstalls.reinstall(inputs.context, request),
    ]
    return (proposal for proposal, _ in inputs.proven(proposals, request))
