"""A small file of settings, validated by a pydantic model, whose errors name their line."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ValidationError

from resolver.common.errors import FieldError, InputError
from resolver.common.fields import from_validation
from resolver.readers.documents.parsing import Document, documents_in
from resolver.readers.transport.files import File
from resolver.readers.transport.locate import locate
from resolver.readers.transport.location import Access
from variables.model.catalog import Place

M = TypeVar("M", bound=BaseModel)


@dataclass(frozen=True)
class Settings(Generic[M]):
    value: M
    place: str
    document: Document
    file: File | None

    def error(self, error: FieldError) -> InputError:
        return self.document.error(error)


def read_settings(
    source: Mapping[str, Any] | str | os.PathLike[str], model: type[M], name: str
) -> Settings[M]:
    """``name`` is what to call a source that is no file. Raises InputError."""
    if isinstance(source, str | os.PathLike):
        location = locate(source, Access())
        name, found = location.place, [(f, d) for f in location.files() for d in documents_in(f)]
        if len(found) != 1:
            raise InputError(f"{name}: expected one document, but it has {len(found)}")
        [(file, document)] = found
    else:
        file, document = None, Document(source, lambda path: (Place(name), None))
    try:
        return Settings(model.model_validate(_without_nulls(document.value)), name, document, file)
    except ValidationError as error:
        raise document.error(from_validation((), error)) from None


def _without_nulls(value: Any) -> Any:
    """In YAML, a key with nothing after it is as good as absent."""
    if isinstance(value, Mapping):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return list(map(_without_nulls, value)) if isinstance(value, list | tuple) else value
