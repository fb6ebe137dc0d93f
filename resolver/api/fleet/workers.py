"""Reading and judging many clusters at once. Whatever goes wrong costs only one cluster."""

from __future__ import annotations

import contextvars
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor, as_completed, wait
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, Protocol, TypeVar

from constraints import Timeout
from resolver.api.inputs.cluster import Cluster
from resolver.common.concurrency import CAN_FORK, Forked, in_a_thread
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


class _Part(Protocol):
    """What the work gives for one cluster."""

    @property
    def cluster(self) -> ClusterStatus: ...


P = TypeVar("P", bound=_Part)


def checked_fleet(clusters: object, jobs: int) -> Mapping[str, ClusterSource]:
    if not isinstance(clusters, Mapping) or not all(
        isinstance(name, str) and (isinstance(one, Cluster) or callable(one))
        for name, one in clusters.items()
    ):
        raise TypeError("clusters must map each name to a Cluster, or to a function that loads one")
    if jobs < 1:
        raise InputError(f"jobs: {jobs} is not a positive number")
    return clusters


class Fleet(Generic[P]):
    """Does the ``work`` for each cluster. ``bare`` makes the part of one that has an error."""

    def __init__(
        self,
        sources: Mapping[str, ClusterSource],
        options: Options,
        work: Callable[[str, Cluster], P],
        bare: Callable[[ClusterStatus], P],
    ) -> None:
        self._sources = sources
        self._options = options
        self._work = work
        self._bare = bare

    def results(self, jobs: int) -> list[P]:
        """In the order of the sources."""
        found, report = dict[str, P](), reporter()
        report("Checking clusters", 0, len(self._sources))
        for batch in self._batches(jobs):
            found |= {one.cluster.name: one for one in batch}
            report(f"Checked {len(found)} of {len(self._sources)}", len(found), len(self._sources))
        return [found[name] for name in self._sources]

    def batch(self, names: Sequence[str]) -> list[P]:
        """In a context of its own, so that one cluster's progress does not take over the bar."""
        return contextvars.Context().run(self._batch, names)

    def _batches(self, jobs: int) -> Iterator[list[P]]:
        names = list(self._sources)
        if jobs == 1 or len(names) < 2 or not CAN_FORK:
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
            yield [
                self._failed(one, "its process was killed, perhaps out of memory") for one in again
            ]

    def _may_wait(self, name: str) -> bool:
        return not isinstance(self._sources[name], Cluster | OnDisk)

    def _batch(self, names: Sequence[str]) -> list[P]:
        sources = {name: self._sources[name] for name in names}
        reading = {
            n: in_a_thread(s) for n, s in sources.items() if callable(s) and self._may_wait(n)
        }
        start = time.monotonic()
        wait(reading.values(), self._options.get("timeout"))
        late = f"it timed out: it was not read in {clock(time.monotonic() - start)}"
        sources |= {name: future.result for name, future in reading.items()}
        return [
            self._failed(name, late)
            if name in reading and not reading[name].done()
            else self._one(name, source)
            for name, source in sources.items()
        ]

    def _one(self, name: str, source: ClusterSource) -> P:
        try:
            cluster = source if isinstance(source, Cluster) else source()
            empty = (one for one in cluster.invocation.warnings if one.code == "input-empty")
            if not cluster.items and (nothing := next(empty, None)):
                return self._failed(name, nothing.message)
            return self._work(name, cluster)
        except InputError as error:
            return self._failed(name, str(error))
        except Timeout as error:
            return self._failed(name, f"it timed out: {error}")
        except Exception as error:
            return self._failed(name, f"it could not be checked: {error!r}")

    def _failed(self, name: str, cause: str) -> P:
        error = clip(escape_controls(without_secrets(cause)))
        return self._bare(ClusterStatus(name=name, error=error))


def _in_batches(names: Sequence[str], jobs: int) -> list[Sequence[str]]:
    size = max(1, min(_LARGEST_BATCH, -(-len(names) // jobs)))
    return [names[at : at + size] for at in range(0, len(names), size)]


def _in_processes(
    fleet: Fleet[P], batches: Sequence[Sequence[str]], jobs: int, lost: list[str]
) -> Iterator[list[P]]:
    """If a worker dies, the clusters that were not finished are added to ``lost``.

    The workers are forked, so they share the parsed catalogs, and a rule may be any function.
    """
    with tempfile.TemporaryDirectory() as scratch:
        pool = Forked(min(jobs, len(batches)), partial(_start_worker, fleet, scratch))
        try:
            pending = {pool.submit(_work, batch): batch for batch in batches}
            for future in as_completed(pending):
                try:
                    yield future.result()
                except BrokenExecutor:
                    lost += pending[future]
        finally:
            pool.close()


_fleet: Fleet[Any]
"""Set only in a worker."""


def _start_worker(fleet: Fleet[Any], scratch: str) -> None:
    global _fleet
    _fleet = fleet
    # A login puts keys in temporary files, and a worker runs no exit handler to delete them.
    tempfile.tempdir = scratch


def _work(names: Sequence[str]) -> list[Any]:
    return _fleet.batch(names)
