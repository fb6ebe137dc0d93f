"""The controller's one job: resolve the objects, and send the status updates."""

from __future__ import annotations

import logging
import threading
from collections.abc import Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from http import HTTPStatus

from resolver.cluster.api_server import ApiError
from resolver.cluster.client import Cluster
from resolver.controller.catalogs import PENDING, Catalogs
from resolver.controller.evidence import afresh
from resolver.controller.store import Objects
from resolver.explain.phrases import escape_controls
from resolver.formats.outlines import SavedOutline
from resolver.input.options import Options
from resolver.kinds.context import Invocation
from resolver.kinds.kind import RequestKind
from resolver.kinds.registry import RESOURCES, context_of
from resolver.kube.resources import Resource
from resolver.report.assessment import Assessment
from resolver.report.step import status_result
from resolver.results.models import Edit, Result, Selection
from variables.model.refs import Ref

_log = logging.getLogger("resolver.controller")
_WRITERS = 4

Seen = Mapping[Resource, Objects]


class Controller:
    def __init__(
        self,
        cluster: Cluster,
        catalogs: Catalogs,
        kinds: Collection[RequestKind],
        options: Options,
        dry_run: bool,
        stop: threading.Event,
    ) -> None:
        self._cluster = cluster
        self._catalogs = catalogs
        self._kinds = {kind.resource.kind for kind in kinds}
        self._options = options
        self._dry_run = dry_run
        self._stop = stop
        self._logged: set[str] = set()
        self._is_waiting = False
        """Whether a catalog service has failed to describe a package."""

    def reconcile(self, seen: Seen) -> bool:
        """Decide once. False means: try again soon.

        Raises ApiError, and so writes nothing, unless the evidence can be read afresh.
        """
        result = self._resolve(seen)
        if self._updates(result) and not self._dry_run:
            fresh = afresh(self._cluster, seen, self._owners(result))
            if fresh != seen:
                seen, result = fresh, self._resolve(fresh)
        self._report(result)
        with ThreadPoolExecutor(_WRITERS) as writers:
            updates = [] if self._dry_run else self._updates(result)
            written = list(writers.map(lambda update: self._write(update, seen), updates))
        return all(written) and not self._is_waiting and not result.unfinished

    def _resolve(self, seen: Seen) -> Result:
        objects = [data for found in seen.values() for data in found.values()]
        catalogs, misses = self._catalogs.current(objects, self._options)
        options = self._options.copy()
        options["kube_version"] = options.get("kube_version") or self._cluster.kube_version()
        invocation = Invocation(misses=misses, bars_incomplete_packages=True)
        context = context_of(catalogs, objects, options, invocation)
        self._is_waiting = any(isinstance(one, SavedOutline) for one in context.catalogs.all)
        result = status_result(Assessment(context))
        return _without_failures(result) if PENDING in misses.values() else result

    def _updates(self, result: Result) -> list[Edit]:
        return [update for update in result.updates if update.kind in self._kinds]

    def _owners(self, result: Result) -> set[tuple[str, str]]:
        """What may own a Deployment of the requests to be written: they, or what they installed."""
        refs = {str(ref): ref for ref in map(_ref, self._updates(result))}
        own = (s for s in result.selections if s.request in refs)
        return {(ref.namespace, ref.name) for ref in refs.values()} | {
            (s.namespace or "", s.from_ or s.bundle) for s in own
        }

    def _write(self, update: Edit, seen: Seen) -> bool:
        """False if it is worth trying again. One object's refusal does not stop the others."""
        resource = RESOURCES[update.kind]
        try:
            if not self._stop.is_set():
                version = seen[resource][_ref(update)]["metadata"]["resourceVersion"]
                self._cluster.patch_status(resource, update, version)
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
        for late in result.unfinished:
            yield f"warning: no decision for {late.scope}: the time ran out while {late.phase} it"
        for conflict in result.conflicts:
            for request in filter(self._is_ours, conflict.requests):
                yield f"{request}: ResolutionFailed: {' '.join(conflict.message.split())}"
        for s in result.selections:
            if s.request and self._is_ours(s.request) and s.reason != "ResolutionFailed":
                machine = f" on {s.machine}" if s.machine else ""
                yield f"{s.request}{machine}: {_action(s)}: {s.message}"

    def _is_ours(self, request: str) -> bool:
        return Ref.parse(request).kind in self._kinds


def _without_failures(result: Result) -> Result:
    """A catalog that is still being fetched may hold what a failing request lacks."""
    failing = {request for conflict in result.conflicts for request in conflict.requests}
    updates = [update for update in result.updates if str(_ref(update)) not in failing]
    return result.model_copy(update={"updates": updates, "conflicts": [], "warnings": []})


def _action(selection: Selection) -> str:
    if selection.reason:
        return f"keep {selection.bundle} ({selection.reason})"
    old = f"{selection.from_} -> " if selection.from_ else ""
    return f"{selection.action} {old}{selection.bundle}"


def _ref(update: Edit) -> Ref:
    return RESOURCES[update.kind].ref(update.namespace, update.name)
