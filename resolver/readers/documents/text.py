"""The text of a file, a window at a time, so that a file of any size needs little memory."""

from __future__ import annotations

import codecs
import json
from collections.abc import Callable, Iterable
from itertools import chain

from resolver.common import limits
from resolver.common.errors import InputError

_OVERLAP = 16  # a boundary may lie across two chunks


class Text:
    """``limit`` is the most that one document may hold."""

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
        """Read on, until a document ends beyond ``at_least`` characters or the file does.

        ``find_boundary`` gives the place of the first such end in some text, or -1.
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
