"""Edits of objects, and JSON merge patches."""

from __future__ import annotations

from typing import Any, Literal

from resolver.common.fields import Json
from resolver.common.results import Edit
from resolver.kube.objects.objects import ANNOTATIONS, KubeObject, anything

LAST_APPLIED = anything(*ANNOTATIONS, "kubectl.kubernetes.io/last-applied-configuration")


def patch(obj: KubeObject, change: Json) -> Edit:
    return _edit("patch", obj.data, change)


def delete(obj: KubeObject) -> Edit:
    return _edit("delete", obj.data, None)


def create(obj: KubeObject) -> Edit:
    return _edit("create", obj.data, obj.data)


def as_written(obj: KubeObject, change: Json) -> KubeObject:
    """The object with a patch applied and without the server's fields, ready to be created."""
    data = obj.data
    own = ("name", "namespace", "labels", "annotations")
    written: Json = {key: data[key] for key in ("apiVersion", "kind", "spec") if key in data}
    written["metadata"] = {key: value for key, value in data["metadata"].items() if key in own}
    written = merge(merge(written, change), LAST_APPLIED.patch(None))
    written["metadata"] = {key: value for key, value in written["metadata"].items() if value}
    return KubeObject(obj.ref, written)


def difference(old: Json, new: Json) -> Json:
    """The merge patch from ``old`` to ``new``. It removes only keys that ``old`` has."""
    change: Json = {}
    for key in {**old, **new}:
        before, after = old.get(key), new.get(key)
        if before != after:
            is_nested = isinstance(before, dict) and isinstance(after, dict | None)
            change[key] = difference(old[key], after or {}) if is_nested else after
    return change


def combined(one: Json, other: Json) -> Json:
    """One patch that does what both do. Unlike ``merge``, it keeps the nulls that remove."""
    both = (key for key in one.keys() & other.keys() if isinstance(one[key], dict))
    return one | other | {key: combined(one[key], other[key]) for key in both}


def merge(target: Any, change: Any) -> Any:
    """Apply a JSON merge patch (RFC 7386), leaving the target as it is."""
    if not isinstance(change, dict):
        return change
    merged = dict(target) if isinstance(target, dict) else {}
    for key, value in change.items():
        if value is None:
            merged.pop(key, None)
        else:
            merged[key] = merge(merged.get(key), value)
    return merged


def _edit(op: Literal["patch", "delete", "create"], data: Json, change: Json | None) -> Edit:
    metadata = data["metadata"]
    return Edit(
        op=op,
        api_version=data["apiVersion"],
        kind=data["kind"],
        namespace=metadata.get("namespace") or None,
        name=metadata["name"],
        patch=change,
    )
