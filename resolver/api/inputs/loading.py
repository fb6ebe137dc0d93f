"""Reading one catalog, some objects or a range."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterable, Mapping
from typing import Any

from resolver.common import limits
from resolver.common.errors import InputError
from resolver.common.progress import timed
from resolver.explain.conflicts.warnings import worded
from resolver.kube.kinds.registry import RESOURCES
from resolver.kube.objects.manifests import Manifests
from resolver.readers.catalogs.loading import catalog_of
from resolver.readers.catalogs.origins import origin_of
from resolver.readers.transport.locate import locate
from resolver.readers.transport.location import Access
from variables.model.catalog import Catalog
from variables.versions import ranges
from variables.versions.ranges import Dialect, Range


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


def load_objects(
    *paths: str | os.PathLike[str], max_size: int = limits.MAX_SIZE
) -> list[dict[str, Any]]:
    """Read Kubernetes objects from files, folders, archives, URLs or ``-`` (standard input).

    Lists are unwrapped, kinds that play no part are left out, and an exact repeat is returned
    once. A copied CSV is left out too or, if its original is absent, cut down to what it shows
    of that. ``max_size`` bounds one document, in bytes. What was skipped is logged. Raises
    InputError.
    """
    found = Manifests((locate(path, Access(max_size)) for path in paths), RESOURCES, dict)
    for warning in worded(found.warnings):
        logging.getLogger("resolver").warning("warning: %s", warning)
    return found.objects


def parse_range(text: str, dialect: Dialect = "catalog") -> Range:
    """Parse a version range. The result has ``contains(version)``. Raises InputError.

    ``catalog`` is the dialect of skipRange and versionRange (blang/semver), and ``request`` that
    of the version which a user asks for (Masterminds/semver).
    """
    try:
        return ranges.parse_range(text, dialect)
    except ValueError as error:
        raise InputError(f"{text!r} is not a {dialect} range: {error}") from None
