"""Tar archives, which are read member by member and never unpacked to disk."""

from __future__ import annotations

import io
import posixpath
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import IO, TYPE_CHECKING, NamedTuple, cast

from resolver.common import limits
from resolver.common.errors import InputError
from resolver.readers.transport.files import (
    SMALL,
    File,
    Stream,
    Unreadable,
    is_skipped_folder,
    replaying,
)

if TYPE_CHECKING:
    import tarfile

_UNSUPPORTED = {b"PK\x03\x04": "zip", b"\xfd7zXZ": "xz", b"BZh9": "bzip2"}
_SQLITE = b"SQLite format 3\0"
_BLOCK = 512

SQLITE_ADVICE = (
    "is a SQLite index, which is not supported; convert it to a file-based catalog with "
    "`opm migrate INDEX DIR`, using an opm from before August 2026, and pass that folder"
)


class Member(NamedTuple):
    path: PurePosixPath
    file: File | None
    """None for a folder or a device."""
    is_folder: bool


def unpack(file: File) -> Iterator[File]:
    """The members of the file if it is a tar archive, else the file itself."""
    head = file.head(_BLOCK)
    for magic, name in _UNSUPPORTED.items():
        if head.startswith(magic):
            raise InputError(
                f"{file.place}: {name} is not supported; use gzip or tar, or unpack it"
            )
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


def members(stream: Stream, place: str) -> Iterator[Member]:
    """Whatever is not read of a member before the next is asked for is skipped."""
    import tarfile

    try:
        archive = tarfile.TarFile(fileobj=cast(IO[bytes], stream))
        for count, info in enumerate(iter(archive.next, None)):
            archive.members.clear()  # type: ignore[attr-defined]  # it would keep every header
            stream.check_room(info.offset_data + info.size)
            stream.check_outlook(stream.limit if count < limits.MANY else 0)
            path = PurePosixPath(posixpath.normpath(info.name).lstrip("/"))
            yield Member(
                path, _file(archive, info, path, f"{place}: {path}", stream.limit), info.isdir()
            )
    except InputError:
        raise
    except (tarfile.TarError, ValueError, RecursionError) as error:
        raise _damaged(place, error) from None


def _file(
    archive: tarfile.TarFile, info: tarfile.TarInfo, path: PurePosixPath, place: str, limit: int
) -> File | None:
    if info.islnk() or info.issym():
        target = posixpath.join(path.parent if info.issym() else "", info.linkname)
        link = PurePosixPath(posixpath.normpath(target).lstrip("/"))
        return File(place, path, io.BytesIO, limit, link=link)
    if not info.isfile():
        return None
    is_small = info.size <= SMALL
    opener = replaying(
        _Content(archive, info, place), place, limit, info.size if is_small else limits.CHUNK
    )
    return File(place, path, opener, limit, is_rereadable=is_small, is_passing=True)


class _Content:
    def __init__(self, archive: tarfile.TarFile, info: tarfile.TarInfo, place: str) -> None:
        self._source = archive.extractfile(info) or io.BytesIO()
        self._place = place

    def read(self, size: int, /) -> bytes:
        import tarfile

        try:  # in pieces, because one large read would look like a large header
            pieces = (
                self._source.read(min(limits.MIB, size - at)) for at in range(0, size, limits.MIB)
            )
            return b"".join(pieces)
        except tarfile.TarError as error:
            raise _damaged(self._place, error) from None


def _damaged(place: str, error: Exception) -> InputError:
    return Unreadable(f"{place}: the tar archive is truncated or damaged ({error})")
