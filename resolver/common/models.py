"""The base of every result: a pydantic model, unless the command line has chosen records."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

from resolver.common import records
from variables.versions.semantic import Version, sortable

__all__ = ["Field", "Model", "SkipValidation", "SortableVersion"]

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

else:
    Model, Field = records.Record, records.Field
    SortableVersion = SkipValidation = None  # a record never evaluates its annotations
