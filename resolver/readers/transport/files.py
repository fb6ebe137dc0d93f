"""One file of a location, read within a limit on its size."""

from __future__ import annotations

import hashlib
import io
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache, partial
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from resolver.common import limits
from resolver.readers.transport.streams import Readable, Stream, expanded, unreadable

SMALL = 32 * limits.MIB
"""A file of up to this size is held, if that is the only way to read it twice."""

_SKIPPED_FOLDERS = {".git", ".hg", ".svn", ".venv", "__MACOSX", "node_modules"}

Opener = Callable[[], AbstractContextManager[Readable]]


class File(NamedTuple):
    place: str
    """What to call it in a message."""
    path: PurePosixPath | None
    """Where it lies in its folder or archive. None if it was named directly."""
    open: Opener
    limit: int
    is_rereadable: bool = True
    """If not, only its first megabyte can be read more than once."""
    is_passing: bool = False
    """Whether it is gone once its location has moved on to the next file."""
    is_data: bool = False
    """Whether it is known to hold data, whatever its name."""
    link: PurePosixPath | None = None
    """For a link in an archive, the path that has its content."""

    @contextmanager
    def stream(self) -> Iterator[Stream]:
        """The content, expanded if it is compressed."""
        try:
            opened = self.open()
        except OSError as error:
            raise unreadable(self.place, error) from None
        with opened as source:
            yield expanded(Stream(source, self.place, self.limit))

    def chunks(self) -> Iterator[bytes]:
        with self.stream() as stream:
            while chunk := stream.read(min(self.limit, limits.CHUNK)):
                stream.check_outlook(limits.CHUNK)
                yield chunk

    def head(self, size: int) -> bytes:
        with self.stream() as stream:
            return stream.peek(size)

    def read(self) -> bytes:
        """For a file that has to be held whole."""
        buffer = io.BytesIO()
        for chunk in self.chunks():
            if buffer.write(chunk) and buffer.tell() > self.limit:
                raise limits.too_large(self.place, self.limit)
        return buffer.getvalue()

    def digest(self) -> bytes:
        """Of the bytes as they are stored."""
        whole = hashlib.sha256()
        try:
            with self.open() as source:
                for chunk in iter(
                    partial(Stream(source, self.place, self.limit).read, limits.MIB), b""
                ):
                    whole.update(chunk)
        except OSError as error:
            raise unreadable(self.place, error) from None
        return whole.digest()

    def holding(self, data: bytes) -> File:
        return File(self.place, self.path, partial(io.BytesIO, data), self.limit)


class Watched:
    """A ``file`` that hashes what is read from it. It may have changed since an earlier digest."""

    def __init__(self, file: File) -> None:
        self.file = file._replace(open=self._opened)
        self._open = file.open
        self._hash = hashlib.sha256()

    def digest(self) -> bytes:
        """As ``File.digest``, of the bytes that were read since it was last opened."""
        return self._hash.digest()

    def read(self, size: int, /) -> bytes:
        data = self._source.read(size)
        self._hash.update(data)
        return data

    def _opened(self) -> AbstractContextManager[Readable]:
        """It opens the file at once, because ``File.stream`` words the errors of that call."""
        self._hash, self._closing = hashlib.sha256(), self._open()
        return self

    def __enter__(self) -> Readable:
        self._source = self._closing.__enter__()
        return self

    def __exit__(self, *details: Any) -> None:
        self._closing.__exit__(*details)


def from_stream(source: Readable, place: str, limit: int) -> File:
    """A file whose size is unknown, such as a pipe or a download."""
    head = Stream(source, place, limit).peek(SMALL)
    if len(head) < SMALL:
        return File(place, None, partial(io.BytesIO, head), limit)
    return File(place, None, replaying(source, place, limit, SMALL, head), limit, False)


def replaying(
    source: Readable, place: str, limit: int, size: int, head: bytes | None = None
) -> Opener:
    """Each opening starts again with the first ``size`` bytes. Nothing is read before the first."""
    first = cache(lambda: source.read(size) if head is None else head)
    return lambda: nullcontext(Stream(source, place, limit, first()))


def is_skipped_folder(name: str) -> bool:
    # A mounted ConfigMap keeps second copies of its files in folders whose names start with "..".
    return name in _SKIPPED_FOLDERS or (name.startswith("..") and name != "..")
