"""One Kubernetes object, label selectors, and the typed fields that are read and patched."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Container, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Generic, NamedTuple, TypeVar

from resolver.common import fields
from resolver.common.errors import FieldError, Path
from resolver.common.fields import Json
from variables.model.holds import Condition
from variables.model.refs import Ref
from variables.versions.ranges import Range, parse_range

T = TypeVar("T")

LONGEST_LABEL = 63

_RFC_3339 = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z", re.ASCII)
_NAME = r"[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
_DNS_LABEL = r"[a-z0-9]([-a-z0-9]*[a-z0-9])?"
_KEY = re.compile(rf"((?=[^/]{{1,253}}/){_DNS_LABEL}(\.{_DNS_LABEL})*/)?{_NAME}")
_SUBDOMAIN = re.compile(rf"(?=.{{1,253}}\Z){_DNS_LABEL}(\.{_DNS_LABEL})*")
_VALUE = re.compile(f"({_NAME})?")


def is_subdomain(name: str) -> bool:
    """Whether most kinds of object may have that name."""
    return bool(_SUBDOMAIN.fullmatch(name))


def free_name(wanted: str, taken: Container[str], longest: int) -> str:
    """The name, cut to that length, and with a number if it is taken."""
    ends = ("" if number == 1 else f"-{number}" for number in itertools.count(1))
    names = (wanted[: longest - len(end)].rstrip("-.") + end for end in ends)
    return next(name for name in names if name not in taken)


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
        """The only value that the selector allows for a label. Empty if it allows several."""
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


class KubeObject(NamedTuple):
    ref: Ref
    data: Json
    """The object as it was given, which is never modified."""

    @property
    def terminating(self) -> bool:
        return bool(self.data["metadata"].get("deletionTimestamp"))


@dataclass(frozen=True, eq=False)
class Field(Generic[T]):
    """A path in an object, and the type of its value. It serves both reading and editing."""

    path: tuple[str, ...]
    convert: Callable[..., T]
    """Takes the value, and its path as ``at``. Raises FieldError, or ValueError with a cause."""
    default: T
    plain_type: type | None = None
    """A value of exactly this type needs no conversion."""

    def of(self, data: Json | None) -> T:
        """The value, or the default if it is absent. Raises FieldError."""
        value: Any = data
        for key in self.path:
            if type(value) is not dict:
                value = fields.get(data, *self.path)  # slower, but reports a wrong type
                break
            value = value.get(key)
        if value is None:
            return self.default
        try:
            is_plain = self.plain_type is value.__class__
            valid: T = value if is_plain else self.convert(value, at=self.path)
        except ValueError as error:
            raise FieldError(self.path, str(error)) from None
        return valid

    def or_default(self, data: Json | None) -> T:
        """The default for an invalid value too. Use it only if that is harmless or reported."""
        try:
            return self.of(data)
        except FieldError:
            return self.default

    def patch(self, value: object) -> Json:
        """The merge patch that sets the field. None removes it."""
        return nested(self.path, value)


def nested(path: tuple[str, ...], value: object) -> Json:
    return {path[0]: nested(path[1:], value) if len(path) > 1 else value}


def _range(value: Any, at: Path) -> Range | None:
    try:
        return parse_range(value, "request") if fields.text(value, at=at) else None
    except ValueError as error:
        raise ValueError(f"{value!r} is not a version range: {error}") from None


def _time(value: object, at: Path) -> datetime:
    if isinstance(value, str) and _RFC_3339.fullmatch(value):
        with suppress(ValueError):
            return datetime.fromisoformat(value)
    import pydantic  # slow to import, and needed only for forms that Kubernetes never writes

    try:
        found: datetime = pydantic.TypeAdapter(datetime).validate_python(value)
        return found.astimezone(UTC) if found.tzinfo else found.replace(tzinfo=UTC)
    except pydantic.ValidationError as error:
        raise fields.from_validation(at, error) from None
    except OverflowError:
        raise ValueError("is out of range") from None


def _selector(value: object, at: Path) -> Selector:
    try:
        return Selector(value)
    except ValueError as error:
        raise ValueError(f"is not a label selector: {error}") from None


def _by_type(value: object, at: Path) -> dict[str, Condition]:
    """A list of conditions, by type. An unquoted ``status: False`` counts as the text "False"."""
    found: dict[str, Condition] = {}
    for item in fields.mappings(value, at=at):
        kind, status = str(item.get("type")), str(item.get("status")).capitalize()
        reason, message = str(item.get("reason") or ""), str(item.get("message") or "")
        generation = item.get("observedGeneration") or 0
        found.setdefault(kind, Condition(kind, status, reason, message, generation))
    return found


def text(*path: str) -> Field[str]:
    return Field(path, fields.text, "", str)


def texts(*path: str) -> Field[list[str]]:
    return Field(path, fields.texts, [])


def integer(*path: str, default: int = 0) -> Field[int]:
    return Field(path, fields.integer, default, int)


def mapping(*path: str) -> Field[Mapping[str, Any]]:
    return Field(path, fields.mapping, {}, dict)


def mappings(*path: str) -> Field[list[Json]]:
    return Field(path, fields.mappings, [])


def anything(*path: str) -> Field[Any]:
    return Field(path, lambda value, at: value, None)


def time(*path: str) -> Field[datetime | None]:
    return Field(path, _time, None)


def version_range(*path: str) -> Field[Range | None]:
    return Field(path, _range, None)


def selector(*path: str) -> Field[Selector]:
    return Field(path, _selector, Selector(None))


def conditions(*path: str) -> Field[Mapping[str, Condition]]:
    return Field(path, _by_type, {})


ANNOTATIONS = ("metadata", "annotations")
LABELS = mapping("metadata", "labels")
CREATED = time("metadata", "creationTimestamp")
DELETED = time("metadata", "deletionTimestamp")
RESOURCE_VERSION = text("metadata", "resourceVersion")
GENERATION = integer("metadata", "generation")
CONDITIONS = conditions("status", "conditions")


def is_from_a_cluster(obj: KubeObject) -> bool:
    """False for a manifest."""
    return "status" in obj.data or bool(obj.data["metadata"].get("creationTimestamp"))
