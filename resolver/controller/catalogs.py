"""The controller's catalogs, which are loaded again when their content changes."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable, Sequence
from typing import Protocol

from resolver.common.errors import InputError
from resolver.common.fields import Json
from resolver.common.options import Options
from resolver.common.phrases import escape_controls
from resolver.kube.catalogs.fetching import Fetched, fetch, wanted_sources
from resolver.kube.catalogs.routes import Routes, content_version
from resolver.kube.kinds.context import Context
from resolver.kube.kinds.registry import context_of
from resolver.kube.objects.catalog_objects import checked
from resolver.kube.objects.objects import KubeObject
from resolver.readers.catalogs.blobs import blobs_of
from resolver.readers.catalogs.loading import Origin, StoredCatalog
from resolver.readers.transport.locate import LocalPath
from variables.model.catalog import Catalog
from variables.model.faults import Miss
from variables.model.refs import Ref

_log = logging.getLogger("resolver.controller")

PENDING = Miss(("it is still being fetched",))


class Catalogs(Protocol):
    def current(self, objects: Sequence[Json], options: Options) -> Fetched: ...

    def refresh(self) -> None:
        """Reload what has changed. After a failure, log it and keep the last good catalog."""


class WatchedCatalog:
    def __init__(self, origin: Origin) -> None:
        self.origin = origin
        self._load(origin.fingerprint())

    def refresh(self) -> bool:
        """Whether the catalog has changed. After an InputError, the last good one is kept."""
        fingerprint = self.origin.fingerprint()
        if fingerprint is not None and fingerprint == self._fingerprint:
            return False
        old = self.catalog
        self._load(fingerprint)
        return not _is_same(old, self.catalog)

    def _load(self, fingerprint: bytes | None) -> None:
        """Load the catalog. Files that change meanwhile are loaded again by the next refresh."""
        origin = self.origin
        self.catalog, self._fingerprint = origin.load(), None
        is_local = isinstance(origin, StoredCatalog) and isinstance(origin.location, LocalPath)
        if not is_local or origin.fingerprint() == fingerprint:
            self._fingerprint = fingerprint


class NamedCatalogs:
    """The catalogs that ``-c`` names."""

    def __init__(self, origins: Sequence[Origin], notify: Callable[[], None]) -> None:
        self._watched = {WatchedCatalog(origin): _FailureLog() for origin in origins}
        self._notify = notify
        checked(watched.catalog for watched in self._watched)

    def current(self, objects: Sequence[Json], options: Options) -> Fetched:
        return Fetched([watched.catalog for watched in self._watched], {})

    def refresh(self) -> None:
        for watched, failures in self._watched.items():
            try:
                if watched.refresh():
                    _log_reload(watched.catalog.name)
                    self._notify()
                failures.report(watched.catalog.name, "")
            except InputError as error:
                failures.report(watched.catalog.name, str(error))


class FollowedCatalogs:
    """The cluster's catalogs. Each is fetched in its own thread, so a slow one delays no other."""

    def __init__(self, routes: Routes, notify: Callable[[], None]) -> None:
        """``notify`` is called when a catalog has changed."""
        self._routes = routes
        self._notify = notify
        self._followed: dict[Ref, _Followed] = {}
        self._lock = threading.Lock()

    def current(self, objects: Sequence[Json], options: Options) -> Fetched:
        with self._lock:  # the status and the upgrades each have a thread
            return self._current(context_of([], objects, options | {"timeout": None}))

    def _current(self, context: Context) -> Fetched:
        followed = {}
        for obj in wanted_sources(context):
            known = self._followed.get(obj.ref) or _Followed(self._routes, self._notify)
            known.follow(context, obj)
            followed[obj.ref] = known
        for ref in self._followed.keys() - followed.keys():
            self._followed[ref].close()
        self._followed = followed
        latest = {ref: one.latest for ref, one in followed.items()}
        misses = {ref: found for ref, found in latest.items() if isinstance(found, Miss)}
        return Fetched([found for found in latest.values() if isinstance(found, Catalog)], misses)

    def refresh(self) -> None:
        for followed in self._followed.values():
            followed.fetch_soon()


class _Followed:
    """The content of one CatalogSource or ClusterCatalog."""

    def __init__(self, routes: Routes, notify: Callable[[], None]) -> None:
        self.latest: Catalog | Miss = PENDING
        """The last good catalog, or why none could be fetched."""
        self._routes = routes
        self._notify = notify
        self._due = threading.Event()
        self._is_closed = False
        self._version: object = None
        self._watched: WatchedCatalog | None = None
        self._failures = _FailureLog()
        threading.Thread(target=self._run, daemon=True).start()

    def follow(self, context: Context, obj: KubeObject) -> None:
        self._context, self._obj = context, obj
        if self._version != content_version(obj):
            self._version = content_version(obj)
            self.fetch_soon()

    def fetch_soon(self) -> None:
        self._due.set()

    def close(self) -> None:
        self._is_closed = True
        self._due.set()

    def _run(self) -> None:
        while self._due.wait() and not self._is_closed:
            self._due.clear()
            try:
                self._fetch()
            except Exception:
                _log.exception("catalog %s failed to load", escape_controls(self._obj.ref.name))

    def _fetch(self) -> None:
        ref, before = self._obj.ref, self.latest
        catalogs, misses = fetch(self._context, [self._obj], self._routes, self._load)
        cause = "; ".join(misses[ref].tried) if misses else ""
        if misses and isinstance(before, Catalog):
            self._failures.report(ref.name, cause)
            return
        self._failures.report(ref.name, cause, outcome="")
        self.latest = catalogs[0] if catalogs else misses[ref]
        if not _is_same(self.latest, before):
            if catalogs:
                _log_reload(ref.name, "reloaded" if isinstance(before, Catalog) else "loaded")
            self._notify()

    def _load(self, origin: Origin, name: str) -> Catalog:
        if self._watched and self._watched.origin.place == origin.place:
            self._watched.origin = origin
            self._watched.refresh()
        else:
            self._watched = WatchedCatalog(origin)
        return self._watched.catalog


def _is_same(one: Catalog | Miss, other: Catalog | Miss) -> bool:
    if isinstance(one, Miss) or isinstance(other, Miss):
        return one == other
    return one.packages is other.packages or list(blobs_of(one)) == list(blobs_of(other))


def _log_reload(name: str, verb: str = "reloaded") -> None:
    _log.info("catalog %s was %s", escape_controls(name), verb)


class _FailureLog:
    """Logs why a catalog fails to load, but not the same cause twice in a row."""

    def __init__(self) -> None:
        self._last = ""

    def report(self, name: str, cause: str, outcome: str = "; keeping the last good one") -> None:
        """An empty cause means that the catalog has loaded."""
        if cause not in ("", self._last):
            _log.error("%s", escape_controls(f"catalog {name} failed to load{outcome}: {cause}"))
        self._last = cause
