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
from resolver.readers.transport.retries import BusyRetry

USER_AGENT = {"User-Agent": f"opresolve/{__version__}"}
DENIED = (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)

_MOST_RETRIES = 4
_CONNECT_SECONDS = 10


class WebError(ReadError):
    def __init__(self, place: str, cause: object) -> None:
        super().__init__(f"{place}: cannot be fetched: {cause}")
        self.cause = cause


def cause_of(error: BaseException) -> object:
    """The error that urllib3 has wrapped. It does not chain that of a SOCKS proxy."""
    if isinstance(error, exceptions.NewConnectionError) and not error.__cause__:
        return f"the proxy failed: {error.__context__}"
    return error.__cause__ or error


def tls_context(ca_file: str | os.PathLike[str] | None = None) -> ssl.SSLContext:
    """Trusts the file, or else the system. As in Go and curl, a CA need not be a root."""
    tls = ssl.create_default_context(cafile=ca_file)
    tls.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    return tls


class HttpClient(NamedTuple):
    place: str
    """The source's name in messages."""
    access: Access
    tls: ssl.SSLContext
    tls_with_login: ssl.SSLContext | None = None
    """The same with a client certificate, which follows no redirect to another origin."""

    def request(
        self, url: str, headers: Mapping[str, str], authorization: str = "", form: str | None = None
    ) -> Response:
        """GET the URL, or POST a form. The form and ``authorization`` never leave its origin."""
        sent = {**USER_AGENT, "Connection": "close", **headers}
        sent |= {"Authorization": authorization} if authorization else {}
        sent |= {"Content-Type": "application/x-www-form-urlencoded"} if form else {}
        seconds = self.access.stall_timeout
        with self.guard():
            pools = _Pools(self.tls, {_origin(url): self.tls_with_login})
            raw = pools.urlopen(
                "POST" if form else "GET",
                url,
                redirect=not form,
                body=form,
                headers=sent,
                retries=BusyRetry.of(_MOST_RETRIES, self.access.patience),
                timeout=urllib3.Timeout(connect=min(seconds, _CONNECT_SECONDS), read=seconds),
                preload_content=False,
                decode_content=False,  # File.stream expands it, within the limits
            )
            return Response(self, raw, pools.url, _origin(pools.url) != _origin(url))

    @contextmanager
    def guard(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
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
                return f"it timed out: almost no data came for {self.access.stall_timeout:g} s"
            case http.client.IncompleteRead():
                return "the download is truncated"
            case exceptions.LocationParseError() | http.client.InvalidURL() | UnicodeError():
                return "the URL is not valid"
            case exceptions.HTTPError(args=[*_, Exception() as inner]):
                return self._cause(inner)
        return cause_of(error)


Resume = Callable[[Mapping[str, str]], "Response"]
"""Repeats a request with these further headers. Raises InputError."""


class _Body(io.RawIOBase):
    """urllib3 retries no download that has begun, so one that is cut is resumed here."""

    def __init__(self, raw: Any) -> None:
        self.resume: Resume | None = None
        self.raw = raw
        self._rest: Response | None = None
        self._cut: Exception | None = None
        self._position, self._tries_left = 0, _MOST_RETRIES

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if self._cut:  # a further read would look like the end
            raise self._cut
        try:
            data = (self._rest.body if self._rest else self).raw.read1(min(len(buffer), limits.MIB))
        except exceptions.ProtocolError as error:
            self._cut = error
            self._resume()
            return self.readinto(buffer)
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def _resume(self) -> None:
        if not (self.resume and self._tries_left):
            return
        self._tries_left -= 1
        rest = self.resume({"Range": f"bytes={self._position}-"})
        is_next = rest.headers.get("Content-Range", "").startswith(f"bytes {self._position}-")
        if rest.status == HTTPStatus.PARTIAL_CONTENT and is_next:
            self._rest, self._cut = rest, None
        else:
            rest.close()

    def close(self) -> None:
        self.raw.close()
        if self._rest:
            self._rest.close()
        super().close()


class Response(AbstractContextManager["Response"]):
    def __init__(self, client: HttpClient, raw: Any, url: str, is_elsewhere: bool) -> None:
        self.status: int = raw.status
        self.headers: urllib3.HTTPHeaderDict = raw.headers
        self.url = url
        self.is_elsewhere = is_elsewhere
        """Whether a redirect led to another origin."""
        self.body = _Body(raw)
        self._client, self._reason, self._body = client, raw.reason, io.BufferedReader(self.body)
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
            tls = tls_context(access.ca_file)
            token = _bearer(Path(access.token_file)) if access.token_file else ""
        except (OSError, ValueError) as error:
            raise WebError(self.place, error) from None
        headers = {"Accept-Encoding": "gzip"} | ({"If-Modified-Since": since} if since else {})
        client = HttpClient(self.place, access, tls)
        response = client.request(self._url, headers, token)
        is_unchanged = since and response.status == HTTPStatus.NOT_MODIFIED
        if response.status >= HTTPStatus.MULTIPLE_CHOICES and not is_unchanged:
            response.close()
            raise InputError(f"{self.place}: {response.refusal()}")
        tag = response.headers.get("ETag", "")  # a weak one begins with W/
        if tag.startswith('"') and "Content-Encoding" not in response.headers:
            same = {"If-Range": tag}
            response.body.resume = lambda more: client.request(self._url, {**same, **more}, token)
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


_Origin = tuple[str | None, str | None, int]


def _origin(url: str) -> _Origin:
    parts = urllib3.util.parse_url(url)
    return parts.scheme, parts.host, parts.port or (443 if parts.scheme == "https" else 80)


def split_proxy_login(url: str) -> tuple[str, dict[str, str]]:
    """The URL of an HTTP proxy without its login, and the header that carries the login."""
    proxy = urlsplit(url)
    login = unquote(f"{proxy.username}:{proxy.password or ''}") if proxy.username else None
    bare = proxy._replace(netloc=proxy.netloc.rpartition("@")[2]).geturl()
    return bare, urllib3.make_headers(proxy_basic_auth=login)


def checked_proxy(url: str) -> str:
    """As in Go, a SOCKS 5 proxy resolves the names. Raises ValueError."""
    proxy = urlsplit(url)
    if "@" in proxy.path + proxy.query + proxy.fragment:
        raise ValueError("the password in the URL of its proxy has to be percent-encoded")
    return proxy._replace(scheme="socks5h").geturl() if proxy.scheme == "socks5" else url


def _through(proxy: str, tls: ssl.SSLContext) -> urllib3.PoolManager:
    if (proxy := checked_proxy(proxy)).startswith("socks"):
        from urllib3.contrib.socks import SOCKSProxyManager

        return SOCKSProxyManager(proxy, ssl_context=tls)
    proxy, login = split_proxy_login(proxy)
    return urllib3.ProxyManager(proxy, proxy_headers=login, ssl_context=tls)


class _Pools(urllib3.PoolManager):
    """Serves one request. urllib3 calls ``urlopen`` again for each redirect."""

    def __init__(self, tls: ssl.SSLContext, own: Mapping[_Origin, ssl.SSLContext | None]) -> None:
        super().__init__()
        self._tls, self._own = tls, own

    def urlopen(self, method: str, url: str, redirect: bool = True, **options: Any) -> Any:  # type: ignore[override]
        """Each hop gets the proxy that the environment names for it."""
        self.url, target = url, urllib3.util.parse_url(url)
        if target.scheme not in ("http", "https"):
            raise ValueError(f"{place_of(url)} is not an http or https URL")
        tls = self._own.get(_origin(url)) or self._tls
        self._hop = urllib3.PoolManager(ssl_context=tls)
        if (proxy := getproxies().get(target.scheme)) and not proxy_bypass(target.netloc or ""):
            self._hop = _through(proxy if "://" in proxy else f"http://{proxy}", tls)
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
