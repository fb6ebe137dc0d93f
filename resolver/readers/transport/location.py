"""What every location offers."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from resolver.common import limits
from resolver.readers.transport.files import File

_EXTENSIONS = re.compile(r"(\.(gz|tgz|zst|tar|ya?ml|jsonl?|ndjson))+$", re.IGNORECASE)

Progress = Callable[[int, int], None]
"""Told how many units of work are done, and how many there are."""


class Access(NamedTuple):
    """How locations are read."""

    max_size: int = limits.MAX_SIZE
    ca_file: str | os.PathLike[str] | None = None
    token_file: str | os.PathLike[str] | None = None
    stall_timeout: float = limits.PATIENCE
    """The seconds for which a server may be silent, or slower than ``limits.SLOWEST``."""


class Location:
    """Each method raises InputError."""

    place: str
    """What to call it in a message."""
    default_name: str = ""
    """The name of a catalog that comes from it and is given none."""
    image: str = ""
    """If it is an image that oc-mirror can read, its name there."""
    bundle_image: str = ""
    """If it has turned out to be the image of a bundle, its reference."""

    def files(self, progress: Progress | None = None) -> Iterator[File]:
        raise NotImplementedError

    def fingerprint(self, matters: Callable[[File], bool]) -> bytes | None:
        """A value that changes whenever a file that matters does. None if only reading tells."""
        return None

    def digest(self) -> str | None:
        """A digest of all its content, if that is known without reading it."""
        return None

    def matches_digest(self) -> bool:
        """Whether the files that have just been read are those that ``digest`` stands for."""
        return True


def name_from(filename: str) -> str:
    return _EXTENSIONS.sub("", filename).encode(errors="replace").decode()
