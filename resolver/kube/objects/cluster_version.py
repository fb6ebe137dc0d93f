"""The cluster's version of OpenShift, and the check that the objects come from one cluster."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import combinations

from resolver.common.errors import InputError
from resolver.common.options import server_version
from resolver.kube.objects import objects
from resolver.kube.objects.objects import KubeObject
from resolver.kube.objects.resources import CLUSTER_VERSION
from variables.model.refs import Ref
from variables.model.scope import ServerVersion

HISTORY = objects.mappings("status", "history")
_DESIRED = objects.anything("status", "desired", "version")


def openshift_version(given: Iterable[KubeObject]) -> ServerVersion | None:
    """The last version reached or, during the first install, the desired version."""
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


UID = objects.anything("metadata", "uid")
_CLUSTER_ID = objects.text("spec", "clusterID")


def require_one_cluster(given: Iterable[tuple[KubeObject, str]]) -> None:
    """Raise InputError for objects of several clusters. Each comes with its place, or ""."""
    first: dict[Ref, tuple[object, str]] = {}
    versions = []
    for obj, place in given:
        if uid := UID.of(obj.data):
            known, where = first.setdefault(obj.ref, (uid, place))
            if known != uid:
                raise _mixed(f"{obj.ref} has two UIDs", where, place)
        if obj.ref.kind == CLUSTER_VERSION.kind:
            versions.append((obj, place))
    for (one, here), (other, there) in combinations(versions, 2):
        ids = {_CLUSTER_ID.or_default(obj.data) for obj in (one, other)} - {""}
        if one.ref != other.ref or len(ids) > 1 or not _share_history(one, other):
            raise _mixed("there are two ClusterVersions", here, there)


def _share_history(one: KubeObject, other: KubeObject) -> bool:
    """A cluster only adds to its history, at the front. A manifest has none."""
    histories = (reversed(HISTORY.or_default(obj.data)) for obj in (one, other))
    return all(a.get("version") == b.get("version") for a, b in zip(*histories, strict=False))


def _mixed(evidence: str, *places: str) -> InputError:
    named = " and ".join(dict.fromkeys(filter(None, places)))
    return InputError(
        f"{named or 'objects'}: {evidence}, so the objects come from several clusters, or from "
        "before and after a reinstall; give one dump of one cluster"
    )
