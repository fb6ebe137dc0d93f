"""Finding the parts of YAML in block style by their indentation, without parsing them.

A quoted text may go on at any indentation. So what is cut here is only a guess, until it parses.
"""

from __future__ import annotations

import re
from functools import cache
from typing import NamedTuple

from resolver.input.fields import Shape

_GAP = r"(?:[ \t]*+(?:#[^\n]*+)?\r?\n)*+"
_FIRST_ITEM = r"(?P<indent> *)-\s"
_LIST = re.compile(rf"\ufeff?{_GAP}(?:---[ \t]*+\r?\n{_GAP})?{_FIRST_ITEM}")
_ITEMS = re.compile(rf"^items:(?=\s){_GAP}{_FIRST_ITEM}", re.MULTILINE)
_ANCHOR = re.compile(r"&(?<=[\s\[{,]&)([\w-]+)(?=\s)")


class ListStart(NamedTuple):
    head: str | None
    """What comes before the key ``items``. None if the document is the list itself."""
    first_item: int
    indent: int


def list_start(text: str) -> ListStart | None:
    """Where the items begin, if the document that the text starts with has some."""
    if found := _LIST.match(text):
        return ListStart(None, found.start("indent"), len(found["indent"]))
    if (found := _ITEMS.search(text)) and not anchors(head := text[: found.start()]):
        return ListStart(head, found.start("indent"), len(found["indent"]))
    return None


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


def anchors(text: str) -> list[str]:
    """The names that it may define."""
    return _ANCHOR.findall(text)


def skimmed(text: str, shape: Shape) -> str:
    """The mapping, or each of a list of mappings, with only the keys of the shape."""
    indent = len(text) - len(text.lstrip(" "))
    if text.startswith("- ", indent):
        items = (" " * (indent + 2) + item[indent + 2 :] for item in _split(text, indent, "- "))
        return "".join(f"{' ' * indent}-\n{skimmed(item, shape)}" for item in items)
    kept = []
    for block in _split(text, indent, r"[^\s#-]"):
        if (key := block[: block.find(":")].strip(" \"'")) in shape:
            line, _, below = block.partition("\n")
            inner = shape[key] if line.rstrip().endswith(":") else None
            kept.append(f"{line}\n{skimmed(below, inner) if inner else below}\n")
    return "".join(kept)


def _split(text: str, indent: int, start: str) -> list[str]:
    return re.split(rf"\n(?={' ' * indent}{start})", text)
