"""The one place where ``upgrade`` writes: with permission, and while it holds the Lease."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from http import HTTPStatus

from resolver.api.inputs.live import LiveCluster
from resolver.common.errors import InputError
from resolver.common.phrases import join_names
from resolver.common.results import Edit, Write
from resolver.kube.client.api_server import ApiError
from resolver.kube.client.lease import Lease
from resolver.kube.kinds.registry import RESOURCES
from resolver.kube.objects.objects import RESOURCE_VERSION
from resolver.kube.objects.resources import CSV, INSTALL_PLAN, LEASE, UPGRADE_LEASE
from resolver.kube.objects.subscriptions import SUBSCRIPTION

_Access = tuple[str, str, str | None]
"""A verb, a resource and a namespace."""

_OVERTAKEN = (HTTPStatus.CONFLICT, HTTPStatus.NOT_FOUND)


class Writer:
    def __init__(self, live: LiveCluster) -> None:
        assert live.client
        self._live = live
        self._client = live.client
        self._answers: dict[_Access, bool] = {}
        self.lease = Lease(live.client)

    def require(self, writes: Iterable[Write]) -> None:
        """Raises an InputError that names every permission which is lacking."""
        needed: set[_Access] = {(one.verb, one.resource, one.namespace) for one in writes}
        needed.add(("get", LEASE.qualified_name, UPGRADE_LEASE.namespace))
        guarded = {place for _, resource, place in needed if resource == CSV.qualified_name}
        needed.update(("list", INSTALL_PLAN.qualified_name, place) for place in guarded)
        lacking = defaultdict(list)
        for verb, resource, place in sorted(needed, key=str):
            if not (self._may(verb, resource, None) or self._may(verb, resource, place)):
                lacking[f"{verb} {resource}"].append(place or "the cluster")
        if lacking:
            each = (f"{what} in {join_names(places, most=3)}" for what, places in lacking.items())
            raise InputError(f"permission is needed to {'; '.join(each)}")

    def write(self, edit: Edit) -> bool:
        """False if somebody has changed the object since it was read. Raises ApiError."""
        resource = RESOURCES[edit.kind]
        ref = resource.ref(edit.namespace, edit.name)
        seen = next((obj.data for obj in self._live.cluster.items if obj.ref == ref), None)
        # OLM writes to these two all the time, and neither edit depends on what it writes.
        is_nudge = resource is SUBSCRIPTION and (edit.patch or {}).keys() == {"metadata"}
        version = "" if resource is CSV or is_nudge else RESOURCE_VERSION.or_default(seen)
        self.lease.confirm()
        try:
            self._client.write(resource, edit, version)
        except ApiError as error:
            if error.status not in _OVERTAKEN:
                raise
            return False
        return True

    def _may(self, verb: str, resource: str, place: str | None) -> bool:
        if (verb, resource, place) not in self._answers:
            is_named = resource == LEASE.qualified_name and verb != "create"
            name = UPGRADE_LEASE.name if is_named else ""
            self._answers[verb, resource, place] = self._client.is_allowed(
                verb, resource, place, name
            )
        return self._answers[verb, resource, place]
