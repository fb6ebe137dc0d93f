"""The blobs in which a catalog declares support phases and compatibility with OpenShift.

opm takes any content in them, so a wrong part fails no catalog. That part is then unknown.
"""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import date
from itertools import pairwise
from typing import Any, TypeVar

from resolver.common import fields
from resolver.common.errors import FieldError, Path
from resolver.common.fields import Json
from variables.model.lifecycles import Lifecycle, Minor, Support, SupportPhase, dotted

SCHEMA = "io.openshift.operators.lifecycles.v1alpha1"
DIFFERING = "it has lifecycle objects that differ, so none of them counts"

T = TypeVar("T")
_MINOR = re.compile(r"(\d{1,9})\.(\d{1,9})", re.ASCII)
_DAY = re.compile(r"\d{4}-\d\d-\d\d", re.ASCII)


def read_lifecycle(blob: Json) -> Lifecycle:
    written = json.dumps(blob.get("versions"), default=str)  # a caller's YAML may have dates
    defects: list[str] = []

    def part(read: Callable[[Any, Path], tuple[T, ...]], value: Any, at: Path) -> tuple[T, ...]:
        try:
            return read(value, at)
        except FieldError as error:
            defects.append(f"in its lifecycle data, {error}")
            return ()

    found: defaultdict[Minor, list[Support]] = defaultdict(list)
    for index, item in enumerate(part(_items, json.loads(written), ("versions",))):
        if minor := part(_name, item, at := ("versions", index)):
            found[minor].append(Support(minor, part(_phases, item, at), part(_openshift, item, at)))
    repeated = (dotted(minor) for minor, copies in found.items() if len(copies) > 1)
    defects += (f"its lifecycle data lists {name} more than once" for name in repeated)
    usable = sorted(copies[0] for copies in found.values() if len(set(copies)) == 1)
    return Lifecycle(tuple(usable), tuple(defects), (written,))


def agreed(copies: Sequence[Lifecycle]) -> Lifecycle:
    """The lifecycle of a package that has any number of blobs."""
    if len({one.versions for one in copies}) > 1:
        return Lifecycle((), (DIFFERING,), tuple(sorted({t for c in copies for t in c.written})))
    return min(copies, key=lambda one: one.written, default=Lifecycle())


def lifecycle_blobs(package: str, lifecycle: Lifecycle) -> Iterator[Json]:
    for text in lifecycle.written:
        yield {"schema": SCHEMA, "package": package, "versions": json.loads(text)}


def _items(value: Any, at: Path) -> tuple[Any, ...]:
    return tuple(fields.items(value, at=at))


def _name(item: Any, at: Path) -> Minor:
    return _minor(fields.text(item, "name", at=at, required=True), (*at, "name"))


def _phases(item: Any, at: Path) -> tuple[SupportPhase, ...]:
    phases = []
    for index, phase in enumerate(fields.mappings(item, "phases", at=at)):
        here = (*at, "phases", index)
        start, end = _day(phase, "startDate", here), _day(phase, "endDate", here)
        if end < start:
            raise FieldError((*here, "endDate"), f"is {end}, which is before its startDate {start}")
        phases.append(SupportPhase(fields.text(phase, "name", at=here), start, end))
    for index, (earlier, later) in enumerate(pairwise(phases), 1):
        if later.start < earlier.end:
            problem = f"is {later.start}, but the phase before it lasts until {earlier.end}"
            raise FieldError((*at, "phases", index, "startDate"), problem)
    return tuple(phases)


def _openshift(item: Any, at: Path) -> tuple[Minor, ...]:
    found: set[Minor] = set()
    for index, platform in enumerate(fields.mappings(item, "platformCompatibility", at=at)):
        here = (*at, "platformCompatibility", index)
        if fields.text(platform, "name", at=here, required=True).lower() == "openshift":
            texts = enumerate(fields.texts(platform, "versions", at=here))
            found.update(_minor(text, (*here, "versions", n)) for n, text in texts)
    return tuple(sorted(found))


def _minor(text: str, at: Path) -> Minor:
    if not (found := _MINOR.fullmatch(text)):
        raise FieldError(at, f"must be MAJOR.MINOR, not {text!r}")
    return int(found[1]), int(found[2])


def _day(phase: Json, key: str, at: Path) -> date:
    text = fields.text(phase, key, at=at, required=True)
    with suppress(ValueError):
        if _DAY.fullmatch(text):
            return date.fromisoformat(text)
    raise FieldError((*at, key), f"must be a date as YYYY-MM-DD, not {text!r}")
