"""Zip archives, which are read member by member and never unpacked to disk."""

from __future__ import annotations

import io
import posixpath
import stat
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import IO

from resolver.common.errors import InputError
from resolver.readers.transport.files import (
    SMALL,
    File,
    Guarded,
    Readable,
    ReadError,
    check_room,
    inner_path,
    is_skipped_folder,
    unreadable,
)

_ENCRYPTED = 1
_LONGEST_LINK = 4096
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)  # zipfile expands the others without a bound
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, OverflowError)


def members(file: File) -> Iterator[File]:
    with _seekable(file) as stored:
        yield from _Archive(stored, file).files()


@contextmanager
def _seekable(file: File) -> Iterator[IO[bytes]]:
    """The list of members is at the end, so what can be read only front to back is copied."""
    with ExitStack() as stack:
        try:
            stored = stack.enter_context(file.open())
            if not (isinstance(stored, io.BufferedReader | io.BytesIO) and stored.read(2) == b"PK"):
                stored = stack.enter_context(tempfile.TemporaryFile())
                stored.writelines(file.chunks())
        except OSError as error:
            raise unreadable(file.place, error) from None
        yield stored


class _Archive:
    def __init__(self, stored: IO[bytes], file: File) -> None:
        self._file = file
        self._damage: ReadError | None = None
        with self._reading(file.place):
            self._zip = zipfile.ZipFile(stored)

    def files(self) -> Iterator[File]:
        """zipfile expands no member beyond the size that the list gives for it."""
        listed = self._zip.infolist()
        check_room(sum(info.file_size for info in listed), self._file.place, self._file.limit)
        for info in listed:
            if member := self._member(info):
                yield member
            if self._damage:  # a file that cannot be read does not look like data, and is skipped
                raise self._damage

    def _member(self, info: zipfile.ZipInfo) -> File | None:
        name = info.filename.replace("\\", "/")  # as Windows PowerShell writes them
        path, limit = inner_path(name), self._file.limit
        if name.endswith("/") or any(map(is_skipped_folder, path.parent.parts)):
            return None
        place = f"{self._file.place}: {path}"
        if info.flag_bits & _ENCRYPTED:
            raise InputError(f"{place}: it is encrypted; unpack the archive with its password")
        if info.compress_type not in _METHODS:
            problem = "its compression is not deflate, and is not supported"
            raise InputError(f"{place}: {problem}; unpack the archive")
        opener = partial(self._open, info, place)
        if not stat.S_ISLNK(info.external_attr >> 16):
            return File(place, path, opener, limit, info.file_size <= SMALL, is_transient=True)
        with opener() as source:
            target = source.read(_LONGEST_LINK).decode(errors="replace")
        link = inner_path(posixpath.join(path.parent, target))
        return File(place, path, io.BytesIO, limit, link=link)

    @contextmanager
    def _open(self, info: zipfile.ZipInfo, place: str) -> Iterator[Readable]:
        with self._reading(place):
            content = self._zip.open(info)
        with content:
            yield Guarded(content, partial(self._reading, place))

    @contextmanager
    def _reading(self, place: str) -> Iterator[None]:
        try:
            yield
        except (*_DAMAGE, NotImplementedError):
            self._damage = ReadError(f"{place}: the zip archive is truncated or damaged")
            raise self._damage from None
