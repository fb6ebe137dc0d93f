"""Keeping the controller running: when to decide, when to reload, and how to stop."""

from __future__ import annotations

import logging
import signal
import threading
import time
from argparse import Namespace
from collections.abc import Callable, Sequence

from constraints import Timeout
from resolver.cluster import liveness
from resolver.cluster.api import Cluster
from resolver.cluster.controller import Controller
from resolver.cluster.watch import watch
from resolver.errors import InputError
from resolver.explain.phrases import listed, plain
from resolver.kinds import registry
from resolver.kinds.catalog_objects import checked
from resolver.options import Options
from resolver.readers.origins import Origin

_log = logging.getLogger("resolver.controller")

# All in seconds.
_QUIET = 0.1  # a burst of events has ended after this much silence,
_LONGEST_BURST = 1.0  # or after this long
_RESYNC = 60.0  # everything is listed this often, in case an event was lost
_AFTER_NEW_WATCH = 5.0  # and this soon after a watch has begun anew, when others may still be down
_LONGEST_RETRY = 8.0
_STUCK = 600.0
_GRACE = 5.0


class Changes:
    """The kinds that have changed since they were last taken."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._rung = threading.Event()
        self._kinds: set[str] | None = None
        self._resync_at = 0.0

    def ring(self, kind: str | None) -> None:
        with self._lock:
            if kind is None:
                self._kinds = None
                self._resync_at = time.monotonic() + _AFTER_NEW_WATCH
            elif self._kinds is not None:
                self._kinds.add(kind)
        self._rung.set()

    def take(self, patience: float) -> set[str] | None:
        """Wait for a burst of changes to end. None means that anything may have changed."""
        end = time.monotonic() + patience + _LONGEST_BURST
        if self._rung.wait(patience):
            end = min(end, time.monotonic() + _LONGEST_BURST)
            while self._rung.is_set() and time.monotonic() < end:
                self._rung.clear()
                time.sleep(_QUIET)
        with self._lock:
            kinds, self._kinds = self._kinds, set()
            if time.monotonic() >= self._resync_at:
                kinds, self._resync_at = None, time.monotonic() + _RESYNC
        return kinds


class Daemon:
    def __init__(self, args: Namespace, origins: Sequence[Origin], options: Options) -> None:
        self._args = args
        self._origins = origins
        self._stop = threading.Event()
        self._changes = Changes()
        self._heartbeat = time.monotonic()
        self._threads: list[threading.Thread] = []
        self._controller = Controller(
            Cluster(args.context), _kinds(args.kinds), options, args.dry_run, self._stop
        )
        self._catalogs = [origin.current() for origin in origins]
        checked(self._catalogs)

    def run(self) -> int:
        if self._args.liveness:
            liveness.serve(self._args.liveness, self._is_alive)
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: self._stop.set())
        watched = self._controller.watched
        _log.info("watching %s", ", ".join(kind.name for kind in watched))
        self._start(lambda: watch(watched, self._args.context, self._changes.ring, self._stop))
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
                settled = self._controller.reconcile(self._catalogs, changed)
                if complaint:
                    _log.info("deciding again")
                complaint = ""
            except Exception as error:
                settled = False
                if complaint != (complaint := plain(str(error))):
                    expected = isinstance(error, InputError | Timeout)
                    _log.error("no decision, trying again: %s", complaint, exc_info=not expected)
            pause = 0.0 if settled else min(_LONGEST_RETRY, 2 * pause or _QUIET)

    def _reload(self) -> None:
        while not self._stop.wait(self._args.reload_interval):
            for index, origin in enumerate(self._origins):
                old = self._catalogs[index]
                try:
                    new = origin.current()
                except InputError as error:
                    _log.error(
                        "%s",
                        plain(
                            f"catalog {old.name} failed to load; keeping the last good one: {error}"
                        ),
                    )
                    continue
                if new is not old:
                    self._catalogs = [
                        new if catalog is old else catalog for catalog in self._catalogs
                    ]
                    _log.info("catalog %s was reloaded", plain(new.name))
                    self._changes.ring(None)


def serve(args: Namespace, origins: Sequence[Origin], options: Options) -> int:
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s")
    _log.setLevel(logging.INFO)
    for noisy in ("kopf", "asyncio", "urllib3"):  # they log each retry; we log each trouble once
        logging.getLogger(noisy).setLevel(logging.CRITICAL)
    signal.signal(signal.SIGTERM, _exit_quietly)  # while the catalogs load
    return Daemon(args, origins, options).run()


def _exit_quietly(*_: object) -> None:
    raise SystemExit(0)


def _kinds(names: Sequence[str]) -> set[str]:
    kinds = (registry.KINDS[name] for name in registry.REQUEST_KINDS)
    known = {spelling: kind.name for kind in kinds for spelling in (kind.name.lower(), kind.plural)}
    for name in names or [""]:
        if name.lower() not in known:
            raise InputError(f"--kinds: {name!r} is not {listed(registry.REQUEST_KINDS, 'or')}")
    return {known[name.lower()] for name in names}
