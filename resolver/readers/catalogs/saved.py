"""The catalogs in snapshots. Each package is parsed once, however many snapshots hold it.

The unit is a package, because a snapshot has the install modes of only those that its cluster uses.
"""

from __future__ import annotations

import gzip
import hashlib
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any
from weakref import WeakValueDictionary

import msgspec

from resolver.common.errors import InputError
from resolver.common.limits import MIB
from resolver.readers.catalogs.loading import builder_of
from resolver.readers.documents.parsing import Document, documents, documents_in
from resolver.readers.documents.text import Sieve
from resolver.readers.transport.files import GZIP, SMALL, File
from variables.model.catalog import Catalog, Package

_FIRST_BLOB = re.compile(rb'\{\s*"schema":\s*"olm\.package",')
_SIGN = 512  # so many bytes of a text are searched for
_MOST_TEXTS, _MOST_REMEMBERED = 16, 64 * MIB

_parsed: WeakValueDictionary[tuple[str, bytes], Package] = WeakValueDictionary()
"""By the name of its catalog and the digest of its blobs, each package that is still in use."""


class SavedBlobs:
    """The blobs of one catalog, as the ``text`` of a JSON list."""

    def __init__(self, text: bytes) -> None:
        self.text = text
        self.key = f"blobs {id(self)}"
        self.stand_in = f'"{self.key}"'.encode() + b"\n" * text.count(b"\n")
        """What takes the place of the text in a snapshot, so that the rest stays on its lines."""
        self.is_repeated = False

    @cached_property
    def member(self) -> bytes:
        return _gzip_member(self.text)

    def catalog(self, name: str, named: bool, place: str) -> Catalog:
        """Raises InputError."""
        with suppress(InputError, ValueError, RecursionError):  # the whole list shows the place
            packages = [self._package(name, *part) for part in self._parts]
            by_name = {one.name: one for one in sorted(packages, key=lambda one: one.name)}
            if len(by_name) == len(packages) > 0:
                return Catalog(name, named, by_name)
        blobs = (document.value for document in documents(self.text, place))
        return builder_of(blobs, place).build(name, named)

    @cached_property
    def _parts(self) -> list[tuple[bytes, memoryview]]:
        """The blobs of each package, with their digest. Empty if others come before them."""
        starts = [found.start() for found in _FIRST_BLOB.finditer(self.text)]
        if not starts or self.text[1 : starts[0]].strip():
            return []
        text = memoryview(self.text)
        parts = (text[start:end] for start, end in zip(starts, [*starts[1:], -1], strict=True))
        return [(hashlib.sha256(part).digest(), part) for part in parts]

    def _package(self, catalog: str, digest: bytes, part: memoryview) -> Package:
        """Raises ValueError unless these are the blobs of just one package."""
        if (package := _parsed.get((catalog, digest))) is None:
            blobs = msgspec.json.decode(b"[%b]" % bytes(part).rstrip().removesuffix(b","))
            [package] = builder_of(blobs, catalog).build(catalog, named=True).packages.values()
            if any(blob.get("package", package.name) != package.name for blob in blobs):
                raise ValueError("a blob is about another package")
            _parsed[catalog, digest] = package
        return package


class _CatalogOutline(msgspec.Struct):
    blobs: msgspec.Raw


class _Outline(msgspec.Struct):
    catalogs: list[_CatalogOutline]


_recent: list[SavedBlobs] = []
"""The latest first. Comparing with a known text is far faster than skimming it as JSON."""


def with_saved_blobs(file: File, sieve: Sieve) -> Iterator[Document]:
    """As ``documents_in`` for a snapshot, but the ``blobs`` of its catalogs are SavedBlobs."""
    taken: dict[str, SavedBlobs] = {}
    data = _without_known_members(file, taken).read()
    for known in tuple(_recent):
        data = _cut(data, known, taken)
    for known in taken.values():
        known.is_repeated = True
    with suppress(ValueError, RecursionError):  # the parser of documents tells the place
        texts = [bytes(one.blobs) for one in msgspec.json.decode(data, type=_Outline).catalogs]
        for text in (text for text in texts if text.startswith(b"[") and len(text) > _SIGN):
            data = _cut(data, SavedBlobs(text), taken)
    _remember(list(taken.values()))
    for document in documents_in(file.holding(data), sieve):
        catalogs: Any = isinstance(document.value, dict) and document.value.get("catalogs")
        for catalog in catalogs if isinstance(catalogs, list) else ():
            if isinstance(catalog, dict) and isinstance(blobs := catalog.get("blobs"), str):
                catalog["blobs"] = taken.get(blobs, blobs)
        yield document


def gzipped(data: bytes, blobs: Iterable[bytes]) -> bytes:
    """A snapshot, with the text of each catalog's ``blobs`` as a gzip member of its own."""
    parts: list[bytes] = []
    for text in blobs:
        before, text, data = data.partition(text)
        parts += before, text
    return b"".join(map(_gzip_member, filter(None, [*parts, data])))


def _gzip_member(data: bytes) -> bytes:
    return gzip.compress(data, mtime=0)


def _without_known_members(file: File, taken: dict[str, SavedBlobs]) -> File:
    """What several snapshots have had is not expanded. See the benchmark row "snapshots"."""
    with file.stream(expand=False) as stream:
        stored = stream.read(size := min(SMALL, file.limit))
    if len(stored) == size or not stored.startswith(GZIP):
        return file
    for known in tuple(_recent):
        if known.is_repeated and known.member in stored:
            taken[known.key] = known
            stored = stored.replace(known.member, _gzip_member(known.stand_in))
    return file.holding(stored)


def _cut(data: bytes, blobs: SavedBlobs, taken: dict[str, SavedBlobs]) -> bytes:
    at = data.find(blobs.text[:_SIGN])
    while at >= 0:
        if data.startswith(blobs.text, at):
            taken[blobs.key] = blobs
            data = data[:at] + blobs.stand_in + data[at + len(blobs.text) :]
        at = data.find(blobs.text[:_SIGN], at + 1)
    return data


def _remember(latest: list[SavedBlobs]) -> None:
    kept = list(dict.fromkeys([*latest, *_recent]))
    while sum(len(one.text) for one in kept) > _MOST_REMEMBERED or len(kept) > _MOST_TEXTS:
        kept.pop()
    _recent[:] = kept
