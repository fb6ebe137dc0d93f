"""HTTP requests that end in time and keep credentials within their origin, and URL locations."""

from __future__ import annotations

import http.client
import io
import json
import os
import socket
import ssl
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from http import HTTPStatus
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit
from urllib.request import getproxies, proxy_bypass

import urllib3
from urllib3 import exceptions

from resolver.common import __version__, limits
from resolver.common.errors import InputError, place_of
from resolver.common.fields import Json
from resolver.readers.transport.archives import unpack
from resolver.readers.transport.files import File, ReadError, from_stream
from resolver.readers.transport.location import Access, Location, Progress, name_from

USER_AGENT = {"User-Agent": f"opresolve/{__version__}"}
DENIED = (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)

_MOST_REDIRECTS, _MOST_RETRIES = 10, 4
_CONNECT_SECONDS = 10


class WebError(ReadError):
    def __init__(self, place: str, cause: object) -> None:
        super().__init__(f"{place}: cannot be fetched: {cause}")
        self.cause = cause


class BusyRetry(urllib3.Retry):
    """Follows redirects and retries after a 429, but retries no failure."""

    @classmethod
    def of(cls, retries: int, longest_wait: float) -> BusyRetry:
        never = cls(None, connect=0, read=0, other=0, allowed_methods=None, raise_on_status=False)
        return never.new(
            redirect=_MOST_REDIRECTS,
            status=retries,
            status_forcelist=[HTTPStatus.TOO_MANY_REQUESTS],
            backoff_factor=1,
            backoff_max=longest_wait,
            retry_after_max=longest_wait,
        )

    def parse_retry_after(self, retry_after: str) -> float:
        try:
            return super().parse_retry_after(retry_after)
        except exceptions.InvalidHeader:
            return 0  # the backoff applies


class HttpClient(NamedTuple):
    place: str
    """The source's name in messages."""
    tls: ssl.SSLContext | None
    stall_timeout: float

    def request(
        self, url: str, headers: Mapping[str, str], authorization: str = "", form: str | None = None
    ) -> Response:
        """GET the URL, or POST a form. The form and ``authorization`` never leave its origin."""
        sent = {**USER_AGENT, "Connection": "close", **headers}
        sent |= {"Authorization": authorization} if authorization else {}
        sent |= {"Content-Type": "application/x-www-form-urlencoded"} if form else {}
        pools, seconds = _Pools(self.tls), self.stall_timeout
        with self.guard():
            raw = pools.urlopen(
                "POST" if form else "GET",
                url,
                redirect=not form,
                body=form,
                headers=sent,
                retries=BusyRetry.of(_MOST_RETRIES, seconds),
                timeout=urllib3.Timeout(connect=min(seconds, _CONNECT_SECONDS), read=seconds),
                preload_content=False,
                decode_content=False,  # File.stream expands it, within the limits
            )
            return Response(self, raw, pools.url, _origin(pools.url) != _origin(url))

    @contextmanager
    def guard(self) -> Iterator[None]:
        try:
            yield
        except (exceptions.HTTPError, http.client.HTTPException, OSError, ValueError) as error:
            raise WebError(self.place, self._cause(error)) from None

    def _cause(self, error: BaseException) -> object:
        """The innermost error, because urllib3's wrappers quote the URL with its query."""
        match error:
            case exceptions.MaxRetryError(reason=Exception() as reason):
                return self._cause(reason)
            case exceptions.ProxyError():
                return f"the proxy failed: {self._cause(error.original_error)}"
            case exceptions.ResponseError():
                return "there are too many redirects"
            case exceptions.ReadTimeoutError():
                return f"it timed out: next to nothing came for {self.stall_timeout:g} s"
            case http.client.IncompleteRead():
                return "the download is truncated"
            case exceptions.LocationParseError() | http.client.InvalidURL() | UnicodeError():
                return "the URL is not valid"
            case exceptions.HTTPError(args=[*_, Exception() as inner]):
                return self._cause(inner)
        return error.__cause__ or error


class Response(AbstractContextManager["Response"]):
    def __init__(self, client: HttpClient, raw: Any, url: str, is_elsewhere: bool) -> None:
        self.status: int = raw.status
        self.headers: urllib3.HTTPHeaderDict = raw.headers
        self.url = url
        self.is_elsewhere = is_elsewhere
        """Whether a redirect led to another origin."""
        raw.auto_close = False
        self._client, self._reason, self._body = client, raw.reason, io.BufferedReader(raw)
        self._is_html = self.headers.get("Content-Type", "").lower().startswith("text/html")

    def read(self, size: int, /) -> bytes:
        with self._client.guard():
            return self._body.read(size)

    def refuse_web_page(self) -> None:
        """Some servers give every file the type text/html, so the content decides."""
        with self._client.guard():
            start = self._body.peek(1).lstrip()[:16].lower()
        if start.startswith(b"<" if self._is_html else (b"<!doctype html", b"<html")):
            cause = f"{place_of(self.url)} is a web page, probably a login page"
            raise WebError(self._client.place, cause)

    def refusal(self) -> str:
        where = f" at {place_of(self.url)}" if self.is_elsewhere else ""
        login = "; it asks for a login" if self.status in DENIED and self._is_html else ""
        return f"the server answered {self.status} {self._reason}{where}{login}"

    def close(self) -> None:
        self._body.close()

    def __exit__(self, *_: object) -> None:
        self.close()


class Url(Location):
    """A file on an HTTP server, such as catalogd's ``api/v1/all``."""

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
        """Continues the download that ``fingerprint`` has begun, or else begins one."""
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
            token = _bearer(Path(access.token_file)) if access.token_file else ""
        except (OSError, ValueError) as error:
            raise WebError(self.place, error) from None
        headers = {"Accept-Encoding": "gzip"} | ({"If-Modified-Since": since} if since else {})
        client = HttpClient(self.place, tls, access.stall_timeout)
        response = client.request(self._url, headers, token)
        is_unchanged = since and response.status == HTTPStatus.NOT_MODIFIED
        if response.status >= HTTPStatus.MULTIPLE_CHOICES and not is_unchanged:
            response.close()
            raise InputError(f"{self.place}: {response.refusal()}")
        return response


def _bearer(path: Path) -> str:
    """Tokens rotate, so the file is read for each request."""
    token = path.read_text(encoding="ascii").strip()
    if not token.isprintable():
        raise ValueError(f"{path} must hold one token on one line")
    return f"Bearer {token}"


def json_object(data: bytes) -> Json | None:
    try:
        value = json.loads(data)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def _origin(url: str) -> tuple[str | None, str | None, int]:
    parts = urllib3.util.parse_url(url)
    return parts.scheme, parts.host, parts.port or (443 if parts.scheme == "https" else 80)


def split_proxy_login(url: str) -> tuple[str, dict[str, str]]:
    """The URL of an HTTP proxy without its login, and the header that carries the login."""
    proxy = urlsplit(url)
    login = unquote(f"{proxy.username}:{proxy.password or ''}") if proxy.username else None
    bare = proxy._replace(netloc=proxy.netloc.rpartition("@")[2]).geturl()
    return bare, urllib3.make_headers(proxy_basic_auth=login)


class _Pools(urllib3.PoolManager):
    """Serves one request. urllib3 calls ``urlopen`` again for each redirect."""

    def __init__(self, tls: ssl.SSLContext | None) -> None:
        super().__init__()
        self._tls = tls

    def urlopen(self, method: str, url: str, redirect: bool = True, **options: Any) -> Any:  # type: ignore[override]
        """Each hop gets the proxy that the environment names for it."""
        self.url, target = url, urllib3.util.parse_url(url)
        if target.scheme not in ("http", "https"):
            raise ValueError(f"{place_of(url)} is not an http or https URL")
        self._hop = urllib3.PoolManager(ssl_context=self._tls)
        if (proxy := getproxies().get(target.scheme)) and not proxy_bypass(target.netloc or ""):
            proxy, login = split_proxy_login(proxy if "://" in proxy else f"http://{proxy}")
            self._hop = urllib3.ProxyManager(proxy, proxy_headers=login, ssl_context=self._tls)
        self.proxy, self.proxy_config = self._hop.proxy, self._hop.proxy_config
        return super().urlopen(method, url, redirect, **options)

    def connection_from_host(self, *arguments: Any, **options: Any) -> Any:
        pool: Any = self._hop.connection_from_host(*arguments, **options)
        paced = {"response_class": _PacedResponse}
        pool.ConnectionCls = type("PacedConnection", (pool.ConnectionCls,), paced)
        return pool


class _PacedResponse(http.client.HTTPResponse):
    def __init__(self, sock: socket.socket, *arguments: Any, **options: Any) -> None:
        super().__init__(sock, *arguments, **options)
        self._paced = _PacedSocket(self.fp.detach(), sock)
        self.fp = io.BufferedReader(self._paced)

    def begin(self) -> None:
        super().begin()
        if self.status >= HTTPStatus.MULTIPLE_CHOICES:  # urllib3 drains these, however long
            self._paced.bytes_left = limits.MIB


class _PacedSocket(io.RawIOBase):
    """Times out a download that lags behind ``limits.SLOWEST`` by the socket's timeout."""

    def __init__(self, raw: io.RawIOBase, sock: socket.socket) -> None:
        self.bytes_left = float("inf")
        self._raw, self._sock = raw, sock
        self._timeout = self._seconds_left = sock.gettimeout() or limits.STALL_TIMEOUT

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if self.bytes_left <= 0:
            return 0
        if self._seconds_left <= 0:
            raise TimeoutError
        self._sock.settimeout(self._seconds_left)
        start = time.monotonic()
        size = self._raw.readinto(buffer) or 0
        gain = size / limits.SLOWEST - (time.monotonic() - start)
        self._seconds_left = min(self._timeout, self._seconds_left + gain)
        self.bytes_left -= size
        return size

    def close(self) -> None:
        self._raw.close()
        super().close()
