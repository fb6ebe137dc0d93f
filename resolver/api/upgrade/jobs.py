"""Carrying out the actions of one track, within a time limit."""

from __future__ import annotations

import time
from collections.abc import Iterator
from http import HTTPStatus
from typing import Any, assert_never

from resolver.api.inputs.live import LiveCluster
from resolver.api.upgrade.tracks import (
    Action,
    Doubting,
    Locked,
    Soaking,
    Step,
    StepFailed,
    Track,
    Waiting,
    Writing,
)
from resolver.api.upgrade.writer import Writer
from resolver.common.phrases import clock, escape_controls
from resolver.common.results import Edit, EventType, UpgradeEvent
from resolver.kube.client.api_server import ApiError

_QUICK_POLL, _POLL, _QUICK_FOR = 0.3, 1.0, 10.0  # seconds
_MOST_REPEATS = 3


class Stop(Exception):
    """Ends the whole run."""

    def __init__(self, type: EventType, message: str, job: Job | None = None) -> None:
        self.type = type
        self.message = message
        self.job = job


def may_pass(error: ApiError) -> bool:
    status = error.status or HTTPStatus.SERVICE_UNAVAILABLE
    return status >= HTTPStatus.INTERNAL_SERVER_ERROR or status == HTTPStatus.TOO_MANY_REQUESTS


class Job:
    def __init__(self, track: Track, step: Step, actions: Iterator[Action], limit: float) -> None:
        self.track = track
        self.step = step
        self.is_done = False
        self.due = self.start = time.monotonic()
        """When it is next worth advancing."""
        self._actions = actions
        self._limit = limit
        self._soak = 0.0
        """The length of the soak, once that has begun. One does not count towards the limit."""
        self._requests = [str(r.ref) for r in track.movers(step) or track.requests]
        self._last: Action | None = None
        self._awaited = ""
        self._written: list[Edit] = []

    def event(self, type: EventType, message: str, **more: Any) -> UpgradeEvent:
        return UpgradeEvent(
            type=type,
            subject=self.track.subject,
            requests=self._requests,
            bundles=list(self.step.bundles),
            message=escape_controls(message),
            **more,
        )

    def advance(self, live: LiveCluster, writer: Writer) -> Iterator[UpgradeEvent]:
        """Go on until there is something to wait for. Raises Stop."""
        while not self.is_done and time.monotonic() >= self.due:
            try:
                if isinstance(self._last, Doubting):
                    live.read_all()
                else:
                    self.track.read_again()
                yield from self._carry_out(next(self._actions, None), writer)
            except ApiError as error:
                if not may_pass(error):
                    raise Stop("failed", str(error), self) from None
                yield from self._carry_out(Waiting(str(error)), writer)
            except StepFailed as failure:
                raise Stop("failed", str(failure), self) from None

    def timed_out(self, why: str) -> Stop:
        return Stop("timed-out", f"after {clock(self._limit)}, {why}", self)

    def _carry_out(self, action: Action | None, writer: Writer) -> Iterator[UpgradeEvent]:
        last, self._last, now = self._last, action, time.monotonic()
        match action:
            case None:
                self.is_done = True
            case Writing(edit, done):
                if self._written[-_MOST_REPEATS:] == [edit] * _MOST_REPEATS:
                    raise StepFailed(f"something keeps undoing what is written to {edit.name}")
                if writer.write(edit):
                    self._written.append(edit)
                    yield self.event("wrote", done, edit=edit)
                else:
                    self._pause(now, f"the {edit.kind} {edit.name} keeps changing", _QUICK_POLL / 3)
            case Waiting(why):
                self._pause(now, why, _QUICK_POLL if now - self.start < _QUICK_FOR else _POLL)
                if why != self._awaited:
                    self._awaited = why
                    yield self.event("waiting", why)
            case Soaking(left):
                self.due, self._soak = now + min(left, _POLL), max(self._soak, left)
                if not isinstance(last, Soaking):
                    self._awaited = ""
                    text = f"finished {self.step}; it has to stay healthy for {clock(left)}"
                    yield self.event("finished", text)
            case Locked(message, command):
                yield self.event("locked", message, command=command)
            case Doubting():
                pass
            case _:
                assert_never(action)

    def _pause(self, now: float, why: str, seconds: float) -> None:
        if now - self.start > self._limit + self._soak:
            raise self.timed_out(why)
        self.due = now + seconds
