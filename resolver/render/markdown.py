"""Pieces of Markdown in which a user's text stays text."""

from __future__ import annotations

import re
from collections.abc import Iterable

from resolver.common.phrases import escape_controls

_MARKUP = re.compile(r"[\\`*_\[\]<>|&#~$!]|^[-+=]|(?<=^\d)[.)](?= )")
_LINKED = re.compile(r"(?<=\w):(?=//)|(?<=www)\.|@(?=\w)")  # or taken for a mention


def text(words: str) -> str:
    escaped = _MARKUP.sub(r"\\\g<0>", escape_controls(words).strip())
    return _LINKED.sub(r"\g<0>&#8203;", escaped)


def block(lines: Iterable[str], language: str = "text", indent: int = 0) -> str:
    """Its fence is longer than any run of backticks in it."""
    lines = list(map(escape_controls, lines))
    longest = max((len(run) for line in lines for run in re.findall("`+", line)), default=0)
    fence = "`" * max(3, longest + 1)
    return "\n".join(" " * indent + line for line in (fence + language, *lines, fence))


def table(headers: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    headers = list(headers)
    lines = (headers, ["---"] * len(headers), *(map(text, row) for row in rows))
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {text(item)}" for item in items)
