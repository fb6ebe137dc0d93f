"""What OLM needs before it does anything in a namespace: its catalogs, and an OperatorGroup."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from resolver.explain.phrases import title
from resolver.fixes import doubts, groups
from resolver.fixes.proposals import Proposal
from resolver.fixes.repairs import Repairs
from resolver.kube import subscriptions
from resolver.kube.catalog_objects import CONNECTION_STATE
from resolver.kube.health import MESSAGE, REASON
from resolver.kube.management import HAS_DEFAULTS
from resolver.kube.subscriptions import SOURCE, true_condition
from resolver.problems.diagnoses import CatalogDown, CatalogMissing, NoOperatorGroup
from resolver.problems.survey import Site, Survey
from resolver.results.warnings import NoSuchNamespace
from variables.model.refs import Ref
from variables.model.requests import Member, Request


def catalogs_down(survey: Survey) -> Iterator[CatalogDown]:
    reader = survey.reader
    seen_from: defaultdict[Ref, list[Site]] = defaultdict(list)
    for site in (site for site in survey.sites if site.requests):
        for source in survey.context.catalogs.sources_in(site.namespace.catalog_places):
            seen_from[source.ref].append(site)
    for ref, sites in seen_from.items():
        source = survey.inventory[ref]
        state = reader.get(source, CONNECTION_STATE) or reader.get(source, REASON)
        if state == "READY":
            continue
        # One without a status is new, or only a manifest. Then OLM's own complaint decides.
        complaint = next((text for site in sites for text in _complaints(site, ref)), "")
        if state or complaint:
            message = reader.get(source, MESSAGE) or complaint
            stopped = [request for site in sites for request in site.requests]
            yield CatalogDown(state, message, objects=[ref], members=stopped)


def catalogs_missing(survey: Survey) -> Iterator[CatalogMissing]:
    context = survey.context
    for site in survey.sites:
        suspects = site.seen_by_olm
        if context.settings.complete:
            real = (r for r in site.requests if r.ref not in context.invocation.invented)
            suspects = [(request, survey.inventory[request.ref]) for request in real]
        if not suspects:
            continue
        visible = [s.ref.name for s in context.catalogs.sources_in(site.namespace.catalog_places)]
        for request, obj in suspects:
            name, said = SOURCE.or_default(obj.data), subscriptions.says_catalog_is_missing(obj)
            is_conflict = request.fault and not doubts.lacks_catalog(context, request)
            if (
                name
                and name not in visible
                and not is_conflict
                and (said or context.settings.complete)
            ):
                yield CatalogMissing(
                    subscriptions.source_of(obj),
                    sorted(visible),
                    said,
                    objects=[obj.ref],
                    members=[request],
                    remedies=_other_catalogs(survey, site, request),
                )


def groups_missing(survey: Survey) -> Iterator[NoOperatorGroup]:
    if any(isinstance(one, NoSuchNamespace) for one in survey.context.invocation.warnings):
        return
    for site in (site for site in survey.sites if not site.namespace.groups):
        said = next(_says_no_group(site), "")
        will_get_one = any(HAS_DEFAULTS.or_default(s.data) for s in site.namespace.subscriptions)
        if not (said or (survey.context.settings.complete and not will_get_one)):
            continue
        orphans = (orphan for orphan in site.scope.orphans if not orphan.installed.terminating)
        members: list[Member] = [*site.requests, *orphans]
        if members:
            bundles = (entry.bundle for entry in site.standing.entries)
            yield NoOperatorGroup(
                site.namespace.name,
                said,
                {title(b): b.install_modes for b in bundles if b.install_modes is not None},
                groups.without_common_mode(site.standing.entries),
                objects=[Ref("Namespace", "", site.namespace.name)],
                members=members,
                remedies=_new_groups(survey, site, members),
            )


def _complaints(site: Site, source: Ref) -> Iterator[str]:
    """OLM writes a source as NAME/NAMESPACE."""
    for _, obj in site.seen_by_olm:
        failure = subscriptions.failure_from_olm(obj)
        if failure and f" {source.name}/{source.namespace}:" in failure.message:
            yield failure.message


def _says_no_group(site: Site) -> Iterator[str]:
    for csv in site.namespace.csvs.by_name.values():
        if REASON.or_default(csv.data) == "NoOperatorGroup":
            yield MESSAGE.or_default(csv.data) or "NoOperatorGroup"
    pending = (true_condition(obj, "InstallPlanPending") for _, obj in site.seen_by_olm)
    messages = [said.message for said in pending if said]
    messages += (plan.message for plan in site.current_plans.values())
    yield from (message for message in messages if "no operator group found" in message)


def _other_catalogs(survey: Survey, site: Site, request: Request) -> Iterator[Proposal]:
    """Only one that the cluster is known to have will do."""
    context, rules = survey.context, site.standing.solution.rules
    for proposal, after in survey.trials.that_work(
        Repairs(context, rules.moves, request).other_catalogs(), rules, [request]
    ):
        name = SOURCE.or_default(after.context.inventory[request.ref].data)
        if context.catalogs.home_of(name, site.namespace.name):
            yield proposal


def _new_groups(survey: Survey, site: Site, members: Sequence[Member]) -> Iterator[Proposal]:
    solution = site.standing.solution
    proposals = groups.create(site.namespace.name, site.standing.entries)
    if all(map(solution.chosen, members)):
        for proposal in survey.trials.harmless(proposals, solution.rules, members):
            yield proposal._replace(proven=True)
    else:
        doubt = "; it is not known whether what is still to be installed supports that"
        yield from (proposal._replace(summary=proposal.summary + doubt) for proposal in proposals)
