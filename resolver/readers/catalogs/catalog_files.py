"""The blobs in the files of a catalog."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import PurePosixPath
from typing import Any, NoReturn

import msgspec

from resolver.common import limits
from resolver.common.errors import FieldError, InputError
from resolver.common.fields import Json
from resolver.readers.catalogs import fbc
from resolver.readers.catalogs.bundle_folders import RELEASE_CONFIG, may_be_of_a_bundle
from resolver.readers.catalogs.cache import Cache
from resolver.readers.catalogs.fbc import KEY, NO_BLOB, NonBlob, Remarks
from resolver.readers.documents import file_types
from resolver.readers.documents.parsing import Document, documents_in
from resolver.readers.transport.files import File, HashedFile, ReadError
from variables.model.catalog import Place

PACKAGE_MANIFESTS = (
    "PackageManifests have no upgrade edges and no dependencies, so they cannot stand for a "
    "catalog. Let --cluster fetch the catalogs, or pass -c NAME=docker://IMAGE with the image that "
    "`kubectl get catalogsources -A -o yaml` shows, or save the output of `opm render IMAGE`"
)

_TEMPLATE = re.compile(r"olm\.(template\..+|semver|composite)")
_COMMENTS_ALONE = re.compile(
    r"(?:\A|^---\s*?\n)\s*+(?P<first>#)(?:.*+\s*+#)*+.*+\s*+(?:^---|\Z)", re.M
)


def add_file(builder: fbc.CatalogBuilder, file: File, cache: Cache | None) -> Iterator[Json]:
    """Add each blob, and yield its record: the blob without its bulk, and with its remarks."""
    if file.is_data:  # buffered() has already made records of it
        yield from replayed(builder, (d.value for d in documents_in(file)), file.place)
    elif cache is None or not file.is_rereadable:
        yield from _parsed(builder, file)
    elif (known := cache.read(key := cache.key(digest := file.digest()))) is None:
        hashed = HashedFile(file)
        records = _parsed(builder, hashed.file)
        yield from cache.keeping(key, records, lambda: hashed.hash.digest() == digest)
    else:
        yield from replayed(builder, known, file.place)


def replayed(builder: fbc.CatalogBuilder, records: Iterable[Json], file: str) -> Iterator[Json]:
    for record in records:
        builder.add(record)
        builder.remark(record, record[KEY], record[KEY].get("file", file))
        yield record


def add_document(
    builder: fbc.CatalogBuilder, document: Document, place: Place | None = None
) -> Iterator[Json]:
    """Add a document's blob, and yield its record. ``place`` overrides the document's lines."""
    try:
        blob = builder.add(document.value)
    except FieldError as error:
        raise document.error(error, fbc.subject_of(document.value)) from None
    if blob or builder.faults:
        record = builder.slim(blob) if blob else {"schema": NO_BLOB}
        file, line = place or document.place()
        remarks = Remarks(line=line)
        if blob and blob["schema"] == "olm.channel" and not place:
            entries = range(len(blob.get("entries") or ()))
            remarks["entry_lines"] = [document.place("entries", at).line for at in entries]
        if builder.faults:
            remarks["faults"] = builder.faults
        builder.remark(record, remarks, file)
        yield record | {KEY: remarks}


def template_schema(value: Any) -> str:
    """The schema of a template. Empty for any other value."""
    schema = str(value.get("schema") or value.get("Schema")) if isinstance(value, dict) else ""
    return schema if _TEMPLATE.fullmatch(schema) else ""


def is_bare_bundle(value: Any) -> bool:
    is_bundle = isinstance(value, dict) and value.get("schema") == "olm.bundle"
    return is_bundle and "image" in value and not (value.get("package") or value.get("properties"))


Ahead = Callable[[Iterable[tuple[File, bool]]], Iterable[File]]
"""Gives the same files, of which it has slimmed each transient one that comes with True."""


def buffered(
    files: Iterable[File], cache: Cache | None, ahead: Ahead, warnings: list[str]
) -> list[File]:
    """The files, sorted. An archive member can be read only once, so buffer its catalog data.

    Which files count is known only at the end, because an ``.indexignore`` may come last.
    """
    kept = {file.path: file for file in ahead(_to_slim(files, cache))}
    return sorted(_followed(kept, warnings), key=lambda file: file.path or PurePosixPath())


def _to_slim(files: Iterable[File], cache: Cache | None) -> Iterator[tuple[File, bool]]:
    held = 0
    for file in files:
        if file.path is None and not file.is_rereadable:  # the only file; its source is still open
            yield slimmed(file, cache), False
        elif not file.is_transient:
            yield file, False
        elif _is_needed_whole(file):
            data = file.read()
            if (held := held + len(data)) > file.limit:
                raise limits.too_large(file.place, file.limit)
            yield file.holding(data), False
        else:
            yield (file, True) if file_types.is_data(file) else (_skipped(file), False)


def _parsed(builder: fbc.CatalogBuilder, file: File) -> Iterator[Json]:
    """Skips the documents before the first blob, and records each kind of NonBlob once."""
    begun, non_blobs = False, _non_blobs_at_start(file)
    for document in documents_in(file):
        value = document.value
        if not begun and isinstance(value, dict) and value.keys() >= {"packageName", "channels"}:
            raise InputError(
                f"{document.place()}: this is the package manifest format, which OLM has retired; "
                "convert it to bundles with `operator-sdk pkgman-to-bundle DIR`"
            )
        begun = begun or fbc.looks_like_blob(value)
        if non_blob := _non_blob(value, begun):
            non_blobs.setdefault(non_blob, document.place().line)
        else:
            yield from add_document(builder, document)
    found = (
        {"schema": NO_BLOB, KEY: Remarks(line=n, non_blob=one)} for one, n in non_blobs.items()
    )
    yield from replayed(builder, found, file.place)


def _non_blob(value: Any, begun: bool) -> NonBlob | None:
    if not begun or value == {}:
        if _has_package_manifests(value):
            return NonBlob.PACKAGE_MANIFEST
        is_csv = isinstance(value, dict) and value.get("kind") == "ClusterServiceVersion"
        return NonBlob.CSV if is_csv else NonBlob.FOREIGN
    if template_schema(value):
        return NonBlob.TEMPLATE
    return NonBlob.BARE_BUNDLE if is_bare_bundle(value) else None


def _has_package_manifests(value: Any) -> bool:
    items = value.get("items") if isinstance(value, dict) else None
    each = (value, *(items if isinstance(items, list) else ()))
    kinds = (one.get("kind") for one in each if isinstance(one, dict))
    return any(kind in ("PackageManifest", "PackageManifestList") for kind in kinds)


def _non_blobs_at_start(file: File) -> dict[NonBlob, int]:
    """Find a top-level list or a document of comments, which parsing hides, with its line."""
    text = file.head(min(limits.MIB, file.limit)).decode(errors="ignore")
    if text.lstrip().startswith(("[", "- ")):
        return {NonBlob.LIST: 1}
    found = None if text.startswith("{") else _COMMENTS_ALONE.search(text)
    if found and (found.end() < len(text) or len(text) < limits.MIB // 2):
        return {NonBlob.COMMENT: text.count("\n", 0, found.start("first")) + 1}
    return {}


def _is_needed_whole(file: File) -> bool:
    path = file.path or PurePosixPath()
    is_setting = path.name in (".indexignore", "ci.yaml", RELEASE_CONFIG)
    return is_setting or (may_be_of_a_bundle(path) and file.is_rereadable)


def slimmed(file: File, cache: Cache | None) -> File:
    """A file that holds the records of this one, or that raises its error when it is read."""
    try:
        lines = b"\n".join(map(msgspec.json.encode, add_file(fbc.CatalogBuilder(), file, cache)))
    except ReadError:
        raise
    except InputError as error:
        return file._replace(open=partial(_fail, str(error)), is_transient=False, is_data=True)
    return file.holding(lines)._replace(is_rereadable=False, is_data=True)


def _skipped(file: File) -> File:
    with suppress(InputError):
        if not file.link and not file.head(1):
            return file.holding(b"")
    problem = f"{file.place}: a link leads here, but it does not look like data; unpack the archive"
    return file._replace(open=partial(_fail, problem), is_transient=False)


def _fail(message: str) -> NoReturn:
    raise InputError(message)


def _followed(by_path: dict[PurePosixPath | None, File], warnings: list[str]) -> Iterator[File]:
    """Resolve links within the archive. A link to a folder is dropped: that is read anyway."""
    for file in by_path.values():
        target = by_path.get(file.link) if file.link else file
        if target and not target.link:
            yield target._replace(place=file.place, path=file.path)
        elif file_types.may_be_data(file) and not any(file.link in p.parents for p in by_path if p):
            warnings.append(
                f"{file.place} is a link to {file.link}, which is not among the catalog's files, "
                "so what it holds is missing."
            )


def whole_blobs(source: Iterable[File], is_wanted: Callable[[Json], bool]) -> list[Json]:
    """The wanted blobs with their bulk, and with keys in proper case. Raises InputError."""
    files: list[File] = []
    found: dict[str, list[Json] | InputError] = {}
    for file in source:
        if file.path and file.path.name == ".indexignore":
            files.append(file.holding(file.read()))
        elif not file.link and file_types.is_data(file):
            files.append(file)
            found[file.place] = _blobs_in(file, is_wanted)
    blobs: list[Json] = []
    for file in file_types.without_ignored(files):  # an ignored file's error does not count
        if isinstance(content := found.get(file.place, []), InputError):
            raise content
        blobs += content
    return blobs


def _blobs_in(file: File, is_wanted: Callable[[Json], bool]) -> list[Json] | InputError:
    try:
        values = (document.value for document in documents_in(file))
        return list(filter(is_wanted, map(fbc.in_proper_case, filter(fbc.looks_like_blob, values))))
    except InputError as error:
        return error
