"""Fetching a source over HTTP, such as catalogd's ``api/v1/all``."""

from __future__ import annotations

import http.client
import io
import ssl
import urllib.error
import urllib.request
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

from resolver.errors import InputError
from resolver.readers import limits
from resolver.readers.files import File

_SILENCE_SECONDS = 60


class NotModified(Exception):
    """The server has nothing newer than what it sent last."""


@dataclass
class Server:
    """One URL. The token file is read for each request, because such tokens rotate."""

    url: str
    ca_file: str | None = None
    token_file: str | None = None
    last_modified: str | None = None

    @property
    def place(self) -> str:
        """The URL without the parts that may hold a secret."""
        scheme, _, rest = self.url.partition("?")[0].partition("://")
        host, slash, path = rest.partition("/")
        return f"{scheme}://{host.rpartition('@')[2]}{slash}{path}"

    def file(self, limit: int) -> File:
        """Download it. Raises NotModified only if ``last_modified`` is set."""
        try:
            data = self._download(limit)
        except urllib.error.HTTPError as error:
            if error.code == http.HTTPStatus.NOT_MODIFIED and self.last_modified:
                raise NotModified from None
            raise InputError(
                f"{self.place}: the server answered {error.code} {error.reason}"
            ) from None
        except (OSError, ValueError, http.client.HTTPException) as error:
            cause = (
                getattr(error, "reason", None) if type(error) is urllib.error.URLError else error
            )
            raise InputError(f"{self.place}: cannot be fetched: {cause}") from None
        if len(data) > limit:
            raise limits.too_large(self.place, limit)
        return File(self.place, None, partial(io.BytesIO, data), limit)

    def _download(self, limit: int) -> bytes:
        if urlsplit(self.url).username:
            raise ValueError("a user name in the URL is not supported")
        request = urllib.request.Request(self.url, headers={"Accept-Encoding": "gzip"})
        if self.last_modified:
            request.add_header("If-Modified-Since", self.last_modified)
        if self.token_file:  # a redirect must not carry it to another host
            token = Path(self.token_file).read_text(encoding="ascii").strip()
            if not token.isprintable():
                raise ValueError(f"{self.token_file} must hold one token on one line")
            request.add_unredirected_header("Authorization", f"Bearer {token}")
        context = ssl.create_default_context(cafile=self.ca_file) if self.ca_file else None
        with urllib.request.urlopen(request, timeout=_SILENCE_SECONDS, context=context) as response:
            data: bytes = response.read(limit + 1)
            if response.length and len(data) <= limit:
                raise ValueError(f"the download is truncated: {response.length} bytes are missing")
            self.last_modified = response.headers.get("Last-Modified")
        return data
