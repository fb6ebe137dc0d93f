"""A disposable cache of parsed catalog files.

An entry holds one file's documents without their bulk, as JSON lines, and ends with a checksum of
its own name and content. Its name is a hash of the format and of the file's bytes, or of an
image's digest, so it cannot be stale. A damaged entry is rebuilt, and a cache that cannot be
written is skipped.
"""

from __future__ import annotations

import hashlib
import io
import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from resolver.common.limits import MIB

FORMAT = b"operator-resolver catalog cache 10\n"
MAX_BYTES = 256 * MIB

_CHECKSUM = hashlib.sha256().digest_size
_ABANDONED_SECONDS = 3600


class Cache:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.is_grown = False

    @classmethod
    def default(cls) -> Cache | None:
        base = Path(os.environ.get("XDG_CACHE_HOME", ""))
        try:
            base = base if base.is_absolute() else Path.home() / ".cache"
        except RuntimeError:  # there is no home directory
            return None
        return cls(base / "operator-resolver")

    def key(self, data: bytes, purpose: bytes = b"blobs") -> str:
        return _checksum(FORMAT + purpose + b"\n", data).hex()

    def has(self, key: str) -> bool:
        return os.path.isfile(self._folder / key)  # noqa: PTH113  # Path.is_file can raise

    def read(self, key: str) -> Iterator[Any] | None:
        path = self._folder / key
        try:
            if not path.is_file() or path.stat().st_size > MAX_BYTES:
                return None
            content = path.read_bytes()
        except OSError:
            return None
        if _checksum(key.encode(), memoryview(content)[:-_CHECKSUM]) != content[-_CHECKSUM:]:
            return None
        with suppress(OSError):
            os.utime(path)  # trim() goes by this time
        return _lines(content)

    def keeping(
        self, key: str, blobs: Iterable[Any], matches_key: Callable[[], bool] = lambda: True
    ) -> Iterator[Any]:
        """Yield the blobs, and store them if they end without an error.

        ``matches_key`` is then asked whether they came from the content that the key was made of.
        """
        draft = self._folder / f"{key}.{os.urandom(8).hex()}.tmp"
        lines = io.BytesIO()
        for blob in blobs:
            if lines.tell() <= MAX_BYTES:
                lines.write(msgspec.json.encode(blob) + b"\n")
            yield blob
        lines.write(_checksum(key.encode(), lines.getbuffer()))
        with suppress(OSError):
            try:
                if lines.tell() <= MAX_BYTES and matches_key():
                    self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                    draft.write_bytes(lines.getbuffer())
                    draft.replace(self._folder / key)
                    self.is_grown = True
            finally:
                draft.unlink(missing_ok=True)

    def trim(self) -> None:
        """Delete the least recently used entries until the rest fit."""
        if not self.is_grown:
            return
        with suppress(OSError):
            entries = [(path.stat(), path) for path in self._folder.iterdir()]
            total = 0
            for stat, path in sorted(entries, key=lambda entry: -entry[0].st_mtime):
                total += max(stat.st_size, 4096)
                is_old = stat.st_mtime < time.time() - _ABANDONED_SECONDS
                if total > MAX_BYTES or (is_old and path.suffix == ".tmp"):
                    with suppress(OSError):
                        path.unlink()


def _checksum(name: bytes, content: bytes | memoryview) -> bytes:
    digest = hashlib.sha256(name)
    digest.update(content)
    return digest.digest()


def _lines(content: bytes) -> Iterator[Any]:
    stream, end = io.BytesIO(content), len(content) - _CHECKSUM
    while stream.tell() < end:
        yield msgspec.json.decode(stream.readline())
