"""The installed-alongside annotation, which records the CSVs that a CRD was applied for."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Mapping
from typing import Any

from resolver.common.fields import Json
from resolver.kube.objects import objects
from resolver.kube.objects.inventory import Inventory
from resolver.kube.objects.objects import ANNOTATIONS, LABELS, KubeObject
from resolver.kube.objects.reading import Reader
from resolver.kube.objects.resources import CRD, CSV
from variables.model.refs import Ref

REPLACES = objects.text("spec", "replaces")

_PREFIX = "operatorframework.io/installed-alongside-"
_ANNOTATIONS = objects.mapping(*ANNOTATIONS)
_OWNED = objects.mappings("spec", "customresourcedefinitions", "owned")
_HOME = objects.anything(*ANNOTATIONS, "olm.operatorNamespace")
_TARGETS = objects.anything(*ANNOTATIONS, "olm.targetNamespaces")
_REASON = objects.anything("status", "reason")


def annotated(crd: Json, csv: Ref, inventory: Inventory) -> Json:
    """A copy of the CRD with an entry for the CSV, and none for CSVs that are gone."""
    crd = copy.deepcopy(crd)
    annotations = _ANNOTATIONS.of(crd)
    live = {
        key for key, other in _entries(annotations) if other != csv and _exists(inventory, other)
    }
    kept = {k: v for k, v in annotations.items() if k in live or not str(k).startswith(_PREFIX)}
    value = f"{csv.namespace}/{csv.name}"
    kept[f"{_PREFIX}{_fnv1a(value.encode()):x}"] = value
    return crd | {"metadata": {**(crd.get("metadata") or {}), "annotations": kept}}


def stale_crds(reader: Reader, csv: KubeObject) -> Iterator[str]:
    """The CSV's owned CRDs that were applied for a predecessor, and not yet for the CSV itself."""
    # OLM follows spec.replaces only through listed CSVs, so the first link decides.
    predecessor = csv.ref._replace(name=reader.get(csv, REPLACES))
    for name in sorted({str(item.get("name")) for item in reader.get(csv, _OWNED)}):
        if crd := reader.inventory.get(CRD.ref(None, name)):
            listed = {other for _, other in _entries(reader.get(crd, _ANNOTATIONS))}
            is_stale = csv.ref not in listed and predecessor in listed
            if is_stale and _exists(reader.inventory, predecessor):
                yield name


def is_copy(csv: KubeObject) -> bool:
    """Whether OLM has copied the CSV here from the namespace where the operator runs."""
    return (
        _REASON.or_default(csv.data) == "Copied"
        or "olm.copiedFrom" in LABELS.or_default(csv.data)
        or (_HOME.or_default(csv.data) or csv.ref.namespace) != csv.ref.namespace
    )


def home_of(csv: KubeObject) -> str:
    """The namespace where the operator runs. Empty for a copy that does not name it."""
    said = LABELS.or_default(csv.data).get("olm.copiedFrom") or _HOME.or_default(csv.data)
    return str(said or "") if is_copy(csv) else csv.ref.namespace


def targets(csv: KubeObject) -> frozenset[str] | None:
    """The CSV's target namespaces, or None if it has no such annotation."""
    text = _TARGETS.or_default(csv.data)
    return frozenset(text.split(",")) if isinstance(text, str) else None


def _entries(annotations: Mapping[str, Any]) -> Iterator[tuple[str, Ref]]:
    for key, value in annotations.items():
        if str(key).startswith(_PREFIX) and str(value).count("/") == 1:
            yield key, Ref(CSV.kind, *value.split("/"))


def _exists(inventory: Inventory, ref: Ref) -> bool:
    csv = inventory.get(ref)
    return csv is not None and not is_copy(csv)


def _fnv1a(data: bytes) -> int:
    digest = 0xCBF29CE484222325
    for byte in data:
        digest = (digest ^ byte) * 0x100000001B3 % 2**64
    return digest
