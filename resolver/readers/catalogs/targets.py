"""What the path of a catalog tells of it."""

from __future__ import annotations

import re
from pathlib import PurePath
from typing import NamedTuple

from resolver.readers.transport.location import name_from

_VERSION = re.compile(r"(?:(?:catalog|fbc|index|ocp|openshift)[-_]?)?v?([45])[.-](\d{1,2})")


class Target(NamedTuple):
    file: str
    """The last part of its path."""
    openshift: str
    """The minor version that it is for, such as ``4.18``. Empty if its path names none."""

    @classmethod
    def of(cls, source: str) -> Target:
        path = PurePath(source)
        versions = (openshift_version(name_from(part)) for part in reversed(path.parts))
        return cls(path.name, next(filter(None, versions), ""))


def openshift_version(name: str) -> str:
    match = _VERSION.fullmatch(name)
    return f"{match[1]}.{match[2]}" if match else ""
