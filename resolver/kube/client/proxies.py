"""Reaching a catalog through the API server: catalogd's proxy, and a port-forward to a pod."""

from __future__ import annotations

import socket
from collections.abc import Callable, Iterator
from http import HTTPStatus
from typing import Any
from urllib.parse import quote, unquote, urlsplit

import websocket
from kubernetes.stream.ws_client import PortForward, websocket_proxycare

from resolver.common.errors import InputError
from resolver.kube.client.api_server import ApiError, ApiServer
from resolver.readers.transport.archives import unpack
from resolver.readers.transport.files import File, Guarded, from_stream
from resolver.readers.transport.location import Access, Location, Progress
from variables.model.refs import Ref

_TUNNEL = {"subprotocols": ["v4.channel.k8s.io"], "timeout": 10, "redirect_limit": 0}
# The proxy picks one of catalogd's replicas at random, and all but the leader answer 404.
_FOR_REPLICAS = {
    "status": 15,
    "status_forcelist": [HTTPStatus.NOT_FOUND, HTTPStatus.TOO_MANY_REQUESTS],
    "backoff_max": 0.1,
}


class Catalogd(Location):
    def __init__(
        self, server: ApiServer, base: str, image: str, unpacked: Callable[[], str], access: Access
    ) -> None:
        """``base`` is a ClusterCatalog's base URL, and ``image`` the image in its status.

        ``unpacked`` reads that image from the cluster again.
        """
        self._unpacked = unpacked
        self.place = "catalogd through the API server"
        try:
            url = urlsplit(base)
            service, namespace, *_ = (url.hostname or "").split(".")
            port = url.port or (443 if url.scheme == "https" else 80)
        except ValueError:
            raise InputError(f"{self.place}: {base!r} is not the URL of a Service") from None
        inner = "/".join(quote(part, safe="") for part in url.path.split("/") if part.strip("."))
        proxy = f"services/{url.scheme}:{quote(service)}:{port}/proxy"
        self._path = f"/api/v1/namespaces/{quote(namespace)}/{proxy}/{inner}/api/v1/all"
        self._server = server
        self._image = image
        self._limit = access.max_size

    def files(self, progress: Progress | None = None) -> Iterator[File]:
        retry, headers = self._server.retry.new(**_FOR_REPLICAS), {"Accept": "*/*"}
        with self._server.open("GET", self._path, headers=headers, retry=retry) as response:
            body = Guarded(response, self._server.reaching)
            yield from unpack(from_stream(body, self.place, self._limit))

    def digest(self) -> str | None:
        return f"catalogd {self._image}" if "@" in self._image else None

    def matches_digest(self) -> bool:
        """catalogd serves the latest image, which may be newer than the status that was read."""
        return self._unpacked() == self._image

    def fingerprint(self, matters: Callable[[File], bool]) -> bytes | None:
        return self._image.encode() if self.digest() else None


def port_forward(server: ApiServer, pod: Ref, port: int) -> socket.socket:
    """A socket to the pod's port. Closing it ends the tunnel. Raises ApiError.

    The client's own ``portforward`` would drop the headers that impersonate.
    """
    settings = server.login.settings
    path = f"/api/v1/namespaces/{quote(pod.namespace, safe='')}/pods/{quote(pod.name, safe='')}"
    url = f"ws{server.host.removeprefix('http')}{path}/portforward?ports={port}"
    try:
        with server.reaching():
            name = {"server_hostname": settings.tls_server_name} if settings.tls_server_name else {}
            tunnel = websocket.WebSocket(sslopt={"context": server.login.tls(), **name})
            options = {"header": [f"{key}: {value}" for key, value in server.login.headers()]}
            options = websocket_proxycare(options, settings, url, None) | _socks(settings)
            tunnel.connect(url, **_TUNNEL, **options)  # type: ignore[no-untyped-call]
    except websocket.WebSocketBadStatusException as error:
        body = error.resp_body or b""
        raise server.refusal(error.status_code, body, "no tunnel was opened") from None
    except ApiError:
        raise
    except Exception as error:  # websocket lets the errors of a SOCKS proxy through
        raise ApiError(f"{server.host}: no tunnel was opened: {error}") from None
    tunnel.settimeout(None)
    return socket.socket(fileno=PortForward(tunnel, [port]).socket(port).detach())


def _socks(settings: Any) -> dict[str, Any]:
    proxy = urlsplit(settings.proxy or "")
    if not proxy.scheme.startswith("socks"):
        return {}
    login = (unquote(proxy.username), unquote(proxy.password or "")) if proxy.username else None
    return {"proxy_type": proxy.scheme, "http_proxy_auth": login}
