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
from resolver.readers.catalogs import fbc, templates
from resolver.readers.catalogs.bundle_folders import BundleFolders
from resolver.readers.catalogs.cache import Cache
from resolver.readers.catalogs.catalog_files import add_document, add_file, buffered, replayed
from resolver.readers.catalogs.fbc import KEY, NonBlob
from resolver.readers.documents import file_types
from resolver.readers.transport.files import File
from resolver.readers.transport.location import Location, Progress
from variables.model.catalog import Catalog, Flaw, Place

_MOVE_IT = "move it, or list it in .indexignore"
_REFUSED = {
    NonBlob.FOREIGN: f"opm reads every document of a catalog, and this has no schema; {_MOVE_IT}",
    NonBlob.COMMENT: "opm refuses a document that has only comments; put them below the ---",
    NonBlob.LIST: "opm refuses a list at the top of a file; write the objects one after another",
}
_REFUSED[NonBlob.CSV] = _REFUSED[NonBlob.FOREIGN]
_PASSED_OVER = {
    NonBlob.TEMPLATE: "this template was passed over; name its file to check it",
    NonBlob.CSV: "this CSV was passed over, because it is in no bundle directory: one that has "
    "manifests/ and metadata/annotations.yaml",
}


def refused(non_blobs: Iterable[tuple[NonBlob, Place]], others: Iterable[File]) -> Iterator[Flaw]:
    """``others`` are the files that do not look like data."""
    for oddity, place in non_blobs:
        if oddity in _REFUSED:
            yield Flaw("", None, None, _REFUSED[oddity], place)
    for file in filter(_would_be_read, others):
        problem = f"opm reads every file of a catalog, and this is no part of one; {_MOVE_IT}"
        yield Flaw("", None, None, problem, Place(file.place, 1))


def passed_over(non_blobs: Iterable[tuple[NonBlob, Place]]) -> Iterator[str]:
    return (f"{place}: {_PASSED_OVER[one]}." for one, place in non_blobs if one in _PASSED_OVER)


def _would_be_read(file: File) -> bool:
    """opm accepts an empty file. Those that start with ``._`` are macOS's file attributes."""
    if not file.path or file.path.name == ".indexignore" or file.path.name.startswith("._"):
        return False
    with suppress(InputError):
        return bool(file.head(64).strip())
    return True


NAMELESS = "catalog"

_END = "opresolve.end"  # in the cache of a whole image, the schema of the last record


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
    bundles: templates.Bundles | None = None
    """For rendering it, if it is a template."""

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
            files = buffered(self.location.files(progress), per_file, builder.warnings)
            records = self._read(builder, file_types.without_ignored(files), per_file, progress)
            if cache and key:
                records = cache.keeping(key, records, self.location.matches_digest)
            deque(records, 0)
            if _is_template(builder, files):
                builder = templates.render(files[0], self.bundles)
        if cache:
            cache.trim()
        name = self.name or self.location.default_name or NAMELESS
        return replace(
            _finish(builder, self.place, name, bool(self.name)), image=self.location.image
        )

    def fingerprint(self) -> bytes | None:
        return self.location.fingerprint(file_types.affects_catalog)

    def _read(
        self,
        builder: fbc.CatalogBuilder,
        files: list[File],
        cache: Cache | None,
        progress: Progress | None,
    ) -> Iterator[Json]:
        """Add every blob, and yield the records that ``_replay`` would add again."""
        folders = BundleFolders(files, builder, cache, self.location.bundle_image)
        loose = [(file, file_types.is_data(file)) for file in files if not folders.contains(file)]
        wanted = [file for file, is_data in loose if is_data]
        for done, file in enumerate(wanted):
            if progress:
                progress(done, len(wanted))
            yield from _from_file(add_file(builder, file, cache), file.place)
        written = set(builder.drafts)
        for document, place in folders.blobs(written):
            yield from _from_file(add_document(builder, document, place), place.file)
        is_one_file = all(file.path is None for file in files)
        odd = [one for one in builder.non_blobs if not (is_one_file and one[0] == NonBlob.LIST)]
        builder.warnings += passed_over(odd)
        if not folders.any:  # opm would not be given a tree that has bundle directories
            builder.refusals += refused(odd, (file for file, is_data in loose if not is_data))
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
        return NonBlob.BARE_BUNDLE in places or (NonBlob.TEMPLATE in places and not builder.drafts)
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
            raise InputError(
                f"{place}: object {number}{subject and f' ({subject})'}: {error}"
            ) from None
    return builder


def _finish(builder: fbc.CatalogBuilder, place: str, name: str, named: bool) -> Catalog:
    if not builder.drafts:
        raise InputError(
            f"{place}: no catalog objects found; expected olm.package, olm.channel and olm.bundle "
            "objects, or registry+v1 bundle directories"
            + "".join(f"; {w.removesuffix('.')}" for w in builder.warnings[:3])
        )
    return builder.build(name, named)
