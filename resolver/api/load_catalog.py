"""``load_catalog``."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import Any

from resolver.formats.catalogs import catalog_of
from resolver.input import limits
from resolver.locations.location import Access
from resolver.origins.named import origin_of
from resolver.timing.phases import timed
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
    """Read a catalog from a path, ``-``, a URL, an image, ``grpc://HOST:PORT`` or parsed FBC blobs.

    An image is ``docker://NAME``, ``oci:DIR``, ``oci-archive:TAR`` or ``docker-archive:TAR``.
    ``name`` is that of its CatalogSource or ClusterCatalog. A lone catalog without a name serves
    every request. ``max_size`` bounds each document, in bytes. ``cache`` keeps what was parsed
    under ``XDG_CACHE_HOME``. ``ca_file`` holds the certificates to trust for a URL or a registry,
    and ``token_file`` a bearer token to send to a URL. Raises InputError.
    """
    if isinstance(source, str | os.PathLike):
        origin = origin_of(source, name, Access(max_size, ca_file, token_file), cache)
        with timed("reading", origin.place):
            return origin.load()
    return catalog_of([source] if isinstance(source, Mapping) else source, name)
