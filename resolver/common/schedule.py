"""Sharing the time among the parts of a run, and keeping track of those that did not finish."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence, Sized
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple, Protocol, TypeVar

from msgspec import Struct

from constraints import Deadline, Timeout
from resolver.common.phrases import escape_controls, join_names
from resolver.common.progress import Stopwatch, reporter
from resolver.common.results import Phase, Unfinished
from variables.model.scope import Scope


class _MayBePartial(Protocol):
    @property
    def unfinished(self) -> Sequence[Unfinished]: ...


P = TypeVar("P", bound=_MayBePartial)

_DOING = {"fixing": "proving fixes for"}


def raise_if_partial(result: P, deadline: Deadline) -> P:
    """The result. If a part of it is unfinished, raises a Timeout that carries it."""
    if result.unfinished:
        error = deadline.expired(f", {_while(result.unfinished)}")
        error.result = result
        raise error
    return result


def ran_out(unfinished: Sequence[Unfinished]) -> str:
    return escape_controls(f"The time ran out {_while(unfinished)}, so this is not everything.")


def _while(unfinished: Sequence[Unfinished]) -> str:
    scopes = defaultdict(list)
    for one in unfinished:
        scopes[_DOING.get(one.phase, one.phase)].append(one.scope)
    return " and ".join(f"while {doing} {join_names(names)}" for doing, names in scopes.items())


T = TypeVar("T", bound=Hashable)
R = TypeVar("R")

MOST = 0.9
"""The share of the time for a phase that others follow. They need little, unless they are slow."""


class Part(NamedTuple):
    """What takes turns."""

    name: str
    namespace: str | None = None
    size: int = 0

    @classmethod
    def of(cls, scope: Scope) -> Part:
        name = f"machine {scope.machine}" if scope.machine else cls.within(scope.namespace).name
        return cls(name, scope.namespace, len(scope.requests) + len(scope.orphans))

    @classmethod
    def within(cls, namespace: str | None) -> Part:
        return cls(f"namespace {namespace}", namespace) if namespace else cls("the cluster scope")


class _Progress(Struct):
    part: Part
    phase: Phase
    done: Sized
    total: int
    watch: Stopwatch


_PROGRESS: ContextVar[_Progress] = ContextVar("the part that has its turn")


class Schedule:
    def __init__(self, deadline: Deadline) -> None:
        self.deadline = deadline
        self._report = reporter()
        self._unfinished: dict[str, Unfinished] = {}

    @property
    def unfinished(self) -> list[Unfinished]:
        return [self._unfinished[name] for name in sorted(self._unfinished)]

    @property
    def has_every_answer(self) -> bool:
        """Whether nothing is missing, except perhaps fixes."""
        return all(one.phase == "fixing" for one in self._unfinished.values())

    def answers(self, parts: Mapping[T, Part], work: Callable[[T], R]) -> dict[T, R]:
        """As ``each``, for the first phase. A slow part leaves the others time for later ones."""
        with self.deadline.share(MOST if len(parts) > 1 else 1):
            return self.each("solving", parts, work)

    def each(self, phase: Phase, parts: Mapping[T, Part], work: Callable[[T], R]) -> dict[T, R]:
        """The results of the work that ended in time, in the order of ``parts``.

        The parts take turns, the smallest first.
        """
        done: dict[T, R] = {}
        progress = {i: _Progress(p, phase, done, len(parts), Stopwatch()) for i, p in parts.items()}

        def run(item: T) -> None:
            token = _PROGRESS.set(progress[item])
            try:
                self.enter(phase)
                done[item] = work(item)
            finally:
                progress[item].watch.stop()
                _PROGRESS.reset(token)

        self.deadline.in_turns(sorted(parts, key=lambda item: parts[item].size), run)
        for item in (item for item in parts if item not in done):
            self._give_up(parts[item], progress[item].phase)
        return {item: done[item] for item in parts if item in done}

    def enter(self, phase: Phase) -> None:
        """The work on the present part has come to this phase."""
        now = _PROGRESS.get()
        now.phase = phase
        now.watch.start(phase, now.part.name)
        self._report(f"{phase.capitalize()} {now.part.name}", len(now.done), now.total)
        self.deadline.check()

    @contextmanager
    def extra(self, part: Part) -> Iterator[None]:
        """A block that tries edits out. If the time runs out in it, only fixes are missing."""
        try:
            with self.deadline.share(MOST):
                yield
        except Timeout:
            self._give_up(part, "fixing")

    def _give_up(self, part: Part, phase: Phase) -> None:
        late = Unfinished(scope=part.name, namespace=part.namespace, phase=phase)
        self._unfinished.setdefault(part.name, late)
