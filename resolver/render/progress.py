"""A progress bar on standard error, for slow work on a terminal."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from resolver.explain.phrases import escape_controls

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
