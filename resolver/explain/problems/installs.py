"""Installs that have stopped or are overdue: a failed plan or unpack, and a CSV that is gone."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from itertools import islice

from resolver.common import phrases
from resolver.common.phrases import join_names, quoted
from resolver.common.warnings import CodedWarning, warning
from resolver.explain.fixes import reinstalls
from resolver.explain.fixes.catalog_uncertainty import lacks_catalog
from resolver.explain.fixes.proposals import Harm, Proposal
from resolver.explain.problems.diagnosis import DetectorInput, Diagnosis, NamespaceState
from resolver.kube.kinds.olm_v1 import CLUSTER_EXTENSION
from resolver.kube.objects import edits, objects
from resolver.kube.objects.alongside import REPLACES
from resolver.kube.objects.health import MESSAGE, PHASE, SINCE
from resolver.kube.objects.install_plans import InstallPlan
from resolver.kube.objects.objects import CONDITIONS, GENERATION, KubeObject
from resolver.kube.objects.subscriptions import CURRENT_CSV, PLAN, true_condition
from variables.model.holds import Condition
from variables.model.refs import Ref
from variables.model.requests import Request

_FAILED_UNPACK = (
    "a failed unpack is not retried: fix the cause, and delete its Job and ConfigMap in the "
    "namespace of the CatalogSource"
)


class PlanFailed(Diagnosis):
    code = "install-failed"
    fails_resolution = True

    plan: InstallPlan
    made: Sequence[str]
    """The CSVs that the plan created before it failed."""

    def lines(self) -> Iterator[str]:
        plan = self.plan
        yield f"{self.subject} has failed, and OLM does not retry it."
        yield f"it was to install {join_names(plan.bundles) or 'bundles'} for {self.member_names}"
        yield f"it says{quoted(plan.message)}" if plan.message else "it does not say why"
        if "unpack" in plan.message.lower():
            yield _FAILED_UNPACK
        if self.made:
            created = f"it has already created the CSV {join_names(self.made)}"
            yield f"{created}, so deleting the plan is not known to help"


def failed_plans(inputs: DetectorInput) -> Iterator[PlanFailed]:
    for state in inputs.namespaces:
        stopped: defaultdict[Ref, list[Request]] = defaultdict(list)
        for request, plan in state.current_plans.items():
            if plan.phase == "Failed" and _still_counts(inputs, state, request):
                stopped[plan.obj.ref].append(request)
        for ref, requests in stopped.items():
            plan = state.current_plans[requests[0]]
            made = [name for name in plan.bundles if name in state.csvs.by_name]
            remedies = _retry(inputs, plan, requests, made)
            yield PlanFailed(plan, made, objects=[ref], members=requests, remedies=remedies)


def _still_counts(inputs: DetectorInput, state: NamespaceState, request: Request) -> bool:
    """False if the operator has got past its failed plan in some other way."""
    data, plan = inputs.inventory[request.ref].data, state.current_plans[request]
    if not request.installed or CURRENT_CSV.or_default(data) in plan.bundles:
        return True
    if own := [b for b in map(state.bundle, plan.bundles) if b and b.package == request.package]:
        return any(request.compare(bundle, request.installed.bundle) > 0 for bundle in own)
    return PLAN.or_default(data) == plan.obj.ref.name


def _retry(
    inputs: DetectorInput, plan: InstallPlan, requests: Sequence[Request], made: Sequence[str]
) -> Iterator[Proposal]:
    """For a plan that has wedged a hand-over, no remedy is known that keeps the operator up."""
    first = "once the cause is fixed"
    if not made:
        summary = f"{first}, delete the InstallPlan {plan.obj.ref.name}; OLM then tries again"
        yield Proposal(Harm.REPAIR, summary, [edits.delete(plan.obj)])
    for request in requests:
        entry = request.installed
        if entry and entry.bundle.name in made and entry.holds and len(entry.objects) == 1:
            for proposal in reinstalls.retry(inputs.context, request, entry.bundle.name):
                yield proposal._replace(summary=f"{first}, {proposal.summary}")


class InstallReportedFailed(Diagnosis):
    """A failed install for which the only evidence is a condition of the request."""

    code = "install-failed"

    condition: Condition
    plan: str = ""

    def lines(self) -> Iterator[str]:
        said = self.condition
        yield f"The install for {self.subject} has failed, and OLM does not retry it."
        yield f"it says {phrases.condition(said)}{quoted(said.message)}"
        if said.type == "BundleUnpackFailed":
            yield _FAILED_UNPACK
        elif said.type == "InstallPlanFailed":
            plan = f"the InstallPlan {self.plan}" if self.plan else "its InstallPlan"
            advice = "if it made no CSV, deleting it makes OLM try again"
            yield f"{plan} is not among the objects; {advice}"
        else:
            yield f"fix the cause; a change to the spec of {self.member_names} makes OLM try again"


def failed_subscriptions(inputs: DetectorInput) -> Iterator[InstallReportedFailed]:
    """An unpack comes before any plan, and a dump may have no plans at all."""
    for state in inputs.namespaces:
        for request, obj in state.seen_by_olm:
            plan = state.current_plans.get(request)
            if unpack := true_condition(obj, "BundleUnpackFailed"):
                yield InstallReportedFailed(unpack, members=[request])
            elif not plan and (failed := true_condition(obj, "InstallPlanFailed")):
                yield InstallReportedFailed(failed, PLAN.or_default(obj.data), members=[request])


def stopped_extensions(inputs: DetectorInput) -> Iterator[InstallReportedFailed]:
    if CLUSTER_EXTENSION.kind not in inputs.inventory.kinds:
        return
    for explained, request in inputs.requests():
        if request.ref.kind != CLUSTER_EXTENSION.kind or request.terminating:
            continue
        obj = inputs.inventory[request.ref]
        progress = inputs.reader.get(obj, CONDITIONS).get("Progressing")
        if not progress or progress.reason == "Succeeded":
            continue
        seen = progress.generation
        if isinstance(seen, int) and 0 < seen < GENERATION.or_default(obj.data):
            continue  # the condition is about an earlier spec
        is_late = progress.reason == "ProgressDeadlineExceeded"
        if is_late and request.installed:
            continue  # reported as unhealthy
        if is_late or progress.status == "False":
            yield InstallReportedFailed(progress, members=[request])
        elif progress.reason == "Retrying" and not request.hold:
            is_conflict = explained.solution.in_conflict(request)
            if not is_conflict or lacks_catalog(inputs.context, request):
                text = f"OLM is retrying {obj.ref} after an error{quoted(progress.message)}"
                inputs.reader.warnings.append(warning("retrying", text, obj.ref))


class CsvMissing(Diagnosis):
    code = "csv-missing"
    fails_resolution = True

    csv: str

    def lines(self) -> Iterator[str]:
        yield f"The CSV {self.csv} is gone, and OLM will not install it again."
        yield f"{self.subject} still names it in its status"


def missing_csvs(inputs: DetectorInput) -> Iterator[CsvMissing]:
    if not inputs.context.settings.complete:
        return
    for state in inputs.namespaces:
        unclaimed = {orphan.package for orphan in state.scope.orphans}  # reported as conflicts
        for request, obj in state.seen_by_olm:
            name = _lost_csv(state, request, obj)
            if name and request.package not in unclaimed:
                remedies = _install_again(inputs, request, name)
                yield CsvMissing(name, members=[request], remedies=remedies)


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


_OVERDUE = timedelta(minutes=30)
_STARTED = objects.time("status", "startTime")
_CONDITIONS = objects.mappings("status", "conditions")
_CHANGED = objects.time("lastTransitionTime")


def overdue(inputs: DetectorInput) -> Iterator[CodedWarning]:
    """Warn of each install that has been under way for long, unless it has a diagnosis."""
    diagnosed = {ref for one in inputs.found for ref in one.objects}
    for state in inputs.namespaces:
        for ref, phase, since, message in _under_way(state):
            if since and inputs.context.settings.now - since > _OVERDUE and ref not in diagnosed:
                text = f"{ref} has been {phase} since {since:%Y-%m-%d %H:%M} UTC"
                yield warning("overdue", text + (quoted(message, 400) or "."), ref)


def _under_way(state: NamespaceState) -> Iterator[tuple[Ref, str, datetime | None, str]]:
    for plan in state.current_plans.values():
        if plan.phase == "Installing":
            since = _STARTED.or_default(plan.obj.data) or objects.CREATED.or_default(plan.obj.data)
            yield plan.obj.ref, plan.phase, since, plan.message
    for _, obj in state.seen_by_olm:
        if unpack := true_condition(obj, "BundleUnpacking"):
            said = next(c for c in _CONDITIONS.or_default(obj.data) if c.get("type") == unpack.type)
            yield obj.ref, "unpacking a bundle", _CHANGED.or_default(said), unpack.message
    for member in state.scope.members if state.csvs.by_name else ():
        entry = member.installed
        if entry and entry.objects and member.hold and member.hold.kind == "Progressing":
            csv = state.csvs.by_name[entry.bundle.name]
            if (phase := PHASE.or_default(csv.data)) != "Succeeded":
                yield csv.ref, phase, SINCE.or_default(csv.data), MESSAGE.or_default(csv.data)
