"""Taking typed fields out of untyped documents."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import msgspec

from resolver.common.errors import FieldError, Path

if TYPE_CHECKING:
    from pydantic import ValidationError

T = TypeVar("T")
Json = dict[str, Any]
Required = Annotated[str, msgspec.Meta(min_length=1)]
Shape = dict[str, "Shape | None"]
"""The keys to keep. None keeps all of a value, and a shape applies to each item of a list."""

_NAMES = {dict: "a mapping", list: "a list", str: "text", int: "a whole number"}
_PYDANTIC_TYPES = {f"{kind.__name__}_type": kind for kind in _NAMES}
_PYDANTIC_TYPES |= {"string_type": str, "model_type": dict}
_UNKNOWN = "is not a known field"
_PYDANTIC_PROBLEMS = {"missing": "is missing", "extra_forbidden": _UNKNOWN}
_MSGSPEC_TYPES = {"object": dict, "array": list, "str": str, "int": int}
_MSGSPEC_ERROR = re.compile(r"(?P<problem>.*?)(?: - at `\$(?P<path>[^`]*)`)?", re.DOTALL)


class Record(msgspec.Struct, rename="camel", gc=False):
    """The base of the types that ``convert`` reads. Unknown keys are ignored."""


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


def integer(root: Any, *path: str, at: Path = (), default: int = 0) -> int:
    value = get(root, *path, at=at)
    if value is not None and (not isinstance(value, int) or isinstance(value, bool)):
        raise wrong_type((*at, *path), value, int)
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
            if wanted is not dict or not isinstance(value, Mapping):
                raise wrong_type((*at, *path, index), value, wanted)
            found[index] = dict(value)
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


def without_nulls(value: Any) -> Any:
    """Drop the keys whose value is null: in YAML, a key with nothing after it is absent."""
    if isinstance(value, Mapping):
        return {key: without_nulls(item) for key, item in value.items() if item is not None}
    return list(map(without_nulls, value)) if isinstance(value, list | tuple) else value


def convert(value: Any, kind: type[T], at: Path = ()) -> T:
    """The value as a Record, or as a list of Records. Null counts as absent. Raises FieldError."""
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError:
        value = {} if value is None else without_nulls(value)
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        raise _from_msgspec(at, value, error) from None


def _from_msgspec(path: Path, value: Any, error: msgspec.ValidationError) -> FieldError:
    """msgspec gives the path only as text, so the keys of a Record must have no dots."""
    found = _MSGSPEC_ERROR.fullmatch(str(error))
    assert found
    for index, key in re.findall(r"\[(\d+)\]|\.([^.\[]+)", found["path"] or ""):
        step = key or int(index)
        path, value = (*path, step), value[step]
    problem, name, _ = found["problem"].split("`", 2)
    if problem.startswith("Object"):
        return FieldError((*path, name), "is missing" if "missing" in problem else _UNKNOWN)
    if name.startswith("bool"):
        return FieldError(path, "must be true or false")
    if value == "" and name == "str":
        return FieldError(path, "is missing")
    return wrong_type(path, value, _MSGSPEC_TYPES[name.partition(" ")[0]])


def from_validation(path: Path, error: ValidationError) -> FieldError:
    first = error.errors()[0]
    place, kind = (*path, *first["loc"]), first["type"]
    if kind in _PYDANTIC_TYPES:
        return wrong_type(place, first["input"], _PYDANTIC_TYPES[kind])
    cause = first.get("ctx", {}).get("error", f"is wrong: {first['msg']}")
    return FieldError(place, _PYDANTIC_PROBLEMS.get(kind) or str(cause))
