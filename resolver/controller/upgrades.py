"""``controller --upgrade``: a run of ``upgrade`` whenever a labelled namespace has a step."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime

from resolver.api.inputs.cluster import Cluster, Provenance
from resolver.api.inputs.live import LiveCluster
from resolver.api.inputs.sources import SourceReader
from resolver.api.upgrade.goal import Goal
from resolver.api.upgrade.preview import Preview
from resolver.api.upgrade.run import Pace, Run
from resolver.api.upgrade.survey import Surveyor
from resolver.common.errors import InputError
from resolver.common.options import Options
from resolver.common.phrases import clip, escape_controls, headline
from resolver.common.results import EventType, UpgradeEvent
from resolver.controller.catalogs import PENDING, Catalogs
from resolver.controller.controller import Seen
from resolver.kube.client.api_server import ApiError
from resolver.kube.client.client import Client, ListQuery
from resolver.kube.kinds.context import Invocation
from resolver.kube.kinds.olm_v1 import CLUSTER_EXTENSION
from resolver.kube.kinds.registry import RESOURCES
from resolver.kube.objects import edits
from resolver.kube.objects.conditions import timestamp
from resolver.kube.objects.resources import DEFAULT_NAMESPACE, NAMESPACE, Resource
from variables.model.refs import Ref

_log = logging.getLogger("resolver.controller")

_LABELLED = ListQuery(NAMESPACE, labels="opresolve/upgrade=true")
_EVENT = Resource("Event", "", "v1", "events", True)
_LONGEST_NOTE = 1024
_GLANCE, _AFTER_A_STOP = 2.0, 30.0  # seconds

_REASONS: Mapping[EventType, tuple[str, str]] = {
    "started": ("Normal", "HopStarted"),
    "healthy": ("Normal", "HopHealthy"),
    "locked": ("Normal", "UpgradeLocked"),
    "waiting": ("Normal", "UpgradeHeld"),
    "skipped": ("Warning", "UpgradeSkipped"),
    "failed": ("Warning", "UpgradeFailed"),
    "timed-out": ("Warning", "UpgradeTimedOut"),
}


class _WithWatchedCatalogs(LiveCluster):
    def __init__(self, client: Client, catalogs: Catalogs, options: Options) -> None:
        provenance = Provenance(SourceReader({}), client=client)
        options = options | {"complete": True}
        options["kube_version"] = options.get("kube_version") or client.kube_version()
        super().__init__(Cluster((), (), options, Invocation(), provenance))
        self._catalogs = catalogs

    def _with_catalogs(self, fresh: Cluster) -> Cluster:
        catalogs, misses = self._catalogs.current([obj.data for obj in fresh.items], fresh.options)
        invocation = Invocation(misses=misses, bars_incomplete_packages=True)
        return replace(fresh, catalogs=tuple(catalogs), invocation=invocation)


class Upgrader:
    """``seen`` gives the watched objects, which only tell whether a new look is worth it."""

    def __init__(
        self,
        client: Client,
        catalogs: Catalogs,
        seen: Callable[[], Seen | None],
        options: Options,
        pace: Pace,
        dry_run: bool,
        stop: threading.Event,
    ) -> None:
        self._client = client
        self._catalogs = catalogs
        self._seen = seen
        self._options = options
        self._pace = pace
        self._dry_run = dry_run
        self._stop = stop
        self._live: LiveCluster | None = None
        self._told: set[object] = set()
        """What the last round has said. A stop that lasts is told once."""

    def run(self) -> None:
        last, failure = None, ""
        while not self._stop.wait(_GLANCE):
            try:
                if (state := self._state()) not in (None, last):
                    has_stopped = self._round()
                    last = None if has_stopped else state
                    self._stop.wait(_AFTER_A_STOP if has_stopped else 0)
                failure = ""
            except Exception as error:
                if failure != (failure := escape_controls(str(error))):
                    is_expected = isinstance(error, InputError)
                    _log.error("no upgrade, trying again: %s", failure, exc_info=not is_expected)
                self._stop.wait(4 * _GLANCE)

    def _labelled(self) -> set[str]:
        return {one["metadata"]["name"] for one in self._client.list(_LABELLED).objects}

    def _state(self) -> object:
        """A value that changes when a labelled namespace may have a new step. None for no step."""
        seen, names = self._seen(), self._labelled()
        if seen is None or not names:
            return None
        objects = {ref: data for found in seen.values() for ref, data in found.items()}
        catalogs, misses = self._catalogs.current(list(objects.values()), self._options)
        own = (
            data["metadata"]["resourceVersion"]
            for ref, data in objects.items()
            if ref.namespace in names or ref.kind == CLUSTER_EXTENSION.kind
        )
        return None if PENDING in misses.values() else (names, set(own), catalogs)

    def _round(self) -> bool:
        """Take every step that can be taken now. Returns whether the run was stopped."""
        self._live = live = self._live or _WithWatchedCatalogs(
            self._client, self._catalogs, self._options
        )
        surveyor = Surveyor(live, Goal(namespaces=self._labelled), {})
        live.read_all()
        survey = surveyor.survey()
        preview, told, last = Preview(survey), set[object](), None
        for event in _standing(preview):
            self._tell(event, told)
        if self._dry_run:
            for way in (way for way in survey.ways if way.steps):
                text = f"the next step is {way.steps[0]}"
                self._tell(
                    UpgradeEvent(type="planned", subject=way.track.subject, message=text), told
                )
        elif not preview.has_only_holds:
            with closing(Run(live, surveyor, self._pace, self._stop).events(preview)) as events:
                for last in events:
                    if last.type == "waiting" or not last.subject:  # too brief for an Event
                        self._log(last, told)
                    else:
                        self._tell(last, told)
        self._told = told
        return bool(last and last.type != "done" and (last.subject or preview.plan.resolved))

    def _log(self, event: UpgradeEvent, told: set[object]) -> bool:
        """Returns whether the event is news."""
        told.add(key := (event.type, event.subject, event.message))
        if is_news := key not in self._told:
            text = escape_controls(f"upgrade {event.subject}".strip() + f": {event.message}")
            _log.info("%s%s", "(dry run) " if self._dry_run else "", text)
        return is_news

    def _tell(self, event: UpgradeEvent, told: set[object]) -> None:
        if self._log(event, told) and event.type in _REASONS and not self._dry_run:
            try:
                for request in event.requests:
                    self._record(event, Ref.parse(request))
            except ApiError as error:
                _log.error("an Event was not recorded: %s", escape_controls(str(error)))

    def _record(self, event: UpgradeEvent, ref: Ref) -> None:
        assert self._live
        resource, now = RESOURCES[ref.kind], datetime.now(UTC)
        uids = (o.data["metadata"].get("uid") for o in self._live.cluster.items if o.ref == ref)
        about = {"apiVersion": resource.api_version, **ref._asdict(), "uid": next(uids, None)}
        name = f"{ref.name[:200].rstrip('.-')}.{int(now.timestamp() * 1e6):x}"
        kind, reason = _REASONS[event.type]
        data = {
            "apiVersion": _EVENT.api_version,
            "kind": _EVENT.kind,
            "metadata": {"name": name, "namespace": ref.namespace or DEFAULT_NAMESPACE},
            "involvedObject": about,
            "type": kind,
            "reason": reason,
            "message": clip(event.message, _LONGEST_NOTE),
            "source": {"component": "opresolve"},
            "count": 1,
            **dict.fromkeys(("firstTimestamp", "lastTimestamp"), timestamp(now)),
        }
        self._client.write(_EVENT, edits.create(_EVENT.identify(data)))


def _standing(preview: Preview) -> Iterator[UpgradeEvent]:
    """What keeps a step from being taken, before any is tried."""
    for way, why in preview.held.items():
        requests = [str(request.ref) for request in way.track.movers(way.steps[0])]
        yield UpgradeEvent(
            type="waiting", subject=way.track.subject, requests=requests, message=why
        )
    left = [
        *((one.requests, one.message) for one in preview.plan.skipped),
        *((one.requests, headline(one.message)) for one in preview.plan.conflicts),
    ]
    for requests, message in left:
        subject = next((Ref.parse(one).namespace or one for one in requests), "")
        yield UpgradeEvent(type="skipped", subject=subject, requests=requests, message=message)
