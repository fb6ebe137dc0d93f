"""Work in other threads and processes, none of which outlives the run."""

from __future__ import annotations

import gc
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor
from typing import TypeVar

T = TypeVar("T")

CAN_FORK = "fork" in multiprocessing.get_all_start_methods()


def in_a_thread(work: Callable[[], T]) -> Future[T]:
    """An executor's thread would keep the process from ending while a server says nothing."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def forked(workers: int, prepare: Callable[[], None] = lambda: None) -> ProcessPoolExecutor:
    """Workers that inherit all that is imported and loaded. Each first calls ``prepare``."""
    return ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _start, (prepare,))


def _start(prepare: Callable[[], None]) -> None:
    prepare()
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # the parent reports it
    threading.Thread(target=_end_with_parent, daemon=True).start()
    gc.freeze()  # a collection would copy the pages of what was inherited


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
