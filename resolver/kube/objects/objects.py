"""One Kubernetes object, and the fields that are read from such objects and written to them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated, Any, Generic, NamedTuple, TypeVar

from pydantic import AfterValidator, StrictInt, StrictStr, TypeAdapter, ValidationError

from resolver.common import fields
from resolver.common.errors import FieldError
from resolver.common.fields import Json
from resolver.kube.objects.selectors import Selector
from variables.model.holds import Condition
from variables.model.refs import Ref
from variables.versions.ranges import Range, parse_range

T = TypeVar("T")


class KubeObject(NamedTuple):
    ref: Ref
    data: Json
    """As it was given. It is never modified."""

    @property
    def terminating(self) -> bool:
        return bool(self.data["metadata"].get("deletionTimestamp"))


@dataclass(frozen=True, eq=False)
class Field(Generic[T]):
    """A path in an object, and the type of its value. It serves both reading and editing."""

    path: tuple[str, ...]
    validate: Callable[[Any], T]
    default: T
    sure: object = None
    """A value of this type is valid as it is."""

    def of(self, data: Json | None) -> T:
        """The value, or the default if it is absent. Raises FieldError."""
        value: Any = data
        for key in self.path:
            if type(value) is not dict:
                value = fields.get(data, *self.path)  # slower, and knows what is wrong
                break
            value = value.get(key)
        if value is None:
            return self.default
        try:
            valid: T = value if self.sure is value.__class__ else self.validate(value)
        except ValidationError as error:
            raise fields.from_validation(self.path, error) from None
        return valid

    def or_default(self, data: Json | None) -> T:
        """For a field that decides nothing, or whose fault is reported where it is read again."""
        try:
            return self.of(data)
        except FieldError:
            return self.default

    def patch(self, value: object) -> Json:
        """The merge patch that sets it. None removes it."""
        return nested(self.path, value)


def nested(path: tuple[str, ...], value: object) -> Json:
    return {path[0]: nested(path[1:], value) if len(path) > 1 else value}


def _range(text: str) -> Range | None:
    try:
        return parse_range(text, "request") if text else None
    except ValueError as error:
        raise ValueError(f"{text!r} is not a version range: {error}") from None


def _selector(value: object) -> Selector:
    try:
        return Selector(value)
    except ValueError as error:
        raise ValueError(f"is not a label selector: {error}") from None


def _aware(value: datetime) -> datetime:
    try:
        return value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC)
    except OverflowError:
        raise ValueError("is out of range") from None


def _by_type(items: list[Json]) -> dict[str, Condition]:
    """An unquoted ``status: False`` in YAML is taken for the text that it was meant to be."""
    found: dict[str, Condition] = {}
    for item in items:
        kind, status = str(item.get("type")), str(item.get("status")).capitalize()
        reason, message = str(item.get("reason") or ""), str(item.get("message") or "")
        generation = item.get("observedGeneration") or 0
        found.setdefault(kind, Condition(kind, status, reason, message, generation))
    return found


def _validator(shape: Any) -> Callable[[Any], Any]:
    return TypeAdapter(shape).validator.validate_python


_TEXT = _validator(StrictStr)
_TEXTS = _validator(list[StrictStr])
_INTEGER = _validator(StrictInt)
_MAPPING = _validator(dict[Any, Any])
_MAPPINGS = _validator(list[dict[Any, Any]])
_TIME = _validator(Annotated[datetime, AfterValidator(_aware)])
_RANGE = _validator(Annotated[StrictStr, AfterValidator(_range)])
_SELECTOR = _validator(Annotated[Any, AfterValidator(_selector)])
_CONDITIONS = _validator(Annotated[list[dict[Any, Any]], AfterValidator(_by_type)])


def text(*path: str) -> Field[str]:
    return Field(path, _TEXT, "", str)


def texts(*path: str) -> Field[list[str]]:
    return Field(path, _TEXTS, [])


def integer(*path: str, default: int = 0) -> Field[int]:
    return Field(path, _INTEGER, default)


def mapping(*path: str) -> Field[Mapping[str, Any]]:
    return Field(path, _MAPPING, {})


def mappings(*path: str) -> Field[list[Json]]:
    return Field(path, _MAPPINGS, [])


def anything(*path: str) -> Field[Any]:
    return Field(path, lambda value: value, None)


def time(*path: str) -> Field[datetime | None]:
    return Field(path, _TIME, None)


def version_range(*path: str) -> Field[Range | None]:
    return Field(path, _RANGE, None)


def selector(*path: str) -> Field[Selector]:
    return Field(path, _SELECTOR, Selector(None))


def conditions(*path: str) -> Field[Mapping[str, Condition]]:
    """By their type."""
    return Field(path, _CONDITIONS, {})


ANNOTATIONS = ("metadata", "annotations")
LABELS = mapping("metadata", "labels")
CREATED = time("metadata", "creationTimestamp")
DELETED = time("metadata", "deletionTimestamp")
GENERATION = integer("metadata", "generation")
CONDITIONS = conditions("status", "conditions")
