"""What of an object may be printed or saved. Whatever is not known to be harmless may be secret."""

from __future__ import annotations

import json
from typing import Any

from resolver.common.fields import Json, Shape
from resolver.kube.objects import edits, management, objects
from resolver.kube.objects.pruning import is_read, known_fields, pruned
from resolver.kube.objects.resources import Resource

LEFT_OUT = "(left out of the snapshot)"

_ANNOTATIONS = objects.mapping(*objects.ANNOTATIONS)
_ONLY_KEY_IS_READ = ("opresolve/", "argocd.argoproj.io/")


def masked(data: Json, resource: Resource) -> Json:
    """An object or a merge patch, with a marker in place of each value that may be secret."""
    result: Json = _masked(data, known_fields(resource) | {management.NOTES: None})
    if isinstance(metadata := result.get("metadata"), dict) and metadata.get("annotations"):
        read = filter(is_read, map(str, _ANNOTATIONS.or_default(data)))
        metadata["annotations"] = _masked(metadata["annotations"], dict.fromkeys(read))
    if isinstance(spec := result.get("spec"), dict) and spec.get("upgradeContainer"):
        spec["upgradeContainer"] = _container(spec["upgradeContainer"])
    return result


def may_hold_secret(data: Json, resource: Resource) -> bool:
    return has_marker(masked(data, resource))


def has_marker(data: Json | None) -> bool:
    return LEFT_OUT in json.dumps(data, default=str)


def redacted(data: Json, resource: Resource) -> Json:
    """For a snapshot: pruned and masked, and without the annotations that no rule reads."""
    data = pruned(data)
    result, notes = masked(data, resource), _ANNOTATIONS.or_default(data)
    unread = [k for k in notes if not (is_read(str(k)) or str(k).startswith(_ONLY_KEY_IS_READ))]
    change: Json = dict.fromkeys(unread)
    if (last := edits.LAST_APPLIED.path[-1]) in notes:
        change[last] = notes[last]  # pruning has left only the names of its fields
    if any(value is None for value in change.values()):
        result = edits.merge(result, management.LACKS_ANNOTATIONS.patch(True))
    return dict(edits.merge(result, _ANNOTATIONS.patch(change))) if change else result


def _container(container: Any) -> Any:
    """Of the container that upgrades an OS, only the image and the variable FORCE are read."""
    result = _masked(container, {"image": None, "envs": None})
    if isinstance(result, dict) and (envs := result.get("envs")):
        result["envs"] = list(map(_variable, envs)) if isinstance(envs, list) else LEFT_OUT
    return result


def _variable(env: Any) -> Any:
    is_force = isinstance(env, dict) and env.get("name") == "FORCE"
    return _masked(env, dict.fromkeys(("name", "value") if is_force else ("name",)))


def _masked(value: Any, shape: Shape | None) -> Any:
    if shape is None or not value:
        return value
    if isinstance(value, list):
        return [_masked(item, shape) for item in value]
    if not isinstance(value, dict):
        return LEFT_OUT
    return {
        key: _masked(item, shape[key]) if key in shape else item and LEFT_OUT
        for key, item in value.items()
    }
