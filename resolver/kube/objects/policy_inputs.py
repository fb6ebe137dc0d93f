"""The input of ACM's PolicyGenerator: manifests that a policy is to create, or only to check."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from resolver.common import fields
from resolver.common.errors import FieldError
from resolver.common.fields import Json
from resolver.common.warnings import CodedWarning, warning
from resolver.kube.objects import objects
from resolver.kube.objects.file_content import FileContent, Unwrap, placing
from resolver.kube.objects.management import NOTES
from resolver.kube.objects.resources import (
    CATALOG_KINDS,
    CLUSTER_VERSION,
    CRD,
    CSV,
    DEPLOYMENT,
    INSTALL_PLAN,
    NAMESPACE,
    OPERATOR_CONDITION,
    OPERATOR_GROUP,
    letters,
)
from resolver.readers.documents.parsing import Document
from resolver.readers.transport.files import inner_path

_RENDER = "Render it with `kustomize build --enable-alpha-plugins DIR`."
_API_VERSION = "policy.open-cluster-management.io/v1"
_GENERATOR = "PolicyGenerator"
_RAW = "object-templates-raw"
_METADATA = objects.mapping("metadata")
_NAME = objects.text("metadata", "name")
_EVIDENCE = {
    one.kind
    for one in (CSV, INSTALL_PLAN, OPERATOR_CONDITION, DEPLOYMENT, CRD, CLUSTER_VERSION, NAMESPACE)
}
_REQUESTS = {"Subscription", "ClusterExtension"}


def is_generator(data: Json) -> bool:
    """Raises FieldError for a typo in the kind, which would hide what its policies say."""
    kind = data.get("kind")
    if data.get("apiVersion") != _API_VERSION or letters(str(kind)) != letters(_GENERATOR):
        return False
    if kind != _GENERATOR:
        raise FieldError(("kind",), f"is {kind!r}; did you mean {_GENERATOR!r}?")
    return True


def is_raw(value: object) -> bool:
    """Whether the document has nothing but the templates of a ConfigurationPolicy."""
    return isinstance(value, dict) and value.keys() == {_RAW}


def policy_of(name: str, spec: Json) -> Json:
    kind = {"apiVersion": _API_VERSION, "kind": "ConfigurationPolicy"}
    return kind | {"metadata": {"name": name}, "spec": spec}


def settle(contents: Sequence[FileContent], unwrap: Unwrap) -> list[CodedWarning]:
    """Drop the checks of a status, and read a generator's manifests as its policies would."""
    uses: list[_Use] = []
    for content in contents:
        for generator in content.generators:
            with placing(generator):
                uses += _uses_of(generator.value, content.folder)
    warnings = [use.unread() for use in uses if not any(use.covers(c.path) for c in contents)]
    with_checks = {c.folder for c in contents if any(_is_check(d.value) for d in c.nameless)}
    for content in contents:
        own = [use for use in uses if use.covers(content.path)]
        warnings += _settled(content, own, bool(own) or content.folder in with_checks, unwrap)
    return warnings


def _settled(
    content: FileContent, uses: Sequence[_Use], is_policy_input: bool, unwrap: Unwrap
) -> list[CodedWarning]:
    warnings = []

    def stays(document: Document) -> bool:
        if _is_check(document.value, is_policy_input):
            warnings.append(_skipped(document.value, str(document.place())))
            return False
        is_enclosed = bool(uses) and _is_created(document.value)
        for use in (use for use in uses if not use.is_disabled):
            warnings.extend(use.unpatched())
            if is_enclosed:
                unwrap(document.replaced(use.around(document.value)), content)
        return not is_enclosed

    given, content.objects = content.objects, []
    kept = [obj for obj in given if stays(content.document(obj.data))]
    content.objects += kept
    content.nameless = list(filter(stays, content.nameless))
    return warnings


def _is_check(data: Json, is_policy_input: bool = False) -> bool:
    """Whether an object of one of our kinds can only be a status that a policy waits for.

    Evidence with a name may as well be a dump that was cut down, unless it ``is_policy_input``.
    """
    metadata, kind = _METADATA.or_default(data), data["kind"]
    if metadata.get("uid") or metadata.get("resourceVersion") or not data.get("status"):
        return False
    if kind in _EVIDENCE:
        return is_policy_input or is_nameless(data)
    is_void = is_nameless(data) or kind in _REQUESTS or (is_policy_input and kind in CATALOG_KINDS)
    return is_void and not data.get("spec")


def _is_created(data: Json) -> bool:
    """Whether a policy would create the object, which is not yet from inside another policy."""
    kinds = {*_REQUESTS, *CATALOG_KINDS, OPERATOR_GROUP.kind}
    return data["kind"] in kinds and data.get("spec") is not None and NOTES not in data


def is_nameless(data: Json) -> bool:
    return not _METADATA.or_default(data).get("name")


def _skipped(data: Json, place: str) -> CodedWarning:
    name = _NAME.or_default(data)
    what = f"the {data['kind']} {name}" if name else f"the {data['kind']} without a name"
    text = f"{place}: skipped {what}, which is only a status for a policy to check."
    return warning("input-skipped", text)


class _Use(NamedTuple):
    """One of the ``manifests`` of a generator's policy."""

    policy: str
    path: PurePosixPath
    """A file or a folder."""
    settings: Json
    """Its own, over those of its policy, over the defaults."""

    @property
    def is_disabled(self) -> bool:
        return self.settings.get("disabled") is True

    def covers(self, path: PurePosixPath | None) -> bool:
        return path is not None and path.is_relative_to(self.path)

    def around(self, data: Json) -> Json:
        """The policy that the generator makes of an object, but for its patches."""
        compliance = self.settings.get("complianceType") or "musthave"
        spec = {"object-templates": [{"complianceType": compliance, "objectDefinition": data}]}
        selector = {"namespaceSelector": self.settings.get("namespaceSelector")}
        return policy_of(self.policy, spec | selector)

    def unread(self) -> CodedWarning:
        return self._warning("which was not among the files beside it")

    def unpatched(self) -> list[CodedWarning]:
        has_patches = self.settings.get("patches")
        return [self._warning("whose patches were not applied")] if has_patches else []

    def _warning(self, what: str) -> CodedWarning:
        text = f"The policy {self.policy} of a PolicyGenerator has {self.path}, {what}. {_RENDER}"
        return warning("input-skipped", text)


def _uses_of(generator: Json, folder: PurePosixPath) -> Iterator[_Use]:
    """Raises FieldError."""
    defaults = dict(fields.mapping(generator, "policyDefaults"))
    for number, policy in enumerate(fields.mappings(generator, "policies")):
        at = ("policies", number)
        for index, one in enumerate(fields.mappings(policy, "manifests", at=at)):
            here, settings = (*at, "manifests", index), defaults | policy | one
            path = posixpath.join(folder, fields.text(one, "path", at=here, required=True))
            fields.text(settings, "complianceType", at=here)
            fields.mapping(settings, "namespaceSelector", at=here)
            yield _Use(fields.text(policy, "name", at=at), inner_path(path), settings)
