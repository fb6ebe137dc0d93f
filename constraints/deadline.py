"""One time limit, shared by all the work that goes into an answer."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any


class Timeout(TimeoutError):
    """The time ran out. A solution may or may not exist."""

    result: Any = None
    """The partial result, if the function that timed out keeps one."""


class Deadline:
    """The moment, ``seconds`` from now, at which to give up. ``None`` is never."""

    def __init__(self, seconds: float | None = None) -> None:
        self._seconds = seconds
        self._end = math.inf if seconds is None else time.monotonic() + seconds

    def remaining(self) -> float:
        return self._end - time.monotonic()

    def check(self) -> None:
        if time.monotonic() >= self._end:
            raise self.expired()

    def expired(self, detail: str = "") -> Timeout:
        return Timeout(f"no answer within the timeout of {self._seconds:g} s{detail}")

    @contextmanager
    def share(self, fraction: float) -> Iterator[None]:
        """Within the block, the time is up after this fraction of what remains."""
        end, token = self._end, _SHARED.set(self)
        self._end = min(end, time.monotonic() + fraction * self.remaining())
        try:
            yield
        finally:
            self._end = end
            _SHARED.reset(token)


_SHARED: ContextVar[Deadline | None] = ContextVar("deadline", default=None)


def check_share() -> None:
    """Check the deadline of the enclosing ``Deadline.share``, for code that is passed none."""
    if deadline := _SHARED.get():
        deadline.check()
