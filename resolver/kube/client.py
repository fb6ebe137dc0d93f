"""The two things that are asked of an API server: list a kind, and patch a status."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Sequence
from http import HTTPStatus
from pathlib import Path
from typing import Any
from urllib.parse import quote

import urllib3
from kubernetes import client, config

from resolver.input.errors import InputError
from resolver.input.fields import Json
from resolver.kube.connection import Connection
from resolver.kube.resources import CRD, CSV, DEPLOYMENT, INSTALL_PLAN, Resource, Resources
from resolver.results.models import Edit

PAGE = 250
NO_COPIES = "!olm.copiedFrom"

_TIMEOUTS = (5, 60)  # to connect, and to read
_METADATA_ONLY = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"
_BULK = {
    CSV.kind: [("spec", "install"), ("spec", "icon"), ("spec", "description")],
    DEPLOYMENT.kind: [("spec", "template")],
    INSTALL_PLAN.kind: [("status", "plan")],
    CRD.kind: [("spec", "versions")],
}


class ApiError(InputError):
    """``status`` is the HTTP status, or None if the server could not be reached."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


def login(connection: Connection) -> Any:
    """The client's configuration: from the kubeconfig if there is one, else that of the pod."""
    settings = client.Configuration()
    context = connection.context
    place = connection.kubeconfig or os.environ.get("KUBECONFIG") or "~/.kube/config"
    exists = any(Path(path).expanduser().is_file() for path in place.split(os.pathsep))
    try:
        if exists or connection.flags or "KUBERNETES_SERVICE_HOST" not in os.environ:
            config.load_kube_config(place, context, settings, persist_config=False)
        else:
            place = "the pod's service account"
            config.load_incluster_config(settings)
    except Exception as error:  # the loader lets errors of YAML, base64 and plugins through
        cause = str(error) if exists or "pod" in place else "no such file, and this is not a pod"
        raise InputError(f"{place}: cannot be used to reach a cluster: {cause}") from None
    settings.retries = False
    return settings


class Cluster:
    def __init__(
        self, connection: Connection, resources: Resources, whole_crds: bool = True
    ) -> None:
        self._resources = resources
        self._whole_crds = whole_crds
        self._client = client.ApiClient(login(connection))

    def namespace(self, name: str) -> list[Json]:
        """The Namespace, if it exists and may be read."""
        try:
            return [self._request("GET", f"/api/v1/namespaces/{quote(name, safe='')}")]
        except ApiError as error:
            if error.status not in (HTTPStatus.NOT_FOUND, HTTPStatus.FORBIDDEN):
                raise
        return []

    def list(self, resource: Resource, namespace: str | None = None) -> Sequence[Json]:
        """A kind that is not installed has no objects. One that is forbidden is an error."""
        for version in self._versions(resource):
            try:
                try:
                    return [*self._pages(resource, version, namespace)]
                except ApiError as error:
                    if error.status != HTTPStatus.GONE:
                        raise
                    # The page token has expired, so start again.
                    return [*self._pages(resource, version, namespace)]
            except ApiError as error:
                if error.status == HTTPStatus.FORBIDDEN and self._is_served(resource):
                    where = _where(resource, namespace)
                    raise ApiError(
                        f"permission is needed to list {resource.qualified_name} {where}; "
                        f"deciding without them would not be safe ({error})",
                        error.status,
                    ) from None
                if error.status not in (HTTPStatus.NOT_FOUND, HTTPStatus.FORBIDDEN):
                    raise
        return []

    def patch_status(self, update: Edit, resource_version: str) -> None:
        """Fails with 409 Conflict if the object has changed since that version."""
        path = _path(self._resources[update.kind], update.api_version, update.namespace)
        body = (update.patch or {}) | {"metadata": {"resourceVersion": resource_version}}
        headers = {"Content-Type": "application/merge-patch+json"}
        name = quote(update.name, safe="")
        self._request(
            "PATCH", f"{path}/{name}/status", {"fieldManager": "opresolve"}, headers, body
        )

    def require_ready(self) -> None:
        """A server that is still starting may deny knowing a CRD, or deny access to it."""
        try:
            self._request("GET", "/readyz", parse=False)
        except ApiError as error:
            if error.status is None or error.status >= HTTPStatus.INTERNAL_SERVER_ERROR:
                raise

    def _versions(self, resource: Resource) -> Iterator[str]:
        """The version that we know, and only if that is not served, the group's others."""
        yield resource.api_version
        yield from (version for version in self._group(resource) if version != resource.api_version)

    def _group(self, resource: Resource) -> Sequence[str]:
        groups = self._request("GET", "/apis").get("groups") or ()
        return [
            v["groupVersion"] for g in groups if g["name"] == resource.group for v in g["versions"]
        ]

    def _is_served(self, resource: Resource) -> bool:
        """Authorization comes before routing, so 403 is also the answer for an absent kind."""
        pages = (self._request("GET", f"/apis/{version}") for version in self._group(resource))
        return any(one["name"] == resource.plural for page in pages for one in page["resources"])

    def _pages(self, resource: Resource, version: str, namespace: str | None) -> Iterator[Json]:
        query = {"limit": str(PAGE)}
        if resource is CSV and not namespace:  # in one namespace, copies tell of other operators
            query["labelSelector"] = NO_COPIES
        headers = {"Accept": _METADATA_ONLY} if resource is CRD and not self._whole_crds else {}
        while True:
            page = self._request("GET", _path(resource, version, namespace), query, headers)
            for item in page.get("items") or ():
                yield _trimmed(item | {"apiVersion": version, "kind": resource.kind})
            if not page["metadata"].get("continue"):
                return
            query["continue"] = page["metadata"]["continue"]

    def _request(
        self,
        method: str,
        path: str,
        query: Json | None = None,
        headers: Json | None = None,
        body: Json | None = None,
        parse: bool = True,
    ) -> Json:
        host = self._client.configuration.host
        try:
            request = self._client.param_serialize(
                method,
                path,
                None,
                list((query or {}).items()),
                {"Accept": "application/json", **(headers or {})},
                body,
                auth_settings=["BearerToken"],
            )
            response = self._client.call_api(*request, _request_timeout=_TIMEOUTS)
            data = response.read()
        except (
            urllib3.exceptions.HTTPError,
            OSError,
            client.ApiException,
            config.ConfigException,
        ) as error:
            cause = error.__cause__ or getattr(error, "reason", None) or error
            raise ApiError(f"{host}: cannot reach the API server: {cause}") from None
        try:
            answer = json.loads(data)
        except ValueError:
            answer = None
        if response.status >= HTTPStatus.MULTIPLE_CHOICES:
            message = answer.get("message") if isinstance(answer, dict) else response.reason
            raise ApiError(f"{host} answered {response.status}: {message}", response.status)
        if parse and not isinstance(answer, dict):
            raise ApiError(f"{host} does not answer like a Kubernetes API server")
        return answer if isinstance(answer, dict) else {}


def _where(resource: Resource, namespace: str | None) -> str:
    if namespace:
        return f"in namespace {namespace}"
    return "in all namespaces" if resource.namespaced else "in the cluster"


def _path(resource: Resource, version: str, namespace: str | None) -> str:
    scope = f"/namespaces/{quote(namespace, safe='')}" if namespace and resource.namespaced else ""
    return f"/apis/{version}{scope}/{resource.plural}"


def _trimmed(obj: Json) -> Json:
    """Without the bulk that no rule reads."""
    obj["metadata"].pop("managedFields", None)
    for part, key in _BULK.get(obj["kind"], ()):
        obj.get(part, {}).pop(key, None)
    return obj
