"""From a Subscription to the ClusterExtension that takes its place."""

from __future__ import annotations

from copy import deepcopy
from functools import reduce

from resolver.api.migration.operators import Operator
from resolver.common.fields import Json
from resolver.common.v1_features import DEPLOYMENT_CONFIG
from resolver.kube.kinds.olm_v1 import CLUSTER_EXTENSION
from resolver.kube.kinds.registry import KINDS
from resolver.kube.objects import edits, extensions, objects
from resolver.kube.objects.objects import KubeObject
from resolver.kube.olm_v1.refusals import Watch

CONFIG = objects.anything("spec", "config")
CONFIG_FIELDS = (
    "env", "envFrom", "resources", "nodeSelector", "tolerations", "affinity", "volumes",
    "volumeMounts", "annotations",
)  # fmt: skip
"""The fields of a Subscription's ``config`` that a ``deploymentConfig`` has too."""

_KIND = KINDS[CLUSTER_EXTENSION.kind]
_INLINE = objects.text("spec", "config", "configType").patch("Inline")
_DEPLOYMENT = objects.mapping("spec", "config", "inline", "deploymentConfig")
_LONGEST_RELEASE = 53  # the Helm release has the extension's name


def extension_name(operator: Operator) -> str:
    taken = operator.context.inventory.all(CLUSTER_EXTENSION)
    others = {one.ref.name for one in taken if _KIND.name_of(one) != operator.name}
    return objects.free_name(operator.name, others, _LONGEST_RELEASE)


def installer_name(extension: str) -> str:
    """That of the ServiceAccount with which OLM v1 installs, where it still needs one."""
    return f"{extension}-installer"


def config_of(subscription: KubeObject) -> Json | None:
    """The fields that are set. None if a snapshot has left them out."""
    config = CONFIG.or_default(subscription.data) or {}
    return {key: one for key, one in config.items() if one} if isinstance(config, dict) else None


def extension(operator: Operator, name: str, version: str, catalog: str, watch: Watch) -> Json:
    """Without the Subscription's ``config``, which may hold secrets."""
    source = {"sourceType": "Catalog", "catalog": {"packageName": operator.name}}
    spec = {"namespace": operator.namespace, "serviceAccount": {"name": installer_name(name)}}
    obj = CLUSTER_EXTENSION.identify(
        CLUSTER_EXTENSION.type_meta | {"metadata": {"name": name}, "spec": spec}
    )
    parts = [
        {"spec": {"source": source}},
        _KIND.set_range(version),
        _KIND.set_channel(operator.channel),
        _KIND.set_catalog(operator.context, obj, catalog),
    ]
    if watch.target and operator.olm.watches_by_annotation:
        parts.append(extensions.WATCHED_BY_ANNOTATION.patch(watch.target))
    elif watch.target:
        parts += _INLINE, extensions.WATCHED.patch(watch.target)
    return reduce(edits.merge, filter(None, parts), obj.data)


def carries_config(operator: Operator) -> bool:
    config = config_of(operator.subscriptions[0])
    is_set = config is None or not config.keys().isdisjoint(CONFIG_FIELDS)
    return is_set and operator.olm.has(DEPLOYMENT_CONFIG)


def config_patch(config: object) -> Json:
    """What gives a ClusterExtension a ``deploymentConfig``."""
    return edits.combined(_INLINE, _DEPLOYMENT.patch(config))


def with_config(operator: Operator, manifest: Json) -> Json:
    config = config_of(operator.subscriptions[0]) if carries_config(operator) else None
    if not config:
        return manifest
    kept = {key: deepcopy(value) for key, value in config.items() if key in CONFIG_FIELDS}
    return dict(edits.merge(manifest, config_patch(kept)))
