"""Tables that keep their header, and break no name, at any width.

rich's Table takes over four times as long, which is seconds for a plan of 5,000 moves.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from itertools import accumulate

from rich.cells import cell_len
from rich.text import Text

from resolver.common.phrases import escape_controls
from resolver.render.screen import Cell, Screen

_GAP = 2
_NARROWEST_LAST_COLUMN = 28


class Table:
    """Aligned columns, of which the last wraps.

    Where they do not fit, the column ``heading`` goes above its rows. Then the last column goes
    below the others, and if that is not enough, the ``minor`` columns go with it.
    """

    def __init__(
        self,
        headers: Sequence[str],
        rows: Sequence[Sequence[Cell]],
        heading: str = "",
        minor: Collection[str] = (),
    ) -> None:
        self._headers = headers
        self._rows = [[(header, "bold") for header in headers]] if headers else []
        self._rows += ([(escape_controls(text), style) for text, style in row] for row in rows)
        self._widths = [
            max(cell_len(text) for text, _ in cells) for cells in zip(*self._rows, strict=True)
        ]
        self._heading = headers.index(heading) if heading in headers else None
        self._minor = [index for index, header in enumerate(headers) if header in minor]

    def show(self, screen: Screen, indent: int = 0, commands: Sequence[str | None] = ()) -> None:
        """Each of ``commands`` goes below its row, as it is."""
        columns, heading = list(range(len(self._widths) - 1)), None
        room = (screen.width or sum(self._widths) * _GAP + _NARROWEST_LAST_COLUMN) - indent
        longest_word = max(
            (cell_len(w) for row in self._rows for w in row[-1][0].split()), default=0
        )
        last = min(self._widths[-1], max(_NARROWEST_LAST_COLUMN, longest_word))
        if self._heading is not None and self._span(columns) + last > room:
            heading, indent, room = self._heading, indent + _GAP, room - _GAP
            columns.remove(heading)
        is_one_line = self._span(columns) + last <= room
        moved = self._minor if self._span(columns) - _GAP > room else []
        columns = [column for column in columns if column not in moved]
        starts = list(accumulate(self._fitted(columns, room + _GAP), initial=indent))
        below = dict(enumerate(commands, bool(self._headers)))
        for number, row in enumerate(self._rows):
            if heading is not None and (
                not number or row[heading] != self._rows[number - 1][heading]
            ):
                screen.line((row[heading][0], "bold"), indent=indent - _GAP)
            start = _aligned(screen, [row[column] for column in columns], starts)
            if is_one_line:
                screen.wrapped(start, Text(*row[-1]), starts[-1])
            else:
                screen.wrapped(start, Text(), 0)
                _second_line(screen, [row[column] for column in moved], row[-1], indent)
            if command := below.get(number):
                screen.verbatim(command, "cyan", indent + 2 * _GAP)

    def _span(self, columns: Sequence[int]) -> int:
        return sum(self._widths[column] + _GAP for column in columns)

    def _fitted(self, columns: Sequence[int], room: int) -> list[int]:
        """Narrow the widest column until all fit. The last keeps its width, and each its header."""
        widths = {column: self._widths[column] + _GAP for column in columns}
        least = {c: len(self._headers[c]) + _GAP if self._headers else _GAP for c in columns[:-1]}
        while sum(widths.values()) > room and (wide := [c for c in least if widths[c] > least[c]]):
            widths[max(wide, key=widths.__getitem__)] -= 1
        return list(widths.values())


def _aligned(screen: Screen, cells: Sequence[Cell], starts: Sequence[int]) -> Text:
    """A cell that is too wide pushes the next to the right or, at the edge, onto a new line."""
    line = Text()
    for (text, style), start in zip(cells, starts, strict=False):
        place = max(start, line.cell_len + _GAP) if line else start
        if line and screen.width and place + cell_len(text) > screen.width:
            screen.wrapped(line, Text(), 0)
            line, place = Text(), max(starts[0] + _GAP, min(start, screen.width - cell_len(text)))
        line.append(" " * (place - line.cell_len)).append(text, style)
    return line.append(" " * (starts[-1] - line.cell_len))


def _second_line(screen: Screen, moved: Sequence[Cell], last: Cell, indent: int) -> None:
    if text := " / ".join(text for text, _ in (*moved, last) if text):
        screen.line((text, last[1] or "dim"), indent=indent + 2 * _GAP, hanging=0)
