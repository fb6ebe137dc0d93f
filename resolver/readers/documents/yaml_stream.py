"""A YAML file, a document at a time, and a long list an item at a time."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from typing import Any

from resolver.common.errors import InputError
from resolver.readers.documents import yaml_blocks
from resolver.readers.documents.long_lists import Items, Locate, Sieve, at_line
from resolver.readers.documents.text import Text
from resolver.readers.documents.yaml_values import CutShort, YamlValues

_WORTH_SKIMMING = 4096  # characters


class YamlStream:
    """Iterates over (value, locate) for each document."""

    def __init__(self, text: Text, sieve: Sieve) -> None:
        self._source = text
        self._sieve = sieve
        self._values = YamlValues(text.place)

    def __iter__(self) -> Iterator[tuple[Any, Locate]]:
        """A document is parsed only once it is known to be within the limit."""
        source = self._source
        while not source.ended or source.is_long:
            if size := yaml_blocks.last_document(source.window):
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
        starts = (
            filter(None, yaml_blocks.document_starts(text)) if self._may_have_bulk(text) else ()
        )
        for start, end in pairwise([0, *starts, size]):
            if value := self._skim(text[start:end]):
                yield value, at_line(source.place, line)
            else:
                yield from self._values.parse(text[start:end], line)
            line += text.count("\n", start, end)
        source.drop(size)

    def _list_start(self) -> yaml_blocks.ListStart | None:
        start = yaml_blocks.list_start(self._source.window)
        with suppress(InputError, ValueError):
            if start and start.head:
                [(value, _)] = self._values.parse(f"{start.head}items: []\n", 1)
                return start if isinstance(value, dict) and "items" in value else None
            return start
        return None

    def _long_list(self, start: yaml_blocks.ListStart) -> Iterator[tuple[Any, Locate]]:
        source, first_line = self._source, self._source.lines_before + 1
        source.drop(start.first_item)
        self._values.forget_anchors()
        if start.head is None:
            for item, line, _ in self._items(start.indent):
                yield [item], at_line(source.place, line)
            self._rest(f"{' ' * start.indent}- 0", first_line)
            return
        items = Items(source, self._sieve)
        for found in self._items(start.indent):
            items.add(*found)
        rest = self._rest(f"{start.head}items: []", first_line)
        yield rest | {"items": items.values}, items.locator(first_line)

    def _rest(self, start: str, first_line: int) -> Any:
        """The document to its end, with ``start`` in place of what has been read of it."""
        source = self._source
        while (size := next(yaml_blocks.document_starts(source.window), -1)) < 0:
            if source.ended:
                size = len(source.window)
                break
            source.extend(_marker)
        gap = "\n" * max(1, source.lines_before + 1 - first_line - start.count("\n"))
        value = self._values.parse_part(start + gap + source.window[:size], first_line)
        source.drop(size)
        return value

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
                value = self._skim(text)
                values = [value] if value else self._values.parse_part(text, line)
            except CutShort:  # it was no boundary, but a line of a quoted text
                if not found:
                    raise
                least = yaml_blocks.past_items(source.window, end, len(text), indent) - at
                continue
            yield from ((value, line, len(text) // len(values)) for value in values)
            at, line, least = end, line + text.count("\n"), 0
        source.drop(at)

    def _skim(self, text: str) -> Any:
        """What is needed of a mapping, or of one item, if it is bulk. Otherwise None."""
        bulk = self._sieve.bulk
        if not (bulk and self._may_have_bulk(text)) or yaml_blocks.may_have_anchor(text):
            return None
        skimmed = yaml_blocks.Skimmed(text, bulk.shape)
        with suppress(InputError, ValueError):
            [(value, _)] = self._values.parse(skimmed.text or "", 1)
            [value] = value if isinstance(value, list) else [value]
            if bulk.includes(value) and all(map(self._values.is_complete, skimmed.blocks)):
                return value
        return None

    def _may_have_bulk(self, text: str) -> bool:
        bulk = self._sieve.bulk
        return bool(bulk and len(text) > _WORTH_SKIMMING and any(s in text for s in bulk.signs))


def _marker(text: str) -> int:
    return text.find("\n---")
