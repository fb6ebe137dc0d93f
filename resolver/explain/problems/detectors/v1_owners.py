"""CRDs that a ClusterExtension's bundle ships, and that another installer has or has left."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from resolver.common.phrases import join_names, placed, title
from resolver.explain.fixes.proposals import Harm, Proposal, name_of
from resolver.explain.problems.detector_input import DetectorInput, Extension
from resolver.explain.problems.diagnosis import Diagnosis, detector
from resolver.kube.kinds.olm_v1 import CLUSTER_EXTENSION
from resolver.kube.objects import edits, extensions, objects
from resolver.kube.objects.cluster_version import UID
from resolver.kube.objects.inventory import Inventory, owners_of
from resolver.kube.objects.management import HELM_NAMESPACE, HELM_RELEASE
from resolver.kube.objects.objects import ANNOTATIONS, LABELS, KubeObject
from variables.model.bundles import Crd
from variables.model.dropped_crds import crds_of

_RELEASE = objects.text(*ANNOTATIONS, HELM_RELEASE)
_RELEASE_NAMESPACE = objects.text(*ANNOTATIONS, HELM_NAMESPACE)
_ANNOTATIONS = objects.mapping(*ANNOTATIONS)
_MARKS_OF_V0 = ("olm.managed", "operators.coreos.com/", "operatorframework.io/installed-alongside-")


_WITH_BOXCUTTER = (
    "with the Boxcutter runtime that takes a ClusterObjectSet of the live objects, as revision 1 "
    "and with collisionProtection IfNoController"
)


@detector()
def taken_crds(inputs: DetectorInput) -> Iterator[Diagnosis]:
    """OLM v1 takes over no object that another installer has made."""
    owners = _Owners(inputs)
    for one in inputs.extensions:
        if not (winner := one.winner) or one.has(winner) or one.is_rolling_out:
            continue
        had = crds_of(one.request.installed) if one.request.installed else set()
        crds = sorted({api.crd for api in winner.apis if api not in winner.api_services} - had)
        taken = {crd: owner for crd in crds if (owner := owners.of(crd, one))}
        if taken:
            owner = next(iter(taken.values()))
            its_own = (crd for crd in taken if taken[crd] == owner)
            names = join_names(inputs.inventory.crd_names.get(crd, str(crd)) for crd in its_own)
            lines = [
                f"OLM v1 refuses {title(winner)} for {placed(one.obj.ref)}: its CRDs have another "
                "owner.",
                f"the CRD {names} {owner.claim}, and OLM v1 does not take a CRD over",
                owner.advice,
                "deleting a CRD to get past this would delete all its objects",
            ]
            if all(other is _LEFT_BY_V0 for other in taken.values()):
                remedies = _hand_over(inputs, one, taken)
                if extensions.REVISIONS.or_default(one.obj.data):
                    lines.insert(3, _WITH_BOXCUTTER)
            else:
                remedies = inputs.staying(one.request, ", which does not ship it")
            yield Diagnosis("v1-refuses", lines, [one.request], (), remedies)


class _Owner(NamedTuple):
    claim: str
    """The end of "the CRD ..."."""
    advice: str


_LEFT_BY_V0 = _Owner(
    "was installed by OLM v0", "if no operator of OLM v0 runs it any more, hand it over"
)


class _Owners:
    def __init__(self, inputs: DetectorInput) -> None:
        self._inputs = inputs

    def of(self, crd: Crd, one: Extension) -> _Owner | None:
        """Who has the CRD, or will have it first. None if that is nobody, or this extension."""
        obj = self._objects.get(crd)
        named = _extension_named_by(self._inputs.inventory, obj) if obj else ""
        if named == one.obj.ref.name:
            home = _RELEASE_NAMESPACE.or_default(obj.data) if obj else ""
            if home in ("", extensions.NAMESPACE.or_default(one.obj.data)):
                return None
            advice = f"OLM v1 takes it only for a ClusterExtension whose spec.namespace is {home}"
            return _Owner(f"belongs to the Helm release {named} in namespace {home}", advice)
        if crd in self._of_v0:
            bundle, namespace = self._of_v0[crd]
            return _Owner(
                f"belongs to {bundle}, which OLM v0 runs in namespace {namespace}",
                "keep one of the two; to move to OLM v1, first delete that Subscription and "
                "its CSV",
            )
        first = self._of_v1[crd].obj.ref.name if crd in self._of_v1 and not named else named
        if first not in ("", one.obj.ref.name):
            is_there = self._inputs.inventory.get(CLUSTER_EXTENSION.ref(None, first))
            if is_there:
                return _Owner(
                    f"belongs to the ClusterExtension {first}",
                    "a cluster can have only one of the two",
                )
            return _Owner(
                f"was installed for {first}",
                f"OLM v1 takes it only for a ClusterExtension that is called {first}, in the same "
                "namespace",
            )
        if obj and _is_from_v0(obj):
            return _LEFT_BY_V0
        if obj and UID.or_default(obj.data) and self._inputs.context.settings.complete:
            return _Owner("is already there", "find out what has installed it")
        return None

    @cached_property
    def _objects(self) -> dict[Crd, KubeObject]:
        return self._inputs.inventory.crds

    @cached_property
    def _of_v0(self) -> dict[Crd, tuple[str, str]]:
        """With the name and the namespace of the CSV."""
        found = {
            api.crd: (name, home)
            for home, operators in self._inputs.trials.hazards.elsewhere.items()
            for name, (apis, _) in operators.items()
            for api in apis
        }
        for state in self._inputs.namespaces:
            for entry in (*state.explained.solution.arrivals, *state.scope.installed):
                found |= {api.crd: (entry.bundle.name, state.name) for api in entry.bundle.apis}
        return found

    @cached_property
    def _of_v1(self) -> dict[Crd, Extension]:
        """The extension that has installed each CRD, or else the first by name that will."""
        every = self._inputs.extensions
        bundles = [*((one, one.installed) for one in every), *((one, one.winner) for one in every)]
        return {api.crd: one for one, bundle in reversed(bundles) if bundle for api in bundle.apis}


def _extension_named_by(inventory: Inventory, crd: KubeObject) -> str:
    """OLM v1's Helm runtime names a release after its ClusterExtension."""
    owners = (owner.ref for owner in owners_of(crd.data, "", inventory.resources))
    names = (ref.name for ref in owners if ref.kind == CLUSTER_EXTENSION.kind)
    return next(names, _RELEASE.or_default(crd.data))


def _is_from_v0(crd: KubeObject) -> bool:
    keys = map(str, (*LABELS.or_default(crd.data), *_ANNOTATIONS.or_default(crd.data)))
    return any(key.startswith(_MARKS_OF_V0) for key in keys)


def _hand_over(inputs: DetectorInput, one: Extension, crds: Iterable[Crd]) -> Iterator[Proposal]:
    """Helm adopts an object that has its marks. The Boxcutter runtime does not."""
    if not extensions.REVISIONS.or_default(one.obj.data):
        marks = {
            "labels": {"app.kubernetes.io/managed-by": "Helm"},
            "annotations": {
                HELM_RELEASE: one.obj.ref.name,
                HELM_NAMESPACE: extensions.NAMESPACE.or_default(one.obj.data),
            },
        }
        found = inputs.inventory.crds
        summary = (
            "once no operator of OLM v0 runs them, mark the CRDs as those of "
            f"{name_of(one.request)}; their objects stay, but from then on deleting the "
            "ClusterExtension deletes them all"
        )
        patches = [edits.patch(found[crd], {"metadata": marks}) for crd in crds]
        yield Proposal(Harm.REPAIR, summary, patches)
