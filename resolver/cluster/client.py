"""What is asked of a cluster: to list or watch a kind, and to patch a status."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from http import HTTPStatus
from typing import NamedTuple
from urllib.parse import quote

from resolver.cluster.api_server import ApiError, ApiServer
from resolver.input.fields import Json
from resolver.kube.pruning import pruned
from resolver.kube.resources import CRD, CSV, Resource
from resolver.results.models import Edit

_PAGE = {CRD: "50"}  # each has its schemas
_USUAL_PAGE = "250"
_NO_COPIES = "!olm.copiedFrom"
_WATCH_GRACE_SECONDS = 15


class Selection(NamedTuple):
    """Which objects of a resource, and how much of each."""

    resource: Resource
    namespace: str | None = None
    labels: str = ""
    metadata_only: bool = False

    @property
    def query(self) -> dict[str, str]:
        # In one namespace, the copies of CSVs tell of the operators of others.
        labels = _NO_COPIES if self.resource is CSV and not self.namespace else self.labels
        return {"labelSelector": labels} if labels else {}

    def headers(self, kind: str) -> dict[str, str]:
        accept = f"application/json;as={kind};g=meta.k8s.io;v=v1,application/json"
        return {"Accept": accept} if self.metadata_only else {}


class Listed(NamedTuple):
    objects: list[Json]
    api_version: str = ""
    """Empty if the kind is not installed."""
    resource_version: str = ""


class Event(NamedTuple):
    type: str
    object: Json


class Cluster:
    """Each method raises ApiError. Objects come without the bulk that no rule reads."""

    def __init__(self, server: ApiServer) -> None:
        self.server = server

    def kube_version(self) -> str | None:
        version = self.server.get("/version").get("gitVersion")
        return version if isinstance(version, str) else None

    def get(self, resource: Resource, namespace: str | None, name: str) -> Json | None:
        """None if it does not exist."""
        path = _path(resource, resource.api_version, namespace, name)
        try:
            return pruned(self.server.get(path))
        except ApiError as error:
            if error.status != HTTPStatus.NOT_FOUND:
                raise
        return None

    def list(self, selection: Selection) -> Listed:
        """A kind that is not installed has no objects. One that is forbidden is an error."""
        resource = selection.resource
        for version in self._versions(resource):
            try:
                try:
                    return self._pages(selection, version)
                except ApiError as error:
                    if error.status != HTTPStatus.GONE:
                        raise
                    return self._pages(selection, version)  # the page token has expired
            except ApiError as error:
                if error.status == HTTPStatus.FORBIDDEN and self._is_served(resource):
                    raise _forbidden("list", selection, error) from None
                if error.status not in (HTTPStatus.NOT_FOUND, HTTPStatus.FORBIDDEN):
                    raise
        return Listed([])

    def watch(
        self, selection: Selection, listed: Listed, since: str, seconds: int
    ) -> Iterator[Event]:
        """The changes after that resource version, for so many seconds at most."""
        resource, server = selection.resource, self.server
        query = {"watch": "true", "allowWatchBookmarks": "true", "resourceVersion": since}
        query |= {"timeoutSeconds": str(seconds), **selection.query}
        headers = {"Accept-Encoding": "identity", **selection.headers("PartialObjectMetadata")}
        path = _path(resource, listed.api_version, selection.namespace)
        try:
            with server.open(
                "GET", path, query, headers, silence=seconds + _WATCH_GRACE_SECONDS
            ) as response:
                for event in map(server.parsed, response):
                    found = event.get("object") or {}
                    if event.get("type") == "ERROR":
                        raise ApiError(
                            f"watching {resource.qualified_name}: {found.get('message')}",
                            found.get("code"),
                        )
                    yield Event(event.get("type", ""), _typed(found, resource, listed.api_version))
        except ApiError as error:
            raise (
                _forbidden("watch", selection, error)
                if error.status == HTTPStatus.FORBIDDEN
                else error
            ) from None

    def patch_status(self, resource: Resource, update: Edit, resource_version: str) -> None:
        """Fails with 409 Conflict if the object has changed since that version."""
        path = _path(resource, update.api_version, update.namespace, update.name) + "/status"
        body = (update.patch or {}) | {"metadata": {"resourceVersion": resource_version}}
        headers = {"Content-Type": "application/merge-patch+json"}
        with self.server.open(
            "PATCH", path, {"fieldManager": "opresolve"}, headers, body
        ) as response:
            response.read()

    def require_ready(self) -> None:
        """A server that is still starting may deny knowing a CRD, or deny access to it."""
        try:
            with self.server.open("GET", "/readyz") as response:
                response.read()
        except ApiError as error:
            if error.status is None or error.status >= HTTPStatus.INTERNAL_SERVER_ERROR:
                raise

    def _versions(self, resource: Resource) -> Iterator[str]:
        """The version that we know, and only if that is not served, the group's others."""
        yield resource.api_version
        yield from (version for version in self._group(resource) if version != resource.api_version)

    def _group(self, resource: Resource) -> Sequence[str]:
        groups = self.server.get("/apis").get("groups") or ()
        return [
            v["groupVersion"] for g in groups if g["name"] == resource.group for v in g["versions"]
        ]

    def _is_served(self, resource: Resource) -> bool:
        """Authorization comes before routing, so 403 is also the answer for an absent kind."""
        if not resource.group:
            return True
        pages = (self.server.get(f"/apis/{version}") for version in self._group(resource))
        return any(one["name"] == resource.plural for page in pages for one in page["resources"])

    def _pages(self, selection: Selection, version: str) -> Listed:
        resource, objects = selection.resource, []
        query = {"limit": _PAGE.get(resource, _USUAL_PAGE), **selection.query}
        path, headers = (
            _path(resource, version, selection.namespace),
            selection.headers("PartialObjectMetadataList"),
        )
        while True:
            page = self.server.get(path, query, headers)
            objects += [_typed(item, resource, version) for item in page.get("items") or ()]
            metadata = page.get("metadata") or {}
            if not metadata.get("continue"):
                return Listed(objects, version, metadata.get("resourceVersion", ""))
            query["continue"] = metadata["continue"]


def _typed(item: Json, resource: Resource, version: str) -> Json:
    return pruned(item | {"apiVersion": version, "kind": resource.kind})


def _forbidden(verb: str, selection: Selection, error: ApiError) -> ApiError:
    resource, namespace = selection.resource, selection.namespace
    where = f"in namespace {namespace}" if namespace else "in all namespaces"
    return ApiError(
        f"permission is needed to {verb} {resource.qualified_name} "
        f"{where if resource.namespaced else 'in the cluster'} ({error})",
        error.status,
    )


def _path(resource: Resource, version: str, namespace: str | None, name: str = "") -> str:
    scope = f"/namespaces/{quote(namespace, safe='')}" if namespace and resource.namespaced else ""
    path = f"/{'apis' if resource.group else 'api'}/{version}{scope}/{resource.plural}"
    return f"{path}/{quote(name, safe='')}" if name else path
