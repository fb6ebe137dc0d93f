"""Printing a Page for a terminal. All goes out as rich Text, so no name is read as markup."""

from __future__ import annotations

import errno
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from itertools import accumulate
from typing import IO, assert_never

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from resolver.common.phrases import escape_controls, join_names
from resolver.render.page import (
    Commands,
    Heading,
    Page,
    Paragraph,
    Picture,
    Span,
    Table,
    Task,
    Tree,
    Warnings,
    line,
)

_GAP = 2
_NARROWEST_LAST_COLUMN = 28
_CI_COMMAND = re.compile(r"^\s*:(?=:)|##(?=\[)")


class _Console(Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError(errno.EPIPE, "the reader has gone")


class Terminal:
    """Wraps to its width. Piped output is not wrapped, so that grep sees whole lines."""

    def __init__(self, file: IO[str] | None = None) -> None:
        self._console = _Console(
            file=file, highlight=False, markup=False, emoji=False, soft_wrap=True
        )
        wraps = self._console.is_terminal or os.environ.get("COLUMNS", "").isdecimal()
        self._width = self._console.width if wraps else None

    @property
    def is_live(self) -> bool:
        """Whether lines can be drawn again."""
        return self._console.is_terminal and not self._console.is_dumb_terminal

    @contextmanager
    def live(self, lines: Callable[[], Iterable[str]]) -> Iterator[None]:
        """Keep these lines up to date below all that is printed meanwhile."""
        from rich.live import Live

        def drawn() -> Text:
            text = "\n".join(map(escape_controls, lines()))
            return Text(text, "cyan", no_wrap=True, overflow="ellipsis")

        live = Live(console=self._console, get_renderable=drawn, transient=True)
        with live if self.is_live else nullcontext():
            yield

    def print(self, page: Page, *, after_a_gap: bool = False) -> None:
        end = [line(page.summary, "bold")] if page.summary else []
        end += [line(page.lateness, "bold yellow")] if page.summary and page.lateness else []
        sections = [*page.sections, end]
        shown = ([b for b in one if not isinstance(b, Picture | Warnings)] for one in sections)
        for number, section in enumerate(filter(None, shown)):
            if number or after_a_gap:
                self._console.print()
            for block in section:
                self._block(block)

    def _block(self, block: Heading | Paragraph | Tree | Commands | Task | Table) -> None:
        match block:
            case Heading(text):
                self._block(line(f"{text}:", "bold"))
            case Paragraph(spans, indent, hanging):
                whole = Text.assemble(*((escape_controls(words), style) for words, style in spans))
                self._wrapped(Text(" " * indent), whole, indent + hanging)
            case Tree(message, style, indent):
                for one in message.split("\n"):
                    depth = len(one) - len(one.lstrip(" "))
                    self._block(
                        Paragraph([Span(one[depth:], "" if depth else style)], indent + depth, 4)
                    )
            case Commands(lines):
                self._commands(lines, 2)
            case Task(number, lines, commands):
                lead = f"{number}. ".rjust(5)
                for at, span in enumerate(lines):
                    start = Text(" " * len(lead)) if at else Text.assemble((lead, "bold"))
                    self._wrapped(
                        start, Text(escape_controls(span.text), span.style), len(lead) + 2
                    )
                self._commands(commands, len(lead) + 2)
            case Table():
                self._table(block)
            case _:
                assert_never(block)

    def _commands(self, lines: Sequence[str], indent: int) -> None:
        for one in lines:
            self._console.print(Text(" " * indent) + Text(escape_controls(one), "cyan"))

    def _table(self, table: Table) -> None:
        """rich's Table takes over four times as long, and breaks names.

        Columns that can neither fit nor go are not aligned: each row then wraps as a paragraph.
        """
        head = [[Span(header, "bold") for header in table.headers]] if table.headers else []
        body = [[Span(escape_controls(text), style) for text, style in row] for row in table.rows]
        widths = [max(cell_len(c.text) for c in cells) for cells in zip(*head, *body, strict=True)]
        room = self._width - table.indent if self._width else sum(widths) + _GAP * len(widths)
        columns, dropped = list(range(len(widths) - 1)), []
        for header in table.optional:
            if not _fits(body, columns, room):
                columns.remove(table.headers.index(header))
                dropped.append(header)
        if table.headers[:1] == dropped[-1:] != []:  # the rows were in the order of that column
            body.sort(key=lambda row: [row[column].text for column in columns])
        words = (cell_len(word) for row in body for word in row[-1].text.split())
        last = (
            widths[-1] if table.labels else min(widths[-1], max(_NARROWEST_LAST_COLUMN, *words, 0))
        )
        is_beside = sum(widths[c] + _GAP for c in columns) + last <= room
        rows, is_cramped = [*head, *body], sum(widths[c] + _GAP for c in columns) - _GAP > room
        if is_cramped and not (table.labels or table.optional):
            for row in rows:
                cells = [Span(text + " " * _GAP, style) for text, style in row if text]
                self._wrapped(Text(" " * table.indent), Text.assemble(*cells), table.indent + 4)
            return
        fitted = _fitted([widths[c] for c in columns], [rows[0][c] for c in columns], room)
        starts = list(accumulate(fitted, initial=table.indent))
        for row in rows:
            start = self._aligned([row[column] for column in columns], starts)
            self._wrapped(start, Text(*row[-1]) if is_beside else Text(), starts[-1])
            if not (is_beside or table.labels) and row[-1].text:
                self._block(Paragraph([row[-1]], table.indent + 2 * _GAP, 0))
        below = [] if is_beside else list(_notes(table))
        below += [line(f"-o wide also has {join_names(dropped)}.", "dim")] if dropped else []
        if below:
            self._console.print()
        for paragraph in below:
            self._block(paragraph)

    def _aligned(self, cells: Sequence[Span], starts: Sequence[int]) -> Text:
        """A cell that is too wide pushes the next to the right or, at the edge, onto a new line."""
        row, edge = Text(), self._width
        for at, ((text, style), start) in enumerate(zip(cells, starts, strict=False)):
            least = row.cell_len + _GAP if row else start
            place = max(least, min(start, edge - _span(cells[at:])) if edge else start)
            if row and edge and place + cell_len(text) > edge:
                self._wrapped(row, Text(), 0)
                row, place = Text(), max(starts[0] + _GAP, min(start, edge - cell_len(text)))
            row.append(" " * (place - row.cell_len)).append(text, style)
        return row.append(" " * (starts[-1] - row.cell_len))

    def _wrapped(self, start: Text, text: Text, hanging: int) -> None:
        """Lines break only between words, so that a name can be copied."""
        lines = [text]
        if self._width and start.cell_len + text.cell_len > self._width:
            lines = list(text.divide(_breaks(text.plain, max(12, self._width - hanging))))
        for number, one in enumerate(lines):
            whole = (Text(" " * hanging) if number else start) + one
            whole.rstrip()
            self._console.print(_as_no_command(whole))


def _notes(table: Table) -> Iterator[Paragraph]:
    """The last cell of each row, after the row's label unless the cell begins with that."""
    for label, (*_, (text, style)) in zip(table.labels, table.rows, strict=False):
        if text:
            rest = text.removeprefix(label) if text.startswith(f"{label} ") else f": {text}"
            yield Paragraph([Span(label, "bold"), Span(rest, style)])


def _span(cells: Iterable[Span]) -> int:
    """The least width of a line with these cells."""
    return sum(cell_len(text) + _GAP for text, _ in cells if text) - _GAP


def _fits(rows: Sequence[Sequence[Span]], columns: Sequence[int], room: int) -> bool:
    """Whether each row fits on a line, and only the widest tenth of each column sticks out."""
    usual = (sorted(cell_len(row[c].text) for row in rows)[len(rows) * 9 // 10] for c in columns)
    is_aligned = sum(width + _GAP for width in usual) - _GAP <= room
    return is_aligned and all(_span(row[c] for c in columns) <= room for row in rows)


def _fitted(widths: Sequence[int], first_row: Sequence[Span], room: int) -> list[int]:
    """With their gaps. The widest is narrowed until all fit, but none below its header."""
    fitted, least = list(widths), [cell_len(text) for text, _ in first_row]
    while sum(fitted) + _GAP * (len(fitted) - 1) > room:
        if not (wide := [c for c in range(len(fitted) - 1) if fitted[c] > least[c]]):
            break
        fitted[max(wide, key=fitted.__getitem__)] -= 1
    return [width + _GAP for width in fitted]


def _as_no_command(line: Text) -> Text:
    """In a log of GitHub Actions, ``::`` at the start of a line and ``##[`` are commands."""
    places = [found.end() for found in _CI_COMMAND.finditer(line.plain)]
    return Text("\\").join(line.divide(places)) if places else line


def _breaks(text: str, room: int) -> Iterator[int]:
    begin = 0
    for word in re.finditer(r"\S+", text):
        if word.start() > begin and cell_len(text[begin : word.end()]) > room:
            yield (begin := word.start())
