"""Finding and parsing podman's registries.conf, and the files of registries.conf.d."""

from __future__ import annotations

import os
import tomllib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

from resolver.common.errors import FieldError, InputError
from resolver.common.fields import Json

T = TypeVar("T")


def read(part: Callable[[Json], T]) -> list[T]:
    """A part of each file, in the order in which they apply. Raises InputError."""
    found = []
    for path in _files():
        try:
            found.append(part(tomllib.loads(path.read_text("utf-8-sig"))))
        except (OSError, ValueError, FieldError) as error:
            raise InputError(f"{path}: cannot be used: {error}") from None
    return found


def _files() -> Iterator[Path]:
    own, system = Path(os.path.expanduser("~/.config/containers")), Path("/etc/containers")  # noqa: PTH111
    named = os.environ.get("CONTAINERS_REGISTRIES_CONF") or os.environ.get("REGISTRIES_CONFIG_PATH")
    folders = [own] if os.access(own / "registries.conf", os.R_OK) else [system, own]
    main = Path(named) if named else folders[0] / "registries.conf"
    if named or os.access(main, os.R_OK):
        yield main
    for folder in folders:
        yield from sorted((folder / "registries.conf.d").glob("*.conf"))
