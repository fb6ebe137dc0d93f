"""A catalog's source, which can be read again to see whether it has changed."""

from __future__ import annotations

import hashlib

from resolver.readers import triage
from resolver.readers.catalogs import Progress, catalog_from
from resolver.readers.files import STDIN, File, files_of, is_url, unpack
from variables.catalog import Catalog


class Origin:
    def __init__(
        self,
        source: str,
        name: str | None,
        max_size: int,
        cache: bool,
        ca_file: str | None = None,
        token_file: str | None = None,
    ) -> None:
        self.source = source
        self.name = name
        self._max_size = max_size
        self._cache = cache
        self._server = None
        self._catalog: Catalog | None = None
        self._digest = b""
        if is_url(source):
            from resolver.readers.web import Server

            self._server = Server(source, ca_file, token_file)
        self.place = self._server.place if self._server else source

    def load(self, progress: Progress | None = None) -> Catalog:
        return catalog_from(self._files(), self.source, self.name, self._cache, progress)

    def current(self) -> Catalog:
        """The same Catalog as last time, unless the content has changed. Raises InputError."""
        from resolver.readers.web import NotModified

        if self._catalog and self.source == STDIN:
            return self._catalog
        since = self._server.last_modified if self._server else None
        try:
            files = self._files()
            digest = _digest(files)
            if self._catalog is None or digest != self._digest:
                self._catalog = catalog_from(files, self.source, self.name, self._cache)
                self._digest = digest
        except NotModified:
            assert self._catalog is not None
        except BaseException:
            if self._server:  # what failed to load must be fetched, and refused, again
                self._server.last_modified = since
            raise
        return self._catalog

    def _files(self) -> list[File]:
        if self._server:
            return unpack(self._server.file(self._max_size))
        return files_of(self.source, self._max_size)


def _digest(files: list[File]) -> bytes:
    digest = hashlib.sha256()
    for file in files:
        if triage.is_data(file) or (file.path and file.path.name == ".indexignore"):
            digest.update(hashlib.sha256(f"{file.path!r}".encode() + file.read()).digest())
    return digest.digest()
