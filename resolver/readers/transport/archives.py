"""Telling an archive from a file, and tar archives, which are never unpacked to disk."""

from __future__ import annotations

import io
import posixpath
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import PurePosixPath
from typing import IO, TYPE_CHECKING, NamedTuple, cast

from resolver.common import limits
from resolver.common.errors import InputError
from resolver.readers.transport.files import (
    SMALL,
    File,
    Guarded,
    ReadError,
    Stream,
    inner_path,
    is_skipped_folder,
    replaying,
)

if TYPE_CHECKING:
    import tarfile

_ZIP = (b"PK\x03\x04", b"PK\x05\x06")  # a member, or the end of an archive that has none
_BZIP2 = b"BZh9"
_SQLITE = b"SQLite format 3\0"
_BLOCK = 512

SQLITE_ADVICE = (
    "is a SQLite index, which is not supported; convert it to a file-based catalog with "
    "`opm migrate INDEX DIR`, using an opm from before August 2026, and pass that folder"
)


class TarMember(NamedTuple):
    path: PurePosixPath
    file: File | None
    """The member as a file. None for a folder or a device."""
    is_folder: bool


def unpack(file: File) -> Iterator[File]:
    """The members of the file if it is a tar or zip archive, else the file itself."""
    head = file.head(_BLOCK)
    if head.startswith(_ZIP):
        from resolver.readers.transport import zips  # zipfile is slow to import

        yield from zips.members(file)
        return
    if head.startswith(_BZIP2):
        raise InputError(f"{file.place}: bzip2 is not supported; use gzip or xz, or unpack it")
    if head.startswith(_SQLITE):
        raise InputError(f"{file.place}: this {SQLITE_ADVICE}")
    if head[257:262] != b"ustar" or b"\0" not in head[:257]:
        yield file
        return
    with file.stream() as stream:
        for path, member, _ in members(stream, file.place):
            if member and not any(map(is_skipped_folder, path.parent.parts)):
                yield member
        if stream.last != bytes(_BLOCK):
            at = stream.tell() - len(stream.last)
            raise InputError(f"{file.place}: the tar archive is truncated or damaged at byte {at}")
        stream.drain()


def members(stream: Stream, place: str) -> Iterator[TarMember]:
    """Asking for the next member skips the unread part of the current one."""
    import tarfile

    with _reading_tar(place):
        archive = tarfile.TarFile(fileobj=cast(IO[bytes], stream))
        for count, info in enumerate(iter(archive.next, None)):
            archive.members.clear()  # type: ignore[attr-defined]  # tarfile keeps every header
            stream.check_room(info.offset_data + info.size)
            stream.check_projected_size(stream.limit if count < limits.MANY else 0)
            path = inner_path(info.name)
            file = _file(archive, info, path, f"{place}: {path}", stream.limit)
            yield TarMember(path, file, info.isdir())


def _file(
    archive: tarfile.TarFile, info: tarfile.TarInfo, path: PurePosixPath, place: str, limit: int
) -> File | None:
    if info.islnk() or info.issym():
        target = posixpath.join(path.parent if info.issym() else "", info.linkname)
        return File(place, path, io.BytesIO, limit, link=inner_path(target))
    if not info.isfile():
        return None
    content = _InPieces(archive.extractfile(info) or io.BytesIO())
    is_small, source = info.size <= SMALL, Guarded(content, partial(_reading_tar, place))
    opener = replaying(source, place, limit, info.size if is_small else limits.CHUNK)
    return File(place, path, opener, limit, is_rereadable=is_small, is_transient=True)


class _InPieces(NamedTuple):
    """Splits a large read, which the Stream below would take for an oversized tar header."""

    source: IO[bytes]

    def read(self, size: int, /) -> bytes:
        sizes = (min(limits.MIB, size - at) for at in range(0, size, limits.MIB))
        return b"".join(map(self.source.read, sizes))


@contextmanager
def _reading_tar(place: str) -> Iterator[None]:
    import tarfile

    try:
        yield
    except InputError:
        raise
    except (tarfile.TarError, ValueError, RecursionError) as error:
        raise ReadError(f"{place}: the tar archive is truncated or damaged ({error})") from None
