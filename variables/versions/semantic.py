"""Semantic versions, parsed once and then compared as tuples."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any

Key = tuple[Any, ...]
KeyTest = Callable[[Key], bool]
Alternatives = list[list[KeyTest]]
"""A parsed range: a version is in it if it passes every test of some alternative."""

FINAL: Key = (1,)
"""Takes the place of the pre-release in a version that has none, and sorts above any."""

_PLAIN = re.compile(r"\.".join(["(0|[1-9][0-9]{0,18})"] * 3))
_RELEASE = re.compile(r"(?:0|[1-9]\d*|\d*[A-Za-z-][0-9A-Za-z-]*)(?:\.(?!$)|$)", re.ASCII)
_LONGEST_RELEASE = 20


class Version(str):
    """A version's text, which ``<`` and ``>`` compare by semver precedence.

    Equality is that of the text. Precedence ignores build metadata.
    """

    __slots__ = ("key",)
    key: Key
    """(major, minor, patch, pre-release), which sorts by precedence."""

    def __new__(cls, text: str) -> Version:
        version = str.__new__(cls, text)
        version.key = _precedence(text) if text else ()
        return version

    def __lt__(self, other: str) -> bool:
        return self.key < _key_of(other)

    def __le__(self, other: str) -> bool:
        return self.key <= _key_of(other)

    def __gt__(self, other: str) -> bool:
        return self.key > _key_of(other)

    def __ge__(self, other: str) -> bool:
        return self.key >= _key_of(other)


UNKNOWN = Version("")
"""The version of a bundle that declares none. It is falsy, sorts lowest, and is in no range."""


@lru_cache(maxsize=1 << 15)
def parse_version(text: str) -> Version:
    """Strict semver, with no leading ``v``. Raises ValueError."""
    if not text:
        raise ValueError("'' is not a semantic version")
    return Version(text)


def version_or_unknown(text: str) -> Version:
    try:
        return parse_version(text)
    except ValueError:
        return UNKNOWN


def parse_lenient(text: str) -> Version:
    """Also accept spaces around it, a ``v``, leading zeros and missing components."""
    parts = text.strip().removeprefix("v").split(".", 2)
    if len(parts) < 3 and re.search("[-+]", parts[-1]):
        raise ValueError(f"{text!r} is not a version")
    parts = [re.sub(r"^0+(?=\d)", "", part) for part in parts]
    return parse_version(".".join([*parts, "0", "0"][:3]))


@lru_cache(maxsize=1 << 10)
def lenient_or_none(text: str) -> Version | None:
    """As ``parse_lenient``, for a text that may be empty or no version."""
    try:
        return parse_lenient(text) if text else None
    except ValueError:
        return None


class _Tag(Version):
    """The tag of an OS image. One that is no version sorts lowest."""

    def __new__(cls, text: str) -> _Tag:
        tag = str.__new__(cls, text)
        tag.key = (lenient_or_none(text) or UNKNOWN).key
        return tag


@lru_cache(maxsize=1 << 15)
def sortable(text: str) -> Version:
    """A version, or any other text as one."""
    return version_or_unknown(text) or _Tag(text)


def is_release(text: str) -> bool:
    """Whether the text can be a bundle's release: a short list of pre-release identifiers."""
    return 0 < len(text) <= _LONGEST_RELEASE and not _RELEASE.sub("", text)


def release_key(version: Version, release: str) -> Key:
    """Orders rebuilds of one version. Build metadata stands in for a missing release."""
    text = release or version.partition("+")[2]
    return _identifiers(text.split(".")) if is_release(text) else ()


def _precedence(text: str) -> Key:
    # Nearly every version is plain. Parsing those with semver loads a catalog a fifth slower.
    if plain := _PLAIN.fullmatch(text):
        return int(plain[1]), int(plain[2]), int(plain[3]), FINAL
    import semver

    try:
        major, minor, patch, prerelease, _ = semver.Version.parse(text).to_tuple()
    except ValueError:
        raise ValueError(f"{text!r} is not a semantic version") from None
    return major, minor, patch, (0, *_identifiers(prerelease.split("."))) if prerelease else FINAL


def _identifiers(parts: Iterable[str]) -> Key:
    return tuple((0, int(part)) if part.isdigit() else (1, part) for part in parts)


def _key_of(version: str) -> Key:
    return (version if isinstance(version, Version) else parse_version(version)).key
