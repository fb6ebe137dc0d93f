"""The interface of a place that has files: a path, a URL, an image or catalogd."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from resolver.common import limits
from resolver.readers.transport.files import File

_EXTENSIONS = re.compile(r"(\.(t?gz|t?xz|zst|tar|zip|ya?ml|jsonl?|ndjson))+$", re.IGNORECASE)

Progress = Callable[[int, int], None]
"""A callback that takes the units of work done, and their total."""


class Patience:
    """The seconds for which a run may still wait, in all, to ask servers again."""

    def __init__(self, seconds: float | None = None) -> None:
        self._left = float("inf") if seconds is None else seconds

    def spend(self, seconds: float) -> bool:
        """Take the seconds, if so many are left."""
        if seconds > self._left:
            return False
        self._left -= seconds
        return True


class Access(NamedTuple):
    """How locations are read."""

    max_size: int = limits.MAX_SIZE
    ca_file: str | os.PathLike[str] | None = None
    token_file: str | os.PathLike[str] | None = None
    stall_timeout: float = limits.STALL_TIMEOUT
    """The seconds for which a server may be silent, or slower than ``limits.SLOWEST``."""
    patience: Patience = Patience()


class Location:
    """A source of files. Each method raises InputError."""

    place: str
    """The location's name in messages."""
    default_name: str = ""
    """The name for a catalog that is given none."""
    image: str = ""
    """The name that oc-mirror has for the location, if it is an image that oc-mirror can read."""
    bundle_image: str = ""
    """The reference of the image, once reading has shown it to be a bundle's."""

    def files(self, progress: Progress | None = None) -> Iterator[File]:
        raise NotImplementedError

    def fingerprint(self, matters: Callable[[File], bool]) -> bytes | None:
        """A value that changes with any file that ``matters``. None if there is no such value."""
        return None

    def digest(self) -> str | None:
        """A digest of the whole content, if one is known without reading the files."""
        return None

    def matches_digest(self) -> bool:
        """Whether the files that have just been read are those that ``digest`` stands for."""
        return True


def name_from(filename: str) -> str:
    return _EXTENSIONS.sub("", filename).encode(errors="replace").decode()
