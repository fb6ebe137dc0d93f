"""Finding the files of a source: a file, a folder, an archive, standard input or a URL."""

from __future__ import annotations

import gzip
import io
import os
import sys
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

from resolver.errors import InputError
from resolver.readers import limits

STDIN = "-"

_GZIP = b"\x1f\x8b"
_UNSUPPORTED = {
    b"PK\x03\x04": "zip",
    b"\xfd7zXZ": "xz",
    b"\x28\xb5\x2f\xfd": "zstd",
    b"BZh9": "bzip2",
}
_SKIPPED_FOLDERS = {".git", ".hg", ".svn", ".venv", "__MACOSX", "node_modules"}


class File(NamedTuple):
    place: str
    """What to call it in a message."""
    path: PurePosixPath | None
    """Where it lies in its folder or archive. None if it was named directly."""
    open: Callable[[], IO[bytes]]
    limit: int

    def read(self, size: int | None = None) -> bytes:
        """The content, expanded if it is gzipped; or its first ``size`` bytes."""
        try:
            with self.open() as stream:
                return _expand(stream, self.place, self.limit, size)
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            cause = "truncated" if isinstance(error, EOFError) else f"damaged ({error})"
            raise InputError(f"{self.place}: the gzip data is {cause}") from None
        except OSError as error:
            raise _unreadable(self.place, error) from None


def is_url(source: object) -> bool:
    return isinstance(source, str) and source.lower().startswith(("http://", "https://"))


def files_of(source: str | os.PathLike[str], limit: int) -> list[File]:
    """The source's files, in order of their paths. Nothing is unpacked to disk."""
    if source == STDIN:
        if sys.stdin is None:
            raise InputError("standard input: it is closed")
        return unpack(File("standard input", None, lambda: sys.stdin.buffer, limit))
    if isinstance(source, str) and is_url(source):
        from resolver.readers.web import Server

        return unpack(Server(source).file(limit))
    if not os.fspath(source):
        raise InputError("the path is empty")
    root = Path(source)
    try:
        if root.is_dir():
            return sorted(_walk(root, limit), key=lambda file: file.place)
    except OSError as error:
        raise _unreadable(error.filename or str(root), error) from None
    return unpack(File(str(root), None, partial(_open, root), limit))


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


def _open(path: Path) -> IO[bytes]:
    return path.open("rb")


def _expand(stream: IO[bytes], place: str, limit: int, size: int | None) -> bytes:
    data = _read_up_to(stream, limit + 1 if size is None else size)
    if data.startswith(_GZIP) and len(data) <= limit:
        if size is not None:
            return zlib.decompressobj(wbits=31).decompress(data, size)
        data = _read_up_to(gzip.GzipFile(fileobj=io.BytesIO(data)), limit + 1)
    if len(data) > limit:
        raise limits.too_large(place, limit)
    return data


def _read_up_to(stream: IO[bytes] | gzip.GzipFile, size: int) -> bytes:
    if isinstance(stream, io.BytesIO):
        return stream.read(size)  # shares the buffer instead of copying it
    buffer = io.BytesIO()
    while chunk := stream.read(min(size - buffer.tell(), 4 * limits.MIB)):
        buffer.write(chunk)
    return buffer.getvalue()


def _walk(root: Path, limit: int) -> Iterator[File]:
    visited: set[Path] = set()
    folders = [root]
    for folder in folders:
        if (real := folder.resolve()) in visited:  # a link to a folder that was read already
            continue
        visited.add(real)
        for path in sorted(folder.iterdir()):
            if path.is_dir():
                if not _is_skipped_folder(path.name):
                    folders.append(path)
            elif path.is_file() or not path.exists():  # a broken link is an error once it is read
                inner = PurePosixPath(*path.relative_to(root).parts)
                yield File(str(path), inner, partial(_open, path), limit)


def _is_skipped_folder(name: str) -> bool:
    # A mounted ConfigMap keeps second copies of its files in folders whose names start with "..".
    return name in _SKIPPED_FOLDERS or (name.startswith("..") and name != "..")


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
        if member.isfile() and not any(map(_is_skipped_folder, path.parent.parts)):
            files.append(File(f"{place}: {path}", path, partial(content, member), limit))
    return files


def _unreadable(place: str, error: OSError) -> InputError:
    if isinstance(error, FileNotFoundError):
        return InputError(f"{place}: no such file or directory")
    return InputError(f"{place}: cannot be read: {error.strerror or error}")
