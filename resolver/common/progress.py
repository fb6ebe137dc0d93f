"""Progress on standard error: a bar for slow work on a terminal, and the time of each phase."""

from __future__ import annotations

import logging
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from resolver.common.phrases import escape_controls

_DELAY_SECONDS = 0.4


Report = Callable[[str, int, int], None]
"""Is told what is being done, and how many of how many parts are finished."""

_current: ContextVar[Report] = ContextVar("progress", default=lambda label, done, total: None)


def reporter() -> Report:
    """The function that updates the bar. Only the command line shows one."""
    return _current.get()


@contextmanager
def progress_bar(label: str) -> Iterator[None]:
    """Quick work shows nothing."""
    if not sys.stderr.isatty():
        yield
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

    def report(label: str, done: int, total: int) -> None:
        bar.tasks[0].total = total if total > 1 else None  # update() cannot unset it
        bar.update(task, description=escape_controls(label), completed=done)

    token = _current.set(report)
    try:
        yield
    finally:
        _current.reset(token)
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
