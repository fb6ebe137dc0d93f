"""The files of a location, read front to back within a size limit, and expanded if compressed."""

from __future__ import annotations

import gzip
import hashlib
import io
import os
import posixpath
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import cache, partial
from pathlib import PurePosixPath
from typing import IO, NamedTuple, Protocol, cast

from resolver.common import limits
from resolver.common.errors import InputError

GZIP = b"\x1f\x8b"
_XZ = b"\xfd7zXZ\0"
_ZSTD = re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18")  # a frame, or one to skip


class Readable(Protocol):
    def read(self, size: int, /) -> bytes:
        """Returns fewer than ``size`` bytes only at the end."""


class ReadError(InputError):
    """The source failed or its bytes are damaged, so nothing further can be read from it."""


class Tapped(NamedTuple):
    """Shows ``observe`` each piece that is read from the source."""

    source: Readable
    observe: Callable[[bytes], object]

    def read(self, size: int, /) -> bytes:
        self.observe(data := self.source.read(size))
        return data


class Guarded(NamedTuple):
    """Reads the source inside ``guard``, which turns a library's errors into ReadErrors."""

    source: Readable
    guard: Callable[[], AbstractContextManager[object]]

    def read(self, size: int, /) -> bytes:
        with self.guard():
            return self.source.read(size)


class Stream:
    """A reader that can peek and skip forward but not go back, which is enough for tarfile."""

    def __init__(self, source: Readable, place: str, limit: int, ahead: bytes = b"") -> None:
        """``limit`` applies to one document. ``ahead`` was already read from the source."""
        self.place = place
        self.limit = limit
        self.last = b""
        """The result of the latest ``read``."""
        self.compressed: Stream | None = None
        """The stream that this one expands, if any."""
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
        check_room(position, self.place, self.limit)

    def check_projected_size(self, after: int) -> None:
        """Refuse a compression bomb once ``after`` bytes show that it will pass the limit."""
        stored = self.compressed
        if stored and self._position > max(after, stored.tell() * limits.BOMB_RATIO):
            self.check_room(self._position * stored.size() // stored.tell())

    def size(self) -> int:
        """The size of the source if that is a file on disk, and otherwise zero."""
        source = self._source
        return os.fstat(source.fileno()).st_size if isinstance(source, io.BufferedReader) else 0

    def drain(self) -> None:
        """Read to the end, so that a trailing checksum is verified."""
        while self.read(limits.MIB):
            self.check_projected_size(self.limit)

    def _advance(self, size: int) -> None:
        self._position += size
        self.check_room(self._position)

    def _take(self, size: int) -> bytes:
        data = self._ahead.read(size)
        try:
            return data + self._source.read(size - len(data)) if len(data) < size else data
        except OSError as error:
            raise unreadable(self.place, error) from None


def check_room(size: int, place: str, limit: int) -> None:
    """``size`` is that of a whole file or archive, once expanded."""
    if size > limit * limits.WHOLE_FACTOR:
        raise ReadError(limits.too_large_in_all(place, limit))


def expanded(stream: Stream) -> Stream:
    """The stream itself, unless it is compressed with gzip, xz or zstd."""
    magic, raw = stream.peek(len(_XZ)), cast(IO[bytes], stream)
    if magic.startswith(GZIP):
        return _expanding(stream, gzip.GzipFile(fileobj=raw, mode="rb"), "gzip", zlib.error)
    if magic == _XZ:
        import lzma

        return _expanding(stream, lzma.LZMAFile(raw), "xz", lzma.LZMAError)
    if not _ZSTD.match(magic):
        return stream
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    return _expanding(stream, zstd.ZstdFile(raw), "zstd", zstd.ZstdError)


def _expanding(compressed: Stream, source: Readable, name: str, damage: type[Exception]) -> Stream:
    @contextmanager
    def guard() -> Iterator[None]:
        try:
            yield
        except EOFError:
            raise ReadError(f"{compressed.place}: the {name} data is truncated") from None
        except (damage, gzip.BadGzipFile) as error:
            raise ReadError(f"{compressed.place}: the {name} data is damaged ({error})") from None

    stream = Stream(Guarded(source, guard), compressed.place, compressed.limit)
    stream.compressed = compressed
    return stream


def unreadable(place: str, error: OSError) -> InputError:
    if isinstance(error, FileNotFoundError):
        return ReadError(f"{place}: no such file or directory")
    return ReadError(f"{place}: cannot be read: {error.strerror or error}")


SMALL = 32 * limits.MIB
"""A file that can be read only once is held in memory if it is no larger than this."""

_SKIPPED_FOLDERS = {".git", ".hg", ".svn", ".venv", "__MACOSX", "node_modules"}

Opener = Callable[[], AbstractContextManager[Readable]]


class File(NamedTuple):
    place: str
    """The file's name in messages."""
    path: PurePosixPath | None
    """The path within its folder or archive. None for a file that was named directly."""
    open: Opener
    limit: int
    is_rereadable: bool = True
    """Otherwise only the first megabyte can be read more than once."""
    is_transient: bool = False
    """Whether the file becomes unreadable when its location moves on to the next file."""
    is_data: bool = False
    """Whether the file is known to hold data, whatever its name."""
    link: PurePosixPath | None = None
    """For a link in an archive, the path that has its content."""

    @contextmanager
    def stream(self, expand: bool = True) -> Iterator[Stream]:
        with ExitStack() as stack:
            try:
                stored = Stream(stack.enter_context(self.open()), self.place, self.limit)
            except OSError as error:
                raise unreadable(self.place, error) from None
            yield expanded(stored) if expand else stored

    def chunks(self, size: int = limits.CHUNK) -> Iterator[bytes]:
        with self.stream() as stream:
            while chunk := stream.read(min(self.limit, size)):
                stream.check_projected_size(limits.CHUNK)
                yield chunk

    def head(self, size: int) -> bytes:
        with self.stream() as stream:
            return stream.peek(size)

    def read(self) -> bytes:
        """The whole content, expanded, within the limit on one document."""
        buffer = io.BytesIO()
        for chunk in self.chunks(limits.MIB):  # larger ones cost more in page faults than in gzip
            if buffer.write(chunk) and buffer.tell() > self.limit:
                raise limits.too_large(self.place, self.limit)
        return buffer.getvalue()

    def digest(self) -> bytes:
        """The SHA-256 of the bytes as they are stored."""
        whole = hashlib.sha256()
        with self.stream(expand=False) as stream:
            while chunk := stream.read(limits.MIB):
                whole.update(chunk)
        return whole.digest()

    def holding(self, data: bytes) -> File:
        return File(self.place, self.path, partial(io.BytesIO, data), self.limit)


class HashedFile:
    """Hashes what is read from ``file``, which may have changed since ``File.digest`` read it."""

    def __init__(self, file: File) -> None:
        self.file = file._replace(open=partial(self._open, file))
        self.hash = hashlib.sha256()

    @contextmanager
    def _open(self, file: File) -> Iterator[Readable]:
        self.hash = hashlib.sha256()
        with file.open() as source:
            yield Tapped(source, self.hash.update)


def from_stream(source: Readable, place: str, limit: int) -> File:
    """A file whose size is unknown, such as a pipe or a download."""
    head = Stream(source, place, limit).peek(SMALL)
    if len(head) < SMALL:
        return File(place, None, partial(io.BytesIO, head), limit)
    return File(place, None, replaying(source, place, limit, SMALL, head), limit, False)


def replaying(
    source: Readable, place: str, limit: int, size: int, head: bytes | None = None
) -> Opener:
    """An opener that replays the first ``size`` bytes. It reads nothing until it is called."""
    first = cache(lambda: source.read(size) if head is None else head)
    return lambda: nullcontext(Stream(source, place, limit, first()))


def inner_path(name: str) -> PurePosixPath:
    return PurePosixPath(posixpath.normpath(name).lstrip("/"))


def is_skipped_folder(name: str) -> bool:
    # A mounted ConfigMap keeps second copies of its files in folders whose names start with "..".
    return name in _SKIPPED_FOLDERS or (name.startswith("..") and name != "..")
