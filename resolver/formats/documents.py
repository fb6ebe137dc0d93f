"""From the bytes of a file to its documents, in JSON or YAML."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

from resolver.input import limits
from resolver.input.errors import FieldError, InputError, Path

_BETWEEN_VALUES = re.compile(r"(?:[\s\ufeff]++|(?:#|//).*+|---(?=\s|\Z))*+")
_ESCAPES = re.compile(r"\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f][0-9a-f]{2})", re.IGNORECASE)
_LARGEST_FLOW_YAML = 8 * limits.MIB


class Document(NamedTuple):
    value: Any
    locate: Callable[[Path], tuple[str, str | None]]
    """Gives the file and line of a field, and its spelling there if that is known."""

    def error(self, error: FieldError, subject: str = "") -> InputError:
        place, spelling = self.locate(error.path)
        return InputError(f"{place}: {subject and subject + ': '}{error.describe(spelling)}")

    def child(self, value: Any, *path: str | int) -> Document:
        return Document(value, lambda inner: self.locate((*path, *inner)))


def documents(data: bytes, place: str) -> Iterator[Document]:
    """Every document that is not empty. The items of a top-level list count as documents."""
    for document in _stream(decode(data, place), place):
        if isinstance(document.value, list):
            yield from (document.child(item, i) for i, item in enumerate(document.value) if item)
        elif document.value is not None:
            yield document


def decode(data: bytes, place: str) -> str:
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        cause = "ends in the middle of a character" if error.end >= len(data) else "binary data"
        raise InputError(
            f"{place}: line {line}, byte {error.start}: {cause}; expected UTF-8 or UTF-16 text"
        ) from None
    if (null := text.find("\0")) >= 0:
        raise InputError(f"{place}: line {_line(text, null)}: binary data; expected YAML or JSON")
    return text


def _stream(text: str, place: str) -> Iterator[Document]:
    """Like opm, try JSON on a leading bracket, and YAML if its first two values do not parse."""
    if not text.startswith(("{", "["), _skip(text, 0)):
        yield from _yaml(text, place)
        return
    values = _json(text, place)
    try:
        try:
            first = list(islice(values, 2))
        except json.JSONDecodeError as error:
            if len(text) > _LARGEST_FLOW_YAML:
                raise
            try:
                first = list(_yaml(text, place))
            except InputError:
                if not re.match(r'[\s{\[]*"', text):  # it never was JSON
                    raise
                raise error from None
        yield from first
        yield from values
    except json.JSONDecodeError as error:
        cut = error.pos >= len(text.rstrip()) or error.msg.startswith("Unterminated")
        cause = "it ends too early, as if truncated" if cut else error.msg.removesuffix(" at")
        raise InputError(
            f"{place}: line {error.lineno}, column {error.colno}: not valid JSON: {cause}"
        ) from None


def _yaml(text: str, place: str) -> Iterator[Document]:
    from resolver.formats.yaml_stream import YamlStream  # PyYAML is slow to import

    return (Document(value, locate) for value, locate in YamlStream(text, place))


def _json(text: str, place: str) -> Iterator[Document]:
    def locate(start: int, path: Path) -> tuple[str, None]:
        return f"{place}: line {_line(text, start)}", None

    # Half a surrogate pair cannot be printed, so it is replaced, as Go's decoder does.
    if "\\ud" in text or "\\uD" in text:
        text = _ESCAPES.sub(lambda match: r"\ufffd" if match[1] else match[0], text)
    decoder = json.JSONDecoder()
    start = _skip(text, 0)
    while start < len(text):
        try:
            value, end = decoder.raw_decode(text, start)
        except RecursionError:
            raise limits.too_deep(locate(start, ())[0]) from None
        except json.JSONDecodeError:
            raise
        except ValueError:
            raise json.JSONDecodeError("a number has too many digits", text, start) from None
        brackets = text.count("{", start, end) + text.count("[", start, end)
        if brackets > limits.MAX_DEPTH and is_too_deep(value):
            raise limits.too_deep(locate(start, ())[0])
        yield Document(value, partial(locate, start))
        start = _skip(text, end)


def is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(limits.MAX_DEPTH + 1):
        nested = [item for item in level if isinstance(item, dict | list)]
        if not nested:
            return False
        level = [inner for i in nested for inner in (i.values() if isinstance(i, dict) else i)]
    return True


def _skip(text: str, position: int) -> int:
    match = _BETWEEN_VALUES.match(text, position)
    return match.end() if match else position


def _line(text: str, position: int) -> int:
    return text.count("\n", 0, position) + 1
