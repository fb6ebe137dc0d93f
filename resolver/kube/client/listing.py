"""Listing all that a cluster has of the resources that are read, as far as that is permitted."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from http import HTTPStatus

from resolver.common.fields import Json
from resolver.kube.client.client import Client, ListQuery, suppress_status
from resolver.kube.objects.alongside import REPLACES
from resolver.kube.objects.resources import (
    CATALOG_SOURCE,
    CLUSTER_VERSION,
    CRD,
    CSV,
    NAMESPACE,
    OPERATOR_GROUP,
    Resource,
)


class LiveObjects:
    """Lists a cluster's objects. Only for the ``deciding`` resources is a 403 an error."""

    def __init__(
        self,
        client: Client,
        resources: Sequence[Resource],
        deciding: Collection[Resource],
        crds: Sequence[Json] = (),
    ) -> None:
        """``crds`` are from an earlier listing. They are large, and seldom change."""
        self.forbidden: list[str] = []
        """The other resources, for which permission was refused."""
        self._client = client
        self._resources = [resource for resource in resources if resource is not NAMESPACE]
        self._deciding = deciding
        self._crds = crds

    def everywhere(self) -> list[Json]:
        return [obj for resource in self._resources for obj in self._list(resource, None)]

    def within(self, namespace: str, global_namespaces: Sequence[str]) -> list[Json]:
        """A namespace's objects, and the CatalogSources and OperatorGroups readable elsewhere."""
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
        with suppress_status(HTTPStatus.FORBIDDEN):
            return list(filter(None, [self._client.get(NAMESPACE, None, name)]))
        return []

    def _list(self, resource: Resource, namespace: str | None) -> list[Json]:
        if resource in self._deciding:
            return self._all(resource, namespace)
        return self._if_allowed(resource, namespace)

    def _if_allowed(self, resource: Resource, namespace: str | None) -> list[Json]:
        with suppress_status(HTTPStatus.FORBIDDEN):
            return self._all(resource, namespace)
        self.forbidden.append(resource.qualified_name)
        return []

    def _all(self, resource: Resource, namespace: str | None) -> list[Json]:
        if resource is CRD and self._crds:
            return list(self._client.refreshed(CRD, self._crds))
        return self._client.list(ListQuery(resource, namespace)).objects

    def _wherever_allowed(self, resource: Resource, places: Sequence[str]) -> list[Json]:
        with suppress_status(HTTPStatus.FORBIDDEN):
            return self._list(resource, None)
        return [obj for place in places for obj in self._list(resource, place)]
