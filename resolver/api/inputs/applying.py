"""What ``kubectl apply`` makes of a live object."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import suppress

from resolver.common.fields import Json
from resolver.kube.objects import edits, management, operator_groups
from resolver.kube.objects.alongside import is_copy
from resolver.kube.objects.edits import LAST_APPLIED
from resolver.kube.objects.inventory import Inventory
from resolver.kube.objects.objects import GENERATION, KubeObject, mappings
from resolver.kube.objects.reading import Reader
from resolver.kube.objects.resources import CSV

_MODES = mappings("spec", "installModes")
_METADATA: Json = {"name": None, "namespace": None, "labels": {}, "annotations": {}}


def applied(live: Json | None, manifest: Json) -> Json:
    """The status stays. A field that the last apply had, and this one has not, is removed."""
    metadata = {key: manifest["metadata"].get(key) or empty for key, empty in _METADATA.items()}
    wanted = {key: value for key, value in manifest.items() if key != "status"}
    wanted["metadata"] = metadata
    if live is None:
        return dict(edits.merge({}, wanted))
    if management.REPLACES_SPEC.of(manifest):
        before = {"spec": live.get("spec")}
    else:  # a policy that says musthave removes nothing
        before = {} if management.WRITTEN_IN.or_default(manifest) else _last_applied(live)
    result: Json = edits.merge(edits.merge(live, _removals(before, wanted)), wanted)
    if result.get("spec") != live.get("spec") and (generation := GENERATION.or_default(live)):
        result = edits.merge(result, GENERATION.patch(generation + 1))
    return result


def after_regrouping(group: KubeObject, before: Inventory) -> Iterator[KubeObject]:
    """A changed OperatorGroup, and the CSVs that OLM will fail for not supporting its targets."""
    group = KubeObject(group.ref, edits.merge(group.data, {"status": {"namespaces": None}}))
    yield group
    modes = operator_groups.install_modes(Reader(before), group)
    for csv in before.by_namespace(CSV)[group.ref.namespace]:
        listed = _MODES.or_default(csv.data)
        supported = {mode.get("type") for mode in listed if mode.get("supported") is True}
        lacking = [mode for mode in modes if mode not in supported]
        if listed and lacking and not is_copy(csv):
            message = f"foreseen: the install mode {lacking[0]} is not supported"
            status = {"phase": "Failed", "reason": "UnsupportedOperatorGroup", "message": message}
            yield KubeObject(csv.ref, edits.merge(csv.data, {"status": status}))


def _last_applied(live: Json) -> Json:
    with suppress(TypeError, ValueError, AttributeError, RecursionError):
        last = json.loads(LAST_APPLIED.or_default(live))
        metadata = {key: last.get("metadata", {}).get(key) for key in ("labels", "annotations")}
        return {"spec": last.get("spec"), "metadata": metadata}
    return {}


def _removals(before: Json, wanted: Json) -> Json:
    """The merge patch that removes each field that ``before`` has and ``wanted`` has not."""
    shared = (key for key, value in before.items() if isinstance(value, dict))
    return dict.fromkeys(before.keys() - wanted.keys()) | {
        key: _removals(before[key], wanted[key])
        for key in shared
        if isinstance(wanted.get(key), dict)
    }
