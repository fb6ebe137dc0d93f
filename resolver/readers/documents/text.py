"""Reading a file of any size in little memory: text by windows, and long lists by items."""

from __future__ import annotations

import codecs
import json
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from typing import Any, NamedTuple

import msgspec

from resolver.common import limits
from resolver.common.errors import InputError, Path
from resolver.common.fields import Shape
from variables.model.catalog import Place

_OVERLAP = 16  # the boundary between documents may lie across two chunks


class Text:
    """A window on a file's decoded text. ``limit`` is the greatest length of one document."""

    def __init__(self, chunks: Iterable[bytes], place: str, limit: int) -> None:
        self.place = place
        self.window = ""
        self.ended = False
        """Whether the window reaches to the end of the file."""
        self.lines_before = 0
        self._columns_before = 0
        self.limit = limit
        self.bytes_read = self._lines_read = 0
        rest = iter(chunks)
        first = next(rest, b"")
        self._decoder = codecs.getincrementaldecoder(json.detect_encoding(first))()
        self._next = first
        self._rest = chain(rest, [b""])
        self.extend(lambda _: 0)

    @property
    def is_long(self) -> bool:
        """Whether a document that fills the window is worth reading an item at a time."""
        return len(self.window) > min(limits.LONG, self.limit // 2)

    @property
    def is_at_start(self) -> bool:
        return not (self.lines_before or self._columns_before)

    def extend(self, find_boundary: Callable[[str], int], at_least: int = 0) -> None:
        """Read until a document ends beyond ``at_least`` characters, or the file ends.

        ``find_boundary`` returns the index of the first end of a document in some text, or -1.
        """
        pieces, size = [self.window], len(self.window)
        while not self.ended:
            piece = self._read()
            tail = pieces[-1][-_OVERLAP:]
            place = find_boundary(tail + piece)
            if size + (len(piece) if place < 0 else place - len(tail)) > self.limit:
                raise limits.too_large(self.place, self.limit)
            pieces.append(piece)
            size += len(piece)
            if place >= 0 and size >= min(at_least, self.limit - limits.CHUNK):
                break
        self.window = "".join(pieces)

    def drop(self, size: int) -> None:
        """Forget the start of the window."""
        self.lines_before, self._columns_before = (n - 1 for n in self.position(size))
        self.window = self.window[size:]

    def position(self, index: int) -> tuple[int, int]:
        """The line and the column in the file, counted from 1."""
        start = self.window.rfind("\n", 0, index) + 1
        column = index - start + 1 + (0 if start else self._columns_before)
        return self.lines_before + self.window.count("\n", 0, index) + 1, column

    def _read(self) -> str:
        data, self._next = self._next, next(self._rest, b"")
        self.ended = not self._next
        try:
            piece = self._decoder.decode(data, self.ended)
        except UnicodeDecodeError as error:
            start = error.start + len(data) - len(error.object)
            line = self._lines_read + data.count(b"\n", 0, max(0, start)) + 1
            is_cut = self.ended and error.end >= len(error.object)
            raise InputError(
                f"{self.place}: line {line}, byte {self.bytes_read + start}: "
                f"{'ends in the middle of a character' if is_cut else 'binary data'}; "
                "expected UTF-8 or UTF-16 text"
            ) from None
        if (null := piece.find("\0")) >= 0:
            line = self._lines_read + piece.count("\n", 0, null) + 1
            raise InputError(f"{self.place}: line {line}: binary data; expected YAML or JSON")
        self.bytes_read += len(data)
        if not self.ended:
            self._lines_read += piece.count("\n")
        return piece


Locate = Callable[[Path], tuple[Place, str | None]]
"""Takes the path of a field. Returns its file and line, and its spelling if that is known."""

_ITEM_COST = 200  # bytes that holding an item takes, besides its content


class Bulk(NamedTuple):
    """Describes numerous, large values of which little is needed, so that their YAML is skimmed."""

    signs: Sequence[str]
    """Substrings, one of which is in the text of each such value."""
    shape: Shape
    includes: Callable[[Any], bool]


class Sieve(NamedTuple):
    shrink: Callable[[Any], Any] = lambda item: item
    bulk: Bulk | None = None


class LongList:
    """The ``items`` of a long document, each shrunk as it is read. The rest counts to the limit."""

    def __init__(self, text: Text, sieve: Sieve) -> None:
        self.values: list[Any] = []
        self._text = text
        self._shrink = sieve.shrink
        self._lines: list[int] = []
        self._size = self._read = 0

    def add(self, item: Any, line: int, length: int) -> None:
        """``length`` is the length of the item's text."""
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
        """Locates a field of the document, but only to the first line of its item."""

        def locate(path: Path) -> tuple[Place, None]:
            index = path[1] if path[:1] == ("items",) and len(path) > 1 else None
            line = self._lines[index] if isinstance(index, int) else first_line
            return Place(self._text.place, line), None

        return locate


def at_line(place: str, line: int) -> Locate:
    return lambda path: (Place(place, line), None)
