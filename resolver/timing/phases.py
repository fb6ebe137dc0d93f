"""Logging how long each phase takes. It is silent unless the logger ``resolver`` is at INFO."""

from __future__ import annotations

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager

from resolver.explain.phrases import escape_controls

_log = logging.getLogger("resolver.phases")


class Stopwatch:
    def __init__(self) -> None:
        self._running: tuple[str, str, float] | None = None

    def start(self, phase: str, subject: str) -> None:
        self.stop()
        if _log.isEnabledFor(logging.INFO):
            self._running = phase, subject, time.perf_counter()

    def stop(self) -> None:
        if self._running:
            (phase, subject, start), self._running = self._running, None
            _log.info("%s %s: %.3f s", phase, escape_controls(subject), time.perf_counter() - start)


@contextmanager
def timed(phase: str, subject: str) -> Iterator[None]:
    watch = Stopwatch()
    watch.start(phase, subject)
    try:
        yield
    finally:
        watch.stop()
