"""Tar archives, which are read in memory and never unpacked to disk."""

from __future__ import annotations

import io
import os
from functools import partial
from pathlib import PurePosixPath
from typing import IO

from resolver.input import limits
from resolver.input.errors import InputError
from resolver.locations.files import File, is_skipped_folder

_UNSUPPORTED = {
    b"PK\x03\x04": "zip",
    b"\xfd7zXZ": "xz",
    b"\x28\xb5\x2f\xfd": "zstd",
    b"BZh9": "bzip2",
}


def unpack(file: File) -> list[File]:
    """The members of the file if it is a tar archive, else the file itself. It is read once."""
    data = file.read()
    for magic, name in _UNSUPPORTED.items():
        if data.startswith(magic):
            raise InputError(
                f"{file.place}: {name} is not supported; use gzip or tar, or unpack it"
            )
    if data[257:262] == b"ustar" and b"\0" in data[:257]:
        return _members(data, file.place, file.limit)
    return [file._replace(open=partial(io.BytesIO, data))]


def _members(data: bytes, place: str, limit: int) -> list[File]:
    import tarfile

    def content(member: tarfile.TarInfo) -> IO[bytes]:
        return archive.extractfile(member) or io.BytesIO()

    try:
        archive = tarfile.TarFile(fileobj=io.BytesIO(data))
        members = archive.getmembers()
    except (tarfile.TarError, ValueError, RecursionError) as error:
        raise InputError(f"{place}: the tar archive is truncated or damaged ({error})") from None
    if data[archive.offset : archive.offset + tarfile.BLOCKSIZE] != bytes(tarfile.BLOCKSIZE):
        raise InputError(
            f"{place}: the tar archive is truncated or damaged at byte {archive.offset}"
        )
    if sum(member.size for member in members) > limit:  # sparse members exceed the archive
        raise limits.too_large(place, limit)
    by_path = {PurePosixPath(member.name): member for member in members}
    files = []
    for path, member in sorted(by_path.items()):
        if member.islnk() or member.issym():  # followed only within the archive
            base = path.parent if member.issym() else PurePosixPath()
            member = by_path.get(PurePosixPath(os.path.normpath(base / member.linkname)), member)
        if member.isfile() and not any(map(is_skipped_folder, path.parent.parts)):
            files.append(File(f"{place}: {path}", path, partial(content, member), limit))
    return files
