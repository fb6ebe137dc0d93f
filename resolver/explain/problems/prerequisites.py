"""What OLM needs before it does anything in a namespace: its catalogs, and an OperatorGroup."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from resolver.common.phrases import (
    title,
)
from resolver.explain.fixes import catalog_uncertainty, groups
from resolver.explain.fixes.proposals import Proposal
from resolver.explain.fixes.repairs import Repairs
from resolver.explain.problems.detector_input import DetectorInput, NamespaceState
from resolver.explain.problems.diagnoses import CatalogDown, CatalogMissing, NoOperatorGroup
from resolver.kube.objects import subscriptions
from resolver.kube.objects.catalog_objects import CONNECTION_STATE
from resolver.kube.objects.health import MESSAGE, REASON
from resolver.kube.objects.management import HAS_DEFAULTS
from resolver.kube.objects.subscriptions import SOURCE, true_condition
from variables.model.refs import Ref
from variables.model.requests import Member, Request


def catalogs_down(inputs: DetectorInput) -> Iterator[CatalogDown]:
    reader = inputs.reader
    seen_from: defaultdict[Ref, list[NamespaceState]] = defaultdict(list)
    for ns in (ns for ns in inputs.namespaces if ns.requests):
        for source in inputs.context.catalogs.sources_in(ns.namespace.catalog_places):
            seen_from[source.ref].append(ns)
    for ref, namespaces in seen_from.items():
        source = inputs.inventory[ref]
        state = reader.get(source, CONNECTION_STATE) or reader.get(source, REASON)
        if state == "READY":
            continue
        # One without a status is new, or only a manifest. Then OLM's own complaint decides.
        complaint = next((text for ns in namespaces for text in _complaints(ns, ref)), "")
        if state or complaint:
            message = reader.get(source, MESSAGE) or complaint
            stopped = [request for ns in namespaces for request in ns.requests]
            yield CatalogDown(state, message, objects=[ref], members=stopped)


def catalogs_missing(inputs: DetectorInput) -> Iterator[CatalogMissing]:
    context = inputs.context
    for ns in inputs.namespaces:
        suspects = ns.seen_by_olm
        if context.settings.complete:
            real = (r for r in ns.requests if r.ref not in context.invocation.invented)
            suspects = [(request, inputs.inventory[request.ref]) for request in real]
        if not suspects:
            continue
        visible = [s.ref.name for s in context.catalogs.sources_in(ns.namespace.catalog_places)]
        for request, obj in suspects:
            name, said = SOURCE.or_default(obj.data), subscriptions.says_catalog_is_missing(obj)
            is_conflict = request.fault and not catalog_uncertainty.lacks_catalog(context, request)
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
                    remedies=_other_catalogs(inputs, ns, request),
                )


def groups_missing(inputs: DetectorInput) -> Iterator[NoOperatorGroup]:
    if any(one.code == "namespace-unknown" for one in inputs.context.invocation.warnings):
        return
    for ns in (ns for ns in inputs.namespaces if not ns.namespace.groups):
        said = next(_says_no_group(ns), "")
        will_get_one = any(HAS_DEFAULTS.or_default(s.data) for s in ns.namespace.subscriptions)
        if not (said or (inputs.context.settings.complete and not will_get_one)):
            continue
        orphans = (orphan for orphan in ns.scope.orphans if not orphan.installed.terminating)
        members: list[Member] = [*ns.requests, *orphans]
        if members:
            bundles = (entry.bundle for entry in ns.explained.entries)
            yield NoOperatorGroup(
                ns.namespace.name,
                said,
                {title(b): b.install_modes for b in bundles if b.install_modes is not None},
                groups.without_common_mode(ns.explained.entries),
                objects=[Ref("Namespace", "", ns.namespace.name)],
                members=members,
                remedies=_new_groups(inputs, ns, members),
            )


def _complaints(ns: NamespaceState, source: Ref) -> Iterator[str]:
    """OLM writes a source as NAME/NAMESPACE."""
    for _, obj in ns.seen_by_olm:
        failure = subscriptions.failure_from_olm(obj)
        if failure and f" {source.name}/{source.namespace}:" in failure.message:
            yield failure.message


def _says_no_group(ns: NamespaceState) -> Iterator[str]:
    for csv in ns.namespace.csvs.by_name.values():
        if REASON.or_default(csv.data) == "NoOperatorGroup":
            yield MESSAGE.or_default(csv.data) or "NoOperatorGroup"
    pending = (true_condition(obj, "InstallPlanPending") for _, obj in ns.seen_by_olm)
    messages = [said.message for said in pending if said]
    messages += (plan.message for plan in ns.current_plans.values())
    yield from (message for message in messages if "no operator group found" in message)


def _other_catalogs(
    inputs: DetectorInput, ns: NamespaceState, request: Request
) -> Iterator[Proposal]:
    """Only one that the cluster is known to have will do."""
    context, rules = inputs.context, ns.explained.solution.rules
    for proposal, after in inputs.trials.that_work(
        Repairs(context, rules.moves, request).other_catalogs(), rules, [request]
    ):
        name = SOURCE.or_default(after.context.inventory[request.ref].data)
        if context.catalogs.home_of(name, ns.namespace.name):
            yield proposal


def _new_groups(
    inputs: DetectorInput, ns: NamespaceState, members: Sequence[Member]
) -> Iterator[Proposal]:
    solution = ns.explained.solution
    proposals = groups.create(ns.namespace.name, ns.explained.entries)
    if all(map(solution.chosen, members)):
        for proposal in inputs.trials.harmless(proposals, solution.rules, members):
            yield proposal._replace(proven=True)
    else:
        doubt = "; it is not known whether what is still to be installed supports that"
        yield from (proposal._replace(summary=proposal.summary + doubt) for proposal in proposals)
