"""The base of every result: a pydantic model, unless the command line has chosen records."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cache
from itertools import repeat
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

from resolver.common import records
from variables.versions.semantic import Version, sortable

__all__ = ["Field", "Model", "SkipValidation", "SortableVersion", "unvalidated"]

if TYPE_CHECKING or not records.IN_USE:
    from pydantic import BaseModel, ConfigDict, Field, GetPydanticSchema, SkipValidation
    from pydantic_core import core_schema

    _AS_TEXT = core_schema.to_string_ser_schema(when_used="always")
    _VERSION = core_schema.no_info_after_validator_function(
        sortable, core_schema.str_schema(), serialization=_AS_TEXT
    )
    SortableVersion = Annotated[Version, GetPydanticSchema(lambda *_: _VERSION)]

    class Model(BaseModel):
        model_config = ConfigDict(
            frozen=True, defer_build=True, serialize_by_alias=True, validate_by_name=True
        )

    M = TypeVar("M", bound=Model)
    _ALL_SET = cache(lambda kind: set(kind.model_fields))
    _SLOTS = [
        vars(BaseModel)[f"__{name}__"].__set__
        for name in ("dict", "pydantic_fields_set", "pydantic_extra", "pydantic_private")
    ]

    def unvalidated(kind: type[M], rows: Sequence[dict[str, Any]]) -> list[M]:
        """As ``model_construct`` for each row, which has every field in order, but far quicker.

        It exists for the benchmark rows "resolve 1,000 bundles".
        """
        made = list(map(object.__new__, repeat(kind, len(rows))))
        columns: list[Iterable[object]] = [rows, repeat(_ALL_SET(kind)), repeat(None), repeat(None)]
        for fill, column in zip(_SLOTS, columns, strict=True):
            any(map(fill, made, column))
        return made

else:
    Model, Field, unvalidated = records.Record, records.Field, records.unvalidated
    SortableVersion = SkipValidation = None  # a record never evaluates its annotations
