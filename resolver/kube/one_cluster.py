"""Refusing objects that plainly come from several clusters. Together they describe none."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import combinations

from resolver.input.errors import InputError
from resolver.kube import objects
from resolver.kube.cluster_version import HISTORY
from resolver.kube.objects import KubeObject
from resolver.kube.resources import CLUSTER_VERSION
from variables.model.refs import Ref

UID = objects.anything("metadata", "uid")
_CLUSTER_ID = objects.text("spec", "clusterID")


def require_one_cluster(given: Iterable[tuple[KubeObject, str]]) -> None:
    """Each object comes with its place, which is empty if it is not known. Raises InputError."""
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
