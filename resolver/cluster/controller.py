"""The controller's one job: list, resolve, and send the status updates."""

from __future__ import annotations

import logging
import threading
from collections.abc import Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from http import HTTPStatus

import resolver
from resolver.cluster.api import ApiError, Cluster
from resolver.explain.phrases import plain
from resolver.fields import Json
from resolver.kinds import registry
from resolver.kinds.registry import Kind
from resolver.options import Options
from variables.requests import Ref

_log = logging.getLogger("resolver.controller")
_WRITERS = 4

_SHARED = ("CatalogSource", "ClusterCatalog", "OperatorCondition", "Deployment")
_CLUSTER_SCOPE = (
    registry.EXTENSION,
    registry.OPERATOR,
    registry.BUNDLE_DEPLOYMENT,
    "Bundle",
    *_SHARED,
)
_EVIDENCE = {
    registry.SUBSCRIPTION: (
        registry.SUBSCRIPTION,
        registry.CSV,
        "OperatorGroup",
        registry.CRD,
        *_SHARED,
    ),
    registry.EXTENSION: _CLUSTER_SCOPE,
    registry.OPERATOR: _CLUSTER_SCOPE,
    registry.BUNDLE_DEPLOYMENT: _CLUSTER_SCOPE,
    registry.OS_IMAGE: (registry.OS_IMAGE, "ManagedOSVersion", "MachineInventory"),
}


class Controller:
    def __init__(
        self,
        cluster: Cluster,
        kinds: Collection[str],
        options: Options,
        dry_run: bool,
        stop: threading.Event,
    ) -> None:
        names = {name for kind in kinds for name in _EVIDENCE[kind]}
        self.watched: list[Kind] = [kind for kind in registry.KINDS.values() if kind.name in names]
        self._cluster = cluster
        self._kinds = kinds
        self._options = options
        self._dry_run = dry_run
        self._stop = stop
        self._listed: dict[str, Sequence[Json]] = {}
        self._said: set[str] = set()

    def reconcile(
        self, catalogs: Sequence[resolver.Catalog], changed: Collection[str] | None
    ) -> bool:
        """Decide once. ``changed`` is None if any kind may have. False means: try again soon.

        Raises ApiError, and so decides nothing, unless every kind could be listed.
        """
        everything = changed is None or len(self._listed) < len(self.watched)
        result = self._resolve(
            catalogs, [k for k in self.watched if everything or k.name in (changed or ())]
        )
        if not everything and self._updates(result) and not self._dry_run:
            # Watches can lag one another, so a write rests on a fresh look at all the evidence.
            result = self._resolve(catalogs, self.watched)
        self._report(result)
        if self._dry_run:
            return True
        versions = {
            _ref(obj["kind"], obj["metadata"]): obj["metadata"]["resourceVersion"]
            for kind in self._kinds
            for obj in self._listed[kind]
        }
        with ThreadPoolExecutor(_WRITERS) as writers:
            done = writers.map(
                lambda u: self._write(u, versions[_ref(u["kind"], u)]), self._updates(result)
            )
            return all(list(done))

    def _resolve(
        self, catalogs: Sequence[resolver.Catalog], stale: Iterable[Kind]
    ) -> resolver.Result:
        self._cluster.require_ready()
        self._listed |= {kind.name: self._cluster.list(kind) for kind in stale}
        objects = [obj for listed in self._listed.values() for obj in listed]
        return resolver.resolve(catalogs, objects, **self._options)

    def _updates(self, result: resolver.Result) -> list[Json]:
        return [
            update.model_dump(mode="json")
            for update in result.updates
            if update.kind in self._kinds
        ]

    def _write(self, update: Json, resource_version: str) -> bool:
        """False if it is worth trying again. One object's refusal does not stop the others."""
        try:
            if not self._stop.is_set():
                self._cluster.patch_status(update, resource_version)
        except ApiError as error:
            if error.status not in (HTTPStatus.CONFLICT, HTTPStatus.NOT_FOUND):
                _log.error(
                    "%s",
                    plain(f"{_ref(update['kind'], update)}: the status was not written: {error}"),
                )
            return error.status in (HTTPStatus.NOT_FOUND, HTTPStatus.UNPROCESSABLE_ENTITY)
        return True

    def _report(self, result: resolver.Result) -> None:
        """Log each decision once, when it is new."""
        lines = {f"warning: {warning}": None for warning in result.warnings}
        for conflict in result.conflicts:
            for request in filter(self._is_ours, conflict.requests):
                lines[f"{request}: ResolutionFailed: {' '.join(conflict.message.split())}"] = None
        for s in result.selections:
            if s.request and self._is_ours(s.request) and s.reason != "ResolutionFailed":
                what = (
                    f"keep {s.bundle} ({s.reason})"
                    if s.reason
                    else f"{s.action} {s.from_ + ' -> ' if s.from_ else ''}{s.bundle}"
                )
                lines[
                    f"{s.request}{f' on {s.machine}' if s.machine else ''}: {what}: {s.message}"
                ] = None
        for line in lines:
            if line not in self._said:
                _log.info("%s%s", "(dry run) " if self._dry_run else "", plain(line))
        self._said = set(lines)

    def _is_ours(self, request: str) -> bool:
        return request.partition("/")[0] in self._kinds


def _ref(kind: str, metadata: Json) -> Ref:
    return Ref(kind, metadata.get("namespace") or "", metadata["name"])
