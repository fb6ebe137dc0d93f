"""A YAML file, read a document at a time, and a long list an item at a time.

The parts are found by their indentation, without parsing. A quoted text or a flow collection may
continue at any indentation, so each cut is a guess until the text before it has parsed.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

from resolver.common.errors import InputError
from resolver.common.fields import Shape
from resolver.readers.documents.text import Locate, LongList, Sieve, Text, at_line
from resolver.readers.documents.yaml_values import CutShort, YamlValues, may_have_anchor

_WORTH_SKIMMING = 4096  # characters
_GAP = r"(?:[ \t]*+(?:#[^\n]*+)?\r?\n)*+"
_DIRECTIVES = rf"(?:%[^\n]*+\n{_GAP})*+"
_DOCUMENT_START = rf"\ufeff?{_GAP}(?:---[ \t]*+\r?\n{_GAP})?"
_FIRST_ITEM = r"(?P<indent> *)-\s"
_LIST = re.compile(_DOCUMENT_START + _FIRST_ITEM)
_ITEMS = re.compile(rf"^items:(?=\s){_GAP}{_FIRST_ITEM}", re.MULTILINE)
_KEY = re.compile(r""" *+(?P<quote>["']?)(?P<key>\w[\w./-]*+)(?P=quote):(?=\s|\Z)""")
_NOTHING_BESIDE = re.compile(rf"[ \t]*+(?:(?<=\s)#[^\n]*+)?\r?\n{_GAP}")
_NEXT_DOCUMENT = re.compile(rf"\n{_DIRECTIVES}---(?=\s)")


class _ListStart(NamedTuple):
    head: str | None
    """The text before the key ``items``. None if the document is the list itself."""
    first_item: int
    indent: int


def _find_list(text: str) -> _ListStart | None:
    """Where the items begin, if the text is the start of a document that has some.

    An item can be read apart only if it depends on no anchor and no tag before the list.
    """
    if found := _LIST.match(text):
        return _ListStart(None, found.start("indent"), len(found["indent"]))
    if found := _ITEMS.search(text):
        head = text[: found.start()]
        if not may_have_anchor(head) and "%TAG" not in head:
            return _ListStart(head, found.start("indent"), len(found["indent"]))
    return None


def _document_starts(text: str) -> Iterator[int]:
    """The index of each document that begins with ``---``, or of the directives before it."""
    return (found.start() for found in _NEXT_DOCUMENT.finditer(f"\n{text}"))


def _last_document(text: str) -> int:
    """Where the last document begins, with its directives."""
    end = len(text) - 1
    while (end := text.rfind("\n---", 0, end)) >= 0 and not text[end + 4].isspace():
        pass
    start = end + 1
    while end >= 0:
        line = text[(before := text.rfind("\n", 0, end)) + 1 : end].removeprefix("\ufeff")
        if line.startswith("%"):
            start = before + 1
        elif line.strip()[:1] not in ("", "#"):
            break
        end = before
    return start


@cache
def _next_block(indent: int) -> re.Pattern[str]:
    """Matches the line break before a line that is indented no further than this."""
    return re.compile(rf"\n(?= {{0,{indent}}}[^\s#])")


def _starts_item(text: str, at: int, indent: int) -> bool:
    dash = at + indent
    return text.startswith(" " * indent + "-", at) and text[dash + 1 : dash + 2].strip() == ""


def _past_items(text: str, at: int, length: int, indent: int) -> int:
    """Where to look for the next block, after skipping about ``length`` characters of items."""
    end = at + length
    boundary = _next_block(indent)
    while (found := boundary.search(text, at, end)) and _starts_item(text, found.end(), indent):
        at = found.end()
    return at


class _Skimmed:
    """A document that is a mapping, or a list of mappings, with only the keys of a shape.

    ``text`` stands for the document if each of the ``blocks`` is complete by itself.
    """

    def __init__(self, document: str, shape: Shape) -> None:
        self.blocks: list[str] = []
        start = re.match(_DOCUMENT_START, document)
        assert start
        self.blocks.append(start[0])
        self.text = self._collection(document[start.end() :], shape, 0)

    def _collection(self, text: str, shape: Shape, least: int) -> str | None:
        """The skimmed text. None unless it is in block style, with keys indented by ``least``."""
        indent = len(text) - len(text.lstrip(" "))
        if not text.startswith("- ", indent):
            return self._mapping(text, shape, indent) if indent >= least else None
        kept = []
        for item in _split(text, indent, r"-\s"):
            inner = self._mapping(" " * (indent + 1) + item[indent + 1 :], shape, indent + 2)
            if inner is None:
                return None
            kept.append(f"{' ' * indent}-\n{inner}")
        return "".join(kept)

    def _mapping(self, text: str, shape: Shape, indent: int) -> str | None:
        kept = []
        for block in _split(text, indent, r"(?!-\s)[^\s#]"):
            key = _KEY.match(block)
            if not key or key.start("quote") != indent:
                return None
            if key["key"] not in shape:
                self.blocks.append(block)
            else:
                kept.append(self._entry(block, key.end(), shape[key["key"]], indent))
        return "".join(kept) or f"{' ' * indent}{{}}\n"

    def _entry(self, block: str, after_key: int, shape: Shape | None, indent: int) -> str:
        known = len(self.blocks)
        if shape and (below := _NOTHING_BESIDE.match(block, after_key)):
            inner = self._collection(block[below.end() :], shape, indent + 1)
            if inner is not None:
                self.blocks.append(block[: below.end()])
                return block[: below.end()] + inner
        self.blocks[known:] = [block]
        return block


def _split(text: str, indent: int, start: str) -> list[str]:
    """Split before each line that matches ``start`` at this indentation."""
    *ended, last = re.split(rf"\n(?={' ' * indent}{start})", text)
    return [*(f"{part}\n" for part in ended), last]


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
            if size := _last_document(source.window):
                yield from self._documents(size)
            elif source.is_long and (start := self._list_start()):
                yield from self._long_list(start)
            elif source.ended:
                break
            else:
                source.extend(_marker if source.is_long else lambda _: 0)
        yield from self._documents(len(source.window))

    def _documents(self, size: int) -> Iterator[tuple[Any, Locate]]:
        """Yield the documents in the first ``size`` characters of the window, and drop those."""
        source = self._source
        text, line = source.window[:size], source.lines_before + 1
        starts = filter(None, _document_starts(text)) if self._may_have_bulk(text) else ()
        for start, end in pairwise([0, *starts, size]):
            if value := self._skim(text[start:end]):
                yield value, at_line(source.place, line)
            else:
                yield from self._values.parse(text[start:end], line)
            line += text.count("\n", start, end)
        source.drop(size)

    def _list_start(self) -> _ListStart | None:
        start = _find_list(self._source.window)
        with suppress(InputError, ValueError):
            if start and start.head:
                [(value, _)] = self._values.parse(f"{start.head}items: []\n", 1)
                return start if isinstance(value, dict) and "items" in value else None
            return start
        return None

    def _long_list(self, start: _ListStart) -> Iterator[tuple[Any, Locate]]:
        source, first_line = self._source, self._source.lines_before + 1
        source.drop(start.first_item)
        self._values.forget_anchors()
        if start.head is None:
            for item, line, _ in self._items(start.indent):
                yield [item], at_line(source.place, line)
            self._rest(f"{' ' * start.indent}- 0", first_line)
            return
        items = LongList(source, self._sieve)
        for found in self._items(start.indent):
            items.add(*found)
        rest = self._rest(f"{start.head}items: []", first_line)
        yield rest | {"items": items.values}, items.locator(first_line)

    def _rest(self, start: str, first_line: int) -> Any:
        """Parse the rest of the document, with ``start`` in place of the part already read."""
        source = self._source
        while (size := next(_document_starts(source.window), -1)) < 0:
            if source.ended:
                size = len(source.window)
                break
            source.extend(_marker)
        gap = "\n" * max(1, source.lines_before + 1 - first_line - start.count("\n"))
        value = self._values.parse_part(start + gap + source.window[:size], first_line)
        source.drop(size)
        return value

    def _items(self, indent: int) -> Iterator[tuple[Any, int, int]]:
        """Yield each item with its line and its length, and move the window past the list."""
        source, boundary = self._source, _next_block(indent)
        at, line, least = 0, source.lines_before + 1, 0
        while _starts_item(source.window, at, indent):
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
            except CutShort:  # the cut was inside a quoted text
                if not found:
                    raise
                least = _past_items(source.window, end, len(text), indent) - at
                continue
            yield from ((value, line, len(text) // len(values)) for value in values)
            at, line, least = end, line + text.count("\n"), 0
        source.drop(at)

    def _skim(self, text: str) -> Any:
        """The needed part of a mapping or of one item, if that is Bulk. Otherwise None."""
        bulk = self._sieve.bulk
        if not (bulk and self._may_have_bulk(text)) or may_have_anchor(text):
            return None
        skimmed = _Skimmed(text, bulk.shape)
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
