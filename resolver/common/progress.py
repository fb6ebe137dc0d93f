"""Progress on standard error: a bar for slow work on a terminal, and the time of each phase."""

from __future__ import annotations

import logging
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

from resolver.common.phrases import escape_controls

if TYPE_CHECKING:
    from rich.progress import Progress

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
    bar = _Bar(label)
    delay = threading.Timer(_DELAY_SECONDS, bar.show)
    delay.start()
    token = _current.set(bar.report)
    try:
        yield
    finally:
        _current.reset(token)
        delay.cancel()
        delay.join()
        bar.hide()


class _Bar:
    """rich's progress bar is imported only once there is one to show."""

    def __init__(self, label: str) -> None:
        self._state = label, 0, 0
        self._shown: Progress | None = None

    def show(self) -> None:
        from rich import progress
        from rich.console import Console

        bar = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeElapsedColumn(),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        bar.add_task("")
        self._shown = bar
        self.report(*self._state)
        bar.start()

    def report(self, label: str, done: int, total: int) -> None:
        self._state = label, done, total
        if bar := self._shown:
            bar.tasks[0].total = total if total > 1 else None  # update() cannot unset it
            bar.update(bar.tasks[0].id, description=escape_controls(label), completed=done)

    def hide(self) -> None:
        if self._shown:
            self._shown.stop()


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
