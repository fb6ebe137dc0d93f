"""What a person is shown: headings, tables and commands, whatever prints them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple


class Span(NamedTuple):
    text: str
    style: str = ""
    """In rich's words. Markdown knows only bold."""


class Heading(NamedTuple):
    text: str


class Paragraph(NamedTuple):
    spans: Sequence[Span]
    indent: int = 0
    hanging: int = 2
    """How much further the lines after the first are indented, where it wraps."""


class Tree(NamedTuple):
    """A message: a headline, and below it lines that are indented by their depth."""

    message: str
    style: str = "bold"
    indent: int = 0


class Commands(NamedTuple):
    """Lines for a shell or a file. They are never wrapped, so that they can be copied."""

    lines: Sequence[str]
    language: str = "sh"


class Task(NamedTuple):
    """A numbered part of a runbook: what happens together, and the commands for that."""

    number: int
    lines: Sequence[Span]
    commands: Sequence[str] = ()


class Table(NamedTuple):
    """Where it is too wide, the last column wraps, unless the rows have ``labels``."""

    headers: Sequence[str]
    rows: Sequence[Sequence[Span]]
    labels: Sequence[str] = ()
    """With these, each row keeps to one line. Its last cell goes below the table if need be."""
    optional: Sequence[str] = ()
    """The columns that may go so that each row keeps to one line, the least needed first."""
    indent: int = 0


class Picture(NamedTuple):
    """A Mermaid diagram, which a terminal leaves out."""

    lines: Sequence[str]


class Warnings(NamedTuple):
    """Where the warnings stand, if not at the end. A terminal has them on standard error."""


Block = Heading | Paragraph | Tree | Commands | Task | Table | Picture | Warnings
Section = Sequence[Block]


class Page(NamedTuple):
    sections: Sequence[Section]
    summary: str
    """A terminal ends with it, and Markdown begins with it."""
    warnings: Sequence[str] = ()
    lateness: str = ""
    """What is missing because the time ran out."""
    title: str = ""
    """For a page of its own."""


def line(text: str, style: str = "", indent: int = 0) -> Paragraph:
    return Paragraph([Span(text, style)], indent)


def table_of(
    columns: dict[str, list[Span]], labels: Sequence[str] = (), optional: Sequence[str] = ()
) -> Table:
    """From the cells of each column, by its header. A column with no text at all is left out."""
    filled = {header: cells for header, cells in columns.items() if any(c.text for c in cells)}
    last = next(reversed(columns))
    if last in optional or (labels and last not in filled):  # no cell is to wrap or to go below
        filled[""] = [Span("")] * len(next(iter(filled.values())))
    rows = list(zip(*filled.values(), strict=True))
    return Table(list(filled), rows, labels, [header for header in optional if header in filled])
