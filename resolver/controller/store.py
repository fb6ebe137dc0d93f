"""The objects of some kinds, listed once and then kept up to date by watches."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from http import HTTPStatus

from resolver.common.fields import Json
from resolver.kube.client.api_server import ApiError
from resolver.kube.client.client import Client, Event, ListQuery, ObjectList
from resolver.kube.kinds.registry import RESOURCES
from resolver.kube.objects import edits
from resolver.kube.objects.inventory import owners_of
from resolver.kube.objects.resources import CRD, DEPLOYMENT, Resource
from variables.model.refs import Ref

# All in seconds.
_LONGEST_WATCH = 300
_ABSENT_KIND = 3.0  # between checks whether a kind has been installed
_FIRST_RETRY, _LONGEST_RETRY = 0.1, 4.0

Objects = Mapping[Ref, Json]
_NEEDS_NEW_LIST = (HTTPStatus.GONE, HTTPStatus.NOT_FOUND)
_WITHOUT_VERSION = {"metadata": {"resourceVersion": None}}


def selection_of(resource: Resource) -> ListQuery:
    """Rules read only the annotations of a CRD, so only its metadata is listed."""
    return ListQuery(resource, metadata_only=resource is CRD)


def by_ref(resource: Resource, objects: Sequence[Json]) -> dict[Ref, Json]:
    return {resource.identify(data).ref: data for data in objects if _matters(data)}


class Watcher:
    """Keeps the objects of one resource. ``notify`` is called when they or ``error`` change."""

    def __init__(
        self, client: Client, resource: Resource, resync: float, notify: Callable[[], None]
    ) -> None:
        """``resync`` is the number of seconds between full lists; 0 for never."""
        self.resource = resource
        self._client = client
        self._query = selection_of(resource)
        self._resync = resync or math.inf
        self._notify = notify
        self._lock = threading.Lock()
        self._objects: dict[Ref, Json] | None = None
        self._error: Exception | None = None

    def objects(self) -> Objects | None:
        """The objects, or None before the first list. Raises the error that keeps them stale."""
        with self._lock:
            if self._error:
                raise self._error.with_traceback(None)
            return None if self._objects is None else dict(self._objects)

    def run(self, stop: threading.Event) -> None:
        pause = 0.0
        while not stop.wait(pause):
            start = time.monotonic()
            try:
                listed = self._list()
                if listed.api_version:
                    self._follow(listed, start + self._resync, stop)
                pause = _FIRST_RETRY if listed.api_version else _ABSENT_KIND
            except Exception as error:
                is_routine = isinstance(error, ApiError) and error.status in _NEEDS_NEW_LIST
                with self._lock:
                    self._objects, self._error = None, None if is_routine else error
                self._notify()
                has_worked = time.monotonic() - start > _LONGEST_RETRY
                pause = min(_LONGEST_RETRY, _FIRST_RETRY + (0 if has_worked else 2 * pause))

    def _list(self) -> ObjectList:
        listed = self._client.list(self._query)
        if not listed.api_version:
            self._client.require_ready()
            listed = self._client.list(self._query)
        objects = by_ref(self.resource, listed.objects)
        with self._lock:
            has_changed, self._objects, self._error = objects != self._objects, objects, None
        if has_changed:
            self._notify()
        return listed._replace(objects=[])

    def _follow(self, listed: ObjectList, until: float, stop: threading.Event) -> None:
        version = listed.resource_version
        while (left := until - time.monotonic()) > 0:
            seconds = math.ceil(min(left, _LONGEST_WATCH))
            for event in self._client.watch(self._query, listed, version, seconds):
                version = event.object["metadata"]["resourceVersion"]
                if event.type != "BOOKMARK":
                    self._apply(event)
            if stop.wait(_FIRST_RETRY):
                return

    def _apply(self, event: Event) -> None:
        ref = self.resource.identify(event.object).ref
        new = event.object if event.type != "DELETED" and _matters(event.object) else None
        with self._lock:
            assert self._objects is not None
            old = self._objects.pop(ref, None)
            if new:
                self._objects[ref] = new
        before, after = (one and edits.merge(one, _WITHOUT_VERSION) for one in (old, new))
        if before != after:
            self._notify()


def _matters(data: Json) -> bool:
    return data["kind"] != DEPLOYMENT.kind or any(owners_of(data, "", RESOURCES))
