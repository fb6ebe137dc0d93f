"""How much input is too much, and how long to wait."""

from __future__ import annotations

from resolver.common.errors import InputError

MIB = 1 << 20

MAX_SIZE = 512 * MIB
"""The most bytes in one document, which has to be held in memory whole."""

WHOLE_FACTOR = 16
"""A whole file, archive or layer may be this many times as large, once expanded."""

BOMB_RATIO = 100
"""Above this compression ratio, a file is judged by its projected size."""

CHUNK = 4 * MIB
"""Bytes that are read at a time."""

LONG = MIB
"""A list of more characters than this is read an item at a time."""

MANY, TINY = 50_000, 24
"""Beyond MANY documents or items, their average length must be at least TINY characters."""

SOAK, STEP_TIMEOUT = 30.0, 900.0
"""The seconds for which a hop has to stay healthy, and within which it has to finish."""

STALL_TIMEOUT = 30.0
SLOWEST = 16 << 10
"""A download ends once it has lagged STALL_TIMEOUT seconds behind this many bytes a second."""

MAX_DEPTH = 200
"""Levels of nesting in one document."""

MAX_ALIAS_GROWTH = 32 * MIB
"""Characters that YAML aliases may add to one file. Each value costs ALIAS_VALUE_COST more."""
ALIAS_VALUE_COST = 32


class TooLarge(InputError):
    pass


def too_large(place: str, limit: int) -> InputError:
    advice = "--max-size raises the limit"
    return TooLarge(f"{place}: larger than the limit of {_size(limit)} once expanded; {advice}")


def too_large_in_all(place: str, limit: int) -> str:
    return (
        f"{place}: larger than the limit of {_size(limit * WHOLE_FACTOR)} for a whole file once "
        f"expanded, which is {WHOLE_FACTOR} times --max-size"
    )


def check_density(place: str, count: int, size: int) -> None:
    if count > MANY and size < count * TINY:
        raise TooLarge(
            f"{place}: more than the limit of {MANY:,} documents or items of under {TINY} bytes"
        )


def too_deep(place: str) -> InputError:
    return InputError(f"{place}: nested more deeply than the limit of {MAX_DEPTH} levels")


def _size(size: int) -> str:
    return f"{size // MIB} MiB" if size % MIB == 0 else f"{size} bytes"
