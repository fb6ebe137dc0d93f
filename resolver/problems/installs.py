"""Installs that have stopped: a failed plan or unpack, and a CSV that is gone."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from resolver.fixes import doubts, reinstalls
from resolver.fixes.proposals import Harm, Proposal
from resolver.kinds import cluster_extension
from resolver.kube import edits
from resolver.kube.alongside import REPLACES
from resolver.kube.install_plans import InstallPlan
from resolver.kube.objects import CONDITIONS, GENERATION, KubeObject
from resolver.kube.subscriptions import CURRENT_CSV, PLAN, true_condition
from resolver.problems.diagnoses import CsvMissing, InstallReportedFailed, PlanFailed
from resolver.problems.survey import Site, Survey
from resolver.results.warnings import Retrying
from variables.model.refs import Ref
from variables.model.requests import Request


def failed_plans(survey: Survey) -> Iterator[PlanFailed]:
    for site in survey.sites:
        stopped: defaultdict[Ref, list[Request]] = defaultdict(list)
        for request, plan in site.current_plans.items():
            if plan.phase == "Failed" and _still_counts(survey, site, request, plan):
                stopped[plan.obj.ref].append(request)
        for requests in stopped.values():
            plan = site.current_plans[requests[0]]
            made = [name for name in plan.bundles if name in site.namespace.csvs.by_name]
            remedies = _retry(survey, plan, requests, made)
            yield PlanFailed(
                plan, made, objects=[plan.obj.ref], members=requests, remedies=remedies
            )


def failed_subscriptions(survey: Survey) -> Iterator[InstallReportedFailed]:
    """An unpack comes before any plan, and a dump may have no plans at all."""
    for site in survey.sites:
        for request, obj in site.seen_by_olm:
            plan = site.current_plans.get(request)
            if unpack := true_condition(obj, "BundleUnpackFailed"):
                yield InstallReportedFailed(unpack, objects=[obj.ref], members=[request])
            elif not plan and (failed := true_condition(obj, "InstallPlanFailed")):
                name = PLAN.or_default(obj.data)
                yield InstallReportedFailed(failed, name, objects=[obj.ref], members=[request])


def stopped_extensions(survey: Survey) -> Iterator[InstallReportedFailed]:
    if cluster_extension.RESOURCE.kind not in survey.inventory.kinds:
        return
    for standing, request in survey.requests():
        if request.ref.kind != cluster_extension.RESOURCE.kind or request.terminating:
            continue
        obj = survey.inventory[request.ref]
        progress = survey.reader.get(obj, CONDITIONS).get("Progressing")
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
            is_told = standing.solution.in_conflict(request)
            if not is_told or doubts.lacks_catalog(survey.context, request):
                survey.reader.warnings.append(Retrying(obj.ref, progress.message))


def missing_csvs(survey: Survey) -> Iterator[CsvMissing]:
    if not survey.context.settings.complete:
        return
    for site in survey.sites:
        unclaimed = {orphan.package for orphan in site.scope.orphans}  # those are conflicts
        for request, obj in site.seen_by_olm:
            name = _lost_csv(site, request, obj)
            if name and request.package not in unclaimed:
                remedies = _install_again(survey, site, request, name)
                yield CsvMissing(name, objects=[obj.ref], members=[request], remedies=remedies)


def _still_counts(survey: Survey, site: Site, request: Request, plan: InstallPlan) -> bool:
    """False if the operator has got past the plan in some other way."""
    data, installed = survey.inventory[request.ref].data, request.installed
    if not installed or CURRENT_CSV.or_default(data) in plan.bundles:
        return True
    own = [b for b in map(site.bundle, plan.bundles) if b and b.package == request.package]
    if own:
        return any(request.compare(bundle, installed.bundle) > 0 for bundle in own)
    return PLAN.or_default(data) == plan.obj.ref.name


def _retry(
    survey: Survey, plan: InstallPlan, requests: Sequence[Request], made: Sequence[str]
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
            for proposal in reinstalls.retry(survey.context, request, entry.bundle.name):
                yield proposal._replace(summary=f"once the cause is mended, {proposal.summary}")


def _lost_csv(site: Site, request: Request, obj: KubeObject) -> str:
    present, plan = site.namespace.csvs.by_name, site.current_plans.get(request)
    own, current = site.namespace.csv_of(obj), CURRENT_CSV.or_default(obj.data)
    if own and own not in present:
        return "" if plan and plan.phase != "Complete" and own in plan.bundles else own
    was_made = plan and plan.phase == "Complete" and current in plan.bundles
    is_replaced = any(REPLACES.or_default(csv.data) == current for csv in present.values())
    return current if was_made and current not in present and not is_replaced else ""


def _install_again(survey: Survey, site: Site, request: Request, name: str) -> Iterator[Proposal]:
    context, rules = survey.context, site.standing.solution.rules
    if request.installed:  # the CSV that it was upgrading from is still there
        proposals = list(reinstalls.reinstall(context, request))
    else:
        is_listed = any(entry.bundle.name == name for entry in rules.moves.offer(request).ranked)
        starts = [name, ""] if is_listed else [""]
        proposals = [p for start in starts for p in reinstalls.resubscribe(context, request, start)]
    for proposal, _ in survey.trials.that_work(proposals, rules, [request]):
        yield proposal
        break
