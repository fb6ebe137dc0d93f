"""From the text of a flag to its value. Each function is an argparse ``type``."""

from __future__ import annotations

import math
import re
from argparse import ArgumentTypeError
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Literal

from resolver.common.errors import InputError

if TYPE_CHECKING:
    from datetime import datetime

OwnWords = Literal["states", "verdicts"]
"""What a command's ``--fail-on`` takes besides codes, severities and reasons."""

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
_FOREVER = 1e8
"""Three years, in seconds. The timers of the system overflow on much more."""
_UNITS = {"": 1, "k": 1 << 10, "m": 1 << 20, "g": 1 << 30}


def words(text: str) -> list[str]:
    return [word.strip() for word in text.split(",") if word.strip()]


def fail_on_words(text: str, *, own_words: OwnWords | None) -> list[str]:
    from resolver.common.codes import MIGRATION_VERDICTS, STATES, fail_on_word

    also = {"states": STATES, "verdicts": MIGRATION_VERDICTS, None: ()}[own_words]
    return _each_checked(text, partial(fail_on_word, also=also))


def ignored(text: str) -> list[str]:
    from resolver.common.codes import Ignore

    return _each_checked(text, Ignore.parse)


def _each_checked(text: str, check: Callable[[str], object]) -> list[str]:
    try:
        for word in words(text):
            check(word)
    except InputError as error:
        raise ArgumentTypeError(error) from None
    return words(text)


def pin(text: str) -> tuple[str, str]:
    package, _, versions = text.partition("=")
    if not re.fullmatch(r"[^\s<>!~^]+", package) or not versions.strip():
        raise ArgumentTypeError(f"{text!r} is not PKG=RANGE, such as 'etcd=>=0.9.2'")
    return package, versions


def channel(text: str) -> tuple[str, str]:
    package, _, name = text.partition("=")
    if not package or not name.strip():
        raise ArgumentTypeError(f"{text!r} is not PKG=NAME, such as 'etcd=stable'")
    return package, name


def size(text: str) -> int:
    match = re.fullmatch(r"([1-9]\d{0,14}) ?(?:([kmg])i?)?b?", text, re.IGNORECASE)
    if not match:
        raise ArgumentTypeError(f"{text!r} is not a size such as 800MiB or 2GiB")
    return int(match[1]) * _UNITS[(match[2] or "").lower()]


def duration(text: str) -> float:
    """In seconds, from a duration as kubectl takes it or from a number of seconds."""
    seconds, parts = math.nan, re.findall(r"(\d+(?:\.\d+)?)(ms|[hms])", text)
    if parts and "".join(map("".join, parts)) == text:
        seconds = sum(float(number) * _SECONDS[unit] for number, unit in parts)
    with suppress(ValueError):
        seconds = float(text)
    if not seconds >= 0:
        raise ArgumentTypeError(f"{text!r} is not a duration such as 30s, 15m or 1h30m")
    return min(seconds, _FOREVER)


def interval(text: str) -> float:
    if not (seconds := duration(text)):
        raise ArgumentTypeError(f"{text!r} is not a duration above zero")
    return seconds


def positive(text: str) -> int:
    if not re.fullmatch(r"[1-9][0-9]{0,5}", text):
        raise ArgumentTypeError(f"{text!r} is not a positive whole number")
    return int(text)


def time(text: str) -> datetime:
    from datetime import datetime

    try:
        return datetime.fromisoformat(text)
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not a time such as 2026-01-31T12:00:00Z") from None
