"""Changes to objects, as the fields of an Edit."""

from __future__ import annotations

from typing import Any

from resolver.fields import Json


def patch(obj: Json, change: Json) -> Json:
    return _edit("patch", obj, change)


def delete(obj: Json) -> Json:
    return _edit("delete", obj, None)


def create(obj: Json) -> Json:
    return _edit("create", obj, obj)


def nested(path: tuple[str, ...], value: Any) -> Json:
    """The merge patch that sets one field. None removes it."""
    return {path[0]: nested(path[1:], value) if len(path) > 1 else value}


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


def _edit(op: str, obj: Json, change: Json | None) -> Json:
    metadata = obj["metadata"]
    return {
        "op": op,
        "apiVersion": obj["apiVersion"],
        "kind": obj["kind"],
        "namespace": metadata.get("namespace") or None,
        "name": metadata["name"],
        "patch": change,
    }
