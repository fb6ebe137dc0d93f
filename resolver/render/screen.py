"""Printing for a person. Everything goes out as rich Text, so no name is read as markup."""

from __future__ import annotations

import errno
import os
import re
from collections.abc import Iterator, Sequence

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from resolver.common.phrases import escape_controls

Cell = tuple[str, str]
"""Text and its style."""


_CI_COMMAND = re.compile(r"^\s*:(?=:)|##(?=\[)")


class _Console(Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError(errno.EPIPE, "the reader has gone")


class Screen:
    """Wraps to the terminal. Piped output is not wrapped, so that grep sees whole lines."""

    def __init__(self) -> None:
        self._console = _Console(highlight=False, markup=False, emoji=False, soft_wrap=True)
        wraps = self._console.is_terminal or os.environ.get("COLUMNS", "").isdecimal()
        self.width = self._console.width if wraps else None

    def blank(self) -> None:
        self._console.print()

    def line(self, *cells: Cell, indent: int = 0, hanging: int = 2) -> None:
        self.wrapped(Text(" " * indent), _text(cells), indent + hanging)

    def verbatim(self, text: str, style: str, indent: int) -> None:
        """Never wrapped, so that it can be copied."""
        self._console.print(Text(" " * indent) + Text(escape_controls(text), style))

    def message(self, message: str, style: str = "bold", indent: int = 0) -> None:
        """A headline, and a tree that keeps its indentation when it wraps."""
        for line in message.split("\n"):
            depth = len(line) - len(line.lstrip(" "))
            self.line((line[depth:], "" if depth else style), indent=indent + depth, hanging=4)

    def wrapped(self, start: Text, text: Text, hanging: int) -> None:
        """Lines break only between words, so that a name can be copied."""
        lines = [text]
        if self.width and start.cell_len + text.cell_len > self.width:
            lines = list(text.divide(_breaks(text.plain, max(12, self.width - hanging))))
        for number, line in enumerate(lines):
            whole = (Text(" " * hanging) if number else start) + line
            whole.rstrip()
            self._console.print(_as_no_command(whole))


def _as_no_command(line: Text) -> Text:
    """In a log of GitHub Actions, ``::`` at the start of a line and ``##[`` are commands."""
    places = [found.end() for found in _CI_COMMAND.finditer(line.plain)]
    return Text("\\").join(line.divide(places)) if places else line


def _breaks(text: str, room: int) -> Iterator[int]:
    begin = 0
    for word in re.finditer(r"\S+", text):
        if word.start() > begin and cell_len(text[begin : word.end()]) > room:
            yield (begin := word.start())


def _text(cells: Sequence[Cell]) -> Text:
    return Text.assemble(*((escape_controls(text), style) for text, style in cells))
