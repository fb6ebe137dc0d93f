"""What a detector finds, and how a function becomes one."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from enum import IntEnum, auto
from typing import TypeVar, get_args

from msgspec import Struct

from resolver.common.codes import SEVERITIES, ProblemCode, Severity
from resolver.common.phrases import join_names, quoted, short
from resolver.explain.conflicts.messages import paragraph
from resolver.explain.fixes.proposals import Proposal
from variables.model.refs import Ref
from variables.model.requests import Member


class Stops(IntEnum):
    """What a problem stops. Each includes those before it."""

    OPERATOR = auto()
    DEPENDENCIES = auto()
    """The new dependencies of its members are not installed either."""
    RESOLUTION = auto()
    """It accounts for any ResolutionFailed in its members' namespaces."""
    NAMESPACE = auto()
    """OLM installs nothing in those namespaces, so a reinstall is unsafe."""


class Diagnosis(Struct, eq=False):
    code: ProblemCode
    lines: Sequence[str]
    """A headline, and then the evidence and what to do. An empty line is left out."""
    members: Sequence[Member]
    """The requests and unclaimed CSVs that the problem stops or concerns."""
    objects: Sequence[Ref] = ()
    """The object to act on, and then other evidence. By default, the members."""
    remedies: Iterable[Proposal] = ()
    """Proving a remedy takes time, so this is usually a generator. It is read once."""
    severity: Severity = "error"
    stops: Stops = Stops.DEPENDENCIES

    def __post_init__(self) -> None:
        self.objects = self.objects or [member.ref for member in self.members]

    @property
    def message(self) -> str:
        return paragraph(*filter(None, self.lines))


def in_order(diagnoses: Iterable[Diagnosis]) -> list[Diagnosis]:
    """The most severe comes first."""
    return sorted(diagnoses, key=_order)


def _order(one: Diagnosis) -> tuple[int, str, int, str, str]:
    first, codes = one.objects[0], get_args(ProblemCode)
    namespace = first.name if first.kind == "Namespace" else first.namespace
    return (
        SEVERITIES.index(one.severity),
        namespace,
        codes.index(one.code),
        str(first),
        one.lines[0],
    )


def member_names(members: Iterable[Member]) -> str:
    return join_names(dict.fromkeys(short(member.ref) for member in members))


def says(text: str, who: str = "it") -> str:
    """A line that quotes OLM. Empty if nothing was said."""
    return f"{who} says{quoted(text)}" if text else ""


class Round(IntEnum):
    """A detector sees what those of the earlier rounds have found."""

    CAUSES = auto()
    SYMPTOMS = auto()
    """What may only follow from a cause."""
    STALLS = auto()
    """What has stopped for no known cause."""
    RESOLUTION = auto()
    """A ResolutionFailed that none of those accounts for."""
    APPROVALS = auto()


D = TypeVar("D", bound=Callable[..., Iterable[Diagnosis]])

DETECTORS: defaultdict[Round, list[Callable[..., Iterable[Diagnosis]]]] = defaultdict(list)


def detector(when: Round = Round.CAUSES) -> Callable[[D], D]:
    """Mark a function that takes the ``DetectorInput``, and yields diagnoses."""

    def register(function: D) -> D:
        DETECTORS[when].append(function)
        return function

    return register
