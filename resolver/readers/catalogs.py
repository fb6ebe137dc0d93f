"""Loading a catalog from any source."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from resolver.errors import FieldError, InputError
from resolver.fields import Json
from resolver.readers import fbc, limits, triage
from resolver.readers.bundle_folders import BundleFolders
from resolver.readers.cache import Cache
from resolver.readers.documents import Document, documents
from resolver.readers.files import STDIN, File, files_of, is_url
from variables.catalog import Catalog

Progress = Callable[[int, int], None]
"""Told how many units of work are done, and how many there are."""

_NAMELESS = "catalog"
_EXTENSIONS = re.compile(r"(\.(gz|tgz|tar|ya?ml|jsonl?|ndjson))+$", re.IGNORECASE)


def load_catalog(
    source: str | os.PathLike[str] | Iterable[Mapping[str, Any]],
    name: str | None = None,
    *,
    max_size: int = limits.MAX_SIZE,
    cache: bool = True,
) -> Catalog:
    """Read a catalog from a path, ``-`` (standard input), an http(s) URL, or parsed FBC blobs.

    ``name`` is that of its CatalogSource or ClusterCatalog. A lone catalog without a name serves
    every request. ``max_size`` bounds each file once expanded, in bytes. ``cache`` keeps parsed
    files under ``XDG_CACHE_HOME``. Raises InputError.
    """
    if isinstance(source, str | os.PathLike):
        return catalog_from(files_of(source, max_size), os.fspath(source), name, cache)
    builder = fbc.CatalogBuilder()
    for index, blob in enumerate([source] if isinstance(source, Mapping) else source):
        try:
            builder.add(blob)
        except FieldError as error:
            subject = fbc.subject_of(blob)
            place = f"{name or _NAMELESS}: object {index + 1}{subject and f' ({subject})'}"
            raise InputError(f"{place}: {error}") from None
    return _finish(builder, name or _NAMELESS, name or _NAMELESS, bool(name))


def catalog_from(
    files: list[File], source: str, name: str | None, cached: bool, progress: Progress | None = None
) -> Catalog:
    place = files[0].place if files and files[0].path is None else source.partition("?")[0]
    builder, cache = fbc.CatalogBuilder(), Cache.default() if cached else None
    files = triage.without_ignored(files)
    folders = BundleFolders(files, builder.warnings, cache)
    wanted = [file for file in files if not folders.contains(file) and triage.is_data(file)]
    for done, file in enumerate(wanted):
        if progress:
            progress(done, len(wanted))
        _add_file(builder, file, cache)
    written = set(builder.drafts)
    for package, blobs in folders.blobs():
        if package not in written:  # where a tree has both, the file-based catalog is the truth
            for document in blobs:
                _add(builder, document)
    if cache:
        cache.trim()
    return _finish(builder, place, name or _name_for(source), bool(name))


def _add_file(builder: fbc.CatalogBuilder, file: File, cache: Cache | None) -> None:
    data = file.read()
    added = _add_all(builder, documents(data, file.place))
    if cache is None:
        for _ in added:
            pass
    elif (known := cache.read(key := cache.key(data))) is None:
        cache.write(key, map(builder.slim, added))
    else:
        for blob in known:
            builder.add(blob)


def _add_all(builder: fbc.CatalogBuilder, found: Iterable[Document]) -> Iterator[Json]:
    """Add each blob, and yield it. Other documents pass only before the first blob."""
    begun = False
    for document in found:
        begun = begun or fbc.looks_like_blob(document.value)
        if begun and document.value != {} and (blob := _add(builder, document)):
            yield blob


def _add(builder: fbc.CatalogBuilder, document: Document) -> Json | None:
    try:
        return builder.add(document.value)
    except FieldError as error:
        raise document.error(error, fbc.subject_of(document.value)) from None


def _finish(builder: fbc.CatalogBuilder, place: str, name: str, named: bool) -> Catalog:
    if not builder.drafts:
        raise InputError(
            f"{place}: no catalog objects found; expected olm.package, olm.channel and olm.bundle "
            "objects, or registry+v1 bundle directories"
        )
    return builder.build(name, named)


def _name_for(source: str) -> str:
    """The last part of a path, or the name in a catalogd URL."""
    if is_url(source):
        last = source.partition("?")[0].rstrip("/").removesuffix("/api/v1/all").rpartition("/")[2]
    else:
        last = "" if source == STDIN else Path(source).absolute().name
    return _EXTENSIONS.sub("", last).encode(errors="replace").decode() or _NAMELESS
