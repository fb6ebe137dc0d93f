"""How much input is too much."""

from __future__ import annotations

from resolver.input.errors import InputError

MIB = 1 << 20

MAX_SIZE = 512 * MIB
"""Bytes in one file, once expanded. An archive counts as one file."""

MAX_DEPTH = 200
"""Levels of nesting in one document."""

MAX_ALIAS_GROWTH = 32 * MIB
"""Characters that YAML aliases may add to one file. Each value counts for ALIAS_VALUE_COST more."""
ALIAS_VALUE_COST = 32


def too_large(place: str, limit: int) -> InputError:
    size = f"{limit // MIB} MiB" if limit % MIB == 0 else f"{limit} bytes"
    return InputError(
        f"{place}: larger than the limit of {size} once expanded; --max-size raises the limit"
    )


def too_deep(place: str) -> InputError:
    return InputError(f"{place}: nested more deeply than the limit of {MAX_DEPTH} levels")
