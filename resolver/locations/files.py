"""One file of a location, read within a limit on its size."""

from __future__ import annotations

import gzip
import io
import zlib
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import IO, NamedTuple

from resolver.input import limits
from resolver.input.errors import InputError

_GZIP = b"\x1f\x8b"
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
            raise unreadable(self.place, error) from None


def is_skipped_folder(name: str) -> bool:
    # A mounted ConfigMap keeps second copies of its files in folders whose names start with "..".
    return name in _SKIPPED_FOLDERS or (name.startswith("..") and name != "..")


def unreadable(place: str, error: OSError) -> InputError:
    if isinstance(error, FileNotFoundError):
        return InputError(f"{place}: no such file or directory")
    return InputError(f"{place}: cannot be read: {error.strerror or error}")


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
