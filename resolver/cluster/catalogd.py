"""A catalog that catalogd serves, reached through the API server's proxy."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from urllib.parse import quote, urlsplit

from resolver.cluster.api_server import ApiServer
from resolver.input.errors import InputError
from resolver.locations.archives import unpack
from resolver.locations.files import File, from_stream
from resolver.locations.location import Access, Location, Progress
from resolver.locations.streams import Readable


class Catalogd(Location):
    def __init__(
        self, server: ApiServer, base: str, image: str, unpacked: Callable[[], str], access: Access
    ) -> None:
        """``base`` is a ClusterCatalog's base URL, and ``image`` what it has unpacked.

        ``unpacked`` asks the cluster for that image again.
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
        with self._server.open("GET", self._path, headers={"Accept": "*/*"}) as response:
            yield from unpack(from_stream(_Body(self._server, response), self.place, self._limit))

    def digest(self) -> str | None:
        return f"catalogd {self._image}" if "@" in self._image else None

    def matches_digest(self) -> bool:
        """catalogd serves the latest image, which may be newer than the status that was read."""
        return self._unpacked() == self._image

    def fingerprint(self, matters: Callable[[File], bool]) -> bytes | None:
        return self._image.encode() if self.digest() else None


class _Body:
    def __init__(self, server: ApiServer, response: Readable) -> None:
        self._server = server
        self._response = response

    def read(self, size: int, /) -> bytes:
        with self._server.reaching():
            return self._response.read(size)
