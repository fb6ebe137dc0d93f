"""Work in other threads and processes, none of which outlives the run."""

from __future__ import annotations

import gc
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from queue import SimpleQueue
from typing import TypeVar, cast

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


class Forked:
    """Workers that inherit all that is imported and loaded. Each first calls ``prepare``.

    Each has a pipe of its own. Those of a ProcessPoolExecutor share one, which then waits for ever
    for the rest of an answer if a worker is killed or interrupted while it writes.
    """

    def __init__(self, workers: int, prepare: Callable[[], None] = lambda: None) -> None:
        self._processes: list[BaseProcess] = []
        self._idle = SimpleQueue[Connection]()
        self._threads = ThreadPoolExecutor(workers)
        try:
            with _interrupts_deferred():
                for _ in range(workers):
                    self._fork(prepare)
        except BaseException:
            self.close()
            raise

    def submit(self, work: Callable[..., T], *arguments: object) -> Future[T]:
        """The future raises BrokenExecutor if its worker has died."""
        return self._threads.submit(self._ask, partial(work, *arguments))

    def close(self) -> None:
        """Waits for the work that has begun, unless it is interrupted, and drops the rest."""
        try:
            self._threads.shutdown(cancel_futures=True)
            while not self._idle.empty():
                with suppress(OSError), self._idle.get() as pipe:
                    pipe.send(None)
        except BaseException:
            for process in self._processes:
                process.kill()
            raise
        for process in self._processes:
            process.join()

    def _fork(self, prepare: Callable[[], None]) -> None:
        ours, theirs = multiprocessing.Pipe()
        process = multiprocessing.get_context("fork").Process(target=_serve, args=(theirs, prepare))
        with theirs:
            process.start()
        self._idle.put(ours)
        self._processes.append(process)

    def _ask(self, work: Callable[[], T]) -> T:
        pipe = self._idle.get()
        try:
            pipe.send(work)
            answer, error = pipe.recv()
        except (EOFError, OSError):
            raise BrokenExecutor("the worker has died") from None
        finally:
            self._idle.put(pipe)
        if error:
            raise error
        return cast(T, answer)


@contextmanager
def _interrupts_deferred() -> Iterator[None]:
    """The hooks that run at a fork would swallow a KeyboardInterrupt."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _serve(pipe: Connection, prepare: Callable[[], None]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # the parent reports it
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
    prepare()
    threading.Thread(target=_end_with_parent, daemon=True).start()
    gc.freeze()  # a collection would copy the pages of what was inherited
    with suppress(EOFError, OSError):
        while work := pipe.recv():
            try:
                pipe.send((work(), None))
            except BaseException as error:
                pipe.send((None, error))


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
