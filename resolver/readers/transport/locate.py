"""Choosing the kind of location for a source, and the local kinds: a path and standard input."""

from __future__ import annotations

import hashlib
import os
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from resolver.common.errors import InputError, place_of
from resolver.readers.transport.archives import unpack
from resolver.readers.transport.files import File, from_stream, is_skipped_folder, unreadable
from resolver.readers.transport.location import Access, Location, Progress, name_from

_UNCHANGING = b""  # a pipe can be read only once


class LocalPath(Location):
    """A file, an archive, a folder or a pipe."""

    def __init__(self, path: str, access: Access) -> None:
        if not path:
            raise InputError("the path is empty")
        self._root = Path(path)
        self._limit = access.max_size
        self.place = str(self._root) if place_of(path) == path else place_of(path)
        self.default_name = name_from(self._root.absolute().name)

    def files(self, progress: Progress | None = None) -> Iterator[File]:
        try:
            if self._root.is_dir():
                yield from sorted(_walk(self._root, self._limit), key=lambda file: file.place)
            elif self._root.is_file():
                yield from unpack(self._single_file())
            else:
                with self._root.open("rb") as pipe:
                    yield from unpack(from_stream(pipe, self.place, self._limit))
        except OSError as error:
            place = error.filename if self._root.exists() and error.filename else self.place
            raise unreadable(place, error) from None

    def fingerprint(self, matters: Callable[[File], bool]) -> bytes:
        if self._root.is_fifo():
            return _UNCHANGING
        whole = hashlib.sha256()
        for file in filter(matters, self.files()) if self._root.is_dir() else [self._single_file()]:
            whole.update(f"{file.path!r}".encode() + file.digest())
        return whole.digest()

    def _single_file(self) -> File:
        return File(self.place, None, lambda: self._root.open("rb"), self._limit)


class StandardInput(Location):
    place = "standard input"

    def __init__(self, access: Access) -> None:
        self._limit = access.max_size

    def files(self, progress: Progress | None = None) -> Iterator[File]:
        if sys.stdin is None:
            raise InputError(f"{self.place}: it is closed")
        return unpack(from_stream(sys.stdin.buffer, self.place, self._limit))

    def fingerprint(self, matters: Callable[[File], bool]) -> bytes:
        return _UNCHANGING


def _open(path: Path) -> IO[bytes]:
    return path.open("rb")


def _walk(root: Path, limit: int) -> Iterator[File]:
    visited: set[Path] = set()
    folders = [root]
    for folder in folders:
        if (real := folder.resolve()) in visited:  # a link to a folder that was read already
            continue
        visited.add(real)
        for path in sorted(folder.iterdir()):
            if path.is_dir():
                if not is_skipped_folder(path.name):
                    folders.append(path)
            elif path.is_file() or not path.exists():  # a broken link is an error once it is read
                inner = PurePosixPath(*path.relative_to(root).parts)
                yield File(str(path), inner, partial(_open, path), limit)


STDIN = "-"


def locate(source: str | os.PathLike[str], access: Access) -> Location:
    if source == STDIN:
        return StandardInput(access)
    if isinstance(source, str) and source.lower().startswith(("http://", "https://")):
        from resolver.readers.transport.web import Url  # urllib3 and ssl are slow to import

        return Url(source, access)
    return LocalPath(os.fspath(source), access)
