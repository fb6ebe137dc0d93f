"""A small file of settings, validated by a pydantic model, whose errors name their line."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ValidationError

from resolver.common.errors import FieldError, InputError
from resolver.common.fields import from_validation, without_nulls
from resolver.readers.documents.parsing import Document, documents_in
from resolver.readers.transport.files import File
from resolver.readers.transport.locate import locate
from resolver.readers.transport.location import Access
from variables.model.catalog import Place

M = TypeVar("M", bound=BaseModel)


@dataclass(frozen=True)
class SettingsFile(Generic[M]):
    value: M
    place: str
    document: Document
    file: File | None

    def error(self, error: FieldError) -> InputError:
        return self.document.error(error)


def read_settings(
    source: Mapping[str, Any] | str | os.PathLike[str],
    model: type[M],
    name: str,
    *,
    keeps_nulls: bool = False,
) -> SettingsFile[M]:
    """``name`` stands for the source in messages if that is a mapping. Raises InputError."""
    if isinstance(source, str | os.PathLike):
        location = locate(source, Access())
        name, found = location.place, [(f, d) for f in location.files() for d in documents_in(f)]
        if len(found) != 1:
            raise InputError(f"{name}: expected one document, but it has {len(found)}")
        [(file, document)] = found
    else:
        file, document = None, Document(source, lambda path: (Place(name), None))
    try:
        value = model.model_validate(
            document.value if keeps_nulls else without_nulls(document.value)
        )
    except ValidationError as error:
        raise document.error(from_validation((), error)) from None
    return SettingsFile(value, name, document, file)
