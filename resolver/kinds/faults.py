"""A wrong object fails its own request, and nothing else."""

from __future__ import annotations

from collections.abc import Callable
from types import TracebackType
from typing import Any

from resolver import fields
from resolver.errors import FieldError
from resolver.fields import Json
from variables.labels import Selector
from variables.ranges import Range, parse_range
from variables.reasons import because
from variables.requests import Ranking, Ref, Request

FORCE_ANNOTATION = "opresolve/force"
VERSION_ANNOTATION = "opresolve/version"


class Fault(Exception):
    """The request cannot be met, for a reason that lies in the objects."""

    def __init__(self, kind: str, /, **details: Any) -> None:
        self.reason = because(kind, **details)


class blaming:
    """Within this block, a malformed field is a fault of the given object."""

    def __init__(self, ref: Ref) -> None:
        self._ref = ref

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: BaseException | None, __: TracebackType | None) -> None:
        if isinstance(error, FieldError):
            path = list(error.path)
            raise Fault("bad-field", object=str(self._ref), path=path, problem=str(error))


def translate(ref: Ref, ranking: Ranking, fill: Callable[[Json], None]) -> Request:
    """Make a request from the fields that ``fill`` sets before it ends or meets a fault.

    So ``fill`` should read first what is installed: that stays even if the request is wrong.
    """
    parts: Json = {"package": ""}
    try:
        with blaming(ref):
            fill(parts)
    except Fault as fault:
        parts["fault"] = fault.reason
    return Request(ref, ranking=ranking, **parts)


def range_at(obj: Json, *path: str) -> Range | None:
    text = fields.text(obj, *path)
    try:
        return parse_range(text, "request") if text else None
    except ValueError as error:
        raise FieldError(path, f"{text!r} is not a version range: {error}") from None


def selector_at(obj: Json, *path: str) -> Selector:
    try:
        return Selector(fields.get(obj, *path))
    except ValueError as error:
        raise FieldError(path, f"is not a label selector: {error}") from None


def forced_by_annotation(ref: Ref, obj: Json, warnings: set[str]) -> bool:
    value = fields.get(obj, "metadata", "annotations", FORCE_ANNOTATION)
    if value not in (None, "true", "false"):
        warnings.add(f'{ref} is not forced: {FORCE_ANNOTATION} must be "true", not {value!r}.')
    return bool(value == "true")
