"""Taking typed fields out of untyped documents."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from resolver.common.errors import FieldError, Path

if TYPE_CHECKING:
    from pydantic import ValidationError

Json = dict[str, Any]
Shape = dict[str, "Shape | None"]
"""The keys to keep. None keeps all of a value, and a shape applies to each item of a list."""

_NAMES = {dict: "a mapping", list: "a list", str: "text", int: "a whole number"}
_EXPECTED = {
    "string_type": str,
    "int_type": int,
    "list_type": list,
    "dict_type": dict,
    "model_type": dict,
}
_PROBLEMS = {"missing": "is missing", "extra_forbidden": "is no known field"}


def get(root: Any, *path: str, at: Path = ()) -> Any:
    """The value at a path, or None if it is absent. ``at`` is the path of ``root`` itself."""
    value = root
    for depth, key in enumerate(path):
        if type(value) is not dict and not isinstance(value, Mapping):
            if value is None:
                return None
            raise wrong_type((*at, *path[:depth]), value, dict)
        value = value.get(key)
    return value


def text(root: Any, *path: str, at: Path = (), required: bool = False) -> str:
    """Text, or the empty string if it is absent."""
    value = root
    try:
        for key in path:
            value = value.get(key)
    except AttributeError:
        value = get(root, *path, at=at)
    if type(value) is str and value:
        return value
    if value is not None and not isinstance(value, str):
        raise wrong_type((*at, *path), value, str)
    if required and not value:
        raise FieldError((*at, *path), "is missing")
    return value or ""


def integer(root: Any, *path: str, default: int = 0) -> int:
    value = get(root, *path)
    if value is not None and type(value) is not int:
        raise wrong_type(path, value, int)
    return default if value is None else value


def mapping(root: Any, *path: str, at: Path = ()) -> Mapping[str, Any]:
    value = get(root, *path, at=at)
    if value is not None and type(value) is not dict and not isinstance(value, Mapping):
        raise wrong_type((*at, *path), value, dict)
    return value or {}


def items(root: Any, *path: str, at: Path = ()) -> list[Any]:
    value = get(root, *path, at=at)
    if value is not None and not isinstance(value, list | tuple):
        raise wrong_type((*at, *path), value, list)
    return list(value or ())


def mappings(root: Any, *path: str, at: Path = ()) -> list[Json]:
    return _items_of_type(dict, root, path, at)


def texts(root: Any, *path: str, at: Path = ()) -> list[str]:
    return _items_of_type(str, root, path, at)


def _items_of_type(wanted: type, root: Any, path: tuple[str, ...], at: Path) -> list[Any]:
    found = items(root, *path, at=at)
    for index, value in enumerate(found):
        if not isinstance(value, wanted):
            raise wrong_type((*at, *path, index), value, wanted)
    return found


def fold(value: Any, *keys: str, at: Path = ()) -> Json:
    """The mapping with these keys found in any case, as Go's JSON decoder finds them."""
    spellings = {key.lower(): key for key in keys}
    folded: Json = {}
    for key, item in mapping(value, at=at).items():
        proper = spellings.get(str(key).lower(), key)
        if proper in folded:
            raise FieldError((*at, proper), "is given twice, in different case")
        folded[proper] = item
    return folded


def wrong_type(path: Path, value: object, wanted: type) -> FieldError:
    if wanted is str and isinstance(value, bool | int | float):
        read = f"the {'boolean' if isinstance(value, bool) else 'number'} {str(value).lower()}"
        return FieldError(path, f"must be text, but reads as {read}", unquoted=value)
    found = "null" if value is None else _NAMES.get(type(value), f"a {type(value).__name__}")
    return FieldError(path, f"must be {_NAMES[wanted]}, not {found}")


def from_validation(path: Path, error: ValidationError) -> FieldError:
    first = error.errors()[0]
    place = (*path, *first["loc"])
    if first["type"] in _EXPECTED:
        return wrong_type(place, first["input"], _EXPECTED[first["type"]])
    if first["type"] in _PROBLEMS:
        return FieldError(place, _PROBLEMS[first["type"]])
    return FieldError(place, str(first.get("ctx", {}).get("error", f"is wrong: {first['msg']}")))
