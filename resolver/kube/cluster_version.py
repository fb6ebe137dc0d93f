"""The version of OpenShift, from its ClusterVersion."""

from __future__ import annotations

from resolver.input.errors import InputError
from resolver.input.options import server_version
from resolver.kube import objects
from resolver.kube.inventory import Inventory
from resolver.kube.resources import CLUSTER_VERSION
from variables.model.scope import ServerVersion

_HISTORY = objects.mappings("status", "history")
_DESIRED = objects.anything("status", "desired", "version")


def openshift_version(inventory: Inventory) -> ServerVersion | None:
    """The last version reached or, during the first install, the one that it is heading for."""
    for obj in inventory.all(CLUSTER_VERSION):
        history = _HISTORY.or_default(obj.data)
        reached = (entry.get("version") for entry in history if entry.get("state") == "Completed")
        try:
            return server_version("", next(reached, None) or _DESIRED.or_default(obj.data))
        except InputError:
            return None
    return None


def unfinished_upgrade(inventory: Inventory) -> str:
    """The version that the cluster is still on its way to. Empty if there is none."""
    for obj in inventory.all(CLUSTER_VERSION):
        for latest in _HISTORY.or_default(obj.data)[:1]:
            return str(latest.get("version")) if latest.get("state") == "Partial" else ""
    return ""
