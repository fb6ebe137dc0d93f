"""An HTTP endpoint that says whether the controller's threads are still at work."""

from __future__ import annotations

import threading
from collections.abc import Callable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from resolver.input.errors import InputError


def serve(address: str, is_alive: Callable[[], bool]) -> None:
    """Answer ``/healthz`` at ``[HOST:]PORT`` from now on. The host defaults to loopback."""

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            status = HTTPStatus.OK if is_alive() else HTTPStatus.SERVICE_UNAVAILABLE
            self.send_response(
                status if urlsplit(self.path).path == "/healthz" else HTTPStatus.NOT_FOUND
            )
            self.send_header("Content-Length", "0")
            self.end_headers()

        def log_message(self, format: str, *args: object) -> None:
            pass

    host, _, port = address.rpartition(":")
    try:
        server = ThreadingHTTPServer((host or "127.0.0.1", int(port)), Handler)
    except (OSError, ValueError, OverflowError) as error:
        raise InputError(
            f"--liveness {address}: cannot listen there as [HOST:]PORT: {error}"
        ) from None
    threading.Thread(target=server.serve_forever, daemon=True).start()
