"""Who applies a manifest, and what that makes of the live object: kubectl, Flux, Helm or ACM."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from resolver.common.fields import Json
from resolver.kube.objects import edits, objects
from resolver.kube.objects.edits import LAST_APPLIED
from resolver.kube.objects.management import NOTES, REPLACES_SPEC, WRITTEN_IN, manager_of
from resolver.kube.objects.schemas import SETS, FieldPath, is_atomic

_WRITES = objects.mappings("metadata", "managedFields")
_SET_BY_THE_SERVER = (
    *("uid", "resourceVersion", "generation", "selfLink", "managedFields"),
    *("creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds"),
)
_HELM = ("helm", "helm-controller")


class Applier(NamedTuple):
    """What an earlier manifest had, by the record of whoever has applied it."""

    fields: Json
    """Only its keys count, at any depth."""
    manager: str = ""
    """The field manager of a server-side apply. Empty for an apply on the client's side."""
    time: str = ""
    is_assumed: bool = False
    """Whether nothing records the fields, although something is known to manage the object."""


def written(manifest: Json) -> Json:
    """The parts of a manifest that an apply writes."""
    kept = {key: value for key, value in manifest.items() if key != "status"}
    metadata = manifest["metadata"].items()
    return kept | {"metadata": {k: v for k, v in metadata if k not in _SET_BY_THE_SERVER}}


def applier_of(live: Json, manifest: Json, base: Json | None) -> Applier:
    """Of several, the one that has most of the manifest's fields, and then the latest.

    ``base`` is the manifest before the change. It stands in where the object has no record.
    """
    wanted = set(_leaves({"spec": manifest.get("spec")}))

    def fit(one: Applier) -> tuple[int, str, bool]:
        return len(wanted & set(_leaves(one.fields))), one.time, bool(one.manager)

    writes = list(_writes(live))
    sources = (
        [one for one in _recorded(live) if "spec" in one.fields],
        [Applier(written(base))] if base else [],
        [Applier(fields) for write, fields in writes if write.get("manager") in _HELM],
    )
    if found := [max(some, key=fit) for some in sources if some]:
        return next((one for one in found if fit(one)[0]), found[0])
    manager = manager_of({key: value for key, value in live.items() if key != NOTES})
    if manager and manager.is_certain and not manager.spec_is and not writes:
        return Applier({"spec": live.get("spec")}, is_assumed=True)
    return Applier({})


def applied(live: Json, manifest: Json, applier: Applier) -> Json:
    wanted = written(manifest)
    if not applier.manager:
        return dict(edits.merge(live, client_side_patch(manifest, applier)))
    others: Json = {}
    for write, fields in _writes(live):
        if (write.get("manager"), write.get("operation")) != (applier.manager, "Apply"):
            others = edits.combined(others, fields)
    return _server_side(live, wanted, applier.fields, others)


def client_side_patch(manifest: Json, applier: Applier) -> Json:
    """The merge patch that ``kubectl apply`` sends."""
    wanted = written(manifest)
    wanted["metadata"]["annotations"] = wanted["metadata"].get("annotations") or {}
    return _with_removals(wanted, applier.fields)


def enforced(live: Json, wanted: Json) -> Json:
    """What ACM makes of the live object. With ``musthave`` it removes nothing."""
    if REPLACES_SPEC.of(wanted):
        live = {key: value for key, value in live.items() if key != "spec"}
    spec = _joined(wanted.get("spec"), live.get("spec"))
    return dict(edits.merge(live, written(wanted) | {"spec": spec}))


def is_from_a_policy(manifest: Json) -> bool:
    return bool(WRITTEN_IN.or_default(manifest))


def _joined(wanted: Any, live: Any) -> Any:
    """A list gets the live items that it lacks. Items with the same name are one item."""
    if isinstance(wanted, dict) and isinstance(live, dict):
        return {key: _joined(value, live.get(key)) for key, value in wanted.items()}
    if not (isinstance(wanted, list) and isinstance(live, list)):
        return wanted

    def identity(item: Any) -> Any:
        return item.get("name", item) if isinstance(item, dict) else item

    known = list(map(identity, wanted))
    if all(item in live for item in wanted):
        return live
    return [*wanted, *(item for item in live if identity(item) not in known)]


def _recorded(live: Json) -> Iterator[Applier]:
    writes = list(_writes(live))
    for write, fields in writes:
        if write.get("operation") == "Apply":
            yield Applier(fields, str(write.get("manager")), str(write.get("time") or ""))
    with suppress(TypeError, ValueError, KeyError, AttributeError, RecursionError):
        last = written(json.loads(LAST_APPLIED.or_default(live)))
        times = (str(w.get("time")) for w, own in writes if LAST_APPLIED.or_default(own) == {})
        yield Applier(last, time=max(times, default=""))


def _writes(live: Json) -> Iterator[tuple[Json, Json]]:
    """Each entry of ``managedFields`` that names fields, with those."""
    for write in _WRITES.or_default(live):
        if not write.get("subresource") and isinstance(write.get("fieldsV1"), dict):
            yield write, _names(write["fieldsV1"])


def _names(fields: Any) -> Json:
    """An item of a set keeps its key, which is ``v:`` and its JSON."""
    items = fields.items() if isinstance(fields, dict) else ()
    return {str(key).removeprefix("f:"): _names(inner) for key, inner in items if key != "."}


def _leaves(value: Any, at: FieldPath = ()) -> Iterator[FieldPath]:
    if not (value and isinstance(value, dict)) or is_atomic(at) or (at and at[-1] in SETS):
        yield at
        return
    for key, inner in value.items():
        yield from _leaves(inner, (*at, key))


def _with_removals(wanted: Json, before: Json) -> Json:
    """``wanted``, with a null for each field that only ``before`` has."""
    both = (k for k in before if isinstance(before[k], dict) and isinstance(wanted.get(k), dict))
    inner = {key: _with_removals(wanted[key], before[key]) for key in both}
    return dict.fromkeys(before) | wanted | inner


def _server_side(live: Any, wanted: Json, own: Json, others: Json, at: FieldPath = ()) -> Json:
    """A field goes if the applier owned it and no longer has it, unless another owns it too."""
    result = dict(live) if isinstance(live, dict) else {}
    for key in {**own, **wanted}:
        value, had, shared = wanted.get(key), own.get(key, {}), others.get(key, {})
        if key not in wanted and key not in others:
            result.pop(key, None)
        elif key in SETS and isinstance(value, list | None) and isinstance(result.get(key), list):
            gone = had.keys() - shared.keys()
            kept = (item for item in result[key] if f"v:{json.dumps(item)}" not in gone)
            result[key] = [*(value or ()), *(item for item in kept if item not in (value or ()))]
        elif not is_atomic((*at, key)) and (isinstance(value, dict) or (had and key not in wanted)):
            result[key] = _server_side(result.get(key), value or {}, had, shared, (*at, key))
        elif key in wanted:
            result[key] = value
    return {key: value for key, value in result.items() if value is not None}
