"""A location on an HTTP server, such as catalogd's ``api/v1/all``."""

from __future__ import annotations

import http.client
import io
import ssl
import urllib.error
import urllib.request
from collections.abc import Callable
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

from resolver.input import limits
from resolver.input.errors import InputError
from resolver.locations.archives import unpack
from resolver.locations.files import File
from resolver.locations.location import Access, digest, name_from

_SILENCE_SECONDS = 60


class Url:
    """The token file is read for each request, because such tokens rotate."""

    def __init__(self, url: str, access: Access) -> None:
        scheme, _, rest = url.partition("?")[0].partition("://")
        host, slash, path = rest.partition("/")
        self.place = f"{scheme}://{host.rpartition('@')[2]}{slash}{path}"  # without any secret
        last = self.place.rstrip("/").removesuffix("/api/v1/all").rpartition("/")[2]
        self.default_name = name_from(last)
        self._url = url
        self._access = access
        self._last_modified: str | None = None
        self._digest = b""
        self._unread: list[File] | None = None

    def files(self) -> list[File]:
        """What ``fingerprint`` has just downloaded, or else a new download."""
        files, self._unread = self._unread, None
        return files or self._fetch(since=None) or []

    def fingerprint(self, matters: Callable[[File], bool]) -> bytes:
        since, self._last_modified = self._last_modified, None
        self._unread = self._fetch(since)
        if self._unread is not None:
            self._digest = digest(filter(matters, self._unread))
        return self._digest

    def _fetch(self, since: str | None) -> list[File] | None:
        """None if the server says that nothing has changed since that time."""
        limit = self._access.max_size
        try:
            data, modified = self._download(since)
        except urllib.error.HTTPError as error:
            if error.code == http.HTTPStatus.NOT_MODIFIED and since:
                self._last_modified = since
                return None
            raise InputError(
                f"{self.place}: the server answered {error.code} {error.reason}"
            ) from None
        except (OSError, ValueError, http.client.HTTPException) as error:
            cause = error.reason if type(error) is urllib.error.URLError else error
            raise InputError(f"{self.place}: cannot be fetched: {cause}") from None
        if len(data) > limit:
            raise limits.too_large(self.place, limit)
        files = unpack(File(self.place, None, partial(io.BytesIO, data), limit))
        self._last_modified = modified
        return files

    def _download(self, since: str | None) -> tuple[bytes, str | None]:
        """The body, and its Last-Modified."""
        limit, ca_file, token_file = self._access
        if urlsplit(self._url).username:
            raise ValueError("a user name in the URL is not supported")
        request = urllib.request.Request(self._url, headers={"Accept-Encoding": "gzip"})
        if since:
            request.add_header("If-Modified-Since", since)
        if token_file:  # a redirect must not carry it to another host
            token = Path(token_file).read_text(encoding="ascii").strip()
            if not token.isprintable():
                raise ValueError(f"{token_file} must hold one token on one line")
            request.add_unredirected_header("Authorization", f"Bearer {token}")
        context = ssl.create_default_context(cafile=ca_file) if ca_file else None
        with urllib.request.urlopen(request, timeout=_SILENCE_SECONDS, context=context) as response:
            data: bytes = response.read(limit + 1)
            if response.length and len(data) <= limit:
                raise ValueError(f"the download is truncated: {response.length} bytes are missing")
            return data, response.headers.get("Last-Modified")
