"""A YAML file, a document at a time, and a long list an item at a time."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from typing import Any

from resolver.formats import yaml_blocks
from resolver.formats.long_lists import Items, Locate, Sieve, at_line
from resolver.formats.text import Text
from resolver.formats.yaml_values import CutShort, UndefinedAlias, YamlValues
from resolver.input.errors import InputError

_MARKER = "\n---"
_NEXT_DOCUMENT = re.compile(r"\n(?=---\s)")
_WORTH_SKIMMING = 4096  # characters


class YamlStream:
    """Iterates over (value, locate) for each document."""

    def __init__(self, text: Text, sieve: Sieve) -> None:
        self._source = text
        self._sieve = sieve
        self._values = YamlValues(text.place)
        self._anchored: dict[str, str] = {}
        """The text of the earlier items of a long list, by the anchors that they define."""

    def __iter__(self) -> Iterator[tuple[Any, Locate]]:
        """A document is parsed only once it is known to be within the limit."""
        source = self._source
        while not source.ended or source.is_long:
            if size := _whole_documents(source.window):
                yield from self._documents(size)
            elif source.is_long and (start := self._list_start()):
                yield from self._long_list(start)
            elif source.ended:
                break
            else:
                source.extend(_marker if source.is_long else lambda _: 0)
        yield from self._documents(len(source.window))

    def _documents(self, size: int) -> Iterator[tuple[Any, Locate]]:
        """Those at the start of the window, which is then dropped."""
        source = self._source
        text, line = source.window[:size], source.lines_before + 1
        can_split = self._may_have_bulk(text) and not re.search("^%", text, re.MULTILINE)
        starts = [found.end() for found in _NEXT_DOCUMENT.finditer(text)] if can_split else []
        for start, end in pairwise([0, *starts, size]):
            if value := self._skim(text[start:end].removeprefix("---\n")):
                yield value, at_line(source.place, line)
            else:
                yield from self._values.parse(text[start:end], line)
            line += text.count("\n", start, end)
        source.drop(size)

    def _list_start(self) -> yaml_blocks.ListStart | None:
        start = yaml_blocks.list_start(self._source.window)
        with suppress(InputError):
            if start and start.head:
                self._mapping(start.head, 1)
            return start
        return None

    def _long_list(self, start: yaml_blocks.ListStart) -> Iterator[tuple[Any, Locate]]:
        source, first_line = self._source, self._source.lines_before + 1
        source.drop(start.first_item)
        self._anchored.clear()
        if start.head is None:
            for item, line, _ in self._items(start.indent):
                yield [item], at_line(source.place, line)
            line = source.lines_before + 1
            if self._tail():
                raise InputError(f"{source.place}: line {line}: not valid YAML: expected an item")
            return
        items = Items(source, self._sieve)
        for found in self._items(start.indent):
            items.add(*found)
        head = self._mapping(start.head, first_line)
        yield head | {"items": items.values} | self._tail(), items.locator(first_line)

    def _tail(self) -> dict[str, Any]:
        """The rest of the document."""
        source = self._source
        while not (marker := re.search(r"^---\s", source.window, re.M)) and not source.ended:
            source.extend(_marker)
        size = marker.start() if marker else len(source.window)
        tail = self._mapping(source.window[:size].removeprefix("..."), source.lines_before + 1)
        source.drop(size)
        return tail

    def _items(self, indent: int) -> Iterator[tuple[Any, int, int]]:
        """Each with its line and its length. The window is left at what follows them."""
        source, boundary = self._source, yaml_blocks.next_block(indent)
        at, line, least = 0, source.lines_before + 1, 0
        while yaml_blocks.starts_item(source.window, at, indent):
            found = boundary.search(source.window, at + least)
            end = found.end() if found else len(source.window)
            if end + indent + 2 > len(source.window) and not source.ended:
                source.drop(at)
                source.extend(lambda text: m.start() if (m := boundary.search(text)) else -1)
                at = 0
                continue
            text = source.window[at:end]
            try:
                values = self._parse_items(text, line)
            except CutShort:  # it was no boundary, but a line of a quoted text
                if not found:
                    raise
                least = yaml_blocks.past_items(source.window, end, len(text), indent) - at
                continue
            yield from ((value, line, len(text) // len(values)) for value in values)
            at, line, least = end, line + text.count("\n"), 0
        source.drop(at)

    def _parse_items(self, text: str, line: int) -> list[Any]:
        """One item, unless a boundary was passed over."""
        if value := self._skim(text):
            return [value]
        try:
            (values, _), *_ = self._values.parse(text, line)
        except UndefinedAlias:
            earlier = "".join(dict.fromkeys(self._anchored.values()))
            values = self._values.parse_after(earlier, text, line)
        self._anchored |= dict.fromkeys(yaml_blocks.anchors(text), text)
        return list(values)

    def _skim(self, text: str) -> Any:
        """What is needed of a mapping, or of one item, if it is bulk. Otherwise None."""
        bulk = self._sieve.bulk
        if bulk and self._may_have_bulk(text) and not yaml_blocks.anchors(text):
            with suppress(InputError, ValueError):
                [(value, _)] = self._values.parse(yaml_blocks.skimmed(text, bulk.shape), 1)
                [value] = value if isinstance(value, list) else [value]
                return value if bulk.includes(value) else None
        return None

    def _may_have_bulk(self, text: str) -> bool:
        bulk = self._sieve.bulk
        return bool(bulk and len(text) > _WORTH_SKIMMING and any(s in text for s in bulk.signs))

    def _mapping(self, text: str, line: int) -> dict[str, Any]:
        """The keys before or after ``items``."""
        values = [value for value, _ in self._values.parse(text, line) if value is not None]
        if len(values) > 1 or not all(isinstance(value, dict) for value in values):
            raise InputError(f"{self._source.place}: line {line}: not valid YAML: expected a key")
        return values[0] if values else {}


def _marker(text: str) -> int:
    return text.find(_MARKER)


def _whole_documents(text: str) -> int:
    """The length of the text before its last document. Directives stay with their document."""
    end = len(text) - 1
    while (end := text.rfind(_MARKER, 0, end)) >= 0:
        is_marker = text[end + len(_MARKER)].isspace()
        if is_marker and not re.search(r"^%", text[max(0, end - 1000) : end], re.MULTILINE):
            return end + 1
    return 0
