"""Reading a running cluster again."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import replace
from datetime import UTC, datetime

from resolver.api.inputs.cluster import Cluster
from resolver.api.inputs.loading import listed_objects
from resolver.common.options import Settings
from resolver.kube.catalogs.routes import content_version
from resolver.kube.kinds.registry import identify
from resolver.kube.objects.objects import KubeObject
from resolver.kube.objects.resources import CRD, Resource
from variables.model.bundles import Api


class LiveCluster:
    """``cluster`` is what was last read. If it came from files, it never changes."""

    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self.client = cluster.provenance.client
        self._served = dict(cluster.invocation.served)

    def read_all(self) -> None:
        """The objects, and each catalog that the cluster has changed. Raises ApiError."""
        if not self.client:
            return
        before, self._served = self.cluster, {}
        crds = [obj.data for obj in before.items if obj.ref.kind == CRD.kind]
        namespace, places = before.invocation.namespace, Settings(before.options).global_namespaces
        found = listed_objects(self.client, namespace, places, [], crds)
        self.cluster = self._with_catalogs(self._having(map(identify, found)))

    def read_some(self, namespace: str, resources: Collection[Resource]) -> None:
        """Some resources of one namespace, and those among them that have none. Raises ApiError."""
        from resolver.kube.client.client import ListQuery  # a dry run of files needs no client

        assert self.client
        kinds = {resource.kind for resource in resources}
        queries = (ListQuery(resource, namespace) for resource in resources)
        fresh = [identify(data) for query in queries for data in self.client.list(query).objects]
        others = (
            obj
            for obj in self.cluster.items
            if obj.ref.kind not in kinds or obj.ref.namespace not in ("", namespace)
        )
        self.cluster = self._having([*others, *fresh])

    def serves(self, apis: Collection[Api]) -> dict[Api, bool]:
        """Whether the server has each API, as far as that is known."""
        if self.client:
            self._served |= self.client.serves([api for api in apis if api not in self._served])
        return dict(self._served)

    def _having(self, items: Iterable[KubeObject]) -> Cluster:
        options = self.cluster.options
        options["now"] = datetime.now(UTC)
        return replace(self.cluster, items=tuple(items), _options=options)

    def _with_catalogs(self, fresh: Cluster) -> Cluster:
        """``fresh`` has the new objects, and the catalogs of before."""
        if not fresh.provenance.routes:
            return fresh
        old, new = (
            {obj.ref: content_version(obj) for obj in c.items} for c in (self.cluster, fresh)
        )
        same = (c for c in fresh.catalogs if not c.source or old.get(c.source) == new.get(c.source))
        invocation = fresh.invocation._replace(misses={})
        return replace(fresh, catalogs=tuple(same), invocation=invocation).with_fetched()
