"""Who manages an object, and so would undo a patch."""

from __future__ import annotations

from typing import NamedTuple

from resolver.common.fields import Json
from resolver.kube.objects import edits, objects
from resolver.kube.objects.objects import ANNOTATIONS, LABELS, KubeObject

# Our own notes on an object that comes from a policy, --apply or a snapshot. No edit carries them.
NOTES = "opresolve"
WRITTEN_IN = objects.text(NOTES, "writtenIn")
REPLACES_SPEC = objects.anything(NOTES, "replacesSpec")
HAS_DEFAULTS = objects.anything(NOTES, "hasDefaults")
"""The object is an OperatorPolicy's, which fills in what it leaves open."""
NO_NAMESPACE = objects.anything(NOTES, "noNamespace")
"""An OperatorPolicy leaves the namespace open, so the object's own is only assumed."""
OUTLIVES_POLICY = objects.anything(NOTES, "outlivesPolicy")
"""ACM leaves the object in the cluster when its policy is deleted."""
ALLOWED_VERSIONS = objects.texts(NOTES, "versions")
"""The only CSVs that a Subscription's OperatorPolicy approves. Empty if it sets no limit."""
LACKS_ANNOTATIONS = objects.anything(NOTES, "lacksAnnotations")
"""A snapshot has left out some of the object's annotations."""
DEFINITION = objects.text(NOTES, "definition")
"""On a CRD that has been pruned: its versions and schemas, packed."""

OPERATOR_POLICY = "operatorpolicy.policy.open-cluster-management.io/managed"
ARGO_TRACKING = "argocd.argoproj.io/tracking-id"

HELM_RELEASE, HELM_NAMESPACE = "meta.helm.sh/release-name", "meta.helm.sh/release-namespace"
_FLUX = {"kustomize.toolkit.fluxcd.io": "Kustomization", "helm.toolkit.fluxcd.io": "HelmRelease"}
_ANNOTATIONS = objects.mapping(*ANNOTATIONS)
_INSTANCE = "app.kubernetes.io/instance"


class Manager(NamedTuple):
    source: str
    """Where the object is defined, such as "the Policy operators"."""
    is_certain: bool = True
    spec_is: str = ""
    """In an OperatorPolicy, the field of its spec that holds the object's spec."""

    def __str__(self) -> str:
        """The end of the sentence "the object ..."."""
        return f"{'comes' if self.is_certain else 'may come'} from {self.source}"


def manager_of(data: Json) -> Manager | None:
    labels, annotations = LABELS.or_default(data), _ANNOTATIONS.or_default(data)
    field = "subscription" if data["kind"] == "Subscription" else "operatorGroup"
    if source := WRITTEN_IN.or_default(data):
        return Manager(source, spec_is=field if source.startswith("the OperatorPolicy") else "")
    if source := operator_policy_of(data):
        return Manager(source, spec_is=field)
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
    # Argo CD before 3.0 sets only this label. Helm and others also set managed-by.
    if _INSTANCE in labels and "app.kubernetes.io/managed-by" not in labels:
        return Manager(f"the Argo CD application {labels[_INSTANCE]}", is_certain=False)
    return None


def operator_policy_of(data: Json) -> str:
    """The OperatorPolicy that has marked a live object as its own. Empty if none has."""
    annotations = _ANNOTATIONS.or_default(data)
    is_marked = OPERATOR_POLICY in LABELS.or_default(data) or OPERATOR_POLICY in annotations
    return (
        f"the OperatorPolicy {annotations.get(OPERATOR_POLICY) or ''}".strip() if is_marked else ""
    )


def notes_from_policy(data: Json) -> Json:
    """The notes on a policy's object that hold for the live one too."""
    notes = ((field, field.or_default(data)) for field in (WRITTEN_IN, ALLOWED_VERSIONS))
    return {NOTES: {field.path[-1]: value for field, value in notes if value}}


def without_its_source(obj: KubeObject) -> KubeObject:
    """Without what an earlier manifest or policy has noted on it."""
    noted = (
        WRITTEN_IN,
        REPLACES_SPEC,
        HAS_DEFAULTS,
        NO_NAMESPACE,
        OUTLIVES_POLICY,
        ALLOWED_VERSIONS,
    )
    change = {NOTES: dict.fromkeys(field.path[-1] for field in noted)}
    return KubeObject(obj.ref, edits.merge(obj.data, change))
