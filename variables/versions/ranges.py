"""Version ranges, in the dialect of catalogs and in the dialect of requests."""

from __future__ import annotations

import operator
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Literal

from variables.versions import blang, masterminds
from variables.versions.semantic import Alternatives, Key, Version, parse_version

Dialect = Literal["catalog", "request"]


class Range:
    """A set of versions. ``str`` gives the text that it was parsed from."""

    __slots__ = ("_alternatives", "_text")

    def __init__(self, text: str, alternatives: Alternatives) -> None:
        self._text = text
        self._alternatives = alternatives

    def contains(self, version: str) -> bool:
        """Whether the version is in the range. Raises ValueError if it is not semver."""
        if not isinstance(version, Version):
            version = parse_version(version)
        if not version:
            return False
        key = version.key
        for tests in self._alternatives:
            for test in tests:
                if not test(key):
                    break
            else:
                return True
        return False

    def __str__(self) -> str:
        return self._text

    def __repr__(self) -> str:
        return f"Range({self._text!r})"


@lru_cache(maxsize=1 << 15)
def parse_range(text: str, dialect: Dialect = "catalog") -> Range:
    """Parse a range as OLM does. Raises ValueError with the cause."""
    if dialect == "catalog":
        return Range(text, blang.parse(text))
    if dialect == "request":
        return Range(text, masterminds.parse(text))
    raise ValueError(f"the dialect is 'catalog' or 'request', not {dialect!r}")


@lru_cache(maxsize=1 << 15)
def range_or_none(text: str) -> Range | None:
    """A catalog range, or None if it does not parse."""
    try:
        return parse_range(text, "catalog")
    except ValueError:
        return None


def bits_in(text: str, keys: Sequence[Key]) -> int:
    """Which of the sorted keys of known versions a catalog range has: bit i for ``keys[i]``."""
    found, every = 0, (1 << len(keys)) - 1
    for alternative in blang.comparisons(text) if range_or_none(text) else ():
        bits = every
        for test, bound in alternative:
            lower, no_higher = (
                (1 << bisect_left(keys, bound)) - 1,
                (1 << bisect_right(keys, bound)) - 1,
            )
            bits &= _PASSING[test](lower, no_higher)
        found |= bits
    return found


# The bound is the left operand of each test.
_PASSING: dict[object, Callable[[int, int], int]] = {
    operator.gt: lambda lower, no_higher: lower,
    operator.ge: lambda lower, no_higher: no_higher,
    operator.le: lambda lower, no_higher: ~lower,
    operator.lt: lambda lower, no_higher: ~no_higher,
    operator.eq: lambda lower, no_higher: no_higher & ~lower,
    operator.ne: lambda lower, no_higher: lower | ~no_higher,
}


def has_higher(text: str, version: Version) -> bool:
    """Whether a range of the request dialect has a version above this one.

    If it has, one of them is at or just above one of its bounds, or just above this version.
    """
    wanted = parse_range(text, "request")
    edges = [*masterminds.bounds(text), version] if version else []
    above = (
        parse_version(f"{major}.{minor}.{patch}")
        for x, y, z, _ in (edge.key for edge in edges)
        for major, minor, patch in ((x, y, z), (x, y, z + 1), (x, y + 1, 0), (x + 1, 0, 0))
    )
    return any(one.key > version.key and wanted.contains(one) for one in (*edges, *above))
