"""The request dialect: ranges as Masterminds/semver 3.4 reads them."""

from __future__ import annotations

import re
from typing import NamedTuple

from variables.versions.semantic import FINAL, Alternatives, KeyTest, Version, parse_version

_NUMBER = r"[0-9xX*]+"
_TAGS = r"[0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*"
_VERSION = rf"v?{_NUMBER}(?:\.{_NUMBER}){{0,2}}(?:-{_TAGS})?(?:\+{_TAGS})?"
_SIGN = r"!=|>=|=>|<=|=<|~>|[=><~^]|"
_TERM = re.compile(rf"\s*({_SIGN})\s*({_VERSION})(?:\s*,(?=\s*\S)|\s+|$)")
_HYPHEN = re.compile(rf"({_VERSION})\s+-\s+({_VERSION})")
_LONGEST = 1024


class _Bound(NamedTuple):
    """A version whose components after the first ``given`` are wildcards, read as zero."""

    version: Version
    given: int


def parse(text: str) -> Alternatives:
    if len(text) > _LONGEST:
        raise ValueError(f"it is longer than {_LONGEST} characters")
    return [_alternative(part) for part in _HYPHEN.sub(r" >=\1, <=\2 ", text).split("||")]


def bounds(text: str) -> list[Version]:
    """The versions that a valid range names."""
    return [_bound(found).version for found in re.findall(_VERSION, text)]


def _alternative(text: str) -> list[KeyTest]:
    terms: list[tuple[str, _Bound]] = []
    position = 0
    while position < len(text) or not terms:
        match = _TERM.match(text, position)
        if not match:
            rest = text[position:].strip()
            raise ValueError(f"{rest!r} is not a comparison" if rest else "a version is missing")
        terms.append((match[1], _bound(match[2])))
        position = match.end()
    tests = [_test(sign, bound) for sign, bound in terms]
    if all(bound.version.key[3] == FINAL for _, bound in terms):  # pre-releases only on request
        tests.append(lambda key: bool(key[3] == FINAL))
    return tests


def _bound(text: str) -> _Bound:
    core, dash, prerelease = text.removeprefix("v").partition("+")[0].partition("-")
    numbers: list[int] = []
    for part in core.split("."):
        if part in ("x", "X", "*"):
            break
        if not part.isdigit():
            raise ValueError(f"{text!r} is not a version")
        numbers.append(int(part))
    padded = ".".join(map(str, [*numbers, 0, 0, 0][:3]))
    return _Bound(parse_version(padded + dash + prerelease), len(numbers))


def _test(sign: str, bound: _Bound) -> KeyTest:
    low, given = bound.version.key, bound.given
    if sign in (">=", "=>"):
        return lambda key: key >= low
    if sign == "<":
        return lambda key: key < low
    if sign == ">":
        width = given if given in (1, 2) else 4
        return lambda key: key[:width] > low[:width]
    if sign in ("<=", "=<"):
        width = {0: 2, 3: 4}.get(given, given)
        return lambda key: key[:width] <= low[:width]
    if sign == "!=":
        if given == 2:
            return lambda key: key[:2] != low[:2] or key[3] != low[3]
        width = 1 if given == 1 else 4
        return lambda key: key[:width] != low[:width]
    fixed = _fixed_components(sign, bound)
    return lambda key: key >= low and key[:fixed] == low[:fixed]


def _fixed_components(sign: str, bound: _Bound) -> int:
    """How many leading components ``^``, ``~`` or ``=`` hold still."""
    (major, minor, patch, _), given = bound.version.key, bound.given
    if sign == "^":
        return 1 if major or given == 1 else 2 if minor or given == 2 else 3
    if given == 3 and sign in ("", "="):
        return 4
    if given in (0, 3) and not (major or minor or patch):
        return 0
    return min(given, 2)
