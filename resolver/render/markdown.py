"""Printing a Page as Markdown, in which a user's text stays text."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import assert_never

from resolver.common.phrases import escape_controls
from resolver.render.page import (
    Block,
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
)

_MARKUP = re.compile(r"[\\`*_\[\]<|&#~$!]|(?<! -)>|^[-+=]|(?<=^\d)[.)](?= )")
_LINKED = re.compile(r"(?<=\w):(?=//)|(?<=www)\.|@(?=\w)")  # or taken for a mention


def as_markdown(page: Page) -> str:
    blocks = [block for section in page.sections for block in section]
    blocks += [] if any(isinstance(block, Warnings) for block in blocks) else [Warnings()]
    parts = [f"# {_text(page.title)}"] if page.title else []
    parts += (_spans([Span(text, "bold")]) for text in (page.summary, page.lateness))
    parts += (_block(block, page) for block in blocks)
    return "\n\n".join(filter(None, parts))


def _block(block: Block, page: Page) -> str:
    heading = "##" if page.title else "####"
    match block:
        case Heading(text):
            return f"{heading} {_text(text)}"
        case Paragraph(spans, indent):
            return ("- " if indent else "") + _spans(spans)
        case Tree(message, style):
            headline, *causes = message.split("\n")
            tree = _fenced([cause.removeprefix("  ") for cause in causes], "text")
            return f"{_spans([Span(headline, style)])}\n\n{tree}".strip()
        case Commands(lines, language):
            return _fenced(lines, language)
        case Task(number, lines, commands):
            lead = f"{number}. "
            text = f"\\\n{' ' * len(lead)}".join(_spans([span]) for span in lines)
            return f"{lead}{text}\n\n{_fenced(commands, 'sh', len(lead))}".strip()
        case Table(headers, rows):
            size = len(rows[0]) - (bool(headers) and not headers[-1])
            names = [header.capitalize().replace("openshift", "OpenShift") for header in headers]
            cells = ([_text(cell.text) for cell in row] for row in rows)
            every = (names or [""] * size, ["---"] * size, *cells)
            return "\n".join(f"| {' | '.join(row[:size])} |" for row in every)
        case Picture(lines):
            return _fenced(lines, "mermaid")
        case Warnings():
            bullets = "\n".join(f"- {_text(one)}" for one in page.warnings)
            return bullets and f"{heading} Warnings\n\n{bullets}"
        case _:
            assert_never(block)


def _spans(spans: Sequence[Span]) -> str:
    pairs = ((_text(text), "**" * ("bold" in style)) for text, style in spans)
    return " ".join(f"{mark}{text}{mark}" for text, mark in pairs if text)


def _text(words: str) -> str:
    escaped = _MARKUP.sub(r"\\\g<0>", escape_controls(words).strip())
    return _LINKED.sub(r"\g<0>&#8203;", escaped)


def _fenced(lines: Iterable[str], language: str, indent: int = 0) -> str:
    """The fence is longer than any run of backticks inside. With no lines there is none."""
    lines = list(map(escape_controls, lines))
    longest = max((len(run) for line in lines for run in re.findall("`+", line)), default=0)
    fence = "`" * max(3, longest + 1)
    return "\n".join(" " * indent + line for line in (fence + language, *lines, fence) if lines)
