"""What is noticed of a blob besides its content. It goes into the cache with the blob."""

from __future__ import annotations

from enum import StrEnum, auto
from typing import TypedDict

KEY = "opresolve"
NO_BLOB = "opresolve.remark"
"""The schema of a record that has only remarks."""


class NonBlob(StrEnum):
    """Something in a catalog's files that is no blob of it."""

    TEMPLATE = auto()
    BARE_BUNDLE = auto()
    """An olm.bundle with only an image, as the older form of a basic template has them."""
    CSV = auto()
    FOREIGN = auto()
    COMMENT = auto()
    LIST = auto()


class Remarks(TypedDict, total=False):
    file: str
    """Absent in the cache of one file, which serves any file of that content."""
    line: int
    entry_lines: list[int]
    faults: list[str]
    """What opm refuses. It may lie in the bulk, which the cache leaves out."""
    oddity: NonBlob
