"""The files of a location, read front to back within a size limit, and expanded if compressed."""

from __future__ import annotations

import gzip
import hashlib
import io
import os
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache, partial
from pathlib import PurePosixPath
from typing import IO, Any, NamedTuple, Protocol, cast

from resolver.common import limits
from resolver.common.errors import InputError

_GZIP = b"\x1f\x8b"
_ZSTD = re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18")  # a frame, or one to skip


class Readable(Protocol):
    def read(self, size: int, /) -> bytes:
        """Fewer than ``size`` bytes only at the end."""


class Unreadable(InputError):
    """The bytes themselves cannot be had, so nothing after them can either."""


class Stream:
    """It can look ahead and skip, but not go back. That is enough for tarfile."""

    def __init__(self, source: Readable, place: str, limit: int, ahead: bytes = b"") -> None:
        """``limit`` is that on one document. ``ahead`` has been read from the source already."""
        self.place = place
        self.limit = limit
        self.last = b""
        """What the latest ``read`` gave."""
        self._source = source
        self._ahead = io.BytesIO(ahead)
        self._position = 0

    def read(self, size: int, /) -> bytes:
        if size > self.limit + limits.CHUNK:  # only a header of a tar archive asks for so much
            raise limits.too_large(self.place, self.limit)
        self.last = self._take(size)
        self._advance(len(self.last))
        return self.last

    def peek(self, size: int) -> bytes:
        data = self._take(size)
        self._ahead = io.BytesIO(data + self._ahead.read())
        return data

    def tell(self) -> int:
        return self._position

    def seek(self, position: int, /) -> int:
        self.check_room(position)
        source = self._source
        self._advance(len(self._ahead.read(max(0, position - self._position))))
        if isinstance(source, io.BufferedReader) and source.seekable():
            source.seek(position - self._position, io.SEEK_CUR)
            self._position = position
        while self._position < position and self.read(min(position - self._position, limits.MIB)):
            pass
        return self._position

    def seekable(self) -> bool:
        return True

    def check_room(self, position: int) -> None:
        if position > self.limit * limits.WHOLE_FACTOR:
            raise Unreadable(str(limits.too_large_in_all(self.place, self.limit)))

    def check_outlook(self, after: int) -> None:
        """Refuse a compression bomb once ``after`` bytes show that it will pass the limit."""
        stored = self._source.stored if isinstance(self._source, _Decompressed) else None
        if stored and self._position > max(after, stored.tell() * limits.BOMB_RATIO):
            self.check_room(self._position * stored.size() // stored.tell())

    def size(self) -> int:
        """Zero, unless it is a file on disk."""
        source = self._source
        return os.fstat(source.fileno()).st_size if isinstance(source, io.BufferedReader) else 0

    def drain(self) -> None:
        """A checksum comes last, so it is checked only once all has been read."""
        while self.read(limits.MIB):
            self.check_outlook(self.limit)

    def _advance(self, size: int) -> None:
        self._position += size
        self.check_room(self._position)

    def _take(self, size: int) -> bytes:
        data = self._ahead.read(size)
        try:
            return data + self._source.read(size - len(data)) if len(data) < size else data
        except OSError as error:
            raise unreadable(self.place, error) from None


def expanded(stream: Stream) -> Stream:
    """The stream itself, unless it is compressed with gzip or zstd."""
    magic, raw = stream.peek(4), cast(IO[bytes], stream)
    if magic.startswith(_GZIP):
        source = _Decompressed(gzip.GzipFile(fileobj=raw, mode="rb"), "gzip", zlib.error, stream)
    elif _ZSTD.match(magic):
        if sys.version_info >= (3, 14):
            from compression import zstd
        else:
            from backports import zstd
        source = _Decompressed(zstd.ZstdFile(raw), "zstd", zstd.ZstdError, stream)
    else:
        return stream
    return Stream(source, stream.place, stream.limit)


def unreadable(place: str, error: OSError) -> InputError:
    if isinstance(error, FileNotFoundError):
        return Unreadable(f"{place}: no such file or directory")
    return Unreadable(f"{place}: cannot be read: {error.strerror or error}")


class _Decompressed:
    def __init__(
        self, source: Readable, name: str, damage: type[Exception], stored: Stream
    ) -> None:
        self.stored = stored
        self._source = source
        self._errors = (damage, gzip.BadGzipFile)
        self._subject = f"{stored.place}: the {name} data"

    def read(self, size: int, /) -> bytes:
        try:
            return self._source.read(size)
        except EOFError:
            raise Unreadable(f"{self._subject} is truncated") from None
        except self._errors as error:
            raise Unreadable(f"{self._subject} is damaged ({error})") from None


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
