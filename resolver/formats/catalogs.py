"""From the files of a location, or from parsed blobs, to a Catalog."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple, Protocol

from resolver.formats import fbc, triage
from resolver.formats.bundle_folders import BundleFolders
from resolver.formats.cache import Cache
from resolver.formats.catalog_files import add_document, add_file, lasting
from resolver.input.errors import FieldError, InputError
from resolver.input.fields import Json
from resolver.locations.location import Location, Progress
from variables.model.catalog import Catalog

NAMELESS = "catalog"

_WARNING = "opresolve.warning"  # in the cache, the schema of a warning from loading


class Origin(Protocol):
    """A catalog that has not been read yet. Both methods raise InputError."""

    @property
    def place(self) -> str: ...

    def load(self, progress: Progress | None = None) -> Catalog: ...

    def fingerprint(self) -> bytes | None:
        """It differs whenever loading would give another catalog. None if only loading tells."""


class StoredCatalog(NamedTuple):
    """The origin of a catalog that is kept in files."""

    location: Location
    name: str | None = None
    cached: bool = True

    @property
    def place(self) -> str:
        return self.location.place

    def load(self, progress: Progress | None = None) -> Catalog:
        builder, cache = fbc.CatalogBuilder(), Cache.default() if self.cached else None
        digest = self.location.digest() if cache else None
        if not (cache and digest):
            deque(self._read(builder, cache, progress), 0)
        elif (known := cache.read(key := cache.key(digest.encode(), b"whole"))) is None:
            deque(cache.keeping(key, self._read(builder, None, progress)), 0)
        else:
            for blob in known:
                if blob["schema"] == _WARNING:
                    builder.warnings.append(blob["text"])
                builder.add(blob)
        if cache:
            cache.trim()
        name = self.name or self.location.default_name or NAMELESS
        return replace(
            _finish(builder, self.place, name, bool(self.name)), image=self.location.image
        )

    def fingerprint(self) -> bytes | None:
        return self.location.fingerprint(triage.affects_catalog)

    def _read(
        self, builder: fbc.CatalogBuilder, cache: Cache | None, progress: Progress | None
    ) -> Iterator[Json]:
        """Add every blob, and yield what would add the same again."""
        files = triage.without_ignored(
            lasting(self.location.files(progress), cache, builder.warnings)
        )
        folders = BundleFolders(files, builder.warnings, cache, self.location.bundle_image)
        wanted = [file for file in files if not folders.contains(file) and triage.is_data(file)]
        for done, file in enumerate(wanted):
            if progress:
                progress(done, len(wanted))
            yield from add_file(builder, file, cache)
        written = set(builder.drafts)
        for package, blobs in folders.blobs():
            if package not in written:  # where a tree has both, the file-based catalog counts
                for document in blobs:
                    yield from add_document(builder, document)
        yield from ({"schema": _WARNING, "text": text} for text in builder.warnings)


def catalog_of(blobs: Iterable[Mapping[str, Any]], name: str | None) -> Catalog:
    place = name or NAMELESS
    return _finish(builder_of(blobs, place), place, place, bool(name))


def builder_of(blobs: Iterable[Mapping[str, Any]], place: str) -> fbc.CatalogBuilder:
    builder = fbc.CatalogBuilder()
    for number, blob in enumerate(blobs, 1):
        try:
            builder.add(blob)
        except FieldError as error:
            subject = fbc.subject_of(blob)
            raise InputError(
                f"{place}: object {number}{subject and f' ({subject})'}: {error}"
            ) from None
    return builder


def _finish(builder: fbc.CatalogBuilder, place: str, name: str, named: bool) -> Catalog:
    if not builder.drafts:
        raise InputError(
            f"{place}: no catalog objects found; expected olm.package, olm.channel and olm.bundle "
            "objects, or registry+v1 bundle directories"
            + "".join(f"; {w}" for w in builder.warnings[:1])
        )
    return builder.build(name, named)
