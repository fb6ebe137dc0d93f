"""Reducing objects: to the fields that rules read, and to those that may be printed or saved."""

from __future__ import annotations

import json
from contextlib import suppress
from typing import Any

from resolver.common.errors import FieldError
from resolver.common.fields import Json, Shape
from resolver.kube.objects import edits, management, objects
from resolver.kube.objects.edits import LAST_APPLIED
from resolver.kube.objects.management import (
    ARGO_TRACKING,
    DEFINITION,
    HELM_NAMESPACE,
    HELM_RELEASE,
    OPERATOR_POLICY,
)
from resolver.kube.objects.resources import CRD, Resource
from resolver.kube.objects.subscriptions import NUDGE
from resolver.readers.catalogs.crd_definitions import definition_of, packed


def _all(*keys: str) -> Shape:
    return dict.fromkeys(keys)


_METADATA = _all(
    *("name", "namespace", "uid", "resourceVersion", "generation", "labels", "annotations"),
    *("creationTimestamp", "deletionTimestamp", "finalizers", "ownerReferences"),
) | {"managedFields": _all("time", "subresource")}
_OWNERS: Shape = _all("time", "subresource", "manager", "operation") | {
    "fieldsV1": {"f:spec": None, "f:metadata": _all("f:labels", "f:annotations")}
}
"""The names of the fields that each manager has written, which ``--apply`` needs."""
_EVIDENCE = (
    "ClusterServiceVersion",
    "Deployment",
    "CustomResourceDefinition",
    "InstallPlan",
    "Pod",
)
_APIS: Shape = dict.fromkeys(("owned", "required"), _all("name", "group", "version", "kind"))
_WEBHOOK = _all("type", "generateName", "deploymentName", "conversionCRDs") | {
    "rules": _all("apiGroups", "resources")
}
_PERMISSION: Shape = {"serviceAccountName": None, "rules": _all("apiGroups")}
_STRATEGY: Shape = {
    "deployments": _all("name"),
    "permissions": _PERMISSION,
    "clusterPermissions": _PERMISSION,
}
_PHASE = _all("phase", "reason", "message", "lastTransitionTime")
_IMAGE: Shape = {"source": {"image": _all("ref")}}
_CONTAINER = _all("name", "image", "imageID", "ready", "restartCount")
_CONTAINERS: Shape = {"containerStatuses": _CONTAINER, "initContainerStatuses": _CONTAINER}

# A kind that is not here is kept whole, because a fix may create it again.
_SHAPES: dict[str, Shape] = {
    "ClusterServiceVersion": {
        "spec": _all("version", "replaces", "installModes")
        | {"customresourcedefinitions": _APIS, "apiservicedefinitions": _APIS}
        | {"webhookdefinitions": _WEBHOOK, "install": {"spec": _STRATEGY}},
        "status": _PHASE | {"requirementStatus": None, "conditions": _PHASE},
    },
    "Deployment": {"spec": _all("replicas"), "status": None},
    "CustomResourceDefinition": {
        "spec": {"group": None, "names": _all("kind"), "conversion": _all("strategy")},
        "status": _all("storedVersions"),
    },
    "InstallPlan": {
        "spec": None,
        "status": _all("phase", "message", "conditions", "startTime")
        | {"bundleLookups": _all("identifier", "path", "catalogSourceRef", "conditions")},
    },
    "OperatorCondition": {"spec": _all("conditions", "overrides"), "status": None},
    "ClusterVersion": {
        "spec": _all("clusterID"),
        "status": {"desired": _all("version"), "history": _all("state", "version")},
    },
    "Namespace": {},
    "Pod": {"status": _all("phase") | _CONTAINERS},
    "Bundle": {"spec": _all("provisionerClassName") | _IMAGE, "status": _all("phase")},
    "BundleDeployment": {
        "spec": {"selector": None, "template": {"spec": _IMAGE}, **_IMAGE},
        "status": None,
    },
    "MachineInventory": {},
    "ManagedOSImage": {
        "spec": _all("nodeSelector", "osImage", "managedOSVersionName", "upgradeContainer")
        | {
            "clusterTargets": _all(
                "clusterName", "clusterGroup", "clusterSelector", "clusterGroupSelector"
            )
        },
        "status": None,
    },
    "ManagedOSVersion": {
        "spec": _all("type", "minVersion", "upgradeContainer") | {"metadata": _all("upgradeImage")}
    },
}
_SHOWN_IN_PART: dict[str, Shape] = {
    "ClusterExtension": {"config": {"configType": None, "inline": _all("watchNamespace")}}
}
OF_A_COPY: Shape = _all("apiVersion", "kind") | {
    "metadata": _all("name", "namespace")
    | {
        "labels": _all("olm.copiedFrom"),
        "annotations": _all(
            "olm.operatorNamespace", "olm.targetNamespaces", "operatorframework.io/properties"
        ),
    },
    "spec": {"customresourcedefinitions": _APIS, "apiservicedefinitions": _APIS},
    "status": _all("reason"),
}
"""A copied CSV only shows that its operator provides these APIs to this namespace."""

_LAST_APPLIED = LAST_APPLIED.path[-1]
_READ_ANNOTATIONS = {
    *(
        "operatorframework.io/managed-by",
        "olm.generated-by",
        "olm.providedAPIs",
        "olm.catalogImageTemplate",
    ),
    *("olm.operatorGroup", "olm.operatorNamespace", "olm.targetNamespaces"),
    "olm.operatorframework.io/exclude-global-namespace-resolution",
    *("operatorframework.io/properties", "olm.operatorframework.io/watch-namespace"),
    *(
        "operatorframework.io/bundle-unpack-timeout",
        "operatorframework.io/bundle-unpack-min-retry-interval",
    ),
    *("opresolve/force", "opresolve/version", "opresolve/replaces"),
    *("opresolve/step", "opresolve/pinned-to", "opresolve/range-before"),
    *(
        "elemental.cattle.io/os.image",
        ARGO_TRACKING,
        HELM_RELEASE,
        HELM_NAMESPACE,
        OPERATOR_POLICY,
        NUDGE.path[-1],
    ),
}


def _is_read(annotation: str) -> bool:
    """Whether any rule reads the annotation's value."""
    is_alongside = annotation.startswith("operatorframework.io/installed-alongside-")
    return is_alongside or annotation in _READ_ANNOTATIONS


def _known_fields(resource: Resource) -> Shape:
    """The fields that rules read, or that are known to hold no secret."""
    spec = _all(*resource.shown) | _SHOWN_IN_PART.get(resource.kind, {})
    own = _SHAPES.get(resource.kind, {"spec": spec, "status": None})
    return _all("apiVersion", "kind") | own | {"metadata": _metadata(resource.kind)}


def _metadata(kind: str) -> Shape:
    return _METADATA if kind in _EVIDENCE else _METADATA | {"managedFields": _OWNERS}


def pruned(data: Json) -> Json:
    """The object without the fields that no rule reads."""
    shape = _SHAPES.get(data["kind"])
    kept = _all(*data) if shape is None else _all("apiVersion", "kind") | shape
    result: Json = fitted(data, kept | {"metadata": _metadata(data["kind"])})
    if shape is not None and _ANNOTATIONS.or_default(result):
        result["metadata"]["annotations"] = _read_annotations(result)
    if data["kind"] == CRD.kind and (definition := packed_definition(data)):
        result |= DEFINITION.patch(definition)
    if last := LAST_APPLIED.or_default(result):
        names = {_LAST_APPLIED: _field_names(str(last))}
        result["metadata"]["annotations"] = {**_ANNOTATIONS.of(result), **names}
    return result


def packed_definition(crd: Json) -> str:
    """What OLM v1 compares of a CRD, pruned or not. Empty if it has no schema that can be read."""
    with suppress(FieldError):
        definition = definition_of(crd)
        if any(map(definition.schema_of, definition.every_version)):
            return packed(definition)
    return DEFINITION.or_default(crd)


def _field_names(configuration: str) -> str:
    """The last applied configuration without its values: ``--apply`` needs only the fields."""

    def names(pairs: list[tuple[str, Any]]) -> Json:
        return {key: value if isinstance(value, dict) else 0 for key, value in pairs}

    try:
        found = json.loads(configuration, object_pairs_hook=names)
    except (ValueError, RecursionError):
        found = None
    return json.dumps(found if isinstance(found, dict) else {}, separators=(",", ":"))


def fitted(value: Any, shape: Shape | None) -> Any:
    """The parts of a value that the shape names. A wrong type is kept, to be reported later."""
    if shape is None:
        return value
    if isinstance(value, list):
        return [fitted(item, shape) for item in value]
    if isinstance(value, dict):
        return {key: fitted(item, shape[key]) for key, item in value.items() if key in shape}
    return value


LEFT_OUT = "(left out of the snapshot)"

_ANNOTATIONS = objects.mapping(*objects.ANNOTATIONS)
_ONLY_KEY_IS_READ = ("opresolve/", "argocd.argoproj.io/")


def masked(data: Json, resource: Resource) -> Json:
    """An object or a merge patch, with a marker for each value not known to be harmless."""
    result: Json = _masked(data, _known_fields(resource) | {management.NOTES: None})
    if isinstance(metadata := result.get("metadata"), dict) and metadata.get("annotations"):
        read = filter(_is_read, map(str, _ANNOTATIONS.or_default(data)))
        metadata["annotations"] = _masked(metadata["annotations"], dict.fromkeys(read))
    if isinstance(spec := result.get("spec"), dict) and spec.get("upgradeContainer"):
        spec["upgradeContainer"] = _container(spec["upgradeContainer"])
    return result


def as_read(data: Json, resource: Resource) -> Json:
    """The spec and the annotations, as far as rules may read them."""
    spec = fitted(data.get("spec"), _known_fields(resource).get("spec", {}))
    return {"spec": spec, "metadata": {"annotations": _read_annotations(data)}}


def _read_annotations(data: Json) -> Json:
    return {k: v for k, v in _ANNOTATIONS.or_default(data).items() if _is_read(str(k))}


def may_hold_secret(data: Json, resource: Resource) -> bool:
    return has_marker(masked(data, resource))


def has_marker(data: Json | None) -> bool:
    return LEFT_OUT in json.dumps(data, default=str)


def redacted(data: Json, resource: Resource, *, with_schemas: bool) -> Json:
    """The object for a snapshot: pruned, masked, and without annotations that no rule reads."""
    data = pruned(data)
    if DEFINITION.or_default(data) and not with_schemas:
        del data[management.NOTES]
    result, notes = masked(data, resource), _ANNOTATIONS.or_default(data)
    unread = [k for k in notes if not (_is_read(str(k)) or str(k).startswith(_ONLY_KEY_IS_READ))]
    change: Json = dict.fromkeys(unread)
    if _LAST_APPLIED in notes:
        change[_LAST_APPLIED] = notes[_LAST_APPLIED]  # pruning has left only the names of fields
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
