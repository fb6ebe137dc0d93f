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
from resolver.kube.resources import CATALOG_SOURCE, CRD, CSV, DEPLOYMENT, Resource, Resources
from resolver.results.models import Edit

PAGE = 250
NO_COPIES = "!olm.copiedFrom"

_TIMEOUTS = (5, 60)  # to connect, and to read
_METADATA_ONLY = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"


class ApiError(InputError):
    """``status`` is the HTTP status, or None if the server could not be reached."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


def login(context: str | None) -> Any:
    """The client's configuration: from the kubeconfig if there is one, else that of the pod."""
    settings = client.Configuration()
    place = os.environ.get("KUBECONFIG") or "~/.kube/config"
    exists = any(Path(path).expanduser().is_file() for path in place.split(os.pathsep))
    try:
        if exists or context or "KUBERNETES_SERVICE_HOST" not in os.environ:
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
    def __init__(self, context: str | None, resources: Resources) -> None:
        self._resources = resources
        self._client = client.ApiClient(login(context))

    def snapshot(self, namespace: str | None, global_namespaces: Sequence[str]) -> list[Json]:
        """Every object that plays a part: in one namespace, or in the whole cluster."""
        if namespace is None:
            return [obj for resource in self._resources.values() for obj in self.list(resource)]
        namespaced = (resource for resource in self._resources.values() if resource.namespaced)
        objects = [obj for resource in namespaced for obj in self.list(resource, namespace)]
        for other in sorted(set(global_namespaces) - {namespace}):
            objects += self.list(CATALOG_SOURCE, other)
        csvs = {o["metadata"]["name"]: o for o in objects if o["kind"] == CSV.kind}
        if any(csv.get("spec", {}).get("replaces") in csvs for csv in csvs.values()):
            objects += self.list(CRD)  # only a hand-over looks at them
        return objects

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
        query = {"limit": str(PAGE)} | ({"labelSelector": NO_COPIES} if resource is CSV else {})
        headers = {"Accept": _METADATA_ONLY} if resource is CRD else {}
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
    if obj["kind"] in (CSV.kind, DEPLOYMENT.kind):
        for key in ("install", "icon", "description", "template"):
            obj.get("spec", {}).pop(key, None)
    return obj
