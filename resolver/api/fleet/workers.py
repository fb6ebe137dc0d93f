"""Reading and assessing many clusters at once. Whatever goes wrong costs only one cluster."""

from __future__ import annotations

import contextvars
import gc
import multiprocessing
import os
import signal
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor, as_completed, wait
from dataclasses import dataclass

from constraints import Timeout
from resolver.api.fleet.clusters import Assessed, assess
from resolver.api.fleet.forecasts import Forecasts
from resolver.api.inputs.cluster import Cluster
from resolver.common.errors import InputError, without_secrets
from resolver.common.options import Options
from resolver.common.phrases import clip, clock, escape_controls
from resolver.common.progress import reporter
from resolver.common.statuses import ClusterStatus

_LARGEST_BATCH = 8
"""So many clusters of a worker are read at once, if reading means waiting."""


@dataclass(frozen=True)
class OnDisk:
    """Loads a cluster without waiting for anyone, so a thread would gain nothing."""

    load: Callable[[], Cluster]

    def __call__(self) -> Cluster:
        return self.load()


ClusterSource = Cluster | Callable[[], Cluster]


class Fleet:
    def __init__(
        self, sources: Mapping[str, ClusterSource], options: Options, *, with_details: bool
    ) -> None:
        self._sources = sources
        self._options = options
        self._with_details = with_details
        self._forecasts = Forecasts()

    def assessed(self, jobs: int) -> list[Assessed]:
        """In the order of the sources."""
        found, report = dict[str, Assessed](), reporter()
        report("Checking clusters", 0, len(self._sources))
        for batch in self._batches(jobs):
            found |= {one.cluster.name: one for one in batch}
            report(f"Checked {len(found)} of {len(self._sources)}", len(found), len(self._sources))
        return [found[name] for name in self._sources]

    def batch(self, names: Sequence[str]) -> list[Assessed]:
        """In a context of its own, so that one cluster's progress does not take over the bar."""
        return contextvars.Context().run(self._batch, names)

    def _batches(self, jobs: int) -> Iterator[list[Assessed]]:
        names = list(self._sources)
        if jobs == 1 or len(names) < 2 or "fork" not in multiprocessing.get_all_start_methods():
            yield from map(self.batch, _in_batches(names, 1))
            return
        # The workers inherit what the first cluster has imported, parsed and planned.
        if first := next((name for name in names if not self._may_wait(name)), None):
            names.remove(first)
            yield self.batch([first])
        lost: list[str] = []
        yield from _in_processes(self, _in_batches(names, jobs), jobs, lost)
        for name in lost:  # each by itself, to tell which one a worker died of
            again: list[str] = []
            yield from _in_processes(self, [[name]], 1, again)
            yield [_failed(one, "its process was killed, perhaps out of memory") for one in again]

    def _may_wait(self, name: str) -> bool:
        return not isinstance(self._sources[name], Cluster | OnDisk)

    def _batch(self, names: Sequence[str]) -> list[Assessed]:
        sources = {name: self._sources[name] for name in names}
        reading = {
            n: _in_a_thread(s) for n, s in sources.items() if callable(s) and self._may_wait(n)
        }
        start = time.monotonic()
        wait(reading.values(), self._options.get("timeout"))
        late = f"it timed out: it was not read in {clock(time.monotonic() - start)}"
        sources |= {name: future.result for name, future in reading.items()}
        return [
            _failed(name, late)
            if name in reading and not reading[name].done()
            else self._one(name, source)
            for name, source in sources.items()
        ]

    def _one(self, name: str, source: ClusterSource) -> Assessed:
        try:
            cluster = source if isinstance(source, Cluster) else source()
            empty = (one for one in cluster.invocation.warnings if one.code == "input-empty")
            if not cluster.items and (nothing := next(empty, None)):
                return _failed(name, nothing.message)
            # No other cluster has the catalogs that were fetched for this one.
            is_apart = cluster.provenance.routes and any(c.source for c in cluster.catalogs)
            forecasts = Forecasts() if is_apart else self._forecasts
            context = cluster.context(self._options)
            return assess(name, context, forecasts, with_details=self._with_details)
        except InputError as error:
            return _failed(name, str(error))
        except Timeout as error:
            return _failed(name, f"it timed out: {error}")
        except Exception as error:
            return _failed(name, f"it could not be checked: {error!r}")


def _failed(name: str, cause: str) -> Assessed:
    return Assessed(ClusterStatus(name=name, error=clip(escape_controls(without_secrets(cause)))))


def _in_batches(names: Sequence[str], jobs: int) -> list[Sequence[str]]:
    size = max(1, min(_LARGEST_BATCH, -(-len(names) // jobs)))
    return [names[at : at + size] for at in range(0, len(names), size)]


def _in_a_thread(load: Callable[[], Cluster]) -> Future[Cluster]:
    """An executor's thread would keep the process from ending while a server says nothing."""
    future: Future[Cluster] = Future()

    def run() -> None:
        try:
            future.set_result(load())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def _in_processes(
    fleet: Fleet, batches: Sequence[Sequence[str]], jobs: int, lost: list[str]
) -> Iterator[list[Assessed]]:
    """If a worker dies, the clusters that were not finished are added to ``lost``.

    The workers are forked, so they share the parsed catalogs, and a rule may be any function.
    """
    fork, workers = multiprocessing.get_context("fork"), min(jobs, len(batches))
    with tempfile.TemporaryDirectory() as scratch:
        pool = ProcessPoolExecutor(workers, fork, _start_worker, (fleet, scratch))
        try:
            pending = {pool.submit(_work, batch): batch for batch in batches}
            for future in as_completed(pending):
                try:
                    yield future.result()
                except BrokenExecutor:
                    lost += pending[future]
        finally:
            pool.shutdown(cancel_futures=True)


_fleet: Fleet
"""Set only in a worker."""


def _start_worker(fleet: Fleet, scratch: str) -> None:
    global _fleet
    _fleet = fleet
    # A login puts keys in temporary files, and a worker runs no exit handler to delete them.
    tempfile.tempdir = scratch
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # the parent reports it
    threading.Thread(target=_end_with_parent, daemon=True).start()
    gc.freeze()  # a collection would copy the pages of what was inherited


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _work(names: Sequence[str]) -> list[Assessed]:
    return _fleet.batch(names)
