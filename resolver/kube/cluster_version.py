"""The version of OpenShift, from the ClusterVersions among the objects: none, or one."""

from __future__ import annotations

from collections.abc import Iterable

from resolver.input.errors import InputError
from resolver.input.options import server_version
from resolver.kube import objects
from resolver.kube.objects import KubeObject
from variables.model.scope import ServerVersion

HISTORY = objects.mappings("status", "history")
_DESIRED = objects.anything("status", "desired", "version")


def openshift_version(given: Iterable[KubeObject]) -> ServerVersion | None:
    """The last version reached or, during the first install, the one that it is heading for."""
    for obj in given:
        history = HISTORY.or_default(obj.data)
        reached = (entry.get("version") for entry in history if entry.get("state") == "Completed")
        return _parsed(next(reached, None) or _DESIRED.or_default(obj.data))
    return None


def unfinished_upgrade(given: Iterable[KubeObject]) -> ServerVersion | None:
    """The version that the cluster is still on its way to."""
    for obj in given:
        for latest in HISTORY.or_default(obj.data)[:1]:
            return _parsed(latest.get("version")) if latest.get("state") == "Partial" else None
    return None


def _parsed(text: str | None) -> ServerVersion | None:
    try:
        return server_version("", text)
    except InputError:
        return None
