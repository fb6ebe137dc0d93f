"""One run on a cluster: which track moves when, and when everything stops."""

from __future__ import annotations

import threading
import time
from collections import defaultdict
from collections.abc import Generator, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from constraints import Timeout
from resolver.api.inputs.live import LiveCluster
from resolver.api.upgrade.jobs import Job, Stop, may_pass
from resolver.api.upgrade.preview import Preview, conclusion
from resolver.api.upgrade.survey import Survey, Surveyor, Way
from resolver.api.upgrade.tracks import NO_STEP, Action, Refusal, StepFailed, Track
from resolver.api.upgrade.writer import Writer
from resolver.common.errors import InputError
from resolver.common.phrases import clock, escape_controls, join_names
from resolver.common.results import UpgradeEvent
from resolver.kube.client.api_server import ApiError
from resolver.kube.client.lease import DURATION, LeaseTaken

_SHORTEST_REST = 1.0  # seconds between two surveys while a hold lasts
_REST_PER_SURVEY = 4  # a large cluster is read for at most a fifth of the time


class Pace(NamedTuple):
    soak: float
    step_timeout: float
    parallel: int
    waits_for_holds: bool = True
    """If not, the run ends once all that is left is held."""


class Run:
    """Setting ``stop`` ends it between two actions, with no last event."""

    def __init__(
        self,
        live: LiveCluster,
        surveyor: Surveyor,
        pace: Pace,
        stop: threading.Event | None = None,
    ) -> None:
        self._live = live
        self._surveyor = surveyor
        self._pace = pace
        self._stop = stop or threading.Event()
        self._writer = Writer(live)
        self._shown: set[object] = set()
        self._hops: dict[Track, Job] = {}
        self._holds: dict[Track, str] = {}
        """What each held track waits for."""
        self._taken: defaultdict[Track, list[str]] = defaultdict(list)
        self._steps = 0
        self._at_rest: set[Track] = set()

    def events(self, first: Preview) -> Generator[UpgradeEvent, None, None]:
        """What follows the event of ``first``. Raises InputError before any write."""
        self._shown = first.moves
        self._writer.require(first.plan.writes)
        lease = self._writer.lease
        if seen := lease.read():
            text = f"the Lease is taken; waiting up to {DURATION}s to see whether its run is alive"
            yield UpgradeEvent(type="waiting", message=text)
        try:
            with lease.held(seen):
                try:
                    last = yield from self._all_steps()
                except Stop as stop:
                    last = self._stopped(stop)
                except Timeout as error:
                    last = self._stopped(Stop("timed-out", str(error)))
                except (InputError, StepFailed) as error:
                    last = self._stopped(Stop("failed", str(error)))
        except LeaseTaken as taken:
            last = UpgradeEvent(type="failed", message=escape_controls(str(taken)))
        if last:
            yield last

    def _all_steps(self) -> Generator[UpgradeEvent, None, UpgradeEvent | None]:
        idle_since = survey_at = time.monotonic()
        while not self._stop.is_set():
            if time.monotonic() >= survey_at and len(self._hops) < self._pace.parallel:
                start = time.monotonic()
                survey = yield from self._agreed_survey()
                rest = max(_SHORTEST_REST, _REST_PER_SURVEY * (time.monotonic() - start))
                yield from self._dispatch(survey)
                if not (self._hops or (self._holds and self._pace.waits_for_holds)):
                    return conclusion(survey, self._steps, self._live.cluster)
                survey_at = time.monotonic() + rest if self._holds else float("inf")
            if self._hops:
                if (yield from self._advance_hops()):
                    survey_at = 0.0
                idle_since = time.monotonic()
            elif time.monotonic() - idle_since > self._pace.step_timeout:
                track, why = next(iter(self._holds.items()))
                raise self._job(track, iter(())).timed_out(why)
            is_full = len(self._hops) >= self._pace.parallel
            dues = [*(job.due for job in self._hops.values()), *([] if is_full else [survey_at])]
            self._sleep_until(min(dues))
        return None

    def _agreed_survey(self) -> Generator[UpgradeEvent, None, Survey]:
        """A survey of the cluster as it is now, with no step that has not been shown."""
        while True:
            survey = yield from self._fresh_survey()
            for track, bundles in self._taken.items():
                if why := track.failing(bundles):
                    raise Stop("failed", why, self._job(track, iter(())))
            if survey.moves <= self._shown:
                return survey
            preview = Preview(survey)
            self._shown |= survey.moves
            yield preview.event("The cluster has changed, and so has the plan.")
            self._writer.require(preview.plan.writes)

    def _fresh_survey(self) -> Generator[UpgradeEvent, None, Survey]:
        end, told = time.monotonic() + self._pace.step_timeout, ""
        while True:
            try:
                self._live.read_all()
                return self._surveyor.survey()
            except ApiError as error:
                if not may_pass(error):
                    raise
                if time.monotonic() > end or self._stop.wait(_SHORTEST_REST):
                    raise Stop("timed-out", str(error)) from None
                if told != (told := str(error)):
                    yield UpgradeEvent(type="waiting", message=escape_controls(told))

    def _dispatch(self, survey: Survey) -> Iterator[UpgradeEvent]:
        """What an earlier run has begun comes before any new step."""
        idle = [way for way in survey.ways if way.track not in self._hops]
        for track in (way.track for way in idle if way.steps):
            self._at_rest.discard(track)
            if not track.is_held() and track.moves_by_itself():
                yield from self._complete(track, track.hold())
        for track, step in ((w.track, step) for w in idle if (step := w.track.begun())):
            job = self._hops[track] = Job(
                track, step, track.take(step, self._pace.soak), self._pace.step_timeout
            )
            yield job.event("started", f"going on with {step}, which an earlier run has begun")
        if any(not (job.step.moves or job.step.channels) for job in self._hops.values()):
            return
        told, self._holds = self._holds, {}
        for way in idle:
            if way.steps and self._has_room_for(way):
                yield from self._begin(way, told.get(way.track))
            if not (way.steps or way.track in self._at_rest):
                yield from self._rest(way)

    def _has_room_for(self, way: Way) -> bool:
        crds, running = way.track.crds(way.steps[0]), self._hops.values()
        is_independent = all(crds.isdisjoint(job.track.crds(job.step)) for job in running)
        return len(running) < self._pace.parallel and is_independent

    def _begin(self, way: Way, told: str | None) -> Iterator[UpgradeEvent]:
        """Start the way's next step, unless it has to wait or is refused."""
        track, step, pace = way.track, way.steps[0], self._pace
        job = Job(track, step, track.take(step, pace.soak), pace.step_timeout)
        obstacle = track.obstacle(step)
        if obstacle is None:
            self._hops[track] = job
            yield job.event("started", f"starting {step}" if step.bundles else f"changing {step}")
        elif isinstance(obstacle, Refusal):
            self._surveyor.refuse(way, obstacle)
            assert way.skipped
            yield job.event("skipped", way.skipped.message, command=way.skipped.command)
        else:
            self._holds[track] = obstacle.why
            if obstacle.why != told:
                yield job.event("waiting", obstacle.why)

    def _rest(self, way: Way) -> Iterator[UpgradeEvent]:
        self._at_rest.add(way.track)
        yield from self._complete(way.track, way.track.end(way.has_more_ahead))

    def _advance_hops(self) -> Generator[UpgradeEvent, None, bool]:
        """Returns whether one has ended."""
        running: Sequence[Job] = list(self._hops.values())
        for job in running:
            yield from job.advance(self._live, self._writer)
            if job.is_done:
                del self._hops[job.track]
                self._taken[job.track] += job.step.bundles
                self._steps += 1
                took = clock(time.monotonic() - job.start)
                done = "stayed healthy" if job.step.bundles else "is changed"
                yield job.event("healthy", f"{job.step} {done} ({took})")
        return len(self._hops) < len(running)

    def _job(self, track: Track, actions: Iterator[Action]) -> Job:
        return Job(track, NO_STEP, actions, self._pace.step_timeout)

    def _complete(self, track: Track, actions: Iterator[Action]) -> Iterator[UpgradeEvent]:
        job = self._job(track, actions)
        while not (job.is_done or self._stop.is_set()):
            self._sleep_until(job.due)
            yield from job.advance(self._live, self._writer)

    def _sleep_until(self, moment: float) -> None:
        self._stop.wait(max(0.0, moment - time.monotonic()))

    def _stopped(self, stop: Stop) -> UpgradeEvent:
        job, explanation, held, command = stop.job, None, [], ""
        with suppress(InputError, Timeout, StepFailed):
            self._live.read_all()
            held = [track.subject for track in self._surveyor.tracks if track.is_held()]
            explanation = job.track.explanation() if job else None
            command = job.track.abandoning() if job else ""
        message = f"Stopped{f' at {job.step}' if job and job.step.bundles else ''}: {stop.message}."
        message += " No further step was started."
        if held:
            message += f" Guards or pins keep holding {join_names(held)};"
            message += " the same command goes on from here."
        if command:
            message += " To give this step up, and keep it from stopping later runs:"
        if job:
            return job.event(stop.type, message, command=command, explanation=explanation)
        return UpgradeEvent(type=stop.type, message=escape_controls(message))
