"""The routes to the content of a CatalogSource or a ClusterCatalog, the best first.

The cluster's own services come first: OLM reads those, and they work in a disconnected site.
The catalog's image comes last, and is pulled through the cluster's mirror sets.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from resolver.common.errors import InputError
from resolver.common.fields import Json
from resolver.kube.objects import edits, objects
from resolver.kube.objects.catalog_objects import (
    CONNECTION_STATE,
    address_of,
    image_field,
    image_of,
)
from resolver.kube.objects.health import PHASE
from resolver.kube.objects.objects import LABELS, KubeObject
from resolver.kube.objects.resources import (
    CATALOG_POD,
    CATALOG_POD_LABEL,
    CLUSTER_CATALOG,
    Resource,
)
from resolver.readers.catalogs.loading import Origin, StoredCatalog
from resolver.readers.images.mirrors import RegistryMirror, RegistryRule
from resolver.readers.images.references import Reference
from resolver.readers.transport.location import Access
from variables.model.refs import Ref

if TYPE_CHECKING:
    from resolver.kube.client.client import Client

_OPENSHIFT, _OLDER = ("config.openshift.io", "v1"), ("operator.openshift.io", "v1alpha1")
_DIGEST_MIRRORS = Resource("ImageDigestMirrorSet", *_OPENSHIFT, "imagedigestmirrorsets", False)
_POLICIES = Resource("ImageContentSourcePolicy", *_OLDER, "imagecontentsourcepolicies", False)
_TAG_MIRRORS = Resource("ImageTagMirrorSet", *_OPENSHIFT, "imagetagmirrorsets", False)
_MIRROR_SETS = {
    _DIGEST_MIRRORS: objects.mappings("spec", "imageDigestMirrors"),
    _POLICIES: objects.mappings("spec", "repositoryDigestMirrors"),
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
    """A value that changes whenever the pod may serve other content."""


class CatalogPods:
    """Finds catalog pods and mirror sets, in the cluster and among the given objects."""

    def __init__(self, client: Client | None, given: Sequence[Json] = ()) -> None:
        self._client = client
        self._given = given

    def pod_of(self, source: Ref) -> CatalogPod | None:
        """A pod of the CatalogSource, preferably a ready one. Raises InputError."""
        found = self._list(CATALOG_POD, source.namespace, f"{CATALOG_POD_LABEL}={source.name}")
        own = (p for p in found if LABELS.or_default(p.data).get(CATALOG_POD_LABEL) == source.name)
        pods = (_catalog_pod(pod) for pod in own if not pod.terminating)
        return min(pods, key=lambda pod: (not pod.is_ready, pod.ref), default=None)

    def mirror_rules(self, resource: Resource, with_mirrors: bool) -> Iterator[RegistryRule]:
        """The entries of one kind of mirror set. Raises InputError.

        NeverContactSource blocks the source for tags and digests alike, whichever has the mirrors.
        """
        for obj in self._list(resource):
            for entry in _MIRROR_SETS[resource].or_default(obj.data):
                mirrors = [RegistryMirror(location) for location in _MIRRORS.or_default(entry)]
                is_blocked = entry.get("mirrorSourcePolicy") == "NeverContactSource"
                source = _SOURCE.or_default(entry)
                yield RegistryRule(source, mirrors if with_mirrors else [], blocked=is_blocked)

    def _list(self, resource: Resource, namespace: str = "", labels: str = "") -> list[KubeObject]:
        found = [data for data in self._given if data["kind"] == resource.kind]
        if self._client:
            from resolver.kube.client.client import ListQuery

            found += self._client.list(ListQuery(resource, namespace or None, labels)).objects
        identified = sorted(map(resource.identify, found), key=lambda obj: obj.ref)
        return [obj for obj in identified if obj.ref.namespace == namespace]


def _catalog_pod(pod: KubeObject) -> CatalogPod:
    """On OpenShift an init container copies the catalog out of its image, for another to serve."""
    containers, first = _CONTAINERS.or_default(pod.data), _INIT_CONTAINERS.or_default(pod.data)
    holder = next((one for one in first if one.get("name") == "extract-content"), None)
    image = str((holder or next(iter(containers), {})).get("imageID", "")).rpartition("://")[2]
    is_ready = PHASE.or_default(pod.data) == "Running" and all(c.get("ready") for c in containers)
    version = repr((pod.data["metadata"].get("uid"), containers, first)).encode()
    return CatalogPod(pod.ref, is_ready, image if "@" in image else "", version)


_SERVICE_ADDRESS = objects.text("status", "connectionState", "address")
_CATALOG_DIR = objects.text("spec", "grpcPodConfig", "extractContent", "catalogDir")
_CONFIG_MAP = objects.text("spec", "configMap")
_UNPACKED_IMAGE = objects.text("status", "resolvedSource", "image", "ref")
_BASE_URL = objects.text("status", "urls", "base")


class CatalogRoute(NamedTuple):
    origin: Callable[[], Origin]
    """Raises InputError if the route does not exist."""
    caveat: str = ""
    """Why the catalog at the end of this route may differ from OLM's."""
    is_by_tag: bool = False


def content_version(obj: KubeObject) -> object:
    """A value that changes when the object reports new content, or a new connection state."""
    data = obj.data
    return data.get("spec"), _UNPACKED_IMAGE.or_default(data), CONNECTION_STATE.or_default(data)


def named_content(obj: KubeObject) -> str:
    """Where an object says that its catalog is, in words."""
    if address := address_of(obj):
        return f"the address {address}"
    if image := image_of(obj):
        folder = _CATALOG_DIR.or_default(obj.data)
        return f"the image {image}" + (f", from {folder}" if folder else "")
    return f"the ConfigMap {_CONFIG_MAP.or_default(obj.data)}"


class Routes:
    def __init__(
        self, client: Client | None, catalog_pods: CatalogPods, access: Access, cached: bool
    ) -> None:
        self._client = client
        self._catalog_pods = catalog_pods
        self._access = access
        self._cached = cached

    def to(self, obj: KubeObject, tried: list[str]) -> Iterator[CatalogRoute]:
        """The routes to the object's catalog. Why a route is missing is added to ``tried``."""
        if not (address := address_of(obj)):
            yield from self._to_own(obj, tried)
            return
        yield self._at(address, obj, None)
        caveat = f"OLM reads its address {address}, which could not be read, so its image was used"
        for route in self._to_own(obj, tried) if image_of(obj) else ():
            yield route._replace(caveat=caveat)

    def _to_own(self, obj: KubeObject, tried: list[str]) -> Iterator[CatalogRoute]:
        """The routes to what the cluster serves from the object's image or ConfigMap."""
        if obj.ref.kind == CLUSTER_CATALOG.kind:
            running = _UNPACKED_IMAGE.or_default(obj.data)
            if self._client and _BASE_URL.or_default(obj.data):
                yield CatalogRoute(partial(self._catalogd, self._client, obj))
        else:
            pod = self._pod_of(obj, tried)
            running = pod.image if pod else ""
            yield from self._served(obj, pod)
        yield from self._pulled(obj, running, tried)

    def to_image(self, obj: KubeObject, image: str) -> Origin:
        """The origin of another image, pulled like the object's own. Raises InputError."""
        other = KubeObject(obj.ref, edits.merge(obj.data, image_field(obj).patch(image)))
        return self._image(other, "", [])

    def to_new_content(self, obj: KubeObject) -> Origin:
        """The origin of what an object names, which the cluster does not serve yet."""
        if address := address_of(obj):
            return self._at(address, obj, None).origin()
        if not image_of(obj):
            raise InputError("it names no image and no address")
        return self._image(obj, "", [])

    def _pod_of(self, obj: KubeObject, tried: list[str]) -> CatalogPod | None:
        try:
            pod = self._catalog_pods.pod_of(obj.ref)
        except InputError as error:
            tried.append(f"its pod: {error}")
            return None
        if self._client and not (pod and pod.is_ready):
            tried.append(f"its pod: {f'{pod.ref.name} is not ready' if pod else 'there is none'}")
        return pod

    def _served(self, obj: KubeObject, pod: CatalogPod | None) -> Iterator[CatalogRoute]:
        address = _SERVICE_ADDRESS.or_default(obj.data)
        is_in_pod = self._client and self._client.server.login.is_in_pod
        if is_in_pod and address not in ("", address_of(obj)):
            yield self._at(address, obj, pod.version if pod else None)
        if self._client and pod and pod.is_ready:
            yield CatalogRoute(partial(self._forwarded, self._client, obj, pod))

    def _at(self, address: str, obj: KubeObject, version: bytes | None) -> CatalogRoute:
        from resolver.readers.catalogs.grpc_catalog import ServedCatalog

        return CatalogRoute(partial(ServedCatalog.at, address, obj.ref.name, self._access, version))

    def _forwarded(self, client: Client, obj: KubeObject, pod: CatalogPod) -> Origin:
        from resolver.kube.client.proxies import port_forward
        from resolver.readers.catalogs.grpc_catalog import PORT, ServedCatalog
        from resolver.readers.catalogs.grpc_service import Service

        connect = partial(port_forward, client.server, pod.ref, PORT)
        place = f"a port-forward to the pod {pod.ref.name}"
        service = Service(place, connect, self._access.stall_timeout)
        return ServedCatalog(service, obj.ref.name, version=pod.version)

    def _catalogd(self, client: Client, obj: KubeObject) -> Origin:
        from resolver.kube.client.client import ListQuery
        from resolver.kube.client.proxies import Catalogd

        def unpacked() -> str:
            with suppress(InputError):
                listed = client.list(ListQuery(CLUSTER_CATALOG)).objects
                own = (one for one in listed if one["metadata"]["name"] == obj.ref.name)
                return _UNPACKED_IMAGE.or_default(next(own, None))
            return ""

        base, image = _BASE_URL.or_default(obj.data), _UNPACKED_IMAGE.or_default(obj.data)
        location = Catalogd(client.server, base, image, unpacked, self._access)
        return StoredCatalog(location, obj.ref.name, self._cached)

    def _pulled(self, obj: KubeObject, running: str, tried: list[str]) -> Iterator[CatalogRoute]:
        named, digest, caveat = image_of(obj), running.partition("@")[2], ""
        if named and digest and "@" not in named:
            yield CatalogRoute(partial(self._image, obj, digest, tried))
            moved = f"may have moved since the cluster pulled {digest}"
            caveat = f"its image was pulled by its tag, which {moved}"
        if named:
            yield CatalogRoute(partial(self._image, obj, "", tried), caveat, "@" not in named)

    def _image(self, obj: KubeObject, digest: str, tried: list[str]) -> Origin:
        from resolver.readers.images.registry import RemoteImage

        named = Reference.parse(image_of(obj))
        reference = Reference.parse(f"{named.repository}@{digest}") if digest else named
        rules: list[RegistryRule] = []
        for resource in _MIRROR_SETS:  # tag mirrors hold a tagged image under its digest too
            applies = named.tag if resource is _TAG_MIRRORS else reference.digest
            try:
                rules += self._catalog_pods.mirror_rules(resource, bool(applies))
            except InputError as error:
                tried.append(f"the mirror sets: {error}")
        image = RemoteImage(reference, self._access, rules, _CATALOG_DIR.or_default(obj.data))
        return StoredCatalog(image, obj.ref.name, self._cached)
