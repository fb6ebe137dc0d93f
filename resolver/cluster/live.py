"""Listing all that an answer depends on, from a running cluster."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from http import HTTPStatus

from resolver.cluster.api_server import ApiError
from resolver.cluster.client import Cluster, Selection
from resolver.input.fields import Json
from resolver.kube.alongside import REPLACES
from resolver.kube.resources import (
    CATALOG_SOURCE,
    CLUSTER_VERSION,
    CRD,
    CSV,
    NAMESPACE,
    OPERATOR_GROUP,
    Resource,
)


class Listing:
    """``deciding`` are the resources without which no answer would be safe."""

    def __init__(
        self, cluster: Cluster, resources: Sequence[Resource], deciding: Collection[Resource]
    ) -> None:
        self.forbidden: list[str] = []
        """The other resources that could not be listed."""
        self._cluster = cluster
        self._resources = [resource for resource in resources if resource is not NAMESPACE]
        self._deciding = deciding

    def everywhere(self) -> list[Json]:
        return [obj for resource in self._resources for obj in self._list(resource, None)]

    def within(self, namespace: str, global_namespaces: Sequence[str]) -> list[Json]:
        """With what can be seen of the catalogs and the OperatorGroups of other namespaces."""
        found = self._namespace(namespace)
        for resource in self._resources:
            if resource in (CATALOG_SOURCE, OPERATOR_GROUP):
                places = {namespace, *(global_namespaces if resource is CATALOG_SOURCE else ())}
                found += self._wherever_allowed(resource, sorted(places))
            elif resource.namespaced:
                found += self._list(resource, namespace)
        csvs = {obj["metadata"]["name"]: obj for obj in found if obj["kind"] == CSV.kind}
        is_handing_over = any(REPLACES.or_default(csv) in csvs for csv in csvs.values())
        found += self._list(CRD, None) if is_handing_over else self._if_allowed(CRD, None)
        return [*found, *self._if_allowed(CLUSTER_VERSION, None)]

    def _namespace(self, name: str) -> list[Json]:
        try:
            return list(filter(None, [self._cluster.get(NAMESPACE, None, name)]))
        except ApiError as error:
            _raise_unless_forbidden(error)
        return []

    def _list(self, resource: Resource, namespace: str | None) -> list[Json]:
        if resource in self._deciding:
            return self._cluster.list(Selection(resource, namespace)).objects
        return self._if_allowed(resource, namespace)

    def _if_allowed(self, resource: Resource, namespace: str | None) -> list[Json]:
        try:
            return self._cluster.list(Selection(resource, namespace)).objects
        except ApiError as error:
            _raise_unless_forbidden(error)
        self.forbidden.append(resource.qualified_name)
        return []

    def _wherever_allowed(self, resource: Resource, places: Sequence[str]) -> list[Json]:
        try:
            return self._list(resource, None)
        except ApiError as error:
            _raise_unless_forbidden(error)
        return [obj for place in places for obj in self._list(resource, place)]


def _raise_unless_forbidden(error: ApiError) -> None:
    if error.status != HTTPStatus.FORBIDDEN:
        raise error
