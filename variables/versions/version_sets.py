"""What both dialects parse into."""

from __future__ import annotations

from collections.abc import Callable

from variables.versions.semantic import Key, Version, parse_version

Test = Callable[[Key], bool]
Alternatives = list[list[Test]]
"""A version is in the range if it passes every test of some alternative."""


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
