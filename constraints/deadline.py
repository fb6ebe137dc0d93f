"""One time limit, shared by all the work that goes into an answer."""

from __future__ import annotations

import math
import time
from collections import deque
from collections.abc import Callable, Collection, Hashable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar, copy_context
from functools import partial
from typing import Any, TypeVar


class Timeout(TimeoutError):
    """The time ran out. A solution may or may not exist."""

    result: Any = None
    """The partial result, if the function that timed out keeps one."""


T = TypeVar("T", bound=Hashable)
R = TypeVar("R")

# A turn is long enough for most work to end in it, so that a timeout leaves few parts half done.
_LEAST_PART = 0.05  # of the time that remains
_SHORTEST_TURN = 0.01  # seconds


class Deadline:
    """The moment, ``seconds`` from now, at which to give up. ``None`` is never."""

    def __init__(self, seconds: float | None = None) -> None:
        self._seconds = seconds
        self._end = math.inf if seconds is None else time.monotonic() + seconds
        self._turn_end = self._end
        self._pause: Callable[[], object] | None = None

    def remaining(self) -> float:
        return self._end - time.monotonic()

    def until_check(self) -> float:
        """The seconds for which work may go on without a call to ``check``."""
        return self._turn_end - time.monotonic()

    def check(self) -> None:
        """Raises Timeout. Within ``in_turns``, the other work may run before this returns."""
        if time.monotonic() >= self._turn_end:
            if self._pause:
                self._pause()
            if time.monotonic() >= self._end:
                raise self.expired()

    def expired(self, detail: str = "") -> Timeout:
        return Timeout(f"no answer within the timeout of {self._seconds:g} s{detail}")

    @contextmanager
    def share(self, fraction: float) -> Iterator[None]:
        """Within the block, the time is up after this fraction of what remains. No turn ends."""
        outer, token = (self._end, self._turn_end, self._pause), _SHARED.set(self)
        self._end = min(self._end, time.monotonic() + fraction * self.remaining())
        self._turn_end, self._pause = self._end, None
        try:
            yield
        finally:
            self._end, self._turn_end, self._pause = outer
            _SHARED.reset(token)

    def in_turns(self, items: Collection[T], work: Callable[[T], R]) -> dict[T, R]:
        """The results of the work that ended in time.

        Work that outlasts its turn is paused in ``check`` and resumed after the others. So a slow
        item does not starve the rest, and nothing is done twice.
        """
        done: dict[T, R] = {}

        def run(item: T) -> None:
            with suppress(Timeout):
                done[item] = work(item)

        with self.share(1):
            if self._end == math.inf or len(items) == 1:
                for item in items:
                    run(item)
            else:
                self._interleave([partial(run, item) for item in items])
        return done

    def _interleave(self, tasks: list[Callable[[], None]]) -> None:
        from greenlet import getcurrent, greenlet

        waiting = deque(greenlet(partial(copy_context().run, task)) for task in tasks)
        self._pause = getcurrent().switch
        while waiting:
            part = max(_LEAST_PART, 1 / len(waiting))
            turn = max(_SHORTEST_TURN, part * self.remaining())
            self._turn_end = min(self._end, time.monotonic() + turn)
            task = waiting.popleft()
            task.switch()
            if not task.dead:
                waiting.append(task)


_SHARED: ContextVar[Deadline | None] = ContextVar("deadline", default=None)


def check_share() -> None:
    """Check the deadline of the enclosing ``Deadline.share``, for code that is passed none."""
    if deadline := _SHARED.get():
        deadline.check()
