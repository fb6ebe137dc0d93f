"""A catalog that is loaded again when its content changes."""

from __future__ import annotations

from resolver.formats.catalogs import StoredCatalog
from variables.model.catalog import Catalog


class WatchedCatalog:
    def __init__(self, stored: StoredCatalog) -> None:
        self._stored = stored
        self._fingerprint = stored.fingerprint()
        self.catalog: Catalog = stored.load()

    def refresh(self) -> bool:
        """Whether the catalog has changed. After an InputError, the last good one is kept."""
        fingerprint = self._stored.fingerprint()
        if fingerprint == self._fingerprint:
            return False
        self.catalog, self._fingerprint = self._stored.load(), fingerprint
        return True
