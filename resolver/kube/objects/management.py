"""Who manages an object, and so would undo a patch, and the objects inside ACM's policies."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import NamedTuple

from resolver.common import fields
from resolver.common.errors import FieldError, InputError, Path
from resolver.common.fields import Json
from resolver.common.warnings import CodedWarning, warning
from resolver.kube.objects import edits, objects
from resolver.kube.objects.objects import ANNOTATIONS, LABELS
from resolver.kube.objects.resources import (
    CATALOG_SOURCE,
    CLUSTER_CATALOG,
    OLM_V1,
    OPERATOR_GROUP,
    letters,
)
from resolver.kube.objects.subscriptions import SUBSCRIPTION
from resolver.readers.documents.parsing import documents

# Our own notes on an object that comes from a policy, --apply or a snapshot. No edit carries them.
NOTES = "opresolve"
WRITTEN_IN = objects.text(NOTES, "writtenIn")
REPLACES_SPEC = objects.anything(NOTES, "replacesSpec")
HAS_DEFAULTS = objects.anything(NOTES, "hasDefaults")
"""An OperatorPolicy finds a catalog for its Subscription, and gives it an OperatorGroup."""
ALLOWED_VERSIONS = objects.texts(NOTES, "versions")
"""The only CSVs that a Subscription's OperatorPolicy approves. Empty if it sets no limit."""
LACKS_ANNOTATIONS = objects.anything(NOTES, "lacksAnnotations")
"""A snapshot has left out some of the object's annotations."""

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


_KINDS = ("Policy", "ConfigurationPolicy", "OperatorPolicy")
_GROUP = "policy.open-cluster-management.io"
_DEFAULT_NAMESPACE = "openshift-operators"
_TEMPLATED = "it has a template, which only the policy's controller can fill in"
# Any other kind, such as a CSV, is in a policy only to be checked.
_NAMESPACED = {(one.group, one.kind) for one in (SUBSCRIPTION, OPERATOR_GROUP, CATALOG_SOURCE)}
_WRITTEN = {*_NAMESPACED, (OLM_V1, "ClusterExtension"), (OLM_V1, CLUSTER_CATALOG.kind)}


class Enclosed(NamedTuple):
    data: Json
    path: Path
    """The object's path in the policy."""


PolicyItems = Iterator[Enclosed | CodedWarning]


def is_policy(data: Json) -> bool:
    """Raises FieldError for a typo in the kind, which would hide every object inside."""
    group, kind = _type_of(data)
    if group != _GROUP:
        return False
    meant = next((one for one in _KINDS if letters(one) == letters(kind)), None)
    if meant not in (None, kind):
        raise FieldError(("kind",), f"is {kind!r}; did you mean {meant!r}?")
    return meant is not None


def content_of(policy: Json) -> PolicyItems:
    """The objects that a policy asks for, and a warning for each left out. Raises FieldError."""
    name = fields.text(policy, "metadata", "name")
    return _PolicyReader(f"the {policy['kind']} {name}".strip()).read(policy, ())


class _PolicyReader(NamedTuple):
    title: str

    def read(self, data: Json, at: Path) -> PolicyItems:
        if data["kind"] == "ConfigurationPolicy":
            yield from self._configuration(data, at)
        elif data["kind"] == "OperatorPolicy":
            own = f"the OperatorPolicy {fields.text(data, 'metadata', 'name', at=at)}"
            yield from _PolicyReader(f"{own} of {self.title}" if at else own)._operator(data, at)
        elif fields.get(data, "spec", "disabled", at=at) is not True:
            for index, item in enumerate(fields.mappings(data, "spec", "policy-templates", at=at)):
                here = (*at, "spec", "policy-templates", index)
                if is_policy(inner := dict(fields.mapping(item, "objectDefinition", at=here))):
                    yield from self.read(inner, (*here, "objectDefinition"))

    def _configuration(self, data: Json, at: Path) -> PolicyItems:
        listed = fields.mappings(data, "spec", "object-templates", at=at)
        templates = [(one, (*at, "spec", "object-templates", i)) for i, one in enumerate(listed)]
        raw = fields.text(data, "spec", "object-templates-raw", at=at)
        if any(kind in raw for _, kind in _WRITTEN):
            try:
                found = [fields.mapping(d.value) for d in documents(raw.encode(), self.title)]
                templates += ((dict(one), (*at, "spec", "object-templates-raw")) for one in found)
            except InputError:
                yield self._left_out("object-templates-raw", _TEMPLATED)
        selector = fields.mapping(data, "spec", "namespaceSelector", at=at)
        for template, here in templates:
            definition = dict(fields.mapping(template, "objectDefinition", at=here))
            if _type_of(definition) in _WRITTEN and definition.get("spec") is not None:
                compliance = fields.text(template, "complianceType", at=here).lower()
                notes = REPLACES_SPEC.patch(compliance == "mustonlyhave" or None)
                for one in _in_namespaces(edits.merge(definition, notes), dict(selector), at):
                    yield self._enclosed(one, compliance, (*here, "objectDefinition"))

    def _operator(self, data: Json, at: Path) -> PolicyItems:
        spec, at = fields.mapping(data, "spec", at=at), (*at, "spec")
        compliance = fields.text(spec, "complianceType", at=at).lower()
        package = fields.text(spec, "subscription", "name", at=at, required=True)
        wanted = dict(spec["subscription"])
        namespace = wanted.pop("namespace", None)
        if not namespace:
            text = f"has no namespace, so {_DEFAULT_NAMESPACE} was assumed"
            yield warning("acm-policy", f"In {self.title}, the Subscription {package} {text}.")
        metadata = {"name": package, "namespace": namespace or _DEFAULT_NAMESPACE}
        is_automatic = spec.get("upgradeApproval") == "Automatic" and not spec.get("versions")
        wanted["installPlanApproval"] = "Automatic" if is_automatic else "Manual"
        subscription = {"apiVersion": SUBSCRIPTION.api_version, "kind": SUBSCRIPTION.kind}
        versions = ",".join(fields.texts(spec, "versions", at=at)).split(",")  # as ACM reads them
        allowed = list(filter(None, map(str.strip, versions)))
        if allowed and (start := fields.text(spec, "subscription", "startingCSV", at=at)):
            allowed = list(dict.fromkeys([*allowed, start]))
        subscription |= edits.combined(HAS_DEFAULTS.patch(True), ALLOWED_VERSIONS.patch(allowed))
        whole = subscription | {"metadata": metadata, "spec": wanted}
        yield self._enclosed(whole, compliance, (*at, "subscription"))
        if group := dict(fields.mapping(spec, "operatorGroup", at=at)):
            own = metadata | {key: group.pop(key) for key in metadata if key in group}
            kind = {"apiVersion": OPERATOR_GROUP.api_version, "kind": OPERATOR_GROUP.kind}
            whole = kind | {"metadata": own, "spec": group}
            yield self._enclosed(whole, compliance, (*at, "operatorGroup"))

    def _enclosed(self, data: Json, compliance: str, at: Path) -> Enclosed | CodedWarning:
        name, namespace = (fields.text(data, "metadata", k, at=at) for k in ("name", "namespace"))
        what = f"{data['kind']} {name}".strip()
        spec = {k: v for k, v in fields.mapping(data, "spec", at=at).items() if k != "config"}
        if compliance == "mustnothave":
            return self._left_out(what, "the policy says mustnothave, and a removal is not tried")
        if "{{" in name + namespace or _has_template(spec):
            return self._left_out(what, _TEMPLATED)
        if not name or (_type_of(data) in _NAMESPACED and not namespace):
            return self._left_out(what, "its name or its namespace is left to a selector")
        notes = WRITTEN_IN.patch(self.title)
        return Enclosed(edits.merge(data, notes | {"status": None}), at)

    def _left_out(self, what: str, why: str) -> CodedWarning:
        return warning("acm-policy", f"In {self.title}, the {what} was left out: {why}.")


def _in_namespaces(data: Json, selector: Json, at: Path) -> list[Json]:
    """An object without a namespace goes into each that the selector names outright."""
    names = fields.texts(selector, "include", at=(*at, "spec", "namespaceSelector"))
    is_plain = not any(value for key, value in selector.items() if key != "include")
    is_unplaced = _type_of(data) in _NAMESPACED and not fields.get(data, "metadata", "namespace")
    if not (is_unplaced and names and is_plain) or set("".join(names)) & set("*?["):
        return [data]
    return [edits.merge(data, {"metadata": {"namespace": name}}) for name in names]


def _has_template(spec: Json) -> bool:
    """YAML reads an unquoted template as a mapping whose key is another mapping."""
    try:
        return "{{" in json.dumps(spec, indent=0, default=str)
    except TypeError:
        return True


def _type_of(data: Json) -> tuple[str, str]:
    return str(data.get("apiVersion")).partition("/")[0], str(data.get("kind"))
