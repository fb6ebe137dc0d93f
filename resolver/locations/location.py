"""What every location offers."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Callable, Iterable
from typing import NamedTuple, Protocol

from resolver.input import limits
from resolver.locations.files import File

_EXTENSIONS = re.compile(r"(\.(gz|tgz|tar|ya?ml|jsonl?|ndjson))+$", re.IGNORECASE)


class Access(NamedTuple):
    """How locations are read."""

    max_size: int = limits.MAX_SIZE
    ca_file: str | os.PathLike[str] | None = None
    token_file: str | os.PathLike[str] | None = None


class Location(Protocol):
    place: str
    """What to call it in a message."""
    default_name: str
    """The name of a catalog that comes from it and is given none. It may be empty."""

    def files(self) -> list[File]:
        """Its files, in order of their paths. Raises InputError."""

    def fingerprint(self, matters: Callable[[File], bool]) -> bytes:
        """A value that changes whenever a file that matters does. Raises InputError."""


def name_from(filename: str) -> str:
    return _EXTENSIONS.sub("", filename).encode(errors="replace").decode()


def digest(files: Iterable[File]) -> bytes:
    whole = hashlib.sha256()
    for file in files:
        whole.update(hashlib.sha256(f"{file.path!r}".encode() + file.read()).digest())
    return whole.digest()
