"""The OLM properties that a CSV or a CRD implies."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from resolver import fields
from resolver.fields import Json

_SIDES = {"owned": "olm.gvk", "required": "olm.gvk.required"}


def csv_properties(csv: Json, owned_crds: bool = True) -> Iterator[Json]:
    """The APIs that a CSV owns and requires, each once."""
    seen = []
    for section in ("customresourcedefinitions", "apiservicedefinitions"):
        is_crd = section == "customresourcedefinitions"
        for side, kind in _SIDES.items():
            if is_crd and side == "owned" and not owned_crds:
                continue
            for index, item in enumerate(fields.mappings(csv, "spec", section, side)):
                at = ("spec", section, side, index)
                group, name = (fields.text(item, key, at=at) for key in ("group", "name"))
                version, api = (fields.text(item, key, at=at) for key in ("version", "kind"))
                found = _property(kind, name.partition(".")[2] if is_crd else group, version, api)
                if found not in seen:
                    seen.append(found)
                    yield found


def provided_by_crd(crd: Json) -> Iterator[Json]:
    """Every version, whether it is served or not."""
    group, kind = fields.text(crd, "spec", "group"), fields.text(crd, "spec", "names", "kind")
    versions = [item.get("name") for item in fields.mappings(crd, "spec", "versions")]
    for version in filter(None, [*versions, fields.text(crd, "spec", "version")]):
        yield _property("olm.gvk", group, version, kind)


def _property(type_: str, group: str, version: Any, kind: str) -> Json:
    return {"type": type_, "value": {"group": group, "kind": kind, "version": version}}
