"""The kinds of object that play a part, and how to recognise one."""

from __future__ import annotations

import unicodedata
from typing import Any, NamedTuple

from resolver import fields
from resolver.errors import FieldError
from resolver.fields import Json
from variables.requests import Ref

DEFAULT_NAMESPACE = "default"

SUBSCRIPTION = "Subscription"
EXTENSION = "ClusterExtension"
OPERATOR = "Operator"
BUNDLE_DEPLOYMENT = "BundleDeployment"
OS_IMAGE = "ManagedOSImage"
CSV = "ClusterServiceVersion"
CRD = "CustomResourceDefinition"

REQUEST_KINDS = (SUBSCRIPTION, EXTENSION, OPERATOR, BUNDLE_DEPLOYMENT, OS_IMAGE)


class Kind(NamedTuple):
    name: str
    group: str
    version: str
    plural: str
    namespaced: bool
    texts: tuple[str, ...] = ()
    """Fields that people fill with things like 4.10, which YAML reads as numbers."""

    @property
    def api_version(self) -> str:
        return f"{self.group}/{self.version}"

    @property
    def resource(self) -> str:
        return f"{self.plural}.{self.group}"


_V0, _V1, _RUKPAK = "operators.coreos.com", "olm.operatorframework.io", "core.rukpak.io"
_ELEMENTAL = "elemental.cattle.io"
_CATALOG_TEXTS = ("spec.source.catalog.channels[]", "spec.source.catalog.version")

KINDS = {
    kind.name: kind
    for kind in (
        Kind(SUBSCRIPTION, _V0, "v1alpha1", "subscriptions", True, ("spec.channel",)),
        Kind(CSV, _V0, "v1alpha1", "clusterserviceversions", True),
        Kind("CatalogSource", _V0, "v1alpha1", "catalogsources", True),
        Kind("OperatorGroup", _V0, "v1", "operatorgroups", True),
        Kind("OperatorCondition", _V0, "v2", "operatorconditions", True),
        Kind(EXTENSION, _V1, "v1", "clusterextensions", False, _CATALOG_TEXTS),
        Kind("ClusterCatalog", _V1, "v1", "clustercatalogs", False),
        Kind(
            OPERATOR,
            "operators.operatorframework.io",
            "v1alpha1",
            "operators",
            False,
            ("spec.channel", "spec.version"),
        ),
        Kind(BUNDLE_DEPLOYMENT, _RUKPAK, "v1alpha1", "bundledeployments", False),
        Kind("Bundle", _RUKPAK, "v1alpha1", "bundles", False),
        Kind(OS_IMAGE, _ELEMENTAL, "v1beta1", "managedosimages", True),
        Kind("ManagedOSVersion", _ELEMENTAL, "v1beta1", "managedosversions", True),
        Kind("MachineInventory", _ELEMENTAL, "v1beta1", "machineinventories", True),
        Kind("Deployment", "apps", "v1", "deployments", True),
        Kind(CRD, "apiextensions.k8s.io", "v1", "customresourcedefinitions", False),
    )
}


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", text))).lower()


_BY_LETTERS = {_letters(name): kind for name, kind in KINDS.items()}


def kind_of(obj: Json) -> Kind | None:
    """None for any other kind, such as Knative's Subscription or Fleet's Bundle."""
    name = obj.get("kind")
    if not isinstance(name, str):
        return None
    kind = KINDS.get(name) or _BY_LETTERS.get(_letters(name))
    if kind is None:
        return None
    group = fields.text(obj, "apiVersion", required=name == kind.name).partition("/")[0]
    if (name, group) == (kind.name, kind.group):
        return kind
    if _letters(group) != _letters(kind.group):
        return None
    # Ignoring a slip would silently drop a request, or the evidence for a hold.
    field, right = ("kind", kind.name) if name != kind.name else ("apiVersion", kind.api_version)
    raise FieldError((field,), f"is {obj[field]!r}; did you mean {right!r}?")


def identify(obj: Json, kind: Kind) -> Ref:
    name = fields.text(obj, "metadata", "name", required=True)
    namespace = fields.text(obj, "metadata", "namespace") or DEFAULT_NAMESPACE
    return Ref(kind.name, namespace if kind.namespaced else "", name)


def items_of(obj: Json) -> list[Json] | None:
    """The items if the object is a list. Those of a typed list may leave their kind to it."""
    name: Any = obj.get("kind")
    if "items" not in obj or not isinstance(name, str) or not name.endswith("List"):
        return None
    implied = {"apiVersion": obj.get("apiVersion"), "kind": name.removesuffix("List")}
    found = fields.mappings(obj, "items")
    return found if name == "List" else [implied | item for item in found]
