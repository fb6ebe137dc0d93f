"""HTTP requests that end in time and keep credentials within their origin, and URL locations."""

from __future__ import annotations

import http.client
import io
import os
import socket
import ssl
import time
import urllib.error
import urllib.request
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from http import HTTPStatus
from pathlib import Path
from typing import Any, NamedTuple, Self
from urllib.parse import urljoin, urlsplit

from resolver.common import __version__, limits
from resolver.common.errors import InputError, place_of
from resolver.readers.transport.archives import unpack
from resolver.readers.transport.files import File, Unreadable, from_stream
from resolver.readers.transport.location import Access, Location, Progress, name_from

_REDIRECTS = (301, 302, 303, 307, 308)
_MOST_REDIRECTS = 10
_MOST_TRIES = 5
_CONNECT_SECONDS = 10
_FAILURES = (OSError, ValueError, http.client.HTTPException)


class WebError(Unreadable):
    def __init__(self, place: str, cause: object) -> None:
        super().__init__(f"{place}: cannot be fetched: {cause}")
        self.cause = cause


class Response:
    def __init__(
        self, raw: http.client.HTTPResponse, url: str, place: str, is_elsewhere: bool
    ) -> None:
        self.status, self.reason, self.headers = raw.status, raw.reason, raw.headers
        self.url = url
        self.is_elsewhere = is_elsewhere
        """Whether a redirect has led to another origin."""
        self._raw = raw
        self._place = place

    def read(self, size: int, /) -> bytes:
        try:
            data = self._raw.read(size)
        except _FAILURES as error:
            is_cut = isinstance(error, http.client.IncompleteRead)
            raise WebError(self._place, "the download is truncated" if is_cut else error) from None
        if len(data) < size and self._raw.length:
            raise WebError(
                self._place, f"the download is truncated: {self._raw.length} bytes are missing"
            )
        return data

    def refuse_web_page(self) -> None:
        """Some servers give every file the type text/html, so the content decides."""
        try:
            start = self._raw.peek(1).lstrip()[:16].lower()
        except _FAILURES as error:
            raise WebError(self._place, error) from None
        is_html = self.headers.get_content_type() == "text/html" and start.startswith(b"<")
        if is_html or start.startswith((b"<!doctype html", b"<html")):
            raise WebError(
                self._place, f"{place_of(self.url)} is a web page, probably a login page"
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._raw.close()


class Client(NamedTuple):
    """It uses the proxies that the environment names."""

    place: str
    """What to call the source in a message."""
    tls: ssl.SSLContext | None
    stall_timeout: float

    def request(
        self,
        url: str,
        headers: Mapping[str, str],
        authorization: str = "",
        body: bytes | None = None,
    ) -> Response:
        """Redirects are followed. ``authorization`` goes along only within the first origin."""
        first = url
        try:
            for _ in range(_MOST_REDIRECTS):
                is_elsewhere = _origin(url) != _origin(first)
                secret = (
                    {"Authorization": authorization} if authorization and not is_elsewhere else {}
                )
                sent = {"User-Agent": f"opresolve/{__version__}", **headers, **secret}
                raw = self._send_patiently(urllib.request.Request(url, body, sent))
                if raw.status not in _REDIRECTS or "Location" not in raw.headers or body:
                    return Response(raw, url, self.place, is_elsewhere)
                raw.close()
                url = urljoin(url, raw.headers["Location"])
        except (http.client.InvalidURL, UnicodeError):  # their text has the query
            raise WebError(self.place, "the URL is not valid") from None
        except _FAILURES as error:
            cause = error.reason if type(error) is urllib.error.URLError else error
            raise WebError(self.place, cause) from None
        raise WebError(self.place, "there are too many redirects")

    def _send_patiently(self, request: urllib.request.Request) -> http.client.HTTPResponse:
        """After a 429 it waits as long as the server asks, up to the patience, and tries again."""
        for tries in range(1, _MOST_TRIES):
            response = self._send(request)
            if response.status != HTTPStatus.TOO_MANY_REQUESTS:
                return response
            response.close()
            asked = response.headers.get("Retry-After", "")
            time.sleep(min(float(asked) if asked.isdecimal() else 2**tries / 2, self.stall_timeout))
        return self._send(request)

    def _send(self, request: urllib.request.Request) -> http.client.HTTPResponse:
        if request.type not in ("http", "https"):
            raise ValueError(f"{place_of(request.full_url)} is not an http or https URL")
        opener = urllib.request.OpenerDirector()
        opener.add_handler(urllib.request.ProxyHandler())
        opener.add_handler(_Handler(self))
        response: http.client.HTTPResponse = opener.open(
            request, timeout=min(self.stall_timeout, _CONNECT_SECONDS)
        )
        return response


def refusal(response: Response) -> str:
    is_login = response.status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)
    where = f" at {place_of(response.url)}" if response.is_elsewhere else ""
    login = (
        "; it asks for a login"
        if is_login and response.headers.get_content_type() == "text/html"
        else ""
    )
    return f"the server answered {response.status} {response.reason}{where}{login}"


def is_loopback(host: str) -> bool:
    name = urlsplit(f"//{host}").hostname or ""
    return name in ("localhost", "::1") or (
        name.startswith("127.") and name.replace(".", "").isdecimal()
    )


def _origin(url: str) -> tuple[str, str | None, int]:
    parts = urlsplit(url)
    try:
        return parts.scheme, parts.hostname, parts.port or (443 if parts.scheme == "https" else 80)
    except ValueError:  # it quotes the port, which is a password if that has a slash in it
        raise http.client.InvalidURL from None


class _Handler(urllib.request.AbstractHTTPHandler):
    http_request = https_request = urllib.request.AbstractHTTPHandler.do_request_

    def __init__(self, client: Client) -> None:
        super().__init__()
        self._client = client

    def http_open(self, request: urllib.request.Request) -> http.client.HTTPResponse:
        return self.do_open(partial(self._connect, http.client.HTTPConnection), request)

    def https_open(self, request: urllib.request.Request) -> http.client.HTTPResponse:
        connect = partial(self._connect, http.client.HTTPSConnection)
        return self.do_open(connect, request, context=self._client.tls)

    def _connect(self, kind: Any, host: str, **options: Any) -> Any:
        connection = kind(host, **options)
        connection.response_class = self._response
        return connection

    def _response(
        self, sock: socket.socket, *more: Any, **options: Any
    ) -> http.client.HTTPResponse:
        response = http.client.HTTPResponse(sock, *more, **options)
        response.fp = io.BufferedReader(
            _Paced(response.fp.detach(), sock, self._client.stall_timeout)
        )
        return response


class _Paced(io.RawIOBase):
    """Waiting uses up the patience, and each byte restores a little of it."""

    def __init__(self, raw: io.RawIOBase, sock: socket.socket, stall_timeout: float) -> None:
        self._raw = raw
        self._sock = sock
        self._stall_timeout = self._left = stall_timeout

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        start = time.monotonic()
        try:
            if self._left <= 0:
                raise TimeoutError
            self._sock.settimeout(self._left)
            size = self._raw.readinto(buffer) or 0
        except TimeoutError:
            raise TimeoutError(
                f"it timed out: next to nothing came for {self._stall_timeout:g} s"
            ) from None
        waited = time.monotonic() - start
        self._left = min(self._stall_timeout, self._left - waited + size / limits.SLOWEST)
        return size

    def close(self) -> None:
        self._raw.close()
        super().close()


class Url(Location):
    """The token file is read for each request, because such tokens rotate."""

    def __init__(self, url: str, access: Access) -> None:
        self.place = place_of(url)
        last = self.place.rstrip("/").removesuffix("/api/v1/all").rpartition("/")[2]
        self.default_name = name_from(last)
        self._url = url
        self._access = access
        self._last_modified: str | None = None
        self._fingerprint: bytes | None = None
        self._unread: Response | None = None

    def files(self, progress: Progress | None = None) -> Iterator[File]:
        """What ``fingerprint`` has just begun to download, or else a new download."""
        response, self._unread = self._unread, None
        with response or self._get(since=None) as body:
            body.refuse_web_page()
            yield from unpack(from_stream(body, self.place, self._access.max_size))

    def fingerprint(self, matters: Callable[[File], bool]) -> bytes | None:
        response = self._get(self._last_modified)
        if response.status == HTTPStatus.NOT_MODIFIED:
            response.close()
        else:
            self._unread, self._last_modified = response, response.headers.get("Last-Modified")
            self._fingerprint = os.urandom(16)
        return self._fingerprint

    def _get(self, since: str | None) -> Response:
        access = self._access
        try:
            if urlsplit(self._url).username:
                raise ValueError("a user name in the URL is not supported")
            tls = ssl.create_default_context(cafile=access.ca_file) if access.ca_file else None
            authorization = _bearer(Path(access.token_file)) if access.token_file else ""
        except (OSError, ValueError) as error:
            raise WebError(self.place, error) from None
        headers = {"Accept-Encoding": "gzip"} | ({"If-Modified-Since": since} if since else {})
        response = Client(self.place, tls, access.stall_timeout).request(
            self._url, headers, authorization
        )
        is_unchanged = since and response.status == HTTPStatus.NOT_MODIFIED
        if response.status >= HTTPStatus.MULTIPLE_CHOICES and not is_unchanged:
            response.close()
            raise InputError(f"{self.place}: {refusal(response)}")
        return response


def _bearer(path: Path) -> str:
    token = path.read_text(encoding="ascii").strip()
    if not token.isprintable():
        raise ValueError(f"{path} must hold one token on one line")
    return f"Bearer {token}"
