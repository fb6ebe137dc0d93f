"""Lists that are too long to hold, whose items are cut down one by one as they are read."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import msgspec

from resolver.common import limits
from resolver.common.errors import Path
from resolver.common.fields import Shape
from resolver.readers.documents.text import Text
from variables.model.catalog import Place

Locate = Callable[[Path], tuple[Place, str | None]]
"""Gives the file and line of a field, and its spelling there if that is known."""

_ITEM_COST = 200  # bytes that holding an item takes, besides its content


class Bulk(NamedTuple):
    """Values that come by the thousand, and of which so little is needed that YAML is skimmed."""

    signs: Sequence[str]
    """The text of each has one of these."""
    shape: Shape
    includes: Callable[[Any], bool]


class Sieve(NamedTuple):
    shrink: Callable[[Any], Any] = lambda item: item
    bulk: Bulk | None = None


class Items:
    """The ``items`` of one document. What is left of them counts against its limit."""

    def __init__(self, text: Text, sieve: Sieve) -> None:
        self.values: list[Any] = []
        self._text = text
        self._shrink = sieve.shrink
        self._lines: list[int] = []
        self._size = self._read = 0

    def add(self, item: Any, line: int, length: int) -> None:
        """``length`` is that of its text."""
        try:
            self.values.append(self._shrink(item))
            self._size += min(length, len(msgspec.json.encode(self.values[-1])))
        except RecursionError:
            raise limits.too_deep(f"{self._text.place}: line {line}") from None
        self._lines.append(line)
        self._read += length
        if max(self._size, len(self.values) * _ITEM_COST) > self._text.limit + limits.CHUNK:
            raise limits.too_large(self._text.place, self._text.limit)
        limits.check_density(self._text.place, len(self.values), self._read)

    def locator(self, first_line: int) -> Locate:
        """For the whole document. It tells only the line at which an item begins."""

        def locate(path: Path) -> tuple[Place, None]:
            index = path[1] if path[:1] == ("items",) and len(path) > 1 else None
            line = self._lines[index] if isinstance(index, int) else first_line
            return Place(self._text.place, line), None

        return locate


def at_line(place: str, line: int) -> Locate:
    return lambda path: (Place(place, line), None)
