"""Giving each scope its share of the time, and keeping track of those for which it was short."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Protocol, TypeVar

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

# Work that runs out of its share starts again, so the first shares are small.
_CAUTION = (4, 1, 1)
_FOR_ANSWERS = 0.8  # of the time; the rest is for the fixes of the scopes that are not slow


@dataclass(frozen=True)
class Part:
    """What gets a share."""

    name: str
    namespace: str | None = None
    size: int = field(default=0, compare=False)

    @classmethod
    def of(cls, scope: Scope) -> Part:
        name = f"machine {scope.machine}" if scope.machine else cls.within(scope.namespace).name
        return cls(name, scope.namespace, len(scope.requests) + len(scope.orphans))

    @classmethod
    def within(cls, namespace: str | None) -> Part:
        return cls(f"namespace {namespace}", namespace) if namespace else cls("the cluster scope")


class Schedule:
    def __init__(self, deadline: Deadline) -> None:
        self.deadline = deadline
        self._report = reporter()
        self._unfinished: dict[Part, Phase] = {}
        self._phase: Phase = "solving"
        self._place = ("", 0, 0)
        self._watch = Stopwatch()

    @property
    def unfinished(self) -> list[Unfinished]:
        return [
            Unfinished(scope=part.name, namespace=part.namespace, phase=phase)
            for part, phase in sorted(self._unfinished.items(), key=lambda item: item[0].name)
        ]

    @property
    def has_every_answer(self) -> bool:
        """Whether nothing is missing, except perhaps fixes."""
        return all(phase == "fixing" for phase in self._unfinished.values())

    def answers(self, parts: Mapping[T, Part], work: Callable[[T], R]) -> dict[T, R]:
        """As ``each``, for the first phase. A slow part leaves the others time for later ones."""
        with self.deadline.share(_FOR_ANSWERS if len(parts) > 1 else 1):
            return self.each("solving", parts, work)

    def each(self, phase: Phase, parts: Mapping[T, Part], work: Callable[[T], R]) -> dict[T, R]:
        """The results of the work that ended in time, in the order of ``parts``.

        Small parts go first, and what they leave of their shares goes to the others.
        """
        done: dict[T, R] = {}
        had: dict[T, float] = {}
        stopped_in: dict[T, Phase] = {}
        pending = sorted(parts, key=lambda item: parts[item].size)
        for caution in _CAUTION:
            for place, item in enumerate(pending):
                sharers = len(parts) - len(done) if caution > 1 else len(pending) - place
                with self.deadline.share(1 / (sharers * caution) if sharers > 1 else 1):
                    if item in had and self.deadline.remaining() <= had[item]:
                        continue
                    had[item] = self.deadline.remaining()
                    self._place = (parts[item].name, len(done), len(parts))
                    with suppress(Timeout):
                        self.enter(phase)
                        done[item] = work(item)
                    stopped_in[item] = self._phase
                    self._watch.stop()
            pending = [item for item in pending if item not in done]
        for item in pending:
            self._give_up(parts[item], stopped_in[item])
        return {item: done[item] for item in parts if item in done}

    def enter(self, phase: Phase) -> None:
        """The work on the present part has come to this phase."""
        self._phase = phase
        self._watch.start(phase, self._place[0])
        name, done, total = self._place
        self._report(f"{phase.capitalize()} {name}", done, total)
        self.deadline.check()

    @contextmanager
    def extra(self, part: Part) -> Iterator[None]:
        """A block that tries edits out. It ends early once it has had half of the time."""
        try:
            with self.deadline.share(0.5):
                yield
        except Timeout:
            self._give_up(part, "fixing")

    def _give_up(self, part: Part, phase: Phase) -> None:
        self._unfinished.setdefault(part, phase)
