"""Progress on standard error: a bar for slow work on a terminal, and the time of each phase."""

from __future__ import annotations

import logging
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from resolver.common.phrases import escape_controls

_DELAY_SECONDS = 0.4


@contextmanager
def progress(label: str) -> Iterator[Callable[[int, int], None]]:
    """Yields a function to call with (done, total). Quick work shows nothing."""
    with activity(label) as report:
        yield partial(report, label)


@contextmanager
def activity(label: str) -> Iterator[Callable[[str, int, int], None]]:
    """As ``progress``, for work whose label changes: the function takes that first."""
    if not sys.stderr.isatty():
        yield lambda label, done, total: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    bar = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    task = bar.add_task(escape_controls(label), total=None)
    delay = threading.Timer(_DELAY_SECONDS, bar.start)
    delay.start()
    try:
        yield lambda label, done, total: bar.update(
            task,
            description=escape_controls(label),
            completed=done,
            total=total if total > 1 else None,
        )
    finally:
        delay.cancel()
        delay.join()
        bar.stop()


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
