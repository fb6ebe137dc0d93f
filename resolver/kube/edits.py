"""Changes to objects."""

from __future__ import annotations

from typing import Any, Literal

from resolver.input.fields import Json
from resolver.kube.objects import KubeObject
from resolver.results.models import Edit


def patch(obj: KubeObject, change: Json) -> Edit:
    return _edit("patch", obj.data, change)


def delete(obj: KubeObject) -> Edit:
    return _edit("delete", obj.data, None)


def create(obj: KubeObject) -> Edit:
    return _edit("create", obj.data, obj.data)


def recreate(obj: KubeObject, change: Json) -> list[Edit]:
    """Change an immutable field: delete the object, and create it without what the server adds."""
    data = obj.data
    own = ("name", "namespace", "labels", "annotations")
    written = {key: data[key] for key in ("apiVersion", "kind", "metadata", "spec")}
    written["metadata"] = {key: value for key, value in data["metadata"].items() if key in own}
    return [delete(obj), create(KubeObject(obj.ref, merge(written, change)))]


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
