"""Requests to an API server, and their errors."""

from __future__ import annotations

import json
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from http import HTTPStatus
from urllib.parse import urlencode

import urllib3
from kubernetes import client, config

from resolver.about import __version__
from resolver.cluster.connection import Connection
from resolver.cluster.login import log_in
from resolver.input import limits
from resolver.input.errors import InputError, without_secrets
from resolver.input.fields import Json
from resolver.locations.streams import Unreadable

_CONNECT_SECONDS, _SILENCE_SECONDS = 5, 60
_MOST_RETRIES, _LONGEST_RETRY_SECONDS = 10, 30
_NONE: Mapping[str, str] = {}


class ApiError(Unreadable):
    """``status`` is the HTTP status, or None if the server could not be reached."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class ApiServer:
    """Each method raises ApiError."""

    def __init__(self, connection: Connection) -> None:
        self.login = log_in(connection)
        self.host = without_secrets(self.login.settings.host).rstrip("/")
        self.login.settings.connection_pool_maxsize = 32
        with self.reaching():  # a proxy's URL may be wrong
            self._pool = client.rest.RESTClientObject(self.login.settings).pool_manager

    def get(
        self, path: str, query: Mapping[str, str] = _NONE, headers: Mapping[str, str] = _NONE
    ) -> Json:
        with self.open("GET", path, query, headers) as response:
            return self.parsed(response.read())

    def parsed(self, data: bytes) -> Json:
        if (answer := _as_object(data)) is None:
            is_page = data.lstrip().startswith(b"<")
            page = ": it sends a web page, probably a login page" if is_page else ""
            raise ApiError(f"{self.host} does not answer like a Kubernetes API server{page}")
        return answer

    @contextmanager
    def open(
        self,
        method: str,
        path: str,
        query: Mapping[str, str] = _NONE,
        headers: Mapping[str, str] = _NONE,
        body: Json | None = None,
        silence: float = _SILENCE_SECONDS,
    ) -> Iterator[urllib3.BaseHTTPResponse]:
        """A response that has succeeded. Where the server asks for patience, it gets it."""
        url = self.host + path + (f"?{urlencode(query)}" if query else "")
        usual = {
            "Accept": "application/json",
            "Accept-Encoding": "gzip",
            "User-Agent": f"opresolve/{__version__}",
        }
        with self.reaching():
            for retries_left in range(_MOST_RETRIES, -1, -1):
                response = self._pool.request(
                    method,
                    url,
                    body=None if body is None else json.dumps(body),
                    headers=urllib3.HTTPHeaderDict(
                        [*{**usual, **headers}.items(), *self.login.headers()]
                    ),
                    timeout=urllib3.Timeout(connect=_CONNECT_SECONDS, read=silence),
                    preload_content=False,
                    redirect=False,
                )
                if response.status < HTTPStatus.MULTIPLE_CHOICES:
                    break
                refusal = self.refusal(response.status, response.read(limits.MIB), response.reason)
                response.close()
                if response.status != HTTPStatus.TOO_MANY_REQUESTS or not retries_left:
                    raise refusal
                wait = response.headers.get("Retry-After", "")
                time.sleep(min(int(wait[:9]) if wait.isdecimal() else 1, _LONGEST_RETRY_SECONDS))
            try:
                yield response
            finally:
                if not response.isclosed():
                    response.close()
                response.release_conn()

    def refusal(self, status: int, body: bytes, reason: str | None) -> ApiError:
        message = (_as_object(body) or {}).get("message") or reason
        if HTTPStatus.MULTIPLE_CHOICES <= status < HTTPStatus.BAD_REQUEST:
            message = f"{message}; it redirects, probably to a login page"
        return ApiError(f"{self.host} answered {status}: {message}", status)

    @contextmanager
    def reaching(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except (
            urllib3.exceptions.HTTPError,
            OSError,
            ValueError,
            ImportError,
            config.ConfigException,
        ) as error:
            cause = error.__cause__ or getattr(error, "reason", None) or error
            raise ApiError(f"{self.host}: cannot reach the API server: {cause}") from None


def _as_object(data: bytes) -> Json | None:
    try:
        answer = json.loads(data)
    except ValueError:
        return None
    return answer if isinstance(answer, dict) else None
