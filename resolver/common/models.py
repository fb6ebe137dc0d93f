"""The base of every result: a pydantic model, unless the command line has chosen records."""

from __future__ import annotations

from functools import cache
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
    _set, _ALL_SET = object.__setattr__, cache(lambda kind: set(kind.model_fields))

    def unvalidated(kind: type[M], values: dict[str, Any]) -> M:
        """As ``model_construct`` with every field, in order, but far quicker.

        It exists for the benchmark rows "resolve 1,000 bundles".
        """
        made = object.__new__(kind)
        _set(made, "__dict__", values)
        _set(made, "__pydantic_fields_set__", _ALL_SET(kind))
        _set(made, "__pydantic_extra__", None)
        _set(made, "__pydantic_private__", None)
        return made

else:
    Model, Field, unvalidated = records.Record, records.Field, records.unvalidated
    SortableVersion = SkipValidation = None  # a record never evaluates its annotations
