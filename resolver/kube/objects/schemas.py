"""What upstream's CRDs say of fields: which exist, their defaults, and how they merge."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from resolver.common import fields
from resolver.common.fields import Json, Shape
from resolver.common.phrases import join_names, near_misses
from resolver.kube.objects import edits, objects
from resolver.kube.objects.management import NOTES

FieldPath = tuple[str, ...]


def _fields(keys: str, **nested: Shape) -> Shape:
    return dict.fromkeys(keys.split()) | nested


_METADATA = _fields(
    "name generateName namespace selfLink uid resourceVersion generation creationTimestamp "
    "deletionTimestamp deletionGracePeriodSeconds labels annotations ownerReferences finalizers "
    "managedFields"
)
_OBJECT = _fields(f"apiVersion kind status {NOTES}", metadata=_METADATA)
SPECS: dict[str, Shape] = {
    "Subscription": _fields(
        "name channel startingCSV source sourceNamespace installPlanApproval",
        config=_fields(
            "affinity annotations env envFrom nodeSelector resources selector tolerations "
            "volumeMounts volumes"
        ),
    ),
    "OperatorGroup": _fields(
        "selector serviceAccountName staticProvidedAPIs targetNamespaces upgradeStrategy"
    ),
    "CatalogSource": _fields(
        "address configMap description displayName icon image priority publisher secrets "
        "sourceType",
        updateStrategy={"registryPoll": _fields("interval")},
        grpcPodConfig=_fields(
            "affinity memoryTarget nodeSelector priorityClassName securityContextConfig "
            "tolerations",
            extractContent=_fields("cacheDir catalogDir"),
        ),
    ),
    "ClusterCatalog": _fields(
        "availabilityMode priority",
        source=_fields("type", image=_fields("ref pollIntervalMinutes")),
    ),
    "ClusterExtension": _fields(
        "namespace config progressDeadlineMinutes",
        serviceAccount=_fields("name"),
        install={"preflight": {"crdUpgradeSafety": _fields("enforcement")}},
        source=_fields(
            "sourceType",
            catalog=_fields("packageName channels version selector upgradeConstraintPolicy"),
        ),
    ),
    "Operator": _fields("packageName channel version upgradeConstraintPolicy"),
    "OperatorPolicy": _fields(
        "severity remediationAction complianceType operatorGroup subscription versions "
        "removalBehavior upgradeApproval complianceConfig"
    ),
}
"""Below a field that is None here, nothing is checked."""

_DEFAULTS: dict[str, Json] = {
    "OperatorGroup": {"upgradeStrategy": "Default"},
    "ClusterCatalog": {"availabilityMode": "Available", "priority": 0},
    "ClusterExtension": {"source": {"catalog": {"upgradeConstraintPolicy": "CatalogProvided"}}},
    "Operator": {"upgradeConstraintPolicy": "Enforce"},
}
_REQUIRED = {
    "Subscription": ("name", "source", "sourceNamespace"),
    "CatalogSource": ("sourceType",),
    "ClusterCatalog": ("source.type",),
    "ClusterExtension": ("namespace", "source.sourceType"),
    "Operator": ("packageName",),
}
_IMMUTABLE = {
    "ClusterExtension": (
        objects.anything("spec", "namespace"),
        objects.anything("spec", "serviceAccount", "name"),
        objects.anything("spec", "source", "catalog", "packageName"),
    )
}
SETS = ("targetNamespaces",)
"""Server-side apply merges these lists item by item, and replaces any other."""


class UnknownField(NamedTuple):
    path: FieldPath
    similar: tuple[str, ...]

    @property
    def is_only_miscased(self) -> bool:
        return self.path[-1].lower() in map(str.lower, self.similar)

    @property
    def hint(self) -> str:
        return f" (did you mean {join_names(self.similar, 'or')}?)" if self.similar else ""


def unknown_fields(manifest: Json) -> Iterator[UnknownField]:
    spec = SPECS.get(manifest["kind"])
    return _unknown(manifest, _OBJECT | {"spec": spec}, ()) if spec else iter(())


def _unknown(value: Any, shape: Shape | None, at: FieldPath) -> Iterator[UnknownField]:
    if shape is None or not isinstance(value, dict):
        return
    for key, item in value.items():
        if key in shape:
            yield from _unknown(item, shape[key], (*at, key))
        else:
            alike = tuple(known for known in shape if known.lower() == str(key).lower())
            yield UnknownField((*at, str(key)), alike or near_misses(str(key), shape))


def missing_fields(data: Json) -> Iterator[FieldPath]:
    paths = (("spec", *name.split(".")) for name in _REQUIRED.get(data["kind"], ()))
    return (path for path in paths if objects.anything(*path).or_default(data) is None)


def changed_immutables(old: Json, new: Json) -> Iterator[FieldPath]:
    """A field that is only added or removed breaks no rule."""
    for field in _IMMUTABLE.get(new["kind"], ()):
        values = field.or_default(old), field.or_default(new)
        if all(values) and values[0] != values[1]:
            yield field.path


def defaulted_spec(data: Json) -> Any:
    """The spec as the server would store it."""
    return edits.merge(_DEFAULTS.get(data["kind"], {}), fields.get(data, "spec") or {})


def is_atomic(path: FieldPath) -> bool:
    """Whether server-side apply replaces the map at this path whole: a label selector."""
    return path[-1:] == ("selector",) or path == ("spec", "nodeSelector")
