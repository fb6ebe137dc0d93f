"""The catalog dialect: ranges as blang/semver v4 reads them, surprises included."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Iterator
from functools import lru_cache, partial

from variables.versions.semantic import Alternatives, Key, parse_version

Comparison = tuple[Callable[[Key, Key], bool], Key]

# The bound is the left operand, so each comparison is the mirror image of its sign.
_COMPARISONS = {
    **dict.fromkeys(("", "=", "=="), operator.eq),
    **dict.fromkeys(("!", "!="), operator.ne),
    ">": operator.lt,
    ">=": operator.le,
    "<": operator.gt,
    "<=": operator.ge,
}
_WORD = re.compile(r"(?:[<>=] *|[^ ])+")  # a space after an operator does not end the word
_SIGN_AND_VERSION = re.compile(r"(\D*)(\d.*)", re.DOTALL)


def parse(text: str) -> Alternatives:
    return [[partial(test, bound) for test, bound in some] for some in comparisons(text)]


@lru_cache(maxsize=1 << 15)
def comparisons(text: str) -> list[list[Comparison]]:
    """A version is in the range if it passes every comparison of some list."""
    alternatives: list[list[Comparison]] = [[]]
    for word in _words(text):
        if word == "||":
            alternatives.append([])
        else:
            alternatives[-1].extend(_checked(word, *pair) for pair in _comparisons(word))
    if not all(alternatives):
        raise ValueError("a version is missing")
    return alternatives


def surprise(text: str) -> str | None:
    """For a range that parses: the part that is not read as its author must have meant it."""
    dropped = [word for word in _WORD.findall(text) if len(word) == 1]
    if dropped:
        return f"{dropped[0]!r} is ignored, so all the other parts must hold at once"
    for word in _words(text):
        if "x" in word:
            sign, version = _split(word)
            flawed = sign not in _COMPARISONS or sign.startswith("!")
            shortened = ".x.x" in version and sign not in (">=", "<")
            rewritten = ".x" in version and not version.endswith(".x")
            if flawed or shortened or rewritten:
                read = " ".join(f"{sign or '='}{bound}" for sign, bound in _comparisons(word))
                return f"{word!r} is read as {read!r}"
    return None


def _words(text: str) -> list[str]:
    return [word.replace(" ", "") for word in _WORD.findall(text) if len(word) > 1]


def _split(word: str) -> tuple[str, str]:
    match = _SIGN_AND_VERSION.fullmatch(word)
    if not match:
        raise ValueError(f"{word!r} has no version")
    return match[1].strip(), match[2]


def _comparisons(word: str) -> Iterator[tuple[str, str]]:
    """The plain comparisons that a word stands for. Any ``x`` makes it a wildcard."""
    sign, version = _split(word)
    if "x" not in word:
        yield sign, version
        return
    low = version.replace(".x.x", ".x", 1).replace(".x", ".0", 1)
    if low.count(".") == 1:
        low += ".0"
    high = _above_wildcard(version, low)
    if sign in ("", "=", "=="):
        yield from ((">=", low), ("<", high))
    elif sign in ("!", "!="):
        yield from (("<", low), (">=", high))
    else:
        bounds = {">": (">=", high), ">=": (">=", low), "<": ("<", low), "<=": ("<", high)}
        yield bounds.get(sign, ("", low))


def _above_wildcard(version: str, low: str) -> str:
    """The first version past the wildcard; empty, which fails later, if there is none."""
    parts, place = low.split("."), version.count(".") - 1
    if not version.endswith(".x") or place > 1 or not parts[place].isdecimal():
        return ""
    parts[place] = str(int(parts[place]) + 1)
    return ".".join(parts)


def _checked(word: str, sign: str, version: str) -> Comparison:
    if sign not in _COMPARISONS:
        raise ValueError(f"{sign!r} in {word!r} is not a comparison")
    try:
        return _COMPARISONS[sign], parse_version(version).key
    except ValueError:
        raise ValueError(f"{word!r} does not end in a version such as 1.2.3") from None
