"""From the files of a location, or from parsed blobs, to a Catalog."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple, Protocol

import msgspec

from resolver.common.errors import FieldError, InputError
from resolver.common.fields import Json
from resolver.readers.catalogs import fbc
from resolver.readers.catalogs.bundle_folders import BundleFolders
from resolver.readers.catalogs.cache import Cache
from resolver.readers.catalogs.catalog_files import (
    PACKAGE_MANIFESTS,
    add_document,
    add_file,
    buffered,
    replayed,
)
from resolver.readers.catalogs.fbc import KEY, NonBlob
from resolver.readers.catalogs.known_bundles import KnownBundles
from resolver.readers.catalogs.parallel import Workers
from resolver.readers.documents import file_types
from resolver.readers.transport.files import File
from resolver.readers.transport.location import Location, Progress
from variables.model.catalog import Catalog, Flaw, Place

NAMELESS = "catalog"

_END = "opresolve.end"  # in the cache of a whole image, the schema of the last record
_MOVE_IT = "move it, or list it in .indexignore"
_REFUSED = {
    NonBlob.FOREIGN: f"opm reads every document of a catalog, and this has no schema; {_MOVE_IT}",
    NonBlob.COMMENT: "opm refuses a document that has only comments; put them below the ---",
    NonBlob.LIST: "opm refuses a list at the top of a file; write the objects one after another",
}
_REFUSED[NonBlob.CSV] = _REFUSED[NonBlob.PACKAGE_MANIFEST] = _REFUSED[NonBlob.FOREIGN]
_PASSED_OVER = {
    NonBlob.PACKAGE_MANIFEST: f"this was passed over: {PACKAGE_MANIFESTS}",
    NonBlob.TEMPLATE: "this template was passed over; name its file to check it",
    NonBlob.CSV: "this CSV was passed over, because it is in no bundle directory: one that has "
    "manifests/ and metadata/annotations.yaml",
}


def _refused(non_blobs: Iterable[tuple[NonBlob, Place]], others: Iterable[File]) -> Iterator[Flaw]:
    """The flaws for which opm refuses the tree. ``others`` are the files that are not data."""
    for kind, place in non_blobs:
        if kind in _REFUSED:
            yield Flaw("", None, None, _REFUSED[kind], place)
    for file in filter(_would_be_read, others):
        problem = f"opm reads every file of a catalog, and this is not part of one; {_MOVE_IT}"
        yield Flaw("", None, None, problem, Place(file.place, 1))


def _passed_over(non_blobs: Iterable[tuple[NonBlob, Place]]) -> Iterator[str]:
    return (f"{place}: {_PASSED_OVER[one]}." for one, place in non_blobs if one in _PASSED_OVER)


def _would_be_read(file: File) -> bool:
    """opm accepts an empty file. Those that start with ``._`` are macOS's file attributes."""
    if not file.path or file.path.name == ".indexignore" or file.path.name.startswith("._"):
        return False
    with suppress(InputError):
        return bool(file.head(64).strip())
    return True


class Origin(Protocol):
    """A catalog that has not been read yet. Both methods raise InputError."""

    @property
    def place(self) -> str: ...

    def load(self, progress: Progress | None = None) -> Catalog: ...

    def fingerprint(self) -> bytes | None:
        """A value that changes with the catalog. None if only loading shows a change."""


class StoredCatalog(NamedTuple):
    """The origin of a catalog that is kept in files."""

    location: Location
    name: str | None = None
    cached: bool = True
    bundles: KnownBundles | None = None
    """The bundles behind the images, if the location is a template."""
    jobs: int = 1

    @property
    def place(self) -> str:
        return self.location.place

    def load(self, progress: Progress | None = None) -> Catalog:
        builder, cache = fbc.CatalogBuilder(), Cache.default() if self.cached else None
        digest = self.location.digest() if cache else None
        key = cache.key(digest.encode(), b"whole") if cache and digest else ""
        if cache and key and (known := cache.read(key)) is not None:
            _replay(builder, known)
        else:
            per_file = None if key else cache
            with Workers(self.jobs, per_file) as workers:
                found = self.location.files(progress)
                files = buffered(found, per_file, workers.ahead, builder.warnings)
                wanted = file_types.without_ignored(files)
                records = self._read(builder, wanted, per_file, workers, progress)
                if cache and key:
                    records = cache.keeping(key, records, self.location.matches_digest)
                deque(records, 0)
            if _is_template(builder, files):
                from resolver.readers.catalogs.templates import render

                builder = render(files[0], self.bundles or KnownBundles())
        if cache:
            cache.trim()
        name = self.name or self.location.default_name or NAMELESS
        catalog = _finish(builder, self.place, name, bool(self.name))
        return replace(catalog, image=self.location.image)

    def fingerprint(self) -> bytes | None:
        return self.location.fingerprint(file_types.affects_catalog)

    def _read(
        self,
        builder: fbc.CatalogBuilder,
        files: list[File],
        cache: Cache | None,
        workers: Workers,
        progress: Progress | None,
    ) -> Iterator[Json]:
        """Add every blob, and yield the records that ``_replay`` would add again."""
        folders = BundleFolders(files, builder, cache, self.location.bundle_image)
        loose = [(file, file_types.is_data(file)) for file in files if not folders.contains(file)]
        wanted = [file for file, is_data in loose if is_data]
        for done, file in enumerate(workers.ahead((file, len(wanted) > 1) for file in wanted)):
            if progress:
                progress(done, len(wanted))
            yield from _from_file(add_file(builder, file, cache), file.place)
        written = set(builder.packages)
        for document, place in folders.blobs(written):
            yield from _from_file(add_document(builder, document, place), place.file)
        is_one_file = all(file.path is None for file in files)
        non_blobs = [one for one in builder.non_blobs if not is_one_file or one[0] != NonBlob.LIST]
        builder.warnings += _passed_over(non_blobs)
        if not folders.any:  # opm would not be given a tree that has bundle directories
            builder.refusals += _refused(non_blobs, (f for f, is_data in loose if not is_data))
        yield {"schema": _END, "warnings": builder.warnings, "refusals": builder.refusals}


def _from_file(records: Iterable[Json], file: str) -> Iterator[Json]:
    return (record | {KEY: record[KEY] | {"file": file}} for record in records)


def _replay(builder: fbc.CatalogBuilder, records: Iterable[Json]) -> None:
    for record in records:
        if record["schema"] == _END:
            builder.warnings += record["warnings"]
            builder.refusals += msgspec.convert(record["refusals"], list[Flaw])
        else:
            deque(replayed(builder, [record], ""), 0)


def _is_template(builder: fbc.CatalogBuilder, files: list[File]) -> bool:
    """Only a file that is named by itself is rendered."""
    places = dict(builder.non_blobs)
    if len(files) == 1 and files[0].path is None and not files[0].is_data:
        return NonBlob.BARE_BUNDLE in places or (
            NonBlob.TEMPLATE in places and not builder.packages
        )
    if place := places.get(NonBlob.BARE_BUNDLE):
        raise InputError(
            f"{place}: this olm.bundle has only an image, as in a basic template; name a "
            "template's file by itself, or list it in .indexignore"
        )
    return False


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
            what = f"object {number}{subject and f' ({subject})'}"
            raise InputError(f"{place}: {what}: {error}") from None
    return builder


def _finish(builder: fbc.CatalogBuilder, place: str, name: str, named: bool) -> Catalog:
    if not builder.packages:
        if dump := dict(builder.non_blobs).get(NonBlob.PACKAGE_MANIFEST):
            raise InputError(f"{dump.file}: {PACKAGE_MANIFESTS}")
        if builder.lifecycles:
            raise InputError(
                f"{place}: it has only lifecycle data, which describes the packages of a catalog; "
                "put it in that catalog's folder, or append it to its file"
            )
        raise InputError(
            f"{place}: no catalog objects found; expected olm.package, olm.channel and olm.bundle "
            "objects, or registry+v1 bundle directories"
            + "".join(f"; {w.removesuffix('.')}" for w in builder.warnings[:3])
        )
    return builder.build(name, named)
