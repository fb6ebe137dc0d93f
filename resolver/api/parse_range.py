"""``parse_range``."""

from __future__ import annotations

from resolver.input.errors import InputError
from variables.versions import ranges
from variables.versions.ranges import Dialect, Range


def parse_range(text: str, dialect: Dialect = "catalog") -> Range:
    """Parse a version range. The result has ``contains(version)``. Raises InputError.

    ``catalog`` is the dialect of skipRange and versionRange (blang/semver), and ``request`` that
    of the version which a user asks for (Masterminds/semver).
    """
    try:
        return ranges.parse_range(text, dialect)
    except ValueError as error:
        raise InputError(f"{text!r} is not a {dialect} range: {error}") from None
