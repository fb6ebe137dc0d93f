"""Reading all that one request depends on, so that a wrong field fails that request alone."""

from __future__ import annotations

from itertools import repeat
from typing import TypeVar

from resolver.common.errors import FieldError
from resolver.common.warnings import CodedWarning, warning
from resolver.kube.objects import objects
from resolver.kube.objects.inventory import Inventory
from resolver.kube.objects.objects import ANNOTATIONS, Field, KubeObject
from variables.model.facts import RequestFact
from variables.model.faults import BadField

T = TypeVar("T")

_ONLY_TEXT = frozenset[type]([str])


class Siblings:
    """Fields of text just below one key, which are read together.

    It exists for the benchmark rows "resolve 1,000 bundles".
    """

    def __init__(self, *fields: Field[str]) -> None:
        self.each = fields
        self.parent, self.keys = fields[0].path[0], [field.path[1] for field in fields]


class Reader:
    """Reads fields. The first wrong one becomes the fault, and the others are still read."""

    def __init__(self, inventory: Inventory) -> None:
        self.inventory = inventory
        self.fault: RequestFact | None = None
        self.warnings: list[CodedWarning] = []

    def get(self, obj: KubeObject, field: Field[T]) -> T:
        """The value. If it cannot be read, that is a fault, and the default stands in."""
        try:
            return field.of(obj.data)
        except FieldError as error:
            self.blame(obj, error)
            return field.default

    def texts(self, obj: KubeObject, fields: Siblings) -> list[str]:
        """As ``get`` for each of them."""
        if type(parent := obj.data.get(fields.parent)) is dict:
            values = [*map(parent.get, fields.keys, repeat(""))]
            if _ONLY_TEXT.issuperset(map(type, values)):
                return values
        return [self.get(obj, field) for field in fields.each]

    def known(self, obj: KubeObject, field: Field[str]) -> str | None:
        """The text of a field: empty if it is absent, and None if it is wrong."""
        try:
            return field.of(obj.data)
        except FieldError as error:
            self.blame(obj, error)
            return None

    def required(self, obj: KubeObject, field: Field[str]) -> str:
        value = self.known(obj, field)
        if value == "":
            self.blame(obj, FieldError(field.path, "is missing"))
        return value or ""

    def is_forced(self, obj: KubeObject, setting: str, value: object) -> bool:
        if value not in (None, "true", "false"):
            text = f'{obj.ref} is not forced: {setting} must be exactly "true", not {value!r}.'
            self.warnings.append(warning("not-forced", text, obj.ref))
        return value == "true"

    def blame(self, obj: KubeObject, error: FieldError) -> None:
        self.fail(BadField(obj.ref, error.path, str(error)))

    def fail(self, fault: RequestFact | None) -> None:
        self.fault = self.fault or fault


FORCE_ANNOTATION = objects.anything(*ANNOTATIONS, "opresolve/force")
RANGE_ANNOTATION = objects.version_range(*ANNOTATIONS, "opresolve/version")

_ALL = objects.mapping(*ANNOTATIONS)


def is_forced_by_annotation(reader: Reader, obj: KubeObject) -> bool:
    return reader.is_forced(obj, "opresolve/force", reader.get(obj, FORCE_ANNOTATION))


def our_annotations(obj: KubeObject) -> list[str]:
    return sorted(k for k in map(str, _ALL.or_default(obj.data)) if k.startswith("opresolve/"))
