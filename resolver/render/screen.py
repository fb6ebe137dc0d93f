"""Printing for a person. Everything goes out as rich Text, so no name is read as markup."""

from __future__ import annotations

import errno
import os
from collections.abc import Sequence

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from resolver.explain.phrases import escape_controls

_GAP = "  "
_NARROWEST_LAST_COLUMN = 28

Cell = tuple[str, str]
"""Text and its style."""


class _Console(Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError(errno.EPIPE, "the reader has gone")


class Screen:
    """Wraps to the terminal. Piped output is not wrapped, so that grep sees whole lines."""

    def __init__(self) -> None:
        self._console = _Console(highlight=False, markup=False, emoji=False, soft_wrap=True)
        wraps = self._console.is_terminal or os.environ.get("COLUMNS", "").isdecimal()
        self._width = self._console.width if wraps else None

    def blank(self) -> None:
        self._console.print()

    def line(self, *cells: Cell, indent: int = 0, hanging: int = 2) -> None:
        self._wrapped(Text(" " * indent), _text(cells), indent + hanging)

    def verbatim(self, text: str, style: str, indent: int) -> None:
        """Never wrapped, so that it can be copied."""
        self._console.print(Text(" " * indent) + Text(escape_controls(text), style))

    def message(self, message: str, style: str = "bold", indent: int = 0) -> None:
        """A headline, and a tree that keeps its indentation when it wraps."""
        for line in message.split("\n"):
            depth = len(line) - len(line.lstrip(" "))
            self.line((line[depth:], "" if depth else style), indent=indent + depth, hanging=4)

    def table(
        self, headers: Sequence[str], rows: Sequence[Sequence[Cell]], indent: int = 0
    ) -> None:
        """Aligned columns, of which the last wraps. If they do not fit, it goes below the rest.

        rich's Table takes over four times as long, which is seconds for a plan of 5,000 moves.
        """
        if headers:
            rows = [[(header, "bold") for header in headers], *rows]
        widths = [
            max(cell_len(escape_controls(row[i][0])) for row in rows)
            for i in range(len(rows[0]) - 1)
        ]
        used = indent + sum(widths) + len(_GAP) * len(widths)
        longest = max(cell_len(row[-1][0]) for row in rows)
        room = self._width or used + longest
        for number, (*cells, last) in enumerate(rows):
            start = Text(" " * indent)
            for (text, style), width in zip(cells, widths, strict=True):
                start.append(escape_controls(text), style).append(
                    " " * (width - cell_len(escape_controls(text))) + _GAP
                )
            if used + min(longest, _NARROWEST_LAST_COLUMN) <= room:
                self._wrapped(start, _text([last]), used)
                continue
            is_header = bool(headers) and not number
            if used - len(_GAP) <= room:
                self._wrapped(start, Text(), used)
            elif not is_header:
                self.line(*((text + _GAP, style) for text, style in cells if text), indent=indent)
            if last[0] and not is_header:
                self.line((last[0], last[1] or "dim"), indent=indent + 4, hanging=0)

    def _wrapped(self, start: Text, text: Text, hanging: int) -> None:
        lines = [text]
        if self._width and start.cell_len + text.cell_len > self._width and text:
            lines = list(text.wrap(self._console, max(12, self._width - hanging), overflow="fold"))
        for number, line in enumerate(lines):
            whole = (Text(" " * hanging) if number else start) + line
            whole.rstrip()
            self._console.print(whole)


def _text(cells: Sequence[Cell]) -> Text:
    return Text.assemble(*((escape_controls(text), style) for text, style in cells))
