"""The controller's one job: resolve the objects, and send the status updates."""

from __future__ import annotations

import logging
import threading
from collections.abc import Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from http import HTTPStatus

from resolver.common.options import Options
from resolver.common.phrases import escape_controls
from resolver.common.results import Edit, Result, Selection
from resolver.controller.catalogs import PENDING, Catalogs
from resolver.controller.store import Objects, by_ref, selection_of
from resolver.explain.report.assessment import Assessment
from resolver.explain.report.step import status_result
from resolver.kube.client.api_server import ApiError
from resolver.kube.client.client import MOST_TO_GET, Client
from resolver.kube.kinds.context import Invocation
from resolver.kube.kinds.kind import RequestKind
from resolver.kube.kinds.registry import RESOURCES, context_of
from resolver.kube.objects.inventory import owners_of
from resolver.kube.objects.resources import DEPLOYMENT, Resource
from resolver.readers.catalogs.partial import SavedPartialCatalog
from variables.model.refs import Ref


def _reread(
    client: Client, seen: Mapping[Resource, Objects], owners: Collection[tuple[str, str]]
) -> dict[Resource, Objects]:
    """The objects as they are now. Raises ApiError.

    A cluster has Deployments by the thousand, so only those of ``owners`` are read again. Each
    owner is a namespace, which may be empty, and a name.
    """

    def look(resource: Resource) -> Objects:
        if resource is DEPLOYMENT:
            return _deployments(client, seen[resource], owners)
        return _listed(client, resource, seen[resource])

    client.require_ready()
    with ThreadPoolExecutor(len(seen)) as threads:
        return dict(zip(seen, threads.map(look, seen), strict=True))


def _listed(client: Client, resource: Resource, seen: Objects) -> Objects:
    """List a resource in full only if its metadata shows a change."""
    selection = selection_of(resource)
    brief = by_ref(resource, client.list(selection._replace(metadata_only=True)).objects)
    if _versions(brief) == _versions(seen):
        return seen
    return by_ref(resource, client.list(selection).objects)


def _versions(objects: Objects) -> dict[object, object]:
    return {ref: data["metadata"]["resourceVersion"] for ref, data in objects.items()}


def _deployments(client: Client, seen: Objects, owners: Collection[tuple[str, str]]) -> Objects:
    refs = [
        ref
        for ref, data in seen.items()
        for owner, _ in owners_of(data, ref.namespace, RESOURCES)
        if (owner.namespace, owner.name) in owners
    ]
    try:
        if len(refs) <= MOST_TO_GET:
            now = filter(None, (client.get(DEPLOYMENT, ref.namespace, ref.name) for ref in refs))
            return {ref: seen[ref] for ref in seen.keys() - refs} | by_ref(DEPLOYMENT, list(now))
    except ApiError as error:
        if error.status != HTTPStatus.FORBIDDEN:
            raise
    return _listed(client, DEPLOYMENT, seen)


_log = logging.getLogger("resolver.controller")
_WRITERS = 4

Seen = Mapping[Resource, Objects]


class Controller:
    def __init__(
        self,
        client: Client,
        catalogs: Catalogs,
        kinds: Collection[RequestKind],
        options: Options,
        dry_run: bool,
        stop: threading.Event,
    ) -> None:
        self._client = client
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
            fresh = _reread(self._client, seen, self._owners(result))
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
        options["kube_version"] = options.get("kube_version") or self._client.kube_version()
        invocation = Invocation(misses=misses, bars_incomplete_packages=True)
        context = context_of(catalogs, objects, options, invocation)
        self._is_waiting = any(isinstance(one, SavedPartialCatalog) for one in context.catalogs.all)
        result = status_result(Assessment(context))
        return _without_failures(result) if PENDING in misses.values() else result

    def _updates(self, result: Result) -> list[Edit]:
        return [update for update in result.updates if update.kind in self._kinds]

    def _owners(self, result: Result) -> set[tuple[str, str]]:
        """The possible owners of the Deployments that matter: updated requests and their CSVs."""
        refs = {str(ref): ref for ref in map(_ref, self._updates(result))}
        own = (s for s in result.selections if s.request in refs)
        return {(ref.namespace, ref.name) for ref in refs.values()} | {
            (s.namespace or "", s.from_ or s.bundle) for s in own
        }

    def _write(self, update: Edit, seen: Seen) -> bool:
        """Write one status. False if a retry may help. A refusal does not stop other writes."""
        resource = RESOURCES[update.kind]
        try:
            if not self._stop.is_set():
                version = seen[resource][_ref(update)]["metadata"]["resourceVersion"]
                self._client.write(resource, update, version)
        except ApiError as error:
            if error.status not in (HTTPStatus.CONFLICT, HTTPStatus.NOT_FOUND):
                text = f"{_ref(update)}: the status was not written: {error}"
                _log.error("%s", escape_controls(text))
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
