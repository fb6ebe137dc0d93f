"""What a cluster says about where the content of its catalogs is: its pods and its mirror sets."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from resolver.common.fields import Json
from resolver.kube.objects import objects
from resolver.kube.objects.health import PHASE
from resolver.kube.objects.objects import LABELS, KubeObject
from resolver.kube.objects.resources import CATALOG_POD, CATALOG_POD_LABEL, Resource
from resolver.readers.images.mirrors import Mirror, Rule
from variables.model.refs import Ref

if TYPE_CHECKING:
    from resolver.kube.client.client import Client

_OPENSHIFT = "config.openshift.io"
_TAG_MIRRORS = Resource("ImageTagMirrorSet", _OPENSHIFT, "v1", "imagetagmirrorsets", False)
_MIRROR_SETS = {
    Resource(
        "ImageDigestMirrorSet", _OPENSHIFT, "v1", "imagedigestmirrorsets", False
    ): objects.mappings("spec", "imageDigestMirrors"),
    Resource(
        "ImageContentSourcePolicy",
        "operator.openshift.io",
        "v1alpha1",
        "imagecontentsourcepolicies",
        False,
    ): objects.mappings("spec", "repositoryDigestMirrors"),
    _TAG_MIRRORS: objects.mappings("spec", "imageTagMirrors"),
}
RESOURCES = (CATALOG_POD, *_MIRROR_SETS)

_SOURCE, _MIRRORS = objects.text("source"), objects.texts("mirrors")
_CONTAINERS = objects.mappings("status", "containerStatuses")
_INIT_CONTAINERS = objects.mappings("status", "initContainerStatuses")


class CatalogPod(NamedTuple):
    ref: Ref
    is_ready: bool
    image: str
    """The image that has the catalog, by its digest. Empty if that is not known."""
    version: bytes
    """It changes whenever the pod may serve something else."""


class CatalogPods:
    """From the cluster if there is one, and else from the objects that were given."""

    def __init__(self, client: Client | None, given: Sequence[Json] = ()) -> None:
        self._client = client
        self._given = given

    def pod_of(self, source: Ref) -> CatalogPod | None:
        """One that is ready, if any is. Raises InputError."""
        found = self._list(CATALOG_POD, source.namespace, f"{CATALOG_POD_LABEL}={source.name}")
        own = (
            pod
            for pod in found
            if LABELS.or_default(pod.data).get(CATALOG_POD_LABEL) == source.name
        )
        pods = (_catalog_pod(pod) for pod in own if not pod.terminating)
        return min(pods, key=lambda pod: (not pod.is_ready, pod.ref), default=None)

    def mirror_rules(self, is_tagged: bool, by_digest: bool) -> Iterator[Rule]:
        """What the cluster pulls by a tag is in the tag mirrors, under its digest too."""
        for resource, field in _MIRROR_SETS.items():
            if not (is_tagged if resource is _TAG_MIRRORS else by_digest):
                continue
            for entry in (e for obj in self._list(resource) for e in field.or_default(obj.data)):
                mirrors = [Mirror(location) for location in _MIRRORS.or_default(entry)]
                is_blocked = entry.get("mirrorSourcePolicy") == "NeverContactSource"
                yield Rule(_SOURCE.or_default(entry), mirrors, is_blocked=is_blocked)

    def _list(self, resource: Resource, namespace: str = "", labels: str = "") -> list[KubeObject]:
        found = [data for data in self._given if data["kind"] == resource.kind]
        if self._client:
            from resolver.kube.client.client import Selection

            found += self._client.list(Selection(resource, namespace or None, labels)).objects
        identified = sorted(map(resource.identify, found), key=lambda obj: obj.ref)
        return [obj for obj in identified if obj.ref.namespace == namespace]


def _catalog_pod(pod: KubeObject) -> CatalogPod:
    """On OpenShift an init container copies the catalog out of its image, for another to serve."""
    containers, first = _CONTAINERS.or_default(pod.data), _INIT_CONTAINERS.or_default(pod.data)
    holder = next((one for one in first if one.get("name") == "extract-content"), None)
    image = str((holder or next(iter(containers), {})).get("imageID", "")).rpartition("://")[2]
    is_ready = PHASE.or_default(pod.data) == "Running" and all(
        one.get("ready") for one in containers
    )
    version = repr((pod.data["metadata"].get("uid"), containers, first)).encode()
    return CatalogPod(pod.ref, is_ready, image if "@" in image else "", version)
