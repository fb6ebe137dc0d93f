"""A location on an HTTP server, such as catalogd's ``api/v1/all``."""

from __future__ import annotations

import os
import ssl
from collections.abc import Callable, Iterator
from http import HTTPStatus
from pathlib import Path
from urllib.parse import urlsplit

from resolver.common.errors import InputError, place_of
from resolver.readers.transport import web
from resolver.readers.transport.archives import unpack
from resolver.readers.transport.files import File, from_stream
from resolver.readers.transport.location import Access, Location, Progress, name_from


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
        self._unread: web.Response | None = None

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

    def _get(self, since: str | None) -> web.Response:
        access = self._access
        try:
            if urlsplit(self._url).username:
                raise ValueError("a user name in the URL is not supported")
            tls = ssl.create_default_context(cafile=access.ca_file) if access.ca_file else None
            authorization = _bearer(Path(access.token_file)) if access.token_file else ""
        except (OSError, ValueError) as error:
            raise web.WebError(self.place, error) from None
        headers = {"Accept-Encoding": "gzip"} | ({"If-Modified-Since": since} if since else {})
        response = web.Client(self.place, tls, access.stall_timeout).request(
            self._url, headers, authorization
        )
        is_unchanged = since and response.status == HTTPStatus.NOT_MODIFIED
        if response.status >= HTTPStatus.MULTIPLE_CHOICES and not is_unchanged:
            response.close()
            raise InputError(f"{self.place}: {web.refusal(response)}")
        return response


def _bearer(path: Path) -> str:
    token = path.read_text(encoding="ascii").strip()
    if not token.isprintable():
        raise ValueError(f"{path} must hold one token on one line")
    return f"Bearer {token}"
