"""Keeping the controller running: when to decide, when to reload, and how to stop."""

from __future__ import annotations

import logging
import signal
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import urlsplit

from resolver.api.upgrade.run import Pace
from resolver.common.errors import InputError
from resolver.common.options import Options
from resolver.common.phrases import escape_controls
from resolver.controller.catalogs import Catalogs, FollowedCatalogs, NamedCatalogs
from resolver.controller.controller import Controller, Seen
from resolver.controller.metrics import Metrics
from resolver.controller.store import Watcher
from resolver.controller.upgrades import Upgrader
from resolver.kube.catalogs.routes import CatalogPods, Routes
from resolver.kube.client.api_server import ApiServer
from resolver.kube.client.client import Client
from resolver.kube.client.connection import Connection
from resolver.kube.kinds.kind import RequestKind
from resolver.kube.kinds.registry import KINDS, needed_for
from resolver.readers.catalogs.loading import Origin
from resolver.readers.transport.location import Access


def _serve(address: str, is_alive: Callable[[], bool], scrape: Callable[[], bytes]) -> None:
    """Answer ``/healthz`` and ``/metrics`` at ``[HOST:]PORT``. The host defaults to loopback."""

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            path = urlsplit(self.path).path
            body = scrape() if path == "/metrics" else b""
            is_well = is_alive() if path == "/healthz" else bool(body)
            status = HTTPStatus.OK if is_well else HTTPStatus.SERVICE_UNAVAILABLE
            self.send_response(status if path in ("/healthz", "/metrics") else HTTPStatus.NOT_FOUND)
            self.send_header("Content-Type", _PROMETHEUS_TEXT)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            with suppress(ConnectionError):
                self.wfile.write(body)

        def log_message(self, format: str, *args: object) -> None:
            pass

    host, _, port = address.rpartition(":")
    try:
        server = ThreadingHTTPServer((host or "127.0.0.1", int(port)), Handler)
    except (OSError, ValueError, OverflowError) as error:
        problem = f"cannot listen there as [HOST:]PORT: {error}"
        raise InputError(f"--liveness {address}: {problem}") from None
    threading.Thread(target=server.serve_forever, daemon=True).start()


_log = logging.getLogger("resolver.controller")

# All in seconds.
_QUIET = 0.05  # a burst of events has ended after this much silence,
_LONGEST_BURST = 1.0  # or after this long
_LONGEST_RETRY = 8.0
_STUCK = 600.0
_GRACE = 5.0

_PROMETHEUS_TEXT = "text/plain; version=0.0.4; charset=utf-8"

_STEERED = (KINDS["Subscription"], KINDS["ClusterExtension"])


class Config(NamedTuple):
    kinds: Sequence[RequestKind]
    catalogs: Sequence[Origin] | None
    """None means the cluster's own catalogs."""
    access: Access
    cached: bool
    options: Options
    connection: Connection
    dry_run: bool
    reload_interval: float
    resync: float
    liveness: str | None
    upgrade: Pace | None = None
    """The pace of the upgrades, if it carries any out."""
    watched: Sequence[RequestKind] = ()
    """Further kinds, which are only in the metrics."""


class Daemon:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._stop = threading.Event()
        self._changed = threading.Event()
        self._heartbeat = time.monotonic()
        client = Client(ApiServer(config.connection))
        self._catalogs: Catalogs
        if config.catalogs is None:
            routes = Routes(client, CatalogPods(client), config.access, config.cached)
            self._catalogs = FollowedCatalogs(routes, self._notify)
        else:
            self._catalogs = NamedCatalogs(config.catalogs, self._notify)
        kinds = [*config.kinds, *config.watched, *(_STEERED if config.upgrade else ())]
        self._watchers = [
            Watcher(client, resource, config.resync, self._notify) for resource in needed_for(kinds)
        ]
        name = config.connection.context or ""
        self._metrics = Metrics(client, self._catalogs, kinds, config.options, name)
        self._upgrader = config.upgrade and Upgrader(
            client,
            self._catalogs,
            self._seen,
            config.options,
            config.upgrade,
            config.dry_run,
            self._stop,
        )
        self._controller = Controller(
            client, self._catalogs, config.kinds, config.options, config.dry_run, self._stop
        )

    def run(self) -> int:
        if self._config.liveness:
            _serve(self._config.liveness, self._is_alive, self._metrics.scrape)
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: self._stop.set())
        _log.info("watching %s", ", ".join(watcher.resource.kind for watcher in self._watchers))
        writing = [_start(self._decide), *([_start(self._upgrader.run)] if self._upgrader else ())]
        watching = (_start(partial(watcher.run, self._stop)) for watcher in self._watchers)
        threads = [*writing, _start(self._reload), *watching]
        while not self._stop.is_set() and all(thread.is_alive() for thread in threads):
            time.sleep(0.1)
        asked = self._stop.is_set()
        self._stop.set()
        for thread in writing:  # the others write nothing to the cluster
            thread.join(_GRACE)
        _log.info("stopped")
        return 0 if asked else 1

    def _notify(self) -> None:
        self._changed.set()
        self._metrics.outdate()

    def _is_alive(self) -> bool:
        """An unreachable API server is no reason for a restart; a stuck loop is."""
        return time.monotonic() - self._heartbeat < _STUCK

    def _decide(self) -> None:
        retry_at, pause, failure = None, 0.0, ""
        while not self._stop.is_set():
            self._heartbeat = time.monotonic()
            if not self._await_burst() and not (retry_at and self._heartbeat >= retry_at):
                continue
            try:
                if (seen := self._seen()) is None:
                    continue
                is_settled = not self._config.kinds or self._controller.reconcile(seen)
                if failure:
                    _log.info("deciding again")
                failure = ""
            except Exception as error:
                is_settled = False
                last, failure = failure, escape_controls(str(error))
                if failure != last:
                    is_expected = isinstance(error, InputError)
                    _log.error("no decision, trying again: %s", failure, exc_info=not is_expected)
            pause = 0.0 if is_settled else min(_LONGEST_RETRY, 2 * pause + _QUIET)
            retry_at = None if is_settled else time.monotonic() + pause

    def _await_burst(self) -> bool:
        """Wait briefly for a change, and then for the burst to end. Returns whether one came."""
        if not self._changed.wait(0.2):
            return False
        end = time.monotonic() + _LONGEST_BURST
        while self._changed.is_set() and time.monotonic() < end:
            self._changed.clear()
            time.sleep(_QUIET)
        return True

    def _seen(self) -> Seen | None:
        """The objects of every kind, or None until each kind has been listed."""
        found = {watcher.resource: watcher.objects() for watcher in self._watchers}
        listed = {resource: objects for resource, objects in found.items() if objects is not None}
        return listed if len(listed) == len(found) else None

    def _reload(self) -> None:
        while not self._stop.wait(self._config.reload_interval):
            self._catalogs.refresh()


def serve(config: Config) -> int:
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s")
    _log.setLevel(logging.INFO)
    for noisy in ("asyncio", "urllib3", "websocket"):  # these libraries log every retry
        logging.getLogger(noisy).setLevel(logging.CRITICAL)
    signal.signal(signal.SIGTERM, _exit_quietly)  # while the catalogs load
    return Daemon(config).run()


def _start(work: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    return thread


def _exit_quietly(*_: object) -> None:
    raise SystemExit(0)
