"""The controller's one job: list, resolve, and send the status updates."""

from __future__ import annotations

import logging
import threading
from collections.abc import Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from http import HTTPStatus

from resolver.api.resolve import resolve
from resolver.explain.phrases import escape_controls
from resolver.input.fields import Json
from resolver.input.options import Options
from resolver.kinds.kind import RequestKind
from resolver.kinds.registry import RESOURCES, needed_for
from resolver.kube.client import ApiError, Cluster
from resolver.kube.resources import Resource
from resolver.results.models import Edit, Result, Selection
from variables.model.catalog import Catalog
from variables.model.refs import Ref

_log = logging.getLogger("resolver.controller")
_WRITERS = 4


class Controller:
    def __init__(
        self,
        cluster: Cluster,
        kinds: Collection[RequestKind],
        options: Options,
        dry_run: bool,
        stop: threading.Event,
    ) -> None:
        self.watched = needed_for(kinds)
        self._cluster = cluster
        self._kinds = {kind.resource.kind for kind in kinds}
        self._options = options
        self._dry_run = dry_run
        self._stop = stop
        self._listed: dict[str, Sequence[Json]] = {}
        self._logged: set[str] = set()

    def reconcile(self, catalogs: Sequence[Catalog], changed: Collection[str] | None) -> bool:
        """Decide once. ``changed`` is None if any kind may have. False means: try again soon.

        Raises ApiError, and so decides nothing, unless every kind could be listed.
        """
        stale = self.watched
        if changed is not None and len(self._listed) == len(self.watched):
            stale = [resource for resource in self.watched if resource.kind in changed]
        result = self._resolve(catalogs, stale)
        if stale is not self.watched and self._updates(result) and not self._dry_run:
            # Watches can lag one another, so a write rests on a fresh look at all the evidence.
            result = self._resolve(catalogs, self.watched)
        self._report(result)
        if self._dry_run:
            return True
        versions = {
            RESOURCES[kind].identify(obj).ref: obj["metadata"]["resourceVersion"]
            for kind in self._kinds
            for obj in self._listed[kind]
        }
        with ThreadPoolExecutor(_WRITERS) as writers:
            done = writers.map(lambda u: self._write(u, versions[_ref(u)]), self._updates(result))
            return all(list(done))

    def _resolve(self, catalogs: Sequence[Catalog], stale: Iterable[Resource]) -> Result:
        self._cluster.require_ready()
        self._listed |= {resource.kind: self._cluster.list(resource) for resource in stale}
        objects = [obj for listed in self._listed.values() for obj in listed]
        return resolve(catalogs, objects, **self._options)

    def _updates(self, result: Result) -> list[Edit]:
        return [update for update in result.updates if update.kind in self._kinds]

    def _write(self, update: Edit, resource_version: str) -> bool:
        """False if it is worth trying again. One object's refusal does not stop the others."""
        try:
            if not self._stop.is_set():
                self._cluster.patch_status(update, resource_version)
        except ApiError as error:
            if error.status not in (HTTPStatus.CONFLICT, HTTPStatus.NOT_FOUND):
                _log.error(
                    "%s", escape_controls(f"{_ref(update)}: the status was not written: {error}")
                )
            return error.status in (HTTPStatus.NOT_FOUND, HTTPStatus.UNPROCESSABLE_ENTITY)
        return True

    def _report(self, result: Result) -> None:
        """Log each decision once, when it is new."""
        lines = dict.fromkeys(self._decisions(result))
        for line in lines:
            if line not in self._logged:
                _log.info("%s%s", "(dry run) " if self._dry_run else "", escape_controls(line))
        self._logged = set(lines)

    def _decisions(self, result: Result) -> Iterator[str]:
        yield from (f"warning: {warning}" for warning in result.warnings)
        for conflict in result.conflicts:
            for request in filter(self._is_ours, conflict.requests):
                yield f"{request}: ResolutionFailed: {' '.join(conflict.message.split())}"
        for s in result.selections:
            if s.request and self._is_ours(s.request) and s.reason != "ResolutionFailed":
                machine = f" on {s.machine}" if s.machine else ""
                yield f"{s.request}{machine}: {_action(s)}: {s.message}"

    def _is_ours(self, request: str) -> bool:
        return Ref.parse(request).kind in self._kinds


def _action(selection: Selection) -> str:
    if selection.reason:
        return f"keep {selection.bundle} ({selection.reason})"
    old = f"{selection.from_} -> " if selection.from_ else ""
    return f"{selection.action} {old}{selection.bundle}"


def _ref(update: Edit) -> Ref:
    return RESOURCES[update.kind].ref(update.namespace, update.name)
