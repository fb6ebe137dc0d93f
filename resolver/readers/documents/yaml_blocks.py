"""Finding the parts of YAML in block style by their indentation, without parsing them.

A quoted text or a flow collection may go on at any indentation. So each cut is only a guess, until
the parser has found that the text before it is complete.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from resolver.common.fields import Shape

_GAP = r"(?:[ \t]*+(?:#[^\n]*+)?\r?\n)*+"
_DIRECTIVES = rf"(?:%[^\n]*+\n{_GAP})*+"
_DOCUMENT_START = rf"\ufeff?{_GAP}(?:---[ \t]*+\r?\n{_GAP})?"
_FIRST_ITEM = r"(?P<indent> *)-\s"
_LIST = re.compile(_DOCUMENT_START + _FIRST_ITEM)
_ITEMS = re.compile(rf"^items:(?=\s){_GAP}{_FIRST_ITEM}", re.MULTILINE)
_ANCHOR = re.compile(r"&(?<=[\s\[{,:?]&)[\w-]++(?=[\s,\]}:?%@`]|\Z)")
_KEY = re.compile(r""" *+(?P<quote>["']?)(?P<key>\w[\w./-]*+)(?P=quote):(?=\s|\Z)""")
_NOTHING_BESIDE = re.compile(rf"[ \t]*+(?:(?<=\s)#[^\n]*+)?\r?\n{_GAP}")
_NEXT_DOCUMENT = re.compile(rf"\n{_DIRECTIVES}---(?=\s)")


class ListStart(NamedTuple):
    head: str | None
    """What comes before the key ``items``. None if the document is the list itself."""
    first_item: int
    indent: int


def list_start(text: str) -> ListStart | None:
    """Where the items begin, if the text is the start of a document that has some.

    An item can be read apart only if it depends on no anchor and no tag before the list.
    """
    if found := _LIST.match(text):
        return ListStart(None, found.start("indent"), len(found["indent"]))
    if found := _ITEMS.search(text):
        head = text[: found.start()]
        if not may_have_anchor(head) and "%TAG" not in head:
            return ListStart(head, found.start("indent"), len(found["indent"]))
    return None


def document_starts(text: str) -> Iterator[int]:
    """Where each document begins that has a marker, with its directives."""
    return (found.start() for found in _NEXT_DOCUMENT.finditer(f"\n{text}"))


def last_document(text: str) -> int:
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
def next_block(indent: int) -> re.Pattern[str]:
    """Matches the line break before a line that is indented no further than this."""
    return re.compile(rf"\n(?= {{0,{indent}}}[^\s#])")


def starts_item(text: str, at: int, indent: int) -> bool:
    dash = at + indent
    return text.startswith(" " * indent + "-", at) and text[dash + 1 : dash + 2].strip() == ""


def past_items(text: str, at: int, length: int, indent: int) -> int:
    """Where to look for the next block, so that about ``length`` of items are passed over."""
    end = at + length
    while (found := next_block(indent).search(text, at, end)) and starts_item(
        text, found.end(), indent
    ):
        at = found.end()
    return at


def may_have_anchor(text: str) -> bool:
    return bool(_ANCHOR.search(text))


class Skimmed:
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
        """None unless it is in block style, and a mapping's keys are indented by ``least``."""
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
    """Before each line that has that start at that indentation."""
    *ended, last = re.split(rf"\n(?={' ' * indent}{start})", text)
    return [*(f"{part}\n" for part in ended), last]
