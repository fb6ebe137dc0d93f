"""Who keeps an object as its source says, and so would undo a patch."""

from __future__ import annotations

from typing import NamedTuple

from resolver.common.fields import Json
from resolver.kube.objects import objects
from resolver.kube.objects.objects import ANNOTATIONS, LABELS

# Our own notes on an object that comes from a policy, --apply or a snapshot. No edit carries them.
NOTES = "opresolve"
WRITTEN_IN = objects.text(NOTES, "writtenIn")
REPLACES_SPEC = objects.anything(NOTES, "replacesSpec")
HAS_DEFAULTS = objects.anything(NOTES, "hasDefaults")
"""An OperatorPolicy finds a catalog for its Subscription, and gives it an OperatorGroup."""
LACKS_ANNOTATIONS = objects.anything(NOTES, "lacksAnnotations")
"""A snapshot has left out some of the object's annotations."""

OPERATOR_POLICY = "operatorpolicy.policy.open-cluster-management.io/managed"
ARGO_TRACKING = "argocd.argoproj.io/tracking-id"

HELM_RELEASE = "meta.helm.sh/release-name"
_FLUX = {"kustomize.toolkit.fluxcd.io": "Kustomization", "helm.toolkit.fluxcd.io": "HelmRelease"}
_ANNOTATIONS = objects.mapping(*ANNOTATIONS)
_INSTANCE = "app.kubernetes.io/instance"


class Manager(NamedTuple):
    source: str
    """Such as "the Policy operators"."""
    is_certain: bool = True
    spec_is: str = ""
    """In an OperatorPolicy, the field of its spec that holds the object's spec."""


def manager_of(data: Json) -> Manager | None:
    labels, annotations = LABELS.or_default(data), _ANNOTATIONS.or_default(data)
    field = "subscription" if data["kind"] == "Subscription" else "operatorGroup"
    if source := WRITTEN_IN.or_default(data):
        return Manager(source, spec_is=field if source.startswith("the OperatorPolicy") else "")
    if OPERATOR_POLICY in labels or OPERATOR_POLICY in annotations:
        source = f"the OperatorPolicy {annotations.get(OPERATOR_POLICY) or ''}"
        return Manager(source.strip(), spec_is=field)
    tracked = str(annotations.get(ARGO_TRACKING) or "").partition(":")[0]
    has_hooks = any(str(key).startswith("argocd.argoproj.io/") for key in annotations)
    name = tracked or labels.get("argocd.argoproj.io/instance")
    if name or has_hooks:
        return Manager(f"the Argo CD application {name or labels.get(_INSTANCE, '')}".strip())
    for group, kind in _FLUX.items():
        if name := labels.get(f"{group}/name"):
            home = labels.get(f"{group}/namespace")
            return Manager(f"the Flux {kind} {f'{home}/' if home else ''}{name}")
    if annotations.get(HELM_RELEASE) or labels.get("app.kubernetes.io/managed-by") == "Helm":
        name = annotations.get(HELM_RELEASE) or labels.get(_INSTANCE, "")
        return Manager(f"the Helm release {name}".strip())
    # Argo CD before 3.0 sets only this label, but so do Helm and others, who say who they are.
    if _INSTANCE in labels and "app.kubernetes.io/managed-by" not in labels:
        return Manager(f"the Argo CD application {labels[_INSTANCE]}", is_certain=False)
    return None
