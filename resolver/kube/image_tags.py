"""Image references, and the order of their tags."""

from __future__ import annotations

import re
from typing import NamedTuple

from variables.versions.semantic import Key, version_or_unknown

_SUFFIX = re.compile(r"(\.[A-Za-z~][A-Za-z0-9~]*)*$")


class Image(NamedTuple):
    repository: str
    tag: str
    digest: str

    @classmethod
    def parse(cls, reference: str) -> Image:
        name, _, digest = reference.partition("@")
        repository, colon, tag = name.rpartition(":")
        if not colon or "/" in tag:  # that colon belongs to the registry's port
            return cls(name, "" if digest else "latest", digest)
        return cls(repository, tag, digest)


def compare_tags(one: str, other: str) -> int:
    """As semver if both parse, with or without a ``v``; else as ``sort -V``."""
    versions = [version_or_unknown(tag.removeprefix("v")) for tag in (one, other)]
    left, right = (
        (v.key for v in versions) if all(versions) else map(_version_sort_key, (one, other))
    )
    return (left > right) - (left < right)


def _version_sort_key(text: str) -> Key:
    """GNU's order: without a file suffix, then whole, then byte by byte."""
    return _runs(text[:1] + _SUFFIX.sub("", text[1:], count=1)), _runs(text), text


def _runs(text: str) -> Key:
    """Text and numbers in turn. In text the order is ``~``, the end, letters, the rest."""
    runs = [
        (
            [*(-1 if c == "~" else ord(c) + (0 if c.isalpha() else 256) for c in words), 0],
            int(digits or 0),
        )
        for words, digits in re.findall(r"(\D*)(\d{0,256})", text, re.ASCII)
    ]
    return tuple(runs)
