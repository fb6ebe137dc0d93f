"""``load_catalog``."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import Any

from resolver.formats.catalogs import StoredCatalog, catalog_of
from resolver.input import limits
from resolver.locations.locate import locate
from resolver.locations.location import Access
from variables.model.catalog import Catalog


def load_catalog(
    source: str | os.PathLike[str] | Iterable[Mapping[str, Any]],
    name: str | None = None,
    *,
    max_size: int = limits.MAX_SIZE,
    cache: bool = True,
    ca_file: str | os.PathLike[str] | None = None,
    token_file: str | os.PathLike[str] | None = None,
) -> Catalog:
    """Read a catalog from a path, ``-`` (standard input), an http(s) URL, or parsed FBC blobs.

    ``name`` is that of its CatalogSource or ClusterCatalog. A lone catalog without a name serves
    every request. ``max_size`` bounds each file once expanded, in bytes. ``cache`` keeps parsed
    files under ``XDG_CACHE_HOME``. For a URL, ``ca_file`` holds the certificates to trust, and
    ``token_file`` a bearer token to send. Raises InputError.
    """
    if isinstance(source, str | os.PathLike):
        return StoredCatalog(
            locate(source, Access(max_size, ca_file, token_file)), name, cache
        ).load()
    return catalog_of([source] if isinstance(source, Mapping) else source, name)
