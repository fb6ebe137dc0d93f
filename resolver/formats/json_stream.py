"""JSON values back to back, read within limits."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from resolver.formats.text import Text
from resolver.input import limits
from resolver.input.errors import InputError, Path

_BETWEEN_VALUES = re.compile(r"(?:[\s\ufeff]++|(?:#|//).*+|---(?=\s|\Z))*+")
_ESCAPES = re.compile(r"\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f][0-9a-f]{2})", re.IGNORECASE)
_LONGEST_TOKEN = 16  # an error this near the end of the window may be only the window's end
_DECODER = json.JSONDecoder()

Locate = Callable[[Path], tuple[str, str | None]]


class NotJson(InputError):
    pass


def json_values(text: Text) -> Iterator[tuple[Any, Locate]]:
    end = 0
    while True:
        start = skip_between(text.window, end)
        found = _value_at(text, start) if start < len(text.window) else None
        if found:
            value, end = found
            yield value, partial(_locate, text.place, text.window, text.lines_before, start)
        elif text.ended:
            return
        else:
            text.drop(end)
            text.extend(
                _find_boundary if len(text.window) > limits.MIB else _anywhere, 2 * len(text.window)
            )
            end = 0


def skip_between(text: str, position: int) -> int:
    match = _BETWEEN_VALUES.match(text, position)
    return match.end() if match else position


def is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(limits.MAX_DEPTH + 1):
        nested = [item for item in level if isinstance(item, dict | list)]
        if not nested:
            return False
        level = [inner for i in nested for inner in (i.values() if isinstance(i, dict) else i)]
    return True


def _value_at(text: Text, start: int) -> tuple[Any, int] | None:
    """The value and its end. None if it goes on beyond the window."""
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
            raise _not_json(text, error.pos, "it ends too early, as if truncated") from None
        raise _not_json(text, error.pos, error.msg.removesuffix(" at")) from None
    except ValueError:
        raise _not_json(text, start, "a number has too many digits") from None
    if end - start > 2 * limits.MAX_DEPTH:
        brackets = window.count("{", start, end) + window.count("[", start, end)
        if brackets > limits.MAX_DEPTH and is_too_deep(value):
            raise limits.too_deep(f"{text.place}: line {text.position(start)[0]}")
    # Half a surrogate pair cannot be printed, so it is replaced, as Go's decoder does.
    if window.find("\\ud", start, end) >= 0 or window.find("\\uD", start, end) >= 0:
        value = json.loads(_ESCAPES.sub(lambda m: r"\ufffd" if m[1] else m[0], window[start:end]))
    return value, end


def _not_json(text: Text, index: int, cause: str) -> NotJson:
    line, column = text.position(index)
    return NotJson(f"{text.place}: line {line}, column {column}: not valid JSON: {cause}")


def _locate(place: str, window: str, lines_before: int, start: int, path: Path) -> tuple[str, None]:
    line = lines_before + window.count("\n", 0, start) + 1
    return f"{place}: line {line}", None


def _anywhere(text: str) -> int:
    return 0


def _find_boundary(text: str) -> int:
    """A large value is parsed again only once another seems to follow it."""
    places = (text.find(sign) for sign in ("\n{", "}{", "} {"))
    return min((place for place in places if place >= 0), default=-1)
