"""The base of the results in a command that only prints them: a record without validation.

It has just the part of pydantic's interface that those commands use. It exists for the benchmark
row "opresolve resolve on the demo", where pydantic would take as long as all the rest.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from copy import copy
from typing import Any, ClassVar, Literal, NamedTuple, Self

import msgspec

from variables.versions.semantic import sortable

IN_USE = False
"""Whether the results of this process are records. It counts when ``models`` is first imported."""

_REQUIRED = object()


class Field(NamedTuple):
    default: Any = _REQUIRED
    alias: str = ""
    exclude: bool = False
    exclude_if: Callable[[Any], bool] | None = None
    repr: bool = True
    default_factory: Callable[[], Any] | None = None


class Record:
    _fields: ClassVar[dict[str, Field]] = {}
    _converters: ClassVar[dict[str, Callable[[Any], Any]]] = {}

    def __init_subclass__(cls) -> None:
        cls._fields, cls._converters = dict(cls._fields), dict(cls._converters)
        for name, annotation in cls.__annotations__.items():
            given = vars(cls).get(name, _REQUIRED)
            field = given if isinstance(given, Field) else Field(given)
            cls._fields[name] = field._replace(alias=field.alias or name)
            if annotation.startswith("list["):
                cls._converters[name] = list
            elif annotation.startswith("SortableVersion"):
                cls._converters[name] = sortable

    def __init__(self, /, **given: Any) -> None:
        values = self.__dict__
        for name, field in self._fields.items():
            value = given[name] if name in given else given.get(field.alias, field.default)
            if value is _REQUIRED and not field.default_factory:
                raise TypeError(f"a {type(self).__name__} needs its field {name}")
            values[name] = field.default_factory() if value is _REQUIRED else value  # type: ignore[misc]
        for name, convert in self._converters.items():
            if values[name] is not None:
                values[name] = convert(values[name])

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash(tuple(vars(self).values()))

    def __iter__(self) -> Iterator[tuple[str, Any]]:
        return iter(vars(self).items())

    def model_copy(self, *, update: Mapping[str, Any]) -> Self:
        changed = copy(self)
        vars(changed).update(update)
        return changed

    def model_dump(self, *, mode: Literal["json"]) -> Any:
        return msgspec.to_builtins(self, enc_hook=_published, str_keys=True)


def unvalidated(kind: type[Record], rows: Iterable[dict[str, Any]]) -> list[Record]:
    made = []
    for values in rows:
        made.append(object.__new__(kind))
        made[-1].__dict__ = values
    return made


def _published(value: Record | str) -> object:
    if isinstance(value, str):  # a Version
        return str(value)
    own = ((value._fields[name], item) for name, item in value)
    shown = (pair for pair in own if not pair[0].exclude)
    return {f.alias: item for f, item in shown if not (f.exclude_if and f.exclude_if(item))}
