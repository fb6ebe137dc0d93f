"""The part of a CRD that OLM v1 compares. It is kept packed, since schemas are large."""

from __future__ import annotations

import base64
import zlib
from contextlib import suppress
from typing import Any, TypedDict

import msgspec

from resolver.common import fields
from resolver.common.errors import FieldError
from resolver.common.fields import Json, Record
from resolver.common.limits import MIB

_LARGEST = 64 * MIB

# The keys that the API server keeps. Nearly all of a schema's bulk is its descriptions, which are
# left out wherever OLM v1 does not compare them: below nothing but properties and items.
Schema = TypedDict(
    "Schema",
    {
        "properties": "dict[str, Schema | None]", "items": "Schema | list[Schema]",
        "additionalProperties": Any, "patternProperties": Any, "additionalItems": Any,
        "allOf": Any, "anyOf": Any, "oneOf": Any, "not": Any, "definitions": Any,
        "dependencies": Any, "id": Any, "$schema": Any, "$ref": Any, "title": Any, "example": Any,
        "externalDocs": Any, "type": Any, "format": Any, "nullable": Any, "default": Any,
        "enum": Any, "pattern": Any, "required": Any, "uniqueItems": Any, "multipleOf": Any,
        "maximum": Any, "maxLength": Any, "maxItems": Any, "maxProperties": Any,
        "minimum": Any, "minLength": Any, "minItems": Any, "minProperties": Any,
        "exclusiveMaximum": Any, "exclusiveMinimum": Any,
        "x-kubernetes-preserve-unknown-fields": Any, "x-kubernetes-embedded-resource": Any,
        "x-kubernetes-int-or-string": Any, "x-kubernetes-list-map-keys": Any,
        "x-kubernetes-list-type": Any, "x-kubernetes-map-type": Any,
        "x-kubernetes-validations": Any,
    },
    total=False,
)  # fmt: skip


class _Validation(Record, rename={"root": "openAPIV3Schema"}):
    root: Schema | None = None


class CrdVersion(Record):
    name: fields.Required
    served: bool = False
    storage: bool = False
    schema: _Validation | None = None


class _Conversion(Record):
    strategy: str = ""


class Definition(Record, omit_defaults=True):
    """The ``spec`` of a CRD. Only apiextensions.k8s.io/v1beta1 has the last two fields."""

    scope: str = "Namespaced"
    versions: tuple[CrdVersion, ...] = ()
    conversion: _Conversion | None = None
    version: str = ""
    validation: _Validation | None = None

    @property
    def every_version(self) -> tuple[CrdVersion, ...]:
        return self.versions or (CrdVersion(self.version, True, True),) * bool(self.version)

    @property
    def storage(self) -> list[str]:
        return [one.name for one in self.every_version if one.storage]

    @property
    def has_webhook(self) -> bool:
        return bool(self.conversion and self.conversion.strategy == "Webhook")

    def with_webhook(self) -> Definition:
        """As OLM writes a CRD for which the CSV has a conversion webhook."""
        return msgspec.structs.replace(self, conversion=_Conversion("Webhook"))

    def schema_of(self, version: CrdVersion) -> Schema | None:
        validation = version.schema or self.validation
        return validation.root if validation else None


def definition_of(crd: Json) -> Definition:
    """Raises FieldError."""
    spec = fields.mapping(crd, "spec")
    with suppress(msgspec.ValidationError):
        return msgspec.convert(spec, Definition)
    try:
        return msgspec.convert(fields.without_nulls(spec), Definition)
    except msgspec.ValidationError as error:  # it does not say which of the properties is wrong
        raise FieldError(("spec",), f"is not that of a CRD: {error}") from None


def packed(definition: Definition) -> str:
    return base64.b64encode(zlib.compress(msgspec.json.encode(definition), 1)).decode()


def unpacked(text: str) -> Definition | None:
    """None for an empty text, and for one that is damaged."""
    try:
        data = zlib.decompressobj().decompress(base64.b64decode(text), _LARGEST)
        return msgspec.json.decode(data, type=Definition)
    except (ValueError, zlib.error, msgspec.DecodeError, RecursionError):
        return None
