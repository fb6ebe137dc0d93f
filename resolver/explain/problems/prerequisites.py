"""What OLM needs before it does anything in a namespace: its catalogs, and an OperatorGroup."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from resolver.common.phrases import join_names, placed, quoted
from resolver.explain.conflicts.messages import no_common_mode
from resolver.explain.fixes import groups
from resolver.explain.fixes.catalog_uncertainty import lacks_catalog
from resolver.explain.fixes.proposals import Harm, Proposal
from resolver.explain.problems.diagnosis import DetectorInput, Diagnosis, NamespaceState
from resolver.kube.objects import subscriptions
from resolver.kube.objects.catalog_objects import CONNECTION_STATE
from resolver.kube.objects.health import MESSAGE, REASON
from resolver.kube.objects.management import HAS_DEFAULTS
from resolver.kube.objects.operator_groups import SETTABLE_MODES
from resolver.kube.objects.subscriptions import SOURCE, true_condition
from variables.model.refs import Ref
from variables.model.requests import Member, Request


class CatalogDown(Diagnosis):
    code = "catalog-down"
    fails_resolution = stops_namespace = True

    status: str
    said: str

    def lines(self) -> Iterator[str]:
        where = join_names(dict.fromkeys(member.ref.namespace for member in self.members))
        status = f"its state is {self.status}" if self.status else "it has no status"
        yield f"{self.subject} is not ready, so OLM resolves nothing in {where}."
        yield status + quoted(self.said)
        yield "one such catalog stops every Subscription that can see it, whichever it uses"
        yield "look at its pod and its image, or delete it if nothing needs it"


def catalogs_down(inputs: DetectorInput) -> Iterator[CatalogDown]:
    reader = inputs.reader
    seen_from: defaultdict[Ref, list[NamespaceState]] = defaultdict(list)
    for state in (state for state in inputs.namespaces if state.requests):
        for source in inputs.context.catalogs.sources_in(state.namespace.catalog_places):
            seen_from[source.ref].append(state)
    for ref, namespaces in seen_from.items():
        source = inputs.inventory[ref]
        status = reader.get(source, CONNECTION_STATE) or reader.get(source, REASON)
        if status == "READY":
            continue
        # A source without a status is new, or only a manifest. It is down only if OLM says so.
        complaint = next((text for state in namespaces for text in _complaints(state, ref)), "")
        if status or complaint:
            message = reader.get(source, MESSAGE) or complaint
            stopped = [request for state in namespaces for request in state.requests]
            yield CatalogDown(status, message, objects=[ref], members=stopped)


def _complaints(state: NamespaceState, source: Ref) -> Iterator[str]:
    """OLM writes a source as NAME/NAMESPACE."""
    for _, obj in state.seen_by_olm:
        failure = subscriptions.failure_from_olm(obj)
        if failure and f" {source.name}/{source.namespace}:" in failure.message:
            yield failure.message


class CatalogMissing(Diagnosis):
    code = "catalog-missing"
    fails_resolution = stops_namespace = True

    source: Ref
    visible: Sequence[str]
    said: str

    def lines(self) -> Iterator[str]:
        yield f"{self.subject} names {placed(self.source)}, which does not exist."
        if self.said:
            yield f"OLM says{quoted(self.said)}"
        there = (
            f"; the namespace can see {join_names(sorted(self.visible))}" if self.visible else ""
        )
        yield f"create that CatalogSource, or name another{there}"


def catalogs_missing(inputs: DetectorInput) -> Iterator[CatalogMissing]:
    context, is_complete = inputs.context, inputs.context.settings.complete
    for state in inputs.namespaces:
        suspects = state.seen_by_olm
        if is_complete:
            real = (r for r in state.requests if r.ref not in context.invocation.invented)
            suspects = [(request, inputs.inventory[request.ref]) for request in real]
        if not suspects:
            continue
        visible = [s.ref.name for s in context.catalogs.sources_in(state.namespace.catalog_places)]
        for request, obj in suspects:
            source, said = subscriptions.source_of(obj), subscriptions.says_catalog_is_missing(obj)
            is_conflict = request.fault and not lacks_catalog(context, request)
            if source.name not in ("", *visible) and not is_conflict and (said or is_complete):
                remedies = _other_catalogs(inputs, request)
                yield CatalogMissing(source, visible, said, members=[request], remedies=remedies)


def _other_catalogs(inputs: DetectorInput, request: Request) -> Iterator[Proposal]:
    """Point the request at another catalog, if the cluster is known to have that catalog."""
    from resolver.explain.fixes.repairs import Repairs

    context, moves = inputs.context, inputs.rules_of(request).moves
    proposals = Repairs(context, moves, request).other_catalogs(Harm.REPAIR)
    for proposal, trial in inputs.proven(proposals, request):
        name = SOURCE.or_default(trial.context.inventory[request.ref].data)
        if context.catalogs.home_of(name, request.ref.namespace):
            yield proposal


class NoOperatorGroup(Diagnosis):
    code = "no-operator-group"
    fails_resolution = stops_namespace = True

    state: NamespaceState
    said: str

    def lines(self) -> Iterator[str]:
        name, entries = self.state.name, self.state.explained.entries
        yield f"Namespace {name} has no OperatorGroup, so OLM does nothing for {self.member_names}."
        if self.said:
            yield f"OLM says{quoted(self.said)}"
        if clash := groups.without_common_mode(entries):
            yield no_common_mode(clash)
        elif modes := groups.modes_of(entries):
            common = sorted(set.intersection(*map(set, modes.values())))
            if set(common).isdisjoint(SETTABLE_MODES):
                yield (
                    f"only {join_names(common, 'or')} suits {join_names(modes)}: create one that "
                    "targets the namespaces to watch"
                )


def groups_missing(inputs: DetectorInput) -> Iterator[NoOperatorGroup]:
    if any(one.code == "namespace-unknown" for one in inputs.context.invocation.warnings):
        return
    for state in (state for state in inputs.namespaces if not state.namespace.groups):
        said = next(_says_no_group(state), "")
        will_get_one = any(HAS_DEFAULTS.or_default(s.data) for s in state.namespace.subscriptions)
        if not (said or (inputs.context.settings.complete and not will_get_one)):
            continue
        orphans = (orphan for orphan in state.scope.orphans if not orphan.installed.terminating)
        members: list[Member] = [*state.requests, *orphans]
        if members:
            refs, remedies = [Ref("Namespace", "", state.name)], _new_groups(inputs, state, members)
            yield NoOperatorGroup(state, said, objects=refs, members=members, remedies=remedies)


def _says_no_group(state: NamespaceState) -> Iterator[str]:
    for csv in state.csvs.by_name.values():
        if REASON.or_default(csv.data) == "NoOperatorGroup":
            yield MESSAGE.or_default(csv.data) or "NoOperatorGroup"
    pending = (true_condition(obj, "InstallPlanPending") for _, obj in state.seen_by_olm)
    messages = [said.message for said in pending if said]
    messages += (plan.message for plan in state.current_plans.values())
    yield from (message for message in messages if "no operator group found" in message)


def _new_groups(
    inputs: DetectorInput, state: NamespaceState, members: Sequence[Member]
) -> Iterator[Proposal]:
    proposals = groups.create(state.name, state.explained.entries)
    if all(map(state.solution.chosen, members)):
        for proposal in inputs.harmless(proposals, *members):
            yield proposal._replace(proven=True)
    else:
        doubt = "; it is not known whether what is still to be installed supports that"
        yield from (proposal._replace(summary=proposal.summary + doubt) for proposal in proposals)
