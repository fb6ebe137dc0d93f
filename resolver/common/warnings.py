"""Warnings. Each is worded where it is raised, and has a code."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple, NotRequired, TypedDict

from resolver.common.codes import Ignore, WarningCode
from resolver.common.fields import Json
from resolver.common.phrases import escape_controls
from resolver.common.results import Judgement, WarningDetail
from variables.model.catalog import Place
from variables.model.refs import Ref

NOWHERE = Place("")


class CodedWarning(NamedTuple):
    code: WarningCode
    message: str
    objects: tuple[Ref, ...] = ()
    package: str = ""
    """The package that the warning is about, if any."""
    place: Place = NOWHERE
    """Where its cause is written, if that is in a manifest."""


def warning(code: WarningCode, message: str, *objects: Ref, package: str = "") -> CodedWarning:
    return CodedWarning(code, escape_controls(message), objects, package)


def catalog_notes(texts: Iterable[str]) -> list[CodedWarning]:
    """For the ``warnings`` of catalogs."""
    return [warning("catalog-note", text) for text in texts]


class WarningFields(TypedDict):
    warnings: list[str]
    warning_details: list[WarningDetail]
    ignored: int
    ignoring: tuple[Ignore, ...]
    converted_image_set: NotRequired[Json | None]


def warning_fields(
    warnings: Iterable[CodedWarning], ignored: int = 0, ignoring: Iterable[Ignore] = ()
) -> WarningFields:
    """The fields of a result: each sentence once, in order, with all the objects that it is for."""
    objects: defaultdict[tuple[str, WarningCode], dict[str, None]] = defaultdict(dict)
    for one in sorted(warnings):
        objects[one.message, one.code] |= dict.fromkeys(map(str, one.objects))
    details = [
        WarningDetail(code=code, objects=list(objects[message, code]), message=message)
        for message, code in sorted(objects)
    ]
    sentences = [one.message for one in details]
    return WarningFields(
        warnings=sentences, warning_details=details, ignored=ignored, ignoring=tuple(ignoring)
    )


def coded_warnings(result: Judgement) -> list[CodedWarning]:
    """The warnings of one result, to go into another."""
    return list(map(coded, result.warning_details))


def coded(detail: WarningDetail) -> CodedWarning:
    return warning(detail.code, detail.message, *map(Ref.parse, detail.objects))
