"""Guards: our CSVs that install nothing, and hold the operators of a namespace to some versions.

A CSV that no Subscription names has to stay, so OLM v0 meets its requirements. A lock comes from
``plan -o lock``, and belongs to the user. ``upgrade`` writes only a guard of its own.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Literal

from resolver.common.errors import FieldError
from resolver.common.fields import Json
from resolver.common.results import Edit
from resolver.kube.objects import alongside, edits, objects
from resolver.kube.objects.csvs import PROPERTIES, annotated_properties
from resolver.kube.objects.inventory import Inventory
from resolver.kube.objects.objects import ANNOTATIONS, LABELS, LONGEST_LABEL, KubeObject
from resolver.kube.objects.resources import CSV
from variables.model.bundles import Bundle

Role = Literal["lock", "guard"]

LABEL = "opresolve/guard"
STEP = objects.text(*ANNOTATIONS, "opresolve/step")
"""The bundles of a step that ``upgrade`` has begun, and has not yet seen to stay healthy."""

_REQUIRED = "olm.package.required"
_MODES = ("OwnNamespace", "SingleNamespace", "MultiNamespace", "AllNamespaces")
_PACKAGE = objects.text("value", "packageName")


def role_of(csv: KubeObject) -> Role | None:
    """None for any other CSV, and for a copy."""
    value = LABELS.or_default(csv.data).get(LABEL)
    if value is None or csv.ref.kind != CSV.kind or alongside.is_copy(csv):
        return None
    return "guard" if value == "upgrade" else "lock"


def name_of(role: Role, namespace: str) -> str:
    """It has the namespace, because a global OperatorGroup copies a CSV into every other."""
    name = f"opresolve-{role}.{namespace}"
    digest = hashlib.sha256(namespace.encode(errors="replace")).hexdigest()[:8]
    # OLM puts the name of a CSV into labels.
    return name if len(name) <= LONGEST_LABEL else f"{name[: LONGEST_LABEL - 9]}-{digest}"


def new(role: Role, namespace: str, properties: Sequence[Json]) -> KubeObject:
    ours = {LABEL: "upgrade", "app.kubernetes.io/managed-by": "opresolve"}
    labels = ours if role == "guard" else {LABEL: "lock"}
    metadata = {"name": name_of(role, namespace), "namespace": namespace, "labels": labels}
    spec = {
        "displayName": f"opresolve {role}",
        "description": "Installs nothing. Holds the operators of this namespace to some versions.",
        "version": "0.0.1",
        "installModes": [{"type": mode, "supported": True} for mode in _MODES],
        "install": {"strategy": "deployment", "spec": {"deployments": []}},
    }
    data = CSV.type_meta | {"metadata": metadata, "spec": spec}
    return CSV.identify(edits.merge(data, requiring(properties)))


def requiring(properties: Sequence[Json]) -> Json:
    """The patch that gives a guard these properties."""
    return PROPERTIES.patch(json.dumps({"properties": properties}, separators=(",", ":")))


def within(ranges: Mapping[str, str]) -> list[Json]:
    """The properties that hold each package to its range."""
    return [
        {"type": _REQUIRED, "value": {"packageName": package, "versionRange": ranges[package]}}
        for package in sorted(ranges)
    ]


def exactly(bundle: Bundle) -> Json:
    """A property that tells a bundle from others of its version, which no range can."""
    tests = [
        'p.type == "olm.package"',
        f"p.value.packageName == {json.dumps(bundle.package)}",
        f"p.value.version == {json.dumps(str(bundle.version))}",
        f'(has(p.value.release) ? p.value.release : "") == {json.dumps(bundle.release)}',
    ]
    rule = f"properties.exists(p, {' && '.join(tests)})"
    return {"type": "olm.constraint", "value": {"cel": {"rule": rule}}}


def changed(csv: KubeObject, ranges: Mapping[str, str | None]) -> Edit:
    """The edit that gives some packages other ranges. None takes a package out."""
    marks = [f"p.value.packageName == {json.dumps(package)}" for package in ranges]
    kept = [
        one
        for one in _properties(csv)
        if _PACKAGE.or_default(one) not in ranges
        and not any(mark in str(one.get("value")) for mark in marks)
    ]
    added = within({package: text for package, text in ranges.items() if text})
    return edits.patch(csv, requiring([*kept, *added]))


def releasing(inventory: Inventory, namespace: str, packages: Collection[str]) -> list[Edit]:
    """The edits that take packages out of every guard. OLM installs whatever one names."""
    return [
        changed(csv, dict.fromkeys(packages))
        for csv in among(inventory.within(CSV, namespace))
        if any(_PACKAGE.or_default(one) in packages for one in _properties(csv))
    ]


def among(csvs: Iterable[KubeObject]) -> Iterator[KubeObject]:
    return filter(role_of, csvs)


def _properties(csv: KubeObject) -> list[Json]:
    with suppress(FieldError):
        found = annotated_properties(PROPERTIES.or_default(csv.data) or "{}")
        return [one for one in found if isinstance(one, dict)]
    return []
