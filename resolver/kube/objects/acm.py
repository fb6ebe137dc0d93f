"""The objects inside ACM's policies."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from resolver.common import fields
from resolver.common.errors import FieldError, InputError, Path
from resolver.common.fields import Json
from resolver.common.warnings import CodedWarning, warning
from resolver.kube.objects import edits, schemas
from resolver.kube.objects.management import (
    ALLOWED_VERSIONS,
    HAS_DEFAULTS,
    NO_NAMESPACE,
    OUTLIVES_POLICY,
    REPLACES_SPEC,
    WRITTEN_IN,
)
from resolver.kube.objects.resources import (
    CATALOG_SOURCE,
    CLUSTER_CATALOG,
    OLM_V1,
    OPERATOR_GROUP,
    letters,
)
from resolver.kube.objects.subscriptions import SUBSCRIPTION
from resolver.readers.documents.parsing import documents
from variables.model.refs import Ref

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


class Remark(NamedTuple):
    warning: CodedWarning
    path: Path
    """The part of the policy that the warning is about."""
    policy: str
    """As the notes on its objects name it."""


PolicyItems = Iterator[Enclosed | Remark]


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
                yield self._left_out("object-templates-raw", _TEMPLATED, at)
        pruning = fields.text(data, "spec", "pruneObjectBehavior", at=at)
        selector = fields.mapping(data, "spec", "namespaceSelector", at=at)
        for template, here in templates:
            definition = dict(fields.mapping(template, "objectDefinition", at=here))
            if _type_of(definition) in _WRITTEN and definition.get("spec") is not None:
                compliance = fields.text(template, "complianceType", at=here).lower()
                notes = REPLACES_SPEC.patch(compliance == "mustonlyhave" or None)
                notes = edits.combined(notes, OUTLIVES_POLICY.patch(pruning in ("", "None")))
                for one in _in_namespaces(edits.merge(definition, notes), dict(selector), at):
                    yield self._enclosed(one, compliance, (*here, "objectDefinition"))

    def _operator(self, data: Json, at: Path) -> PolicyItems:
        spec, at = fields.mapping(data, "spec", at=at), (*at, "spec")
        compliance = fields.text(spec, "complianceType", at=at).lower()
        package = fields.text(spec, "subscription", "name", at=at, required=True)
        wanted, group = dict(spec["subscription"]), fields.mapping(spec, "operatorGroup", at=at)
        namespace = wanted.pop("namespace", None)
        if fault := next(_faults(spec, wanted, namespace), None):
            text = f"ACM finds {self.title} invalid, and does nothing: {fault[0]}."
            own = Ref(data["kind"], "", fields.text(data, "metadata", "name"))
            yield Remark(
                warning("acm-invalid", text, own, package=package), (*at, *fault[1]), self.title
            )
            return
        for field in schemas.unknown_fields({"kind": data["kind"], "spec": dict(spec)}):
            text = f"In {self.title}, {'.'.join(field.path)} is not a known field{field.hint}."
            yield Remark(warning("unknown-field", text), (*at, field.path[-1]), self.title)
        if not namespace:
            text = f"In {self.title}, the Subscription {package} has no namespace, so "
            text += f"{_DEFAULT_NAMESPACE} was assumed."
            assumed = SUBSCRIPTION.ref(_DEFAULT_NAMESPACE, package)
            yield Remark(warning("acm-policy", text, assumed), (*at, "subscription"), self.title)
        metadata = {"name": package, "namespace": namespace or _DEFAULT_NAMESPACE}
        notes = edits.combined(HAS_DEFAULTS.patch(True), OUTLIVES_POLICY.patch(True))
        notes = edits.combined(notes, NO_NAMESPACE.patch(not namespace))
        is_automatic = spec.get("upgradeApproval") == "Automatic" and not spec.get("versions")
        wanted["installPlanApproval"] = "Automatic" if is_automatic else "Manual"
        subscription = SUBSCRIPTION.type_meta
        versions = ",".join(fields.texts(spec, "versions", at=at)).split(",")  # as ACM reads them
        allowed = list(filter(None, map(str.strip, versions)))
        if allowed and (start := fields.text(spec, "subscription", "startingCSV", at=at)):
            allowed = list(dict.fromkeys([*allowed, start]))
        subscription |= edits.combined(notes, ALLOWED_VERSIONS.patch(allowed))
        whole = subscription | {"metadata": metadata, "spec": wanted}
        yield self._enclosed(whole, compliance, (*at, "subscription"))
        if group:
            named = metadata | {"name": group["name"]}
            whole = OPERATOR_GROUP.type_meta | notes | {"metadata": named, "spec": _spec_of(group)}
            yield self._enclosed(whole, compliance, (*at, "operatorGroup"))

    def _enclosed(self, data: Json, compliance: str, at: Path) -> Enclosed | Remark:
        name, namespace = (fields.text(data, "metadata", k, at=at) for k in ("name", "namespace"))
        what = f"{data['kind']} {name}".strip()
        spec = {k: v for k, v in fields.mapping(data, "spec", at=at).items() if k != "config"}
        if compliance == "mustnothave":
            return self._left_out(
                what, "the policy says mustnothave, and a removal is not tried", at
            )
        if "{{" in name + namespace or _has_template(spec):
            return self._left_out(what, _TEMPLATED, at)
        if not name or (_type_of(data) in _NAMESPACED and not namespace):
            return self._left_out(what, "its name or its namespace is left to a selector", at)
        notes = WRITTEN_IN.patch(self.title)
        return Enclosed(edits.merge(data, notes | {"status": None}), at)

    def _left_out(self, what: str, why: str, at: Path) -> Remark:
        return Remark(
            warning("acm-policy", f"In {self.title}, the {what} was left out: {why}."),
            at,
            self.title,
        )


def _faults(
    policy: Mapping[str, Any], wanted: Json, namespace: object
) -> Iterator[tuple[str, Path]]:
    """Why ACM refuses an OperatorPolicy, each with the field's path in the ``policy``'s spec."""
    group = policy.get("operatorGroup") or {}
    approval = str(policy.get("upgradeApproval", "None"))
    if approval not in ("None", "Automatic"):
        yield (
            f"its upgradeApproval is {approval!r}, and not None or Automatic",
            ("upgradeApproval",),
        )
    if wanted.get("installPlanApproval"):
        text = "its subscription may not have installPlanApproval; use upgradeApproval"
        yield text, ("subscription", "installPlanApproval")
    parts = (
        ("subscription", SUBSCRIPTION, wanted),
        ("operatorGroup", OPERATOR_GROUP, _spec_of(group)),
    )
    for key, resource, spec in parts:
        for field in schemas.unknown_fields({"kind": resource.kind, "spec": spec}):
            if not field.is_only_miscased:  # Go's decoder ignores the case of keys
                path = (key, *field.path[1:])
                yield f"{'.'.join(path)} is not a known field{field.hint}", path
    if group and not group.get("name"):
        yield "its operatorGroup has no name", ("operatorGroup",)
    if namespace and group.get("namespace") not in (None, "", namespace):
        text = "its operatorGroup is in another namespace than its subscription"
        yield text, ("operatorGroup", "namespace")


def _spec_of(group: Mapping[str, Any]) -> Json:
    return {key: value for key, value in group.items() if key not in ("name", "namespace")}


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
