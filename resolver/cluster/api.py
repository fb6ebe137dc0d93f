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

from resolver.errors import InputError
from resolver.fields import Json
from resolver.kinds import registry
from resolver.kinds.registry import KINDS, Kind

PAGE = 250
NO_COPIES = "!olm.copiedFrom"

_TIMEOUTS = (5, 60)  # to connect, and to read
_METADATA_ONLY = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"
_OF_A_NAMESPACE = [kind for kind in KINDS.values() if kind.namespaced]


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
    def __init__(self, context: str | None) -> None:
        self._client = client.ApiClient(login(context))

    def snapshot(self, namespace: str | None, global_namespaces: Sequence[str]) -> list[Json]:
        """Every object that plays a part: in one namespace, or in the whole cluster."""
        if namespace is None:
            return [obj for kind in KINDS.values() for obj in self.list(kind)]
        objects = [obj for kind in _OF_A_NAMESPACE for obj in self.list(kind, namespace)]
        for other in sorted(set(global_namespaces) - {namespace}):
            objects += self.list(KINDS["CatalogSource"], other)
        csvs = {o["metadata"]["name"]: o for o in objects if o["kind"] == registry.CSV}
        if any(csv.get("spec", {}).get("replaces") in csvs for csv in csvs.values()):
            objects += self.list(KINDS[registry.CRD])  # only a hand-over looks at them
        return objects

    def list(self, kind: Kind, namespace: str | None = None) -> Sequence[Json]:
        """A kind that is not installed has no objects. One that is forbidden is an error."""
        for version in self._versions(kind):
            try:
                try:
                    return [*self._pages(kind, version, namespace)]
                except ApiError as error:
                    if error.status != HTTPStatus.GONE:
                        raise
                    return [*self._pages(kind, version, namespace)]  # the page token had expired
            except ApiError as error:
                if error.status == HTTPStatus.FORBIDDEN and self._is_served(kind):
                    where = (
                        f"in namespace {namespace}"
                        if namespace
                        else "in all namespaces"
                        if kind.namespaced
                        else "in the cluster"
                    )
                    raise ApiError(
                        f"permission is needed to list {kind.resource} {where}; deciding without "
                        f"them would not be safe ({error})",
                        error.status,
                    ) from None
                if error.status not in (HTTPStatus.NOT_FOUND, HTTPStatus.FORBIDDEN):
                    raise
        return []

    def patch_status(self, update: Json, resource_version: str) -> None:
        """Fails with 409 Conflict if the object has changed since that version."""
        path = _path(KINDS[update["kind"]], update["apiVersion"], update["namespace"])
        body = update["patch"] | {"metadata": {"resourceVersion": resource_version}}
        headers = {"Content-Type": "application/merge-patch+json"}
        name = quote(update["name"], safe="")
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

    def _versions(self, kind: Kind) -> Iterator[str]:
        """The version that we know, and only if that is not served, the group's others."""
        yield kind.api_version
        yield from (version for version in self._group(kind) if version != kind.api_version)

    def _group(self, kind: Kind) -> Sequence[str]:
        groups = self._request("GET", "/apis").get("groups") or ()
        return [v["groupVersion"] for g in groups if g["name"] == kind.group for v in g["versions"]]

    def _is_served(self, kind: Kind) -> bool:
        """Authorization comes before routing, so 403 is also the answer for an absent kind."""
        listed = (
            self._request("GET", f"/apis/{version}")["resources"] for version in self._group(kind)
        )
        return any(
            resource["name"] == kind.plural for resources in listed for resource in resources
        )

    def _pages(self, kind: Kind, version: str, namespace: str | None) -> Iterator[Json]:
        query = {"limit": str(PAGE)} | (
            {"labelSelector": NO_COPIES} if kind.name == registry.CSV else {}
        )
        headers = {"Accept": _METADATA_ONLY} if kind.name == registry.CRD else {}
        while True:
            page = self._request("GET", _path(kind, version, namespace), query, headers)
            for item in page.get("items") or ():
                yield _trimmed(item | {"apiVersion": version, "kind": kind.name})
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


def _path(kind: Kind, version: str, namespace: str | None) -> str:
    scope = f"/namespaces/{quote(namespace, safe='')}" if namespace and kind.namespaced else ""
    return f"/apis/{version}{scope}/{kind.plural}"


def _trimmed(obj: Json) -> Json:
    """Without the bulk that no rule reads."""
    obj["metadata"].pop("managedFields", None)
    if obj["kind"] in (registry.CSV, "Deployment"):
        for key in ("install", "icon", "description", "template"):
            obj.get("spec", {}).pop(key, None)
    return obj
