"""Parsing a catalog's files in other processes, ahead of the one that builds the catalog.

It exists for the benchmark row "opresolve resolve on v4.19.tar.gz, cold".
"""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from hashlib import sha256
from typing import TYPE_CHECKING, NamedTuple

from resolver.common.errors import InputError
from resolver.common.limits import MIB
from resolver.readers.catalogs.cache import Cache
from resolver.readers.catalogs.catalog_files import slimmed
from resolver.readers.transport.files import File

if TYPE_CHECKING:
    from concurrent.futures import Future

    from resolver.common.concurrency import Forked

_ALONE = MIB // 2  # so much is parsed sooner than workers start
_LARGEST = 8 * MIB  # a larger file is not held in memory
_AHEAD = 24 * MIB
_SAMPLE = MIB // 16
_BULKY = 8192  # bytes to a blob
_MOST_WORKERS = 8  # one process cannot build faster than they parse


class _Job(NamedTuple):
    file: File
    size: int
    parsed: Future[File] | None = None


class Workers:
    """With one job, or with little to parse, no process is started."""

    def __init__(self, jobs: int, cache: Cache | None) -> None:
        self._jobs = min(jobs, _MOST_WORKERS)
        self._cache = cache
        self._pool: Forked | None = None
        self._uncached = 0

    def __enter__(self) -> Workers:
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool:
            self._pool.close()

    def ahead(self, files: Iterable[tuple[File, bool]]) -> Iterator[File]:
        """The files in their order. Each that comes with True may have been ``slimmed``.

        A transient one always has been, before the next is asked for.
        """
        jobs, held = deque[_Job](), 0
        for file, is_wanted in files:
            jobs.append(self._job(file) if is_wanted else _Job(file, 0))
            held += jobs[-1].size
            while jobs and (held > _AHEAD or not jobs[0].parsed or jobs[0].parsed.done()):
                held -= jobs[0].size
                yield self._outcome(jobs.popleft())
        yield from map(self._outcome, jobs)

    def _job(self, file: File) -> _Job:
        if stored := self._if_worth_sending(file):
            with suppress(OSError, RuntimeError):  # there may be no room for a process
                if pool := self._started():
                    held = file.holding(stored)
                    return _Job(held, len(stored), pool.submit(slimmed, held, self._cache))
            self._jobs = 1
        return _Job(slimmed(file, self._cache) if file.is_transient else file, 0)

    def _outcome(self, job: _Job) -> File:
        """If a worker was killed or could not read the file, reading it again tells why."""
        if job.parsed and job.parsed.exception():
            return slimmed(job.file, self._cache)
        return job.parsed.result() if job.parsed else job.file

    def _if_worth_sending(self, file: File) -> bytes:
        """The file's bytes as they are stored, or else none."""
        if self._jobs == 1 or file.is_data or not file.is_rereadable:
            return b""
        with file.stream(expand=False) as stream:
            stored = stream.peek(_LARGEST)
        cache = self._cache
        if len(stored) == _LARGEST or (cache and cache.has(cache.key(sha256(stored).digest()))):
            return b""
        if _is_slim_json(file.holding(stored)):
            return b""
        self._uncached += len(stored)
        return stored if self._uncached > _ALONE else b""

    def _started(self) -> Forked | None:
        """A fleet's workers and threads have the cores already, and a thread cannot safely fork."""
        if self._pool is None and threading.current_thread() is threading.main_thread():
            import multiprocessing

            from resolver.common.concurrency import CAN_FORK, Forked

            if CAN_FORK and not multiprocessing.parent_process():
                self._pool = Forked(self._jobs)
                if self._cache:
                    self._cache.is_grown = True
        return self._pool


def _is_slim_json(file: File) -> bool:
    """Its records take as long to read as the file does, so a worker would gain nothing."""
    try:
        head = file.head(_SAMPLE)
    except InputError:
        return False
    return head.lstrip().startswith(b"{") and head.count(b'"schema"') * _BULKY > len(head)
