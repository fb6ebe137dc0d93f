"""Locations on this machine: a path, and standard input."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from resolver.input.errors import InputError
from resolver.locations.archives import unpack
from resolver.locations.files import File, is_skipped_folder, unreadable
from resolver.locations.location import Access, digest, name_from


class LocalPath:
    """A file, an archive or a folder."""

    def __init__(self, path: str, access: Access) -> None:
        if not path:
            raise InputError("the path is empty")
        self._root = Path(path)
        self._limit = access.max_size
        self.place = str(self._root)
        self.default_name = name_from(self._root.absolute().name)

    def files(self) -> list[File]:
        try:
            if self._root.is_dir():
                return sorted(_walk(self._root, self._limit), key=lambda file: file.place)
        except OSError as error:
            raise unreadable(error.filename or self.place, error) from None
        return unpack(File(self.place, None, partial(_open, self._root), self._limit))

    def fingerprint(self, matters: Callable[[File], bool]) -> bytes:
        return digest(filter(matters, self.files()))


class StandardInput:
    place = "standard input"
    default_name = ""

    def __init__(self, access: Access) -> None:
        self._limit = access.max_size

    def files(self) -> list[File]:
        if sys.stdin is None:
            raise InputError(f"{self.place}: it is closed")
        return unpack(File(self.place, None, lambda: sys.stdin.buffer, self._limit))

    def fingerprint(self, matters: Callable[[File], bool]) -> bytes:
        return b""  # it can be read only once, so it never changes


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
