"""The blobs in the files of a catalog, and keeping those of an archive as it passes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import PurePosixPath
from typing import NoReturn

import msgspec

from resolver.formats import fbc, triage
from resolver.formats.bundle_folders import may_be_of_a_bundle
from resolver.formats.cache import Cache
from resolver.formats.documents import Document, documents_in
from resolver.input import limits
from resolver.input.errors import FieldError, InputError
from resolver.input.fields import Json
from resolver.locations.files import File
from resolver.locations.streams import Unreadable


def add_file(builder: fbc.CatalogBuilder, file: File, cache: Cache | None) -> Iterator[Json]:
    """Add each blob, and yield it without its bulk."""
    if cache is None or not file.is_rereadable:
        yield from _parsed(builder, file)
    elif (known := cache.read(key := cache.key(file.digest()))) is None:
        yield from cache.keeping(key, _parsed(builder, file))
    else:
        for blob in known:
            builder.add(blob)
            yield blob


def add_document(builder: fbc.CatalogBuilder, document: Document) -> Iterator[Json]:
    try:
        blob = builder.add(document.value)
    except FieldError as error:
        raise document.error(error, fbc.subject_of(document.value)) from None
    if blob:
        yield builder.slim(blob)


def lasting(files: Iterable[File], cache: Cache | None, warnings: list[str]) -> list[File]:
    """The files in order. Of one that passes, only what a catalog needs is kept.

    Which files count is known only at the end, because an ``.indexignore`` may come last.
    """
    kept: dict[PurePosixPath | None, File] = {}
    held = 0
    for file in files:
        if file.path is None and not file.is_rereadable:  # the only file; its source is still open
            file = _slimmed(file, cache)
        elif file.is_passing and _is_needed_whole(file):
            data = file.read()
            if (held := held + len(data)) > file.limit:
                raise limits.too_large(file.place, file.limit)
            file = file.holding(data)
        elif file.is_passing:
            file = _slimmed(file, cache) if triage.is_data(file) else _passed_over(file)
        kept[file.path] = file
    return sorted(_followed(kept, warnings), key=lambda file: file.path or PurePosixPath())


def _parsed(builder: fbc.CatalogBuilder, file: File) -> Iterator[Json]:
    """Documents before the first blob are skipped."""
    begun = False
    for document in documents_in(file):
        begun = begun or fbc.looks_like_blob(document.value)
        if begun and document.value != {}:
            yield from add_document(builder, document)


def _is_needed_whole(file: File) -> bool:
    path = file.path or PurePosixPath()
    return path.name in (".indexignore", "ci.yaml") or (
        may_be_of_a_bundle(path) and file.is_rereadable
    )


def _slimmed(file: File, cache: Cache | None) -> File:
    try:
        lines = b"\n".join(map(msgspec.json.encode, add_file(fbc.CatalogBuilder(), file, cache)))
    except Unreadable:
        raise
    except InputError as error:
        return file._replace(open=partial(_fail, str(error)), is_passing=False, is_data=True)
    return file.holding(lines)._replace(is_rereadable=False, is_data=True)  # it needs no cache


def _passed_over(file: File) -> File:
    problem = f"{file.place}: a link leads here, but it does not look like data; unpack the archive"
    return file._replace(open=partial(_fail, problem), is_passing=False)


def _fail(message: str) -> NoReturn:
    raise InputError(message)


def _followed(by_path: dict[PurePosixPath | None, File], warnings: list[str]) -> Iterator[File]:
    """A link is followed only within its archive. A folder that it leads to is read in any case."""
    for file in by_path.values():
        target = by_path.get(file.link) if file.link else file
        if target and not target.link:
            yield target._replace(place=file.place, path=file.path)
        elif triage.may_be_data(file) and not any(file.link in p.parents for p in by_path if p):
            warnings.append(
                f"{file.place} is a link to {file.link}, which is not among the catalog's files, "
                "so what it holds is missing."
            )
