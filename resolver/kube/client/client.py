"""Requests to a cluster: listing and watching objects, and patching a status."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from http import HTTPStatus
from typing import NamedTuple
from urllib.parse import quote

from resolver.common.fields import Json
from resolver.common.results import Edit
from resolver.kube.client.api_server import ApiError, ApiServer
from resolver.kube.objects.alongside import REPLACES
from resolver.kube.objects.pruning import pruned
from resolver.kube.objects.resources import (
    CATALOG_SOURCE,
    CLUSTER_VERSION,
    CRD,
    CSV,
    NAMESPACE,
    OPERATOR_GROUP,
    Resource,
)
from variables.model.bundles import Api

_PAGE = {CRD: "50"}  # a CRD is large, because of its schemas
_USUAL_PAGE = "250"
_NO_COPIES = "!olm.copiedFrom"
_WATCH_GRACE_SECONDS = 15


class ListQuery(NamedTuple):
    """Which objects of a resource, and how much of each."""

    resource: Resource
    namespace: str | None = None
    labels: str = ""
    metadata_only: bool = False

    @property
    def parameters(self) -> dict[str, str]:
        # Within one namespace, copied CSVs are the only evidence of operators in others.
        labels = _NO_COPIES if self.resource is CSV and not self.namespace else self.labels
        return {"labelSelector": labels} if labels else {}

    def headers(self, kind: str) -> dict[str, str]:
        accept = f"application/json;as={kind};g=meta.k8s.io;v=v1,application/json"
        return {"Accept": accept} if self.metadata_only else {}


class ObjectList(NamedTuple):
    objects: list[Json]
    api_version: str = ""
    """The API version that was listed. Empty if the kind is not installed."""
    resource_version: str = ""


class Event(NamedTuple):
    type: str
    object: Json


class Client:
    """Each method raises ApiError. Objects come without the bulk that no rule reads."""

    def __init__(self, server: ApiServer) -> None:
        self.server = server

    def kube_version(self) -> str | None:
        version = self.server.get("/version").get("gitVersion")
        return version if isinstance(version, str) else None

    def serves(self, apis: Collection[Api]) -> dict[Api, bool]:
        """Whether the server has each API. One about which it gives no answer is left out."""
        found = {}
        for api in apis:
            parts = ("apis", api.group, api.version) if api.group else ("api", api.version)
            try:
                page = self.server.get("".join(f"/{quote(part, safe='')}" for part in parts))
                found[api] = any(one.get("kind") == api.kind for one in page.get("resources") or ())
            except ApiError as error:
                found |= {api: False} if error.status == HTTPStatus.NOT_FOUND else {}
        return found

    def get(self, resource: Resource, namespace: str | None, name: str) -> Json | None:
        """The object, or None if it does not exist."""
        with _suppress_status(HTTPStatus.NOT_FOUND):
            return pruned(self.server.get(_path(resource, resource.api_version, namespace, name)))
        return None

    def list(self, wanted: ListQuery) -> ObjectList:
        """A kind that is not installed has no objects. One that is forbidden is an error."""
        resource = wanted.resource
        for version in self._versions(resource):
            try:
                with _suppress_status(HTTPStatus.GONE):  # a page token has expired
                    return self._pages(wanted, version)
                return self._pages(wanted, version)
            except ApiError as error:
                if error.status == HTTPStatus.FORBIDDEN and self._is_served(resource):
                    raise _forbidden("list", wanted, error) from None
                if error.status not in (HTTPStatus.NOT_FOUND, HTTPStatus.FORBIDDEN):
                    raise
        return ObjectList([])

    def watch(
        self, wanted: ListQuery, listed: ObjectList, since: str, seconds: int
    ) -> Iterator[Event]:
        """The changes after the resource version ``since``, for at most so many seconds."""
        resource, server = wanted.resource, self.server
        query = {"watch": "true", "allowWatchBookmarks": "true", "resourceVersion": since}
        query |= {"timeoutSeconds": str(seconds), **wanted.parameters}
        headers = {"Accept-Encoding": "identity", **wanted.headers("PartialObjectMetadata")}
        path = _path(resource, listed.api_version, wanted.namespace)
        silence = seconds + _WATCH_GRACE_SECONDS
        try:
            with server.open("GET", path, query, headers, silence=silence) as response:
                for event in map(server.parsed, response):
                    found = event.get("object") or {}
                    if event.get("type") == "ERROR":
                        message = f"watching {resource.qualified_name}: {found.get('message')}"
                        raise ApiError(message, found.get("code"))
                    yield Event(event.get("type", ""), _typed(found, resource, listed.api_version))
        except ApiError as error:
            if error.status != HTTPStatus.FORBIDDEN:
                raise
            raise _forbidden("watch", wanted, error) from None

    def patch_status(self, resource: Resource, update: Edit, resource_version: str) -> None:
        """Fails with 409 Conflict if the object has changed since that version."""
        path = _path(resource, update.api_version, update.namespace, update.name) + "/status"
        body = (update.patch or {}) | {"metadata": {"resourceVersion": resource_version}}
        headers = {"Content-Type": "application/merge-patch+json"}
        with self.server.open("PATCH", path, {"fieldManager": "opresolve"}, headers, body) as reply:
            reply.read()

    def require_ready(self) -> None:
        """A server that is still starting may deny knowing a CRD, or deny access to it."""
        try:
            with self.server.open("GET", "/readyz") as response:
                response.read()
        except ApiError as error:
            if error.status is None or error.status >= HTTPStatus.INTERNAL_SERVER_ERROR:
                raise

    def _versions(self, resource: Resource) -> Iterator[str]:
        """The resource's own API version, and then the others of its group."""
        yield resource.api_version
        yield from (version for version in self._group(resource) if version != resource.api_version)

    def _group(self, resource: Resource) -> Sequence[str]:
        groups = self.server.get("/apis").get("groups") or ()
        own = (group for group in groups if group["name"] == resource.group)
        return [version["groupVersion"] for group in own for version in group["versions"]]

    def _is_served(self, resource: Resource) -> bool:
        """Authorization comes before routing, so 403 is also the answer for an absent kind."""
        if not resource.group:
            return True
        pages = (self.server.get(f"/apis/{version}") for version in self._group(resource))
        return any(one["name"] == resource.plural for page in pages for one in page["resources"])

    def _pages(self, wanted: ListQuery, version: str) -> ObjectList:
        resource, objects = wanted.resource, []
        query = {"limit": _PAGE.get(resource, _USUAL_PAGE), **wanted.parameters}
        path = _path(resource, version, wanted.namespace)
        headers = wanted.headers("PartialObjectMetadataList")
        while True:
            page = self.server.get(path, query, headers)
            objects += [_typed(item, resource, version) for item in page.get("items") or ()]
            metadata = page.get("metadata") or {}
            if not metadata.get("continue"):
                return ObjectList(objects, version, metadata.get("resourceVersion", ""))
            query["continue"] = metadata["continue"]


def _typed(item: Json, resource: Resource, version: str) -> Json:
    return pruned(item | {"apiVersion": version, "kind": resource.kind})


def _forbidden(verb: str, wanted: ListQuery, error: ApiError) -> ApiError:
    resource, namespace = wanted.resource, wanted.namespace
    where = f"in namespace {namespace}" if namespace else "in all namespaces"
    what = f"{resource.qualified_name} {where if resource.namespaced else 'in the cluster'}"
    return ApiError(f"permission is needed to {verb} {what} ({error})", error.status)


def _path(resource: Resource, version: str, namespace: str | None, name: str = "") -> str:
    scope = f"/namespaces/{quote(namespace, safe='')}" if namespace and resource.namespaced else ""
    path = f"/{'apis' if resource.group else 'api'}/{version}{scope}/{resource.plural}"
    return f"{path}/{quote(name, safe='')}" if name else path


class LiveObjects:
    """Lists a cluster's objects. Only for the ``deciding`` resources is a 403 an error."""

    def __init__(
        self, client: Client, resources: Sequence[Resource], deciding: Collection[Resource]
    ) -> None:
        self.forbidden: list[str] = []
        """The other resources, for which permission was refused."""
        self._client = client
        self._resources = [resource for resource in resources if resource is not NAMESPACE]
        self._deciding = deciding

    def everywhere(self) -> list[Json]:
        return [obj for resource in self._resources for obj in self._list(resource, None)]

    def within(self, namespace: str, global_namespaces: Sequence[str]) -> list[Json]:
        """A namespace's objects, and the CatalogSources and OperatorGroups readable elsewhere."""
        found = self._namespace(namespace)
        for resource in self._resources:
            if resource in (CATALOG_SOURCE, OPERATOR_GROUP):
                places = {namespace, *(global_namespaces if resource is CATALOG_SOURCE else ())}
                found += self._wherever_allowed(resource, sorted(places))
            elif resource.namespaced:
                found += self._list(resource, namespace)
        csvs = {obj["metadata"]["name"]: obj for obj in found if obj["kind"] == CSV.kind}
        is_handing_over = any(REPLACES.or_default(csv) in csvs for csv in csvs.values())
        found += self._list(CRD, None) if is_handing_over else self._if_allowed(CRD, None)
        return [*found, *self._if_allowed(CLUSTER_VERSION, None)]

    def _namespace(self, name: str) -> list[Json]:
        with _suppress_status(HTTPStatus.FORBIDDEN):
            return list(filter(None, [self._client.get(NAMESPACE, None, name)]))
        return []

    def _list(self, resource: Resource, namespace: str | None) -> list[Json]:
        if resource in self._deciding:
            return self._client.list(ListQuery(resource, namespace)).objects
        return self._if_allowed(resource, namespace)

    def _if_allowed(self, resource: Resource, namespace: str | None) -> list[Json]:
        with _suppress_status(HTTPStatus.FORBIDDEN):
            return self._client.list(ListQuery(resource, namespace)).objects
        self.forbidden.append(resource.qualified_name)
        return []

    def _wherever_allowed(self, resource: Resource, places: Sequence[str]) -> list[Json]:
        with _suppress_status(HTTPStatus.FORBIDDEN):
            return self._list(resource, None)
        return [obj for place in places for obj in self._list(resource, place)]


@contextmanager
def _suppress_status(status: HTTPStatus) -> Iterator[None]:
    try:
        yield
    except ApiError as error:
        if error.status != status:
            raise
