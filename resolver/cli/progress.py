"""A progress bar on standard error, for slow work on a terminal."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from typing import Any

from resolver.explain.phrases import plain

_PATIENCE_SECONDS = 0.4


@contextmanager
def progress(label: str) -> Iterator[Callable[[int, int], None]]:
    """Yields a function to call with (done, total). Quick work shows nothing."""
    state: dict[str, Any] = {"completed": 0, "total": None}
    finished = threading.Event()
    with ExitStack() as stack:
        if sys.stderr.isatty():
            import_module("rich.progress")  # beside busy work, a thread takes seconds to import it
            painter = threading.Thread(
                target=_paint, args=(plain(label), state, finished), daemon=True
            )
            painter.start()
            stack.callback(painter.join)
            stack.callback(finished.set)
        yield lambda done, total: state.update(completed=done, total=total if total > 1 else None)


def _paint(label: str, state: dict[str, Any], finished: threading.Event) -> None:
    if finished.wait(_PATIENCE_SECONDS):
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
    )
    console = Console(stderr=True)
    with Progress(
        *columns, console=console, transient=True, redirect_stdout=False, redirect_stderr=False
    ) as bar:
        task = bar.add_task(label, **state)
        while not finished.wait(0.1):
            bar.update(task, **state)
