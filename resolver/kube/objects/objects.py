"""One Kubernetes object, label selectors, and the typed fields that are read and patched."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated, Any, Generic, NamedTuple, TypeVar

from pydantic import AfterValidator, StrictInt, StrictStr, TypeAdapter, ValidationError

from resolver.common import fields
from resolver.common.errors import FieldError
from resolver.common.fields import Json
from variables.model.holds import Condition
from variables.model.refs import Ref
from variables.versions.ranges import Range, parse_range

_NAME = r"[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
_DNS_LABEL = r"[a-z0-9]([-a-z0-9]*[a-z0-9])?"
_KEY = re.compile(rf"((?=[^/]{{1,253}}/){_DNS_LABEL}(\.{_DNS_LABEL})*/)?{_NAME}")
_VALUE = re.compile(f"({_NAME})?")


class _Term(NamedTuple):
    key: str
    operator: str
    values: tuple[str, ...]

    def matches(self, labels: Mapping[str, Any]) -> bool:
        found = labels.get(self.key) in self.values if self.values else self.key in labels
        return found == (self.operator in ("In", "Exists"))

    def __str__(self) -> str:
        if not self.values:
            return self.key if self.operator == "Exists" else f"!{self.key}"
        if len(self.values) == 1:
            return f"{self.key}{'=' if self.operator == 'In' else '!='}{self.values[0]}"
        return f"{self.key} {self.operator.lower()} ({','.join(self.values)})"


class Selector:
    """All of ``matchLabels`` and ``matchExpressions``. None, like ``{}``, matches everything.

    Raises ValueError for a selector that Kubernetes would refuse.
    """

    def __init__(self, selector: Any) -> None:
        selector = _mapping(selector, "a selector")
        if unknown := sorted(map(str, selector.keys() - {"matchLabels", "matchExpressions"})):
            raise ValueError(f"{unknown[0]!r} is neither matchLabels nor matchExpressions")
        labels = _mapping(selector.get("matchLabels"), "matchLabels")
        expressions = selector.get("matchExpressions") or []
        if not isinstance(expressions, list):
            raise ValueError("matchExpressions must be a list")
        terms = [_term(key, "In", [value]) for key, value in labels.items()]
        for item in (_mapping(item, "an expression") for item in expressions):
            terms.append(_term(item.get("key"), item.get("operator"), item.get("values") or []))
        self.terms = sorted(terms)

    def matches(self, labels: Mapping[str, Any]) -> bool:
        return all(term.matches(labels) for term in self.terms)

    def required_value(self, key: str) -> str:
        """The one value that it allows for a label. Empty if it allows others."""
        terms = (term for term in self.terms if (term.key, term.operator) == (key, "In"))
        return next((term.values[0] for term in terms if len(term.values) == 1), "")

    def __str__(self) -> str:
        return ",".join(map(str, self.terms))


def _mapping(value: Any, what: str) -> Mapping[Any, Any]:
    if value is not None and not isinstance(value, Mapping):
        raise ValueError(f"{what} must be a mapping")
    return value or {}


def _term(key: Any, operator: Any, values: Any) -> _Term:
    if not isinstance(key, str) or not _KEY.fullmatch(key):
        raise ValueError(f"{key!r} is not a label key")
    if operator not in ("In", "NotIn", "Exists", "DoesNotExist"):
        raise ValueError(f"the operator {operator!r} is not In, NotIn, Exists or DoesNotExist")
    if not isinstance(values, list) or bool(values) != (operator in ("In", "NotIn")):
        wanted = "a list of values" if operator in ("In", "NotIn") else "no values"
        raise ValueError(f"{operator} on {key!r} takes {wanted}")
    for value in values:
        if not isinstance(value, str):
            raise ValueError(f"the value {value!r} of {key!r} is not text; put it in quotes")
        if not _VALUE.fullmatch(value):
            raise ValueError(f"{value!r} is not a label value")
    return _Term(key, operator, tuple(sorted(values)))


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
