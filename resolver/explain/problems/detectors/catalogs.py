"""CatalogSources that are down or missing. OLM then resolves nothing in a namespace."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from resolver.common.phrases import join_names, placed, quoted
from resolver.explain.fixes.catalog_uncertainty import lacks_catalog
from resolver.explain.fixes.proposals import Harm, Proposal
from resolver.explain.problems.detector_input import DetectorInput, NamespaceState
from resolver.explain.problems.diagnosis import Diagnosis, Stops, detector, says
from resolver.kube.objects import subscriptions
from resolver.kube.objects.catalog_objects import CONNECTION_STATE
from resolver.kube.objects.health import MESSAGE, REASON
from resolver.kube.objects.objects import CREATED
from resolver.kube.objects.subscriptions import SOURCE
from variables.model.refs import Ref
from variables.model.requests import Request

_STARTING = ("", "IDLE", "CONNECTING", "TRANSIENT_FAILURE")


@detector()
def catalogs_down(inputs: DetectorInput) -> Iterator[Diagnosis]:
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
            is_new = inputs.is_recent(CREATED.or_default(source.data)) and status in _STARTING
            where = join_names(state.name for state in namespaces)
            evidence = f"its state is {status}" if status else "it has no status"
            lines = [
                f"{placed(ref)} is not ready, so OLM resolves nothing in {where}.",
                evidence + quoted(reader.get(source, MESSAGE) or complaint),
                "one such catalog stops every Subscription that can see it, whichever it uses",
                "it is new, and its pod may take some minutes to start"
                if is_new
                else "look at its pod and its image, or delete it if nothing needs it",
            ]
            stopped = [request for state in namespaces for request in state.requests]
            yield Diagnosis("catalog-down", lines, stopped, [ref], stops=Stops.NAMESPACE)


def _complaints(state: NamespaceState, source: Ref) -> Iterator[str]:
    """OLM writes a source as NAME/NAMESPACE."""
    for _, obj in state.seen_by_olm:
        failure = subscriptions.failure_from_olm(obj)
        if failure and f" {source.name}/{source.namespace}:" in failure.message:
            yield failure.message


@detector()
def catalogs_missing(inputs: DetectorInput) -> Iterator[Diagnosis]:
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
                there = f"; the namespace can see {join_names(sorted(visible))}" if visible else ""
                lines = [
                    f"{placed(obj.ref)} names {placed(source)}, which does not exist.",
                    "the change prunes it"
                    if source in context.invocation.applied
                    else says(said, "OLM"),
                    f"create that CatalogSource, or name another{there}",
                ]
                yield Diagnosis(
                    "catalog-missing", lines, [request], (), remedies, stops=Stops.NAMESPACE
                )


def _other_catalogs(inputs: DetectorInput, request: Request) -> Iterator[Proposal]:
    """Point the request at another catalog, if the cluster is known to have that catalog."""
    from resolver.explain.fixes.repairs import Repairs

    context, moves = inputs.context, inputs.rules_of(request).moves
    proposals = Repairs(context, moves, request).other_catalogs(Harm.REPAIR)
    for proposal, trial in inputs.proven(proposals, request):
        name = SOURCE.or_default(trial.context.inventory[request.ref].data)
        if context.catalogs.home_of(name, request.ref.namespace):
            yield proposal
