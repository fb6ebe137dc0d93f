"""Keeping the controller running: when to decide, when to reload, and how to stop."""

from __future__ import annotations

import logging
import signal
import threading
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from constraints import Timeout
from resolver.controller import liveness
from resolver.controller.catalogs import WatchedCatalog
from resolver.controller.controller import Controller
from resolver.controller.watch import watch
from resolver.explain.phrases import escape_controls
from resolver.formats.catalogs import StoredCatalog
from resolver.input.errors import InputError
from resolver.input.options import Options
from resolver.kinds.kind import RequestKind
from resolver.kinds.registry import RESOURCES
from resolver.kube.catalog_objects import checked
from resolver.kube.client import Cluster
from resolver.kube.connection import Connection

_log = logging.getLogger("resolver.controller")

# All in seconds.
_QUIET = 0.1  # a burst of events has ended after this much silence,
_LONGEST_BURST = 1.0  # or after this long
_RESYNC = 60.0  # everything is listed this often, in case an event was lost
_AFTER_NEW_WATCH = 5.0  # and this soon after a watch has begun anew, when others may still be down
_LONGEST_RETRY = 8.0
_STUCK = 600.0
_GRACE = 5.0


class Config(NamedTuple):
    kinds: Sequence[RequestKind]
    catalogs: Sequence[StoredCatalog]
    options: Options
    connection: Connection
    dry_run: bool
    reload_interval: float
    liveness: str | None


class Changes:
    """The kinds that have changed since they were last taken."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._notified = threading.Event()
        self._kinds: set[str] | None = None
        self._resync_at = 0.0

    def notify(self, kind: str | None) -> None:
        with self._lock:
            if kind is None:
                self._kinds = None
                self._resync_at = time.monotonic() + _AFTER_NEW_WATCH
            elif self._kinds is not None:
                self._kinds.add(kind)
        self._notified.set()

    def take(self, patience: float) -> set[str] | None:
        """Wait for a burst of changes to end. None means that anything may have changed."""
        end = time.monotonic() + patience + _LONGEST_BURST
        if self._notified.wait(patience):
            end = min(end, time.monotonic() + _LONGEST_BURST)
            while self._notified.is_set() and time.monotonic() < end:
                self._notified.clear()
                time.sleep(_QUIET)
        with self._lock:
            kinds, self._kinds = self._kinds, set()
            if time.monotonic() >= self._resync_at:
                kinds, self._resync_at = None, time.monotonic() + _RESYNC
        return kinds


class Daemon:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._stop = threading.Event()
        self._changes = Changes()
        self._heartbeat = time.monotonic()
        self._threads: list[threading.Thread] = []
        self._controller = Controller(
            Cluster(config.connection, RESOURCES, whole_crds=False),
            config.kinds,
            config.options,
            config.dry_run,
            self._stop,
        )
        self._catalogs = [WatchedCatalog(stored) for stored in config.catalogs]
        checked(watched.catalog for watched in self._catalogs)

    def run(self) -> int:
        if self._config.liveness:
            liveness.serve(self._config.liveness, self._is_alive)
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: self._stop.set())
        watched = self._controller.watched
        _log.info("watching %s", ", ".join(resource.kind for resource in watched))
        self._start(
            lambda: watch(watched, self._config.connection, self._changes.notify, self._stop)
        )
        self._start(self._decide)
        self._start(self._reload)
        while not self._stop.is_set() and all(thread.is_alive() for thread in self._threads):
            time.sleep(0.1)
        asked = self._stop.is_set()
        self._stop.set()
        end = time.monotonic() + _GRACE
        for thread in self._threads:
            thread.join(max(0.0, end - time.monotonic()))
        _log.info("stopped")
        return 0 if asked else 1

    def _start(self, work: Callable[[], None]) -> None:
        thread = threading.Thread(target=work, daemon=True)
        thread.start()
        self._threads.append(thread)

    def _is_alive(self) -> bool:
        """An unreachable API server is no reason for a restart; a stuck loop is."""
        return time.monotonic() - self._heartbeat < _STUCK

    def _decide(self) -> None:
        pause, complaint = 0.0, ""
        while not self._stop.wait(pause):
            self._heartbeat = time.monotonic()
            changed = None if pause else self._changes.take(patience=0.5)
            if changed is not None and not changed:
                continue
            try:
                settled = self._controller.reconcile([w.catalog for w in self._catalogs], changed)
                if complaint:
                    _log.info("deciding again")
                complaint = ""
            except Exception as error:
                settled = False
                if complaint != (complaint := escape_controls(str(error))):
                    expected = isinstance(error, InputError | Timeout)
                    _log.error("no decision, trying again: %s", complaint, exc_info=not expected)
            pause = 0.0 if settled else min(_LONGEST_RETRY, 2 * pause or _QUIET)

    def _reload(self) -> None:
        while not self._stop.wait(self._config.reload_interval):
            for watched in self._catalogs:
                name = escape_controls(watched.catalog.name)
                try:
                    if watched.refresh():
                        _log.info("catalog %s was reloaded", name)
                        self._changes.notify(None)
                except InputError as error:
                    cause = escape_controls(str(error))
                    _log.error(
                        "catalog %s failed to load; keeping the last good one: %s", name, cause
                    )


def serve(config: Config) -> int:
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s")
    _log.setLevel(logging.INFO)
    for noisy in ("kopf", "asyncio", "urllib3"):  # they log each retry; we log each trouble once
        logging.getLogger(noisy).setLevel(logging.CRITICAL)
    signal.signal(signal.SIGTERM, _exit_quietly)  # while the catalogs load
    return Daemon(config).run()


def _exit_quietly(*_: object) -> None:
    raise SystemExit(0)
