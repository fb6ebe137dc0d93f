"""What OLM v1 will refuse, as far as the catalogs and the objects show it beforehand."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain

from resolver.common.phrases import count, join_names, placed, title
from resolver.common.v1_features import ONE_NAMESPACE
from resolver.explain.fixes import pins
from resolver.explain.fixes.proposals import Harm, Proposal, name_of
from resolver.explain.problems.detector_input import DetectorInput, Extension
from resolver.explain.problems.diagnosis import Diagnosis, detector
from resolver.kube.kinds.olm_v1 import only_unavailable
from resolver.kube.kinds.registry import KINDS
from resolver.kube.objects import catalog_objects, edits
from resolver.kube.objects.objects import KubeObject
from resolver.kube.objects.resources import CLUSTER_CATALOG
from resolver.kube.olm_v1.refusals import can_watch_one_namespace, modes_of

_MOST_CRDS = 3
_WITH_THE_GATE = (
    "with the feature gate SingleOwnNamespaceInstallSupport, setting "
    "spec.config.inline.watchNamespace would do too"
)


@detector()
def refused_bundles(inputs: DetectorInput) -> Iterator[Diagnosis]:
    for one in inputs.extensions:
        if not (winner := one.winner) or one.is_rolling_out:
            continue
        if refusals := one.refusals(winner):
            lines = [
                f"OLM v1 refuses {title(winner)} for {placed(one.obj.ref)}.",
                *(refusal.why for refusal in refusals),
                "OLM v1 tries no other bundle, and retries this one forever",
            ]
            if not any(one.acceptable()):
                lines.append(
                    "no version that it can get to would do, so this operator needs OLM v0"
                )
            kinds = [refusal.kind for refusal in refusals]
            modes = modes_of(winner, inputs.context.invocation.bundles.at_hand(winner))
            if kinds == ["install-mode"] and can_watch_one_namespace(modes):
                lines += [_WITH_THE_GATE] * inputs.context.olm_v1.offers(ONE_NAMESPACE)
            pin = inputs.pin_to_first(one.request, one.acceptable(), ", which has none of that")
            yield Diagnosis("v1-refuses", lines, [one.request], (), pin)


@detector()
def unsafe_crds(inputs: DetectorInput) -> Iterator[Diagnosis]:
    for one in inputs.extensions:
        if not (winner := one.winner) or one.is_rolling_out or one.refusals(winner):
            continue
        if crds := one.unsafe_crds(winner):
            lines = [
                f"OLM v1's CRD check refuses {title(winner)} for {placed(one.obj.ref)}.",
                *(f"it {crd}" for crd in crds[:_MOST_CRDS]),
                *[f"and {count(len(crds) - _MOST_CRDS, 'more CRD')}"] * (len(crds) > _MOST_CRDS),
                "OLM v1 tries no other bundle, and retries this one forever",
            ]
            pin = inputs.pin_to_first(one.request, one.acceptable(), ", which passes the check")
            off = pins.without_crd_check(one.obj, one.request, join_names(crd.name for crd in crds))
            remedies = chain(pin, [off])
            yield Diagnosis("crd-unsafe", lines, [one.request], (), remedies)


@detector()
def tied_catalogs(inputs: DetectorInput) -> Iterator[Diagnosis]:
    """A tie between different images is a conflict."""
    for one in inputs.extensions:
        tied = [entry.catalog for entry in one.finalists]
        if len(tied) < 2 or one.explained.solution.in_conflict(one.request):
            continue
        are_known = all(inputs.inventory.get(CLUSTER_CATALOG.ref(None, name)) for name in tied)
        if are_known or one.progress.reason not in ("Succeeded", "RollingOut"):
            lines = [
                f"OLM v1 refuses to choose a catalog for {placed(one.obj.ref)}.",
                f"{join_names(tied)} have the same priority, and each offers "
                f"{title(one.finalists[0].bundle)}",
                "it fails on a tie even if the image is the same",
            ]
            yield Diagnosis("v1-refuses", lines, [one.request], (), _selecting(inputs, one, tied))


def _selecting(inputs: DetectorInput, one: Extension, names: Sequence[str]) -> Iterator[Proposal]:
    for name in names[:2]:
        if change := KINDS[one.obj.ref.kind].set_catalog(inputs.context, one.obj, name):
            summary = f"select catalog {name} in {name_of(one.request)}"
            proposal = Proposal(Harm.RETARGET, summary, [edits.patch(one.obj, change)])
            yield from (proven for proven, _ in inputs.proven([proposal], one.request))


@detector()
def unavailable_catalogs(inputs: DetectorInput) -> Iterator[Diagnosis]:
    """OLM v1 keeps what is installed without a catalog only if it selects none at all."""
    for one in inputs.extensions:
        catalogs = only_unavailable(inputs.context, one.obj)
        if catalogs and not one.request.candidates.catalogs:
            lines = [
                f"OLM v1 cannot resolve {placed(one.obj.ref)}: every catalog that it selects is "
                "Unavailable.",
                f"it selects {join_names(catalog.ref.name for catalog in catalogs)}",
            ]
            if one.installed:
                name = title(one.installed)
                lines.append(f"{name} keeps running; make one Available, or select another")
            remedies = map(_making_available, catalogs[:2])
            refs = [one.obj.ref, *(catalog.ref for catalog in catalogs)]
            yield Diagnosis("v1-refuses", lines, [one.request], refs, remedies)


def _making_available(catalog: KubeObject) -> Proposal:
    summary = (
        f"make the ClusterCatalog {catalog.ref.name} Available; every extension that selects it "
        "may then upgrade at once"
    )
    return Proposal(Harm.RETARGET, summary, [catalog_objects.made_available(catalog)])
