"""A fresh look at the evidence before a write, because watches can lag one another."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from http import HTTPStatus

from resolver.cluster.api_server import ApiError
from resolver.cluster.client import Cluster
from resolver.controller.store import Objects, by_ref, selection_of
from resolver.kinds.registry import RESOURCES
from resolver.kube.inventory import owners_of
from resolver.kube.resources import DEPLOYMENT, Resource

_MOST_TO_GET = 50  # beyond this, one list is cheaper


def afresh(
    cluster: Cluster, seen: Mapping[Resource, Objects], owners: Collection[tuple[str, str]]
) -> dict[Resource, Objects]:
    """The objects as they are now. Raises ApiError.

    A cluster has Deployments by the thousand, so only those of ``owners`` are read again. Each
    owner is a namespace, which may be empty, and a name.
    """

    def look(resource: Resource) -> Objects:
        if resource is DEPLOYMENT:
            return _deployments(cluster, seen[resource], owners)
        return _listed(cluster, resource, seen[resource])

    cluster.require_ready()
    with ThreadPoolExecutor(len(seen)) as threads:
        return dict(zip(seen, threads.map(look, seen), strict=True))


def _listed(cluster: Cluster, resource: Resource, seen: Objects) -> Objects:
    """The metadata alone shows whether anything has changed."""
    selection = selection_of(resource)
    brief = by_ref(resource, cluster.list(selection._replace(metadata_only=True)).objects)
    if _versions(brief) == _versions(seen):
        return seen
    return by_ref(resource, cluster.list(selection).objects)


def _versions(objects: Objects) -> dict[object, object]:
    return {ref: data["metadata"]["resourceVersion"] for ref, data in objects.items()}


def _deployments(cluster: Cluster, seen: Objects, owners: Collection[tuple[str, str]]) -> Objects:
    refs = [
        ref
        for ref, data in seen.items()
        for owner, _ in owners_of(data, ref.namespace, RESOURCES)
        if (owner.namespace, owner.name) in owners
    ]
    try:
        if len(refs) <= _MOST_TO_GET:
            now = filter(None, (cluster.get(DEPLOYMENT, ref.namespace, ref.name) for ref in refs))
            return {ref: seen[ref] for ref in seen.keys() - refs} | by_ref(DEPLOYMENT, list(now))
    except ApiError as error:
        if error.status != HTTPStatus.FORBIDDEN:
            raise
    return _listed(cluster, DEPLOYMENT, seen)
