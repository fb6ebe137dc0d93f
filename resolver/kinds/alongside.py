"""The installed-alongside annotation, which records the CSVs that a CRD was applied for."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Mapping
from typing import Any

from resolver import fields
from resolver.errors import FieldError, InputError
from resolver.fields import Json
from resolver.kinds import registry
from resolver.kinds.inventory import Inventory, labels_of
from variables.requests import Ref

_PREFIX = "operatorframework.io/installed-alongside-"


def annotate_crd(
    crd: Mapping[str, Any], csv: Mapping[str, Any], objects: Iterable[Mapping[str, Any]]
) -> Json:
    """A copy of the CRD with an entry for ``csv``, to apply when that CSV is installed.

    Entries whose CSV is not among ``objects``, or is a copy, are pruned.
    """
    inventory, annotated = Inventory(objects), copy.deepcopy(dict(crd))
    try:
        ref = registry.identify(dict(csv), registry.KINDS[registry.CSV])
        annotations = dict(fields.mapping(annotated, "metadata", "annotations"))
    except FieldError as error:
        raise InputError(f"annotate_crd: {error}") from None
    live = {key for key, other in _entries(annotated) if other != ref and _exists(inventory, other)}
    kept = {k: v for k, v in annotations.items() if k in live or not str(k).startswith(_PREFIX)}
    value = f"{ref.namespace}/{ref.name}"
    kept[f"{_PREFIX}{_fnv1a(value.encode()):x}"] = value
    annotated["metadata"] = {**(annotated.get("metadata") or {}), "annotations": kept}
    return annotated


def stale_crds(inventory: Inventory, ref: Ref) -> list[str]:
    """The CSV's owned CRDs that were applied for a predecessor, and not yet for the CSV itself."""
    owned = fields.mappings(inventory[ref], "spec", "customresourcedefinitions", "owned")
    stale = []
    for name in sorted({str(item.get("name")) for item in owned}):
        listed = {other for _, other in _entries(inventory.get(Ref(registry.CRD, "", name)) or {})}
        # OLM follows spec.replaces only through listed CSVs, so the first link decides.
        predecessor = ref._replace(name=fields.text(inventory[ref], "spec", "replaces"))
        if ref not in listed and predecessor in listed and _exists(inventory, predecessor):
            stale.append(name)
    return stale


def is_copy(ref: Ref, csv: Json) -> bool:
    status, metadata = csv.get("status"), csv["metadata"]
    annotations = metadata.get("annotations")
    home = annotations.get("olm.operatorNamespace") if isinstance(annotations, dict) else None
    return (
        (isinstance(status, dict) and status.get("reason") == "Copied")
        or "olm.copiedFrom" in labels_of(csv)
        or (home or ref.namespace) != ref.namespace
    )


def _entries(crd: Json) -> Iterable[tuple[str, Ref]]:
    for key, value in fields.mapping(crd, "metadata", "annotations").items():
        if str(key).startswith(_PREFIX) and str(value).count("/") == 1:
            yield key, Ref(registry.CSV, *value.split("/"))


def _exists(inventory: Inventory, ref: Ref) -> bool:
    csv = inventory.get(ref)
    return csv is not None and not is_copy(ref, csv)


def _fnv1a(data: bytes) -> int:
    digest = 0xCBF29CE484222325
    for byte in data:
        digest = (digest ^ byte) * 0x100000001B3 % 2**64
    return digest
