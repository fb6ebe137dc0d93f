"""Version ranges, in the dialect of catalogs and in the dialect of requests."""

from __future__ import annotations

from functools import lru_cache
from typing import Literal

from variables.versions import blang, masterminds
from variables.versions.version_sets import Range

Dialect = Literal["catalog", "request"]

__all__ = ["Dialect", "Range", "parse_range", "range_or_none"]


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
