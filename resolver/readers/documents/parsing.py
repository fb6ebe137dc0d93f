"""From the bytes of a file to its documents, in JSON or YAML."""

from __future__ import annotations

import itertools
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any, NamedTuple

from resolver.common import limits
from resolver.common.errors import FieldError, InputError
from resolver.readers.documents.text import Locate, LongList, Sieve, Text, at_line
from resolver.readers.transport.files import File
from variables.model.catalog import Place

_BETWEEN_VALUES = re.compile(r"(?:[\s\ufeff]++|(?:#|//).*+|---(?=\s|\Z))*+")
_ESCAPES = re.compile(r"\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f][0-9a-f]{2})", re.IGNORECASE)
_LONGEST_TOKEN = 16  # an error this close to the window's end may be only a cut token
_DECODER = json.JSONDecoder()
_TRUNCATED = "it ends too early, as if truncated"
_JSON_OR_NOTHING = re.compile(r'[\s{\[]++"|[\s{}\[\]/-]*+\Z')
_SPACE = re.compile(r"[ \t\r\n]*+")
_PARSED_AGAIN = 16 * limits.MIB  # up to this size, parse an item whenever the window doubles


class NotJson(InputError):
    pass


def json_values(text: Text, sieve: Sieve) -> Iterator[tuple[Any, Locate]]:
    """Yield each value. Each item of a long top-level list comes as a list of its own.

    Stops at a ``---`` that no JSON follows, and leaves the window at that line.
    """
    end, line = 0, text.lines_before + 1  # the line of the index ``end``
    while True:
        start = skip_between(text.window, end)
        marker = text.window.rfind("\n---", end, start)
        if marker >= 0 and not _JSON_OR_NOTHING.match(text.window, start):
            text.drop(marker + 1)
            return
        found = _value_at(text, start) if start < len(text.window) else None
        if found:
            line += text.window.count("\n", end, start)
            value, end = found
            _check_depth(text, value, start, end)
            yield value, at_line(text.place, line)
            line += text.window.count("\n", start, end)
        elif text.ended:
            text.drop(len(text.window))
            return
        elif end:
            text.drop(end)
            end = 0
        elif text.is_long and text.window.startswith(("[", "{"), start):
            long = _LongValue(text, start)
            yield from long.read(sieve)
            end, line = long.at, text.position(long.at)[0]
        else:
            text.extend(_find_boundary if text.is_long else _anywhere)


class _LongValue:
    """A list or an object that goes on beyond the window, read a member at a time."""

    def __init__(self, text: Text, start: int) -> None:
        self.at = start
        self._text = text
        self._line = text.position(start)[0]
        self._held = 0

    def read(self, sieve: Sieve) -> Iterator[tuple[Any, Locate]]:
        text, first_line = self._text, self._line
        if self._next() == "[":
            for item, line, length in self._items():
                _check_depth(text, item, self.at - length, self.at)
                yield [item], at_line(text.place, line)
            return
        value, items = {}, LongList(text, sieve)
        for count in self._members("}"):
            if self._next() != '"':
                raise self._error("Expecting property name enclosed in double quotes")
            key = self._held_value()
            self._take(":", "Expecting ':' delimiter")
            if key == "items" and self._next() == "[":
                items = LongList(text, sieve)
                for found in self._items():
                    items.add(*found)
                value[key] = items.values
            else:
                value[key] = self._held_value()
            limits.check_density(text.place, count, self._held)
        if _is_too_deep(value):
            raise limits.too_deep(f"{text.place}: line {first_line}")
        yield value, items.locator(first_line)

    def _items(self) -> Iterator[tuple[Any, int, int]]:
        """Yield each item with its line and its length."""
        for _ in self._members("]"):
            self._next()
            line, (item, length) = self._line, self._value()
            yield item, line, length

    def _members(self, closing: str) -> Iterator[int]:
        """Consume the punctuation, and yield once for each member, which the caller reads."""
        self.at += 1
        for count in itertools.count():
            if self._next() == closing:
                break
            if count:
                self._take(",", "Expecting ',' delimiter")
            yield count
        self.at += 1

    def _held_value(self) -> Any:
        value, length = self._value()
        self._held += length
        if self._held > self._text.limit:
            raise limits.too_large(self._text.place, self._text.limit)
        return value

    def _value(self) -> tuple[Any, int]:
        self._next()
        text = self._text
        while not (found := _value_at(text, self.at)):
            self._forget()
            size = len(text.window)
            text.extend(_find_boundary if size > _PARSED_AGAIN else _anywhere, 2 * size)
        length = found[1] - self.at
        self._go_to(found[1])
        return found[0], length

    def _take(self, sign: str, cause: str) -> None:
        if self._next() != sign:
            raise self._error(cause)
        self.at += 1

    def _next(self) -> str:
        """Peek at the next character that is no space. A run of spaces counts to the limit."""
        text = self._text
        while (end := _skip(_SPACE, text.window, self.at)) == len(text.window):
            if text.ended:
                raise _not_json(text, end, _TRUNCATED)
            self._forget()
            text.extend(_anywhere, 2 * len(text.window))
        self._go_to(end)
        return text.window[end]

    def _go_to(self, place: int) -> None:
        self._line += self._text.window.count("\n", self.at, place)
        self.at = place

    def _forget(self) -> None:
        self._text.drop(self.at)
        self.at = 0

    def _error(self, cause: str) -> NotJson:
        return _not_json(self._text, self.at, cause)


def skip_between(text: str, position: int) -> int:
    return _skip(_BETWEEN_VALUES, text, position)


def _skip(pattern: re.Pattern[str], text: str, position: int) -> int:
    match = pattern.match(text, position)
    return match.end() if match else position


def _is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(limits.MAX_DEPTH + 1):
        nested = [item for item in level if isinstance(item, dict | list)]
        if not nested:
            return False
        level = [inner for i in nested for inner in (i.values() if isinstance(i, dict) else i)]
    return True


def _value_at(text: Text, start: int) -> tuple[Any, int] | None:
    """The value and the index of its end. None if the value continues beyond the window."""
    window = text.window
    try:
        value, end = _DECODER.raw_decode(window, start)
    except RecursionError:
        raise limits.too_deep(f"{text.place}: line {text.position(start)[0]}") from None
    except json.JSONDecodeError as error:
        is_open = error.msg.startswith("Unterminated")
        if not text.ended and (is_open or error.pos + _LONGEST_TOKEN >= len(window)):
            return None
        if is_open or error.pos >= len(window.rstrip()):
            raise _not_json(text, error.pos, _TRUNCATED) from None
        raise _not_json(text, error.pos, error.msg.removesuffix(" at")) from None
    except ValueError:
        raise _not_json(text, start, "a number has too many digits") from None
    if end + _LONGEST_TOKEN >= len(window) and not text.ended:  # a number may go on
        return None
    # Half a surrogate pair cannot be printed, so it is replaced, as Go's decoder does.
    if window.find("\\ud", start, end) >= 0 or window.find("\\uD", start, end) >= 0:
        value = json.loads(_ESCAPES.sub(lambda m: r"\ufffd" if m[1] else m[0], window[start:end]))
    return value, end


def _check_depth(text: Text, value: Any, start: int, end: int) -> None:
    if end - start > 2 * limits.MAX_DEPTH:
        brackets = text.window.count("{", start, end) + text.window.count("[", start, end)
        if brackets > limits.MAX_DEPTH and _is_too_deep(value):
            raise limits.too_deep(f"{text.place}: line {text.position(start)[0]}")


def _not_json(text: Text, index: int, cause: str) -> NotJson:
    line, column = text.position(index)
    return NotJson(f"{text.place}: line {line}, column {column}: not valid JSON: {cause}")


def _anywhere(text: str) -> int:
    return 0


def _find_boundary(text: str) -> int:
    """Where another value seems to begin. A large value is parsed again only then."""
    places = (text.find(sign) for sign in ("\n{", "}{", "} {"))
    return min((place for place in places if place >= 0), default=-1)


_WHOLE = Sieve()


class Document(NamedTuple):
    value: Any
    locate: Locate

    def error(self, error: FieldError, subject: str = "") -> InputError:
        place, spelling = self.locate(error.path)
        return InputError(f"{place}: {subject and subject + ': '}{error.describe(spelling)}")

    @contextmanager
    def reading(self) -> Iterator[Any]:
        """Yields the value, and turns a FieldError into an InputError with the file and line."""
        try:
            yield self.value
        except FieldError as error:
            raise self.error(error) from None

    def place(self, *path: str | int) -> Place:
        return self.locate(path)[0]

    def replaced(self, value: Any) -> Document:
        """A value that was derived from this document. Its errors point to the document's start."""
        return Document(value, lambda _: self.locate(()))

    def child(self, value: Any, *path: str | int) -> Document:
        return Document(value, lambda inner: self.locate((*path, *inner)))


def documents_in(file: File, sieve: Sieve = _WHOLE) -> Iterator[Document]:
    """Every document that is not empty. The items of a top-level list count as documents."""
    return _documents(Text(file.chunks(), file.place, file.limit), sieve)


def mappings_in(files: Iterable[File]) -> list[Document]:
    return [d for file in files for d in documents_in(file) if isinstance(d.value, dict)]


def documents(data: bytes, place: str) -> Iterator[Document]:
    return _documents(Text([data], place, limits.MAX_SIZE + len(data)), _WHOLE)


def decode(data: bytes, place: str) -> str:
    return Text([data], place, len(data)).window


def _documents(text: Text, sieve: Sieve) -> Iterator[Document]:
    for count, document in enumerate(map(Document._make, _values(text, sieve))):
        if count > limits.MANY:
            limits.check_density(text.place, count, text.bytes_read)
        if isinstance(document.value, list):
            yield from (document.child(item, i) for i, item in enumerate(document.value) if item)
        elif document.value is not None:
            yield document


def _values(text: Text, sieve: Sieve) -> Iterator[tuple[Any, Locate]]:
    """Like opm, try JSON on a leading bracket, and YAML if its first two values do not parse."""
    if not text.window.startswith(("{", "["), skip_between(text.window, 0)):
        yield from _yaml(text, sieve)
        return
    if not text.ended:
        text.extend(lambda _: 0)
    values = json_values(text, sieve)
    try:
        first = list(islice(values, 2))
    except NotJson as error:
        if not text.is_at_start:
            raise
        is_json, values = re.match(r'[\s{\[]*"', text.window), _yaml(text, sieve)
        try:
            first = list(values if text.ended else islice(values, 1))
        except InputError:
            if not is_json:
                raise
            raise error from None
    yield from first
    yield from values
    if text.window.startswith("---"):
        yield from _yaml(text, sieve)


def _yaml(text: Text, sieve: Sieve) -> Iterator[tuple[Any, Locate]]:
    from resolver.readers.documents.yaml_stream import YamlStream  # PyYAML is slow to import

    return iter(YamlStream(text, sieve))
