"""The ways to the content of a CatalogSource or a ClusterCatalog, the best first.

What the cluster itself serves is what OLM sees, and can be had in a disconnected site.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from resolver.common.errors import InputError
from resolver.kube.catalogs.catalog_pods import CatalogPod, CatalogPods
from resolver.kube.objects import edits, objects
from resolver.kube.objects.catalog_objects import CONNECTION_STATE, image_field
from resolver.kube.objects.objects import KubeObject
from resolver.kube.objects.resources import CLUSTER_CATALOG
from resolver.readers.catalogs.loading import Origin, StoredCatalog
from resolver.readers.images.mirrors import Rule
from resolver.readers.images.references import Reference
from resolver.readers.transport.location import Access

if TYPE_CHECKING:
    from resolver.kube.client.client import Client

_ADDRESS = objects.text("spec", "address")
_SERVICE_ADDRESS = objects.text("status", "connectionState", "address")
_CATALOG_DIR = objects.text("spec", "grpcPodConfig", "extractContent", "catalogDir")
_UNPACKED_IMAGE = objects.text("status", "resolvedSource", "image", "ref")
_BASE_URL = objects.text("status", "urls", "base")


class Route(NamedTuple):
    origin: Callable[[], Origin]
    """It raises InputError if the route does not exist."""
    caveat: str = ""
    """Why what it leads to may not be what OLM sees."""


def image_of(obj: KubeObject) -> str:
    return image_field(obj).or_default(obj.data)


def content_version(obj: KubeObject) -> object:
    """It changes when the object says that its content has, or that it can be had again."""
    return (
        obj.data.get("spec"),
        _UNPACKED_IMAGE.or_default(obj.data),
        CONNECTION_STATE.or_default(obj.data),
    )


class Routes:
    def __init__(
        self, client: Client | None, catalog_pods: CatalogPods, access: Access, cached: bool
    ) -> None:
        self._client = client
        self._catalog_pods = catalog_pods
        self._access = access
        self._cached = cached

    def to(self, obj: KubeObject, tried: list[str]) -> Iterator[Route]:
        """What stands in the way of a route goes to ``tried``."""
        if obj.ref.kind == CLUSTER_CATALOG.kind:
            running = _UNPACKED_IMAGE.or_default(obj.data)
            if self._client and _BASE_URL.or_default(obj.data):
                yield Route(partial(self._catalogd, self._client, obj))
        else:
            pod = (
                None
                if _ADDRESS.or_default(obj.data) and not image_of(obj)
                else self._pod_of(obj, tried)
            )
            running = pod.image if pod else ""
            yield from self._served(obj, pod)
        yield from self._pulled(obj, running, tried)

    def to_image(self, obj: KubeObject, image: str) -> Origin:
        """Another image than the object's, with the cluster's mirrors. Raises InputError."""
        other = KubeObject(obj.ref, edits.merge(obj.data, image_field(obj).patch(image)))
        return self._image(other, "", [])

    def _pod_of(self, obj: KubeObject, tried: list[str]) -> CatalogPod | None:
        try:
            pod = self._catalog_pods.pod_of(obj.ref)
        except InputError as error:
            tried.append(f"its pod: {error}")
            return None
        if self._client and not (pod and pod.is_ready):
            tried.append(f"its pod: {f'{pod.ref.name} is not ready' if pod else 'there is none'}")
        return pod

    def _served(self, obj: KubeObject, pod: CatalogPod | None) -> Iterator[Route]:
        from resolver.readers.catalogs.grpc_catalog import ServedCatalog

        address = "" if image_of(obj) else _ADDRESS.or_default(obj.data)
        if self._client and self._client.server.login.is_in_pod:
            address = address or _SERVICE_ADDRESS.or_default(obj.data)
        if address:
            yield Route(
                partial(
                    ServedCatalog.at,
                    address,
                    obj.ref.name,
                    self._access,
                    pod.version if pod else None,
                )
            )
        if self._client and pod and pod.is_ready:
            yield Route(partial(self._forwarded, self._client, obj, pod))

    def _forwarded(self, client: Client, obj: KubeObject, pod: CatalogPod) -> Origin:
        from resolver.kube.client.proxies import port_forward
        from resolver.readers.catalogs.grpc_catalog import PORT, ServedCatalog
        from resolver.readers.catalogs.grpc_service import Service

        connect = partial(port_forward, client.server, pod.ref, PORT)
        service = Service(
            f"a port-forward to the pod {pod.ref.name}", connect, self._access.stall_timeout
        )
        return ServedCatalog(service, obj.ref.name, version=pod.version)

    def _catalogd(self, client: Client, obj: KubeObject) -> Origin:
        from resolver.kube.client.client import Selection
        from resolver.kube.client.proxies import Catalogd

        def unpacked() -> str:
            with suppress(InputError):
                listed = client.list(Selection(CLUSTER_CATALOG)).objects
                own = (one for one in listed if one["metadata"]["name"] == obj.ref.name)
                return _UNPACKED_IMAGE.or_default(next(own, None))
            return ""

        base, image = _BASE_URL.or_default(obj.data), _UNPACKED_IMAGE.or_default(obj.data)
        return StoredCatalog(
            Catalogd(client.server, base, image, unpacked, self._access),
            obj.ref.name,
            self._cached,
        )

    def _pulled(self, obj: KubeObject, running: str, tried: list[str]) -> Iterator[Route]:
        named, digest = image_of(obj), running.partition("@")[2]
        if not named:
            return
        if digest and "@" not in named:
            yield Route(partial(self._image, obj, digest, tried))
        caveat = (
            "its image was pulled by its tag, which may have moved since the cluster pulled "
            f"{digest}"
        )
        yield Route(
            partial(self._image, obj, "", tried), caveat if digest and "@" not in named else ""
        )

    def _image(self, obj: KubeObject, digest: str, tried: list[str]) -> Origin:
        from resolver.readers.images.registry import RemoteImage

        named = Reference.parse(image_of(obj))
        reference = Reference.parse(f"{named.repository}@{digest}") if digest else named
        rules: list[Rule] = []
        try:
            rules += self._catalog_pods.mirror_rules(bool(named.tag), bool(reference.digest))
        except InputError as error:
            tried.append(f"the mirror sets: {error}")
        image = RemoteImage(reference, self._access, rules, _CATALOG_DIR.or_default(obj.data))
        return StoredCatalog(image, obj.ref.name, self._cached)
