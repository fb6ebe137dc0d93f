"""Reading all that one request depends on, so that a wrong field fails that request alone."""

from __future__ import annotations

from typing import TypeVar

from resolver.input.errors import FieldError
from resolver.kube.inventory import Inventory
from resolver.kube.objects import Field, KubeObject
from resolver.results.warnings import AnyWarning
from variables.model.facts import RequestFact
from variables.model.faults import BadField

T = TypeVar("T")


class Reader:
    """The first wrong field is the fault. Reading goes on, so that the others still count."""

    def __init__(self, inventory: Inventory) -> None:
        self.inventory = inventory
        self.fault: RequestFact | None = None
        self.warnings: list[AnyWarning] = []

    def get(self, obj: KubeObject, field: Field[T]) -> T:
        """The value. If it cannot be read, that is a fault, and the default stands in."""
        try:
            return field.of(obj.data)
        except FieldError as error:
            self.blame(obj, error)
            return field.default

    def known(self, obj: KubeObject, field: Field[str]) -> str | None:
        """For where absent and unknown differ: empty if it is absent, None if it is wrong."""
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

    def blame(self, obj: KubeObject, error: FieldError) -> None:
        self.fail(BadField(obj.ref, error.path, str(error)))

    def fail(self, fault: RequestFact | None) -> None:
        self.fault = self.fault or fault
