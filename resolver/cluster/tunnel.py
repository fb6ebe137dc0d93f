"""A port-forward to a pod."""

from __future__ import annotations

import socket
import ssl
from typing import Any
from urllib.parse import quote, unquote, urlsplit

import websocket
from kubernetes.stream.ws_client import PortForward, websocket_proxycare

from resolver.cluster.api_server import ApiError, ApiServer
from variables.model.refs import Ref

_CONNECT_SECONDS = 10


def port_forward(server: ApiServer, pod: Ref, port: int) -> socket.socket:
    """A socket to the pod's port. Closing it ends the tunnel. Raises ApiError.

    The client's own ``portforward`` would drop the headers that impersonate.
    """
    settings = server.login.settings
    path = f"/api/v1/namespaces/{quote(pod.namespace, safe='')}/pods/{quote(pod.name, safe='')}"
    url = f"ws{server.host.removeprefix('http')}{path}/portforward?ports={port}"
    tunnel = websocket.WebSocket(sslopt=_tls(settings))
    try:
        with server.reaching():
            options = {"header": [f"{key}: {value}" for key, value in server.login.headers()]}
            options = websocket_proxycare(options, settings, url, None) | _socks(settings)
            tunnel.connect(  # type: ignore[no-untyped-call]
                url,
                subprotocols=["v4.channel.k8s.io"],
                timeout=_CONNECT_SECONDS,
                redirect_limit=0,
                **options,
            )
    except websocket.WebSocketBadStatusException as error:
        raise server.refusal(
            error.status_code, error.resp_body or b"", "no tunnel was opened"
        ) from None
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


def _tls(settings: Any) -> dict[str, Any]:
    options = {
        "ca_certs": settings.ssl_ca_cert,
        "certfile": settings.cert_file,
        "keyfile": settings.key_file,
        "server_hostname": settings.tls_server_name,
    }
    unchecked = {} if settings.verify_ssl else {"cert_reqs": ssl.CERT_NONE, "check_hostname": False}
    return {key: value for key, value in options.items() if value} | unchecked
