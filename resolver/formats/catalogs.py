"""From the files of a location, or from parsed blobs, to a Catalog."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from resolver.formats import fbc, triage
from resolver.formats.bundle_folders import BundleFolders
from resolver.formats.cache import Cache
from resolver.formats.documents import Document, documents
from resolver.input.errors import FieldError, InputError
from resolver.input.fields import Json
from resolver.locations.files import File
from resolver.locations.location import Location
from variables.model.catalog import Catalog

Progress = Callable[[int, int], None]
"""Told how many units of work are done, and how many there are."""

_NAMELESS = "catalog"


class StoredCatalog(NamedTuple):
    """A catalog that has not been read yet."""

    location: Location
    name: str | None = None
    cached: bool = True

    def load(self, progress: Progress | None = None) -> Catalog:
        builder, cache = fbc.CatalogBuilder(), Cache.default() if self.cached else None
        files = triage.without_ignored(self.location.files())
        folders = BundleFolders(files, builder.warnings, cache)
        wanted = [file for file in files if not folders.contains(file) and triage.is_data(file)]
        for done, file in enumerate(wanted):
            if progress:
                progress(done, len(wanted))
            _add_file(builder, file, cache)
        written = set(builder.drafts)
        for package, blobs in folders.blobs():
            if package not in written:  # where a tree has both, the file-based catalog counts
                for document in blobs:
                    _add(builder, document)
        if cache:
            cache.trim()
        name = self.name or self.location.default_name or _NAMELESS
        return _finish(builder, self.location.place, name, bool(self.name))

    def fingerprint(self) -> bytes:
        """It differs whenever loading would give another catalog."""
        return self.location.fingerprint(triage.affects_catalog)


def catalog_of(blobs: Iterable[Mapping[str, Any]], name: str | None) -> Catalog:
    builder, place = fbc.CatalogBuilder(), name or _NAMELESS
    for number, blob in enumerate(blobs, 1):
        try:
            builder.add(blob)
        except FieldError as error:
            subject = fbc.subject_of(blob)
            raise InputError(
                f"{place}: object {number}{subject and f' ({subject})'}: {error}"
            ) from None
    return _finish(builder, place, place, bool(name))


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
    """Add each blob, and yield it. Documents before the first blob are skipped."""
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
