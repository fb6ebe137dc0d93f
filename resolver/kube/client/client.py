"""Requests to a cluster: listing, watching and writing objects."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from http import HTTPStatus
from typing import NamedTuple
from urllib.parse import quote

from resolver.common.fields import Json
from resolver.common.results import Edit
from resolver.kube.client.api_server import ApiError, ApiServer
from resolver.kube.objects.edits import combined
from resolver.kube.objects.pruning import pruned
from resolver.kube.objects.resources import (
    CRD,
    CSV,
    Resource,
)
from variables.model.bundles import Api
from variables.model.refs import Ref

MOST_TO_GET = 50
"""For more objects than this, one list is cheaper."""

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
        with suppress_status(HTTPStatus.NOT_FOUND):
            return pruned(self.server.get(_path(resource, resource.api_version, namespace, name)))
        return None

    def list(self, wanted: ListQuery) -> ObjectList:
        """A kind that is not installed has no objects. One that is forbidden is an error."""
        resource = wanted.resource
        for version in self._versions(resource):
            try:
                with suppress_status(HTTPStatus.GONE):  # a page token has expired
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

    def write(self, resource: Resource, edit: Edit, resource_version: str = "") -> None:
        """Given a version, it fails with 409 Conflict if the object has changed since."""
        name = "" if edit.op == "create" else edit.name
        path = _path(resource, edit.api_version, edit.namespace, name)
        path += "/status" if edit.op == "patch" and "status" in (edit.patch or {}) else ""
        if edit.op == "create":
            self._send("POST", path, edit.patch or {})
        elif edit.op == "patch":
            self._send("PATCH", path, _only_at(resource_version, edit.patch or {}))
        else:
            check = {"resourceVersion": resource_version} if resource_version else {}
            self._send("DELETE", path, {"preconditions": check})

    def dry_run(
        self, resource: Resource, ref: Ref, body: Json, manager: str, *, is_new: bool
    ) -> Json:
        """What the server would store. With a ``manager``, the body is applied on its side."""
        path = _path(resource, body["apiVersion"], ref.namespace, "" if is_new else ref.name)
        query = {"dryRun": "All", "fieldValidation": "Strict"}
        kind = "application/json" if is_new else "application/merge-patch+json"
        if manager:
            query |= {"fieldManager": manager, "force": "true"}
            kind = "application/apply-patch+yaml"
        method = "POST" if is_new else "PATCH"
        with self.server.open(method, path, query, {"Content-Type": kind}, body) as reply:
            return self.server.parsed(reply.read())

    def is_allowed(self, verb: str, resource: str, namespace: str | None, name: str = "") -> bool:
        """``resource`` is ``PLURAL[/SUBRESOURCE].GROUP``. No namespace stands for all."""
        names, _, group = resource.partition(".")
        plural, _, part = names.partition("/")
        asked = {"verb": verb, "group": group, "resource": plural, "subresource": part}
        spec = {"resourceAttributes": asked | {"namespace": namespace or "", "name": name}}
        path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"
        return bool(self._send("POST", path, {"spec": spec}).get("status", {}).get("allowed"))

    def refreshed(self, resource: Resource, known: Sequence[Json]) -> Sequence[Json]:
        """All objects of a resource. Only those that differ from ``known`` are read in full."""
        by_version = {_version_of(one): one for one in known}
        brief = self.list(ListQuery(resource, metadata_only=True)).objects
        changed = [_version_of(one) for one in brief if _version_of(one) not in by_version]
        if len(changed) <= MOST_TO_GET:
            with suppress_status(HTTPStatus.FORBIDDEN):
                new = [self.get(resource, namespace, name) for namespace, name, _ in changed]
                same = (by_version.get(_version_of(one)) for one in brief)
                return list(filter(None, (*same, *new)))
        return self.list(ListQuery(resource)).objects

    def require_ready(self) -> None:
        """A server that is still starting may deny knowing a CRD, or deny access to it."""
        try:
            with self.server.open("GET", "/readyz") as response:
                response.read()
        except ApiError as error:
            if error.status is None or error.status >= HTTPStatus.INTERNAL_SERVER_ERROR:
                raise

    def _send(self, method: str, path: str, body: Json) -> Json:
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        query = {} if method == "DELETE" else {"fieldManager": "opresolve"}
        with self.server.open(method, path, query, {"Content-Type": kind}, body) as reply:
            return self.server.parsed(reply.read())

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


def _only_at(version: str, patch: Json) -> Json:
    return combined(patch, {"metadata": {"resourceVersion": version}}) if version else patch


def _version_of(data: Json) -> tuple[str | None, str, str]:
    metadata = data["metadata"]
    return metadata.get("namespace"), metadata["name"], metadata["resourceVersion"]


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


@contextmanager
def suppress_status(status: HTTPStatus) -> Iterator[None]:
    try:
        yield
    except ApiError as error:
        if error.status != status:
            raise
