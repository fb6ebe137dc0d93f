"""Installs that have stopped or are overdue: a failed plan or unpack, and a CSV that is gone."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime, timedelta

from resolver.common.phrases import (
    quoted,
)
from resolver.common.warnings import CodedWarning, warning
from resolver.explain.fixes import catalog_uncertainty, reinstalls
from resolver.explain.fixes.proposals import Harm, Proposal
from resolver.explain.problems.detector_input import DetectorInput, NamespaceState
from resolver.explain.problems.diagnoses import CsvMissing, InstallReportedFailed, PlanFailed
from resolver.kube.kinds import cluster_extension
from resolver.kube.objects import edits, objects
from resolver.kube.objects.alongside import REPLACES
from resolver.kube.objects.health import MESSAGE, PHASE, SINCE
from resolver.kube.objects.install_plans import InstallPlan
from resolver.kube.objects.objects import CONDITIONS, GENERATION, KubeObject
from resolver.kube.objects.subscriptions import CURRENT_CSV, PLAN, true_condition
from variables.model.refs import Ref
from variables.model.requests import Request


def failed_plans(inputs: DetectorInput) -> Iterator[PlanFailed]:
    for ns in inputs.namespaces:
        stopped: defaultdict[Ref, list[Request]] = defaultdict(list)
        for request, plan in ns.current_plans.items():
            if plan.phase == "Failed" and _still_counts(inputs, ns, request, plan):
                stopped[plan.obj.ref].append(request)
        for requests in stopped.values():
            plan = ns.current_plans[requests[0]]
            made = [name for name in plan.bundles if name in ns.namespace.csvs.by_name]
            remedies = _retry(inputs, plan, requests, made)
            yield PlanFailed(
                plan, made, objects=[plan.obj.ref], members=requests, remedies=remedies
            )


def failed_subscriptions(inputs: DetectorInput) -> Iterator[InstallReportedFailed]:
    """An unpack comes before any plan, and a dump may have no plans at all."""
    for ns in inputs.namespaces:
        for request, obj in ns.seen_by_olm:
            plan = ns.current_plans.get(request)
            if unpack := true_condition(obj, "BundleUnpackFailed"):
                yield InstallReportedFailed(unpack, objects=[obj.ref], members=[request])
            elif not plan and (failed := true_condition(obj, "InstallPlanFailed")):
                name = PLAN.or_default(obj.data)
                yield InstallReportedFailed(failed, name, objects=[obj.ref], members=[request])


def stopped_extensions(inputs: DetectorInput) -> Iterator[InstallReportedFailed]:
    if cluster_extension.RESOURCE.kind not in inputs.inventory.kinds:
        return
    for explained, request in inputs.requests():
        if request.ref.kind != cluster_extension.RESOURCE.kind or request.terminating:
            continue
        obj = inputs.inventory[request.ref]
        progress = inputs.reader.get(obj, CONDITIONS).get("Progressing")
        if not progress or progress.reason == "Succeeded":
            continue
        seen = progress.generation
        if isinstance(seen, int) and 0 < seen < GENERATION.or_default(obj.data):
            continue  # it is about an earlier spec
        is_late = progress.reason == "ProgressDeadlineExceeded"
        if is_late and request.installed:
            continue  # that is the hold Unhealthy
        if is_late or progress.status == "False":
            yield InstallReportedFailed(progress, objects=[obj.ref], members=[request])
        elif progress.reason == "Retrying" and not request.hold:
            is_told = explained.solution.in_conflict(request)
            if not is_told or catalog_uncertainty.lacks_catalog(inputs.context, request):
                text = f"OLM is retrying {obj.ref} after an error{quoted(progress.message)}"
                inputs.reader.warnings.append(warning("retrying", text, obj.ref))


def missing_csvs(inputs: DetectorInput) -> Iterator[CsvMissing]:
    if not inputs.context.settings.complete:
        return
    for ns in inputs.namespaces:
        unclaimed = {orphan.package for orphan in ns.scope.orphans}  # those are conflicts
        for request, obj in ns.seen_by_olm:
            name = _lost_csv(ns, request, obj)
            if name and request.package not in unclaimed:
                remedies = _install_again(inputs, ns, request, name)
                yield CsvMissing(name, objects=[obj.ref], members=[request], remedies=remedies)


def _still_counts(
    inputs: DetectorInput, ns: NamespaceState, request: Request, plan: InstallPlan
) -> bool:
    """False if the operator has got past the plan in some other way."""
    data, installed = inputs.inventory[request.ref].data, request.installed
    if not installed or CURRENT_CSV.or_default(data) in plan.bundles:
        return True
    own = [b for b in map(ns.bundle, plan.bundles) if b and b.package == request.package]
    if own:
        return any(request.compare(bundle, installed.bundle) > 0 for bundle in own)
    return PLAN.or_default(data) == plan.obj.ref.name


def _retry(
    inputs: DetectorInput, plan: InstallPlan, requests: Sequence[Request], made: Sequence[str]
) -> Iterator[Proposal]:
    """For a plan that has wedged a hand-over, no remedy is known that keeps the operator up."""
    if not made:
        summary = (
            f"once the cause is mended, delete the InstallPlan {plan.obj.ref.name}; OLM then "
            "tries again"
        )
        yield Proposal(Harm.REPAIR, summary, [edits.delete(plan.obj)])
    for request in requests:
        entry = request.installed
        if entry and entry.bundle.name in made and entry.holds and len(entry.objects) == 1:
            for proposal in reinstalls.retry(inputs.context, request, entry.bundle.name):
                yield proposal._replace(summary=f"once the cause is mended, {proposal.summary}")


def _lost_csv(ns: NamespaceState, request: Request, obj: KubeObject) -> str:
    present, plan = ns.namespace.csvs.by_name, ns.current_plans.get(request)
    own, current = ns.namespace.csv_of(obj), CURRENT_CSV.or_default(obj.data)
    if own and own not in present:
        return "" if plan and plan.phase != "Complete" and own in plan.bundles else own
    was_made = plan and plan.phase == "Complete" and current in plan.bundles
    is_replaced = any(REPLACES.or_default(csv.data) == current for csv in present.values())
    return current if was_made and current not in present and not is_replaced else ""


def _install_again(
    inputs: DetectorInput, ns: NamespaceState, request: Request, name: str
) -> Iterator[Proposal]:
    context, rules = inputs.context, ns.explained.solution.rules
    if request.installed:  # the CSV that it was upgrading from is still there
        proposals = list(reinstalls.reinstall(context, request))
    else:
        is_listed = any(entry.bundle.name == name for entry in rules.moves.offer(request).ranked)
        starts = [name, ""] if is_listed else [""]
        proposals = [p for start in starts for p in reinstalls.resubscribe(context, request, start)]
    for proposal, _ in inputs.trials.that_work(proposals, rules, [request]):
        yield proposal
        break


_LONG = timedelta(minutes=30)
_STARTED = objects.time("status", "startTime")
_CONDITIONS = objects.mappings("status", "conditions")
_CHANGED = objects.time("lastTransitionTime")


def overdue(inputs: DetectorInput, told: Collection[Ref]) -> Iterator[CodedWarning]:
    """``told`` are the objects that have a problem."""
    for ns in inputs.namespaces:
        for ref, state, since, message in _under_way(ns):
            if since and inputs.context.settings.now - since > _LONG and ref not in told:
                text = f"{ref} has been {state} since {since:%Y-%m-%d %H:%M} UTC"
                yield warning("overdue", text + (quoted(message, 400) or "."), ref)


def _under_way(ns: NamespaceState) -> Iterator[tuple[Ref, str, datetime | None, str]]:
    for plan in ns.current_plans.values():
        if plan.phase == "Installing":
            since = _STARTED.or_default(plan.obj.data) or objects.CREATED.or_default(plan.obj.data)
            yield plan.obj.ref, plan.phase, since, plan.message
    for _, obj in ns.seen_by_olm:
        if unpack := true_condition(obj, "BundleUnpacking"):
            said = next(c for c in _CONDITIONS.or_default(obj.data) if c.get("type") == unpack.type)
            yield obj.ref, "unpacking a bundle", _CHANGED.or_default(said), unpack.message
    for member in ns.scope.members if ns.namespace.csvs.by_name else ():
        entry = member.installed
        if entry and entry.objects and member.hold and member.hold.kind == "Progressing":
            csv = ns.namespace.csvs.by_name[entry.bundle.name]
            if (phase := PHASE.or_default(csv.data)) != "Succeeded":
                yield csv.ref, phase, SINCE.or_default(csv.data), MESSAGE.or_default(csv.data)
