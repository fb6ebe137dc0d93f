"""The kinds of object that play a part, and how to recognise one."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from resolver.common import fields
from resolver.common.errors import FieldError
from resolver.common.fields import Json
from resolver.kube.objects.objects import LABELS, Field, KubeObject
from variables.model.refs import Ref

DEFAULT_NAMESPACE = "default"

OLM_V0, OLM_V1, RUKPAK = "operators.coreos.com", "olm.operatorframework.io", "core.rukpak.io"


class Resource(NamedTuple):
    """A kind of object, as the API server serves it."""

    kind: str
    group: str
    version: str
    plural: str
    namespaced: bool
    quoted: tuple[Field[Any], ...] = ()
    """Fields that people fill with things like 4.10, which YAML reads as numbers."""
    shown: tuple[str, ...] = ()
    """For a kind that is not pruned, the fields of its spec that may be printed and saved."""

    @property
    def api_version(self) -> str:
        return f"{self.group}/{self.version}" if self.group else self.version

    @property
    def type_meta(self) -> Json:
        """A new object, with only its first two fields."""
        return {"apiVersion": self.api_version, "kind": self.kind}

    @property
    def qualified_name(self) -> str:
        return f"{self.plural}.{self.group}" if self.group else self.plural

    def named(self, name: str) -> str:
        """An object of this kind, as kubectl takes it."""
        return f"{self.qualified_name}/{name}"

    def showing(self, *keys: str) -> Resource:
        return self._replace(shown=keys)

    def ref(self, namespace: str | None, name: str) -> Ref:
        return Ref(self.kind, (namespace or DEFAULT_NAMESPACE) if self.namespaced else "", name)

    def identify(self, data: Json) -> KubeObject:
        """Raises FieldError."""
        metadata = data["metadata"] if type(data.get("metadata")) is dict else {}
        name, namespace = metadata.get("name"), metadata.get("namespace", "")
        if not (name and type(name) is type(namespace) is str):  # slower, but says what is wrong
            name = fields.text(data, "metadata", "name", required=True)
            namespace = fields.text(data, "metadata", "namespace")
        return KubeObject(self.ref(namespace, name), data)


# The resources that several kinds of request read. A kind's own resources are in its module.
CSV = Resource("ClusterServiceVersion", OLM_V0, "v1alpha1", "clusterserviceversions", True)
CATALOG_SOURCE = Resource("CatalogSource", OLM_V0, "v1alpha1", "catalogsources", True).showing(
    *("sourceType", "image", "address", "configMap", "priority", "secrets", "updateStrategy"),
    *("grpcPodConfig", "displayName", "publisher", "description", "icon"),
)
OPERATOR_GROUP = Resource("OperatorGroup", OLM_V0, "v1", "operatorgroups", True).showing(
    "targetNamespaces", "selector", "upgradeStrategy", "serviceAccountName", "staticProvidedAPIs"
)
OPERATOR_CONDITION = Resource("OperatorCondition", OLM_V0, "v2", "operatorconditions", True)
CLUSTER_CATALOG = Resource("ClusterCatalog", OLM_V1, "v1", "clustercatalogs", False).showing(
    "source", "priority", "availabilityMode"
)
OBJECT_SET = Resource("ClusterObjectSet", OLM_V1, "v1", "clusterobjectsets", False)
"""A revision of the Boxcutter runtime. None is read."""
CATALOG_KINDS = (CATALOG_SOURCE.kind, CLUSTER_CATALOG.kind)
BUNDLE_DEPLOYMENT = Resource("BundleDeployment", RUKPAK, "v1alpha1", "bundledeployments", False)
DEPLOYMENT = Resource("Deployment", "apps", "v1", "deployments", True)
INSTALL_PLAN = Resource("InstallPlan", OLM_V0, "v1alpha1", "installplans", True)
CLUSTER_VERSION = Resource("ClusterVersion", "config.openshift.io", "v1", "clusterversions", False)
NAMESPACE = Resource("Namespace", "", "v1", "namespaces", False)
CATALOG_POD = Resource("Pod", "", "v1", "pods", True)
CATALOG_POD_LABEL = "olm.catalogSource"
CRD = Resource(
    "CustomResourceDefinition", "apiextensions.k8s.io", "v1", "customresourcedefinitions", False
)
LEASE = Resource("Lease", "coordination.k8s.io", "v1", "leases", True)
UPGRADE_LEASE = Ref(LEASE.kind, DEFAULT_NAMESPACE, "opresolve-upgrade")
"""Every cluster has that namespace, so that the command and the controller always meet there."""


class Resources(dict[str, Resource]):
    """The resources that are read, by kind."""

    def __init__(self, resources: Iterable[Resource]) -> None:
        super().__init__((resource.kind, resource) for resource in resources)
        self._by_letters = {letters(kind): resource for kind, resource in self.items()}
        self._usual = {k: (f"{r.group}/{r.version}", r) for k, r in self.items() if r.group}

    def recognise(self, data: Json) -> KubeObject | None:
        """The object, or None for another kind such as Knative's Subscription. Raises FieldError.

        A typo in the kind or the group is an error. Ignoring the object would silently drop a
        request, or the evidence for a hold.
        """
        kind = data.get("kind")
        if (
            type(kind) is str
            and (usual := self._usual.get(kind))
            and usual[0] == data.get("apiVersion")
        ):
            return usual[1].identify(data)
        if not kind or not isinstance(kind, str):
            if has_lost_its_kind(data):
                raise FieldError(("kind",), _why_kind_is_needed(data))
            return None
        resource = self.get(kind) or self._by_letters.get(letters(kind))
        if resource is None:
            return None
        if not resource.group:
            is_ours = (kind, data.get("apiVersion")) == (resource.kind, resource.version)
            if resource is CATALOG_POD and CATALOG_POD_LABEL not in LABELS.or_default(data):
                return None
            return resource.identify(data) if is_ours else None
        group = fields.text(data, "apiVersion", required=kind == resource.kind).partition("/")[0]
        if (kind, group) == (resource.kind, resource.group):
            return resource.identify(data)
        if letters(group) != letters(resource.group):
            return None
        if kind != resource.kind:
            raise FieldError(("kind",), f"is {kind!r}; did you mean {resource.kind!r}?")
        problem = f"is {data['apiVersion']!r}; did you mean {resource.api_version!r}?"
        raise FieldError(("apiVersion",), problem)


def ignored_kind(data: Json, resources: Resources) -> str:
    """The kind of an ignored object, with its group if a kind that is read has the same name."""
    kind = str(data.get("kind") or "document without a kind")
    is_namesake = kind in resources and resources[kind].group
    return f"{kind} of {data.get('apiVersion')}" if is_namesake else kind


def has_lost_its_kind(data: Json) -> bool:
    """Whether a document without a kind is a Kubernetes object or list all the same."""
    metadata, items = data.get("metadata"), data.get("items")
    if isinstance(items, list):
        return "apiVersion" in data or any(isinstance(i, dict) and "metadata" in i for i in items)
    if not isinstance(metadata, dict) or not metadata.get("name"):
        return False
    return not data.keys().isdisjoint(("apiVersion", "spec", "status")) or "uid" in metadata


def items_of(data: Json) -> Iterator[Json] | None:
    """The items, if the object is a list. Items without a kind get that of a typed list."""
    kind = data.get("kind")
    if "items" not in data or not isinstance(kind, str) or not kind.endswith("List"):
        return None
    items = fields.mappings(data, "items")
    if kind == "List":
        return iter(items)
    implied = {"apiVersion": data.get("apiVersion"), "kind": kind.removesuffix("List")}
    return (one | {key: one.get(key) or value for key, value in implied.items()} for one in items)


def _why_kind_is_needed(data: Json) -> str:
    if "items" in data:  # kubectl writes the kind last
        return "is missing from the list, as if the file were truncated"
    return (
        f"is missing from {data['metadata']['name']}; clients leave it out of the items of a list, "
        "so add kind and apiVersion, or give the whole list"
    )


def letters(text: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", text))).lower()
