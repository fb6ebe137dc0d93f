"""What ``status`` returns."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from datetime import date
from typing import Any, Literal, NamedTuple

from resolver.common.codes import FAILING, STATES, State, fail_on_word
from resolver.common.models import Field, Model, SkipValidation, SortableVersion
from resolver.common.results import Conflict, Judgement, Problem


class Details(NamedTuple):
    """What a report shows when an operator is opened."""

    why: str
    """Why it moves or stays."""
    path: Sequence[str]
    """The versions that ``plan`` takes it to, in turn."""
    conflicts: Sequence[Conflict]
    problems: Sequence[Problem]
    warnings: Sequence[str]


class OperatorStatus(Model):
    """One operator of one cluster: what it runs, its ``state``, and where it can get to."""

    cluster: str
    namespace: str | None
    package: str
    version: SortableVersion | None
    """None until it is installed."""
    channel: str | None
    catalog: str | None
    approval: Literal["Automatic", "Manual"] | None
    state: State
    next: SortableVersion | None
    """Where the next step of ``resolve`` takes it. None if it stays."""
    target: SortableVersion | None
    """Where ``plan`` ends."""
    hops: int
    latest: SortableVersion | None
    """The highest version in any channel of its catalog."""
    support_ends: date | None = Field(alias="supportEnds")
    codes: list[str]
    message: str
    note: str = ""
    """The gist of what is not routine."""
    machine: str | None = None
    words: tuple[str, ...] = Field((), exclude=True, repr=False)
    """What ``fails`` finds besides its state and its codes: severities, and why it stays."""
    is_warned: bool = Field(False, exclude=True, repr=False)
    """Whether it has a problem that is more than a notice, or a loss of data ahead."""
    details: SkipValidation[Details | None] = Field(None, exclude=True, repr=False)

    @property
    def identity(self) -> tuple[str, str, str, str]:
        """What stays the same from one run to the next."""
        return self.cluster, self.namespace or "", self.package, self.machine or ""

    @property
    def needs_attention(self) -> bool:
        return self.state not in ("behind", "current") or self.is_warned


class ClusterStatus(Model):
    """One cluster of a fleet. With an ``error`` it has no operators."""

    name: str
    openshift_version: str | None = Field(None, alias="openshiftVersion")
    error: str | None = None
    as_of: date | None = Field(None, alias="asOf")
    """The day that its objects are from. None for a dump, which does not tell."""
    problems: list[Problem] = Field(default_factory=list)
    """Those that concern no operator."""


class StatusChange(Model):
    """An operator that is new, is gone or has changed. Without a ``package``, a whole cluster."""

    cluster: str
    namespace: str | None = None
    package: str | None = None
    machine: str | None = None
    change: Literal["added", "removed", "changed"]
    before: dict[str, Any]
    after: dict[str, Any]
    """The fields that differ, as they were and as they are."""


class Status(Judgement):
    """What ``status`` returns: the ``clusters``, and the ``operators`` of them all."""

    clusters: list[ClusterStatus]
    operators: list[OperatorStatus]
    changes: list[StatusChange] | None = Field(None, exclude_if=lambda changes: changes is None)
    """With ``since``. The ``operators`` are then only those that have changed."""
    unchanged: list[OperatorStatus] = Field([], exclude=True, repr=False)
    """With ``since``: the other operators, which still count for ``fails``."""
    hidden: list[OperatorStatus] = Field([], exclude=True, repr=False)
    """Those that ``states`` or ``codes`` have left out. They still count too."""
    made_on: date | None = Field(None, exclude=True)
    left_out: int = Field(0, alias="leftOut")
    """How many operators ``packages``, ``states`` and ``codes`` have left out."""

    @property
    def counted(self) -> list[OperatorStatus]:
        """Every operator of the packages that were asked for, shown or not."""
        return [*self.operators, *self.unchanged, *self.hidden]

    def _wanted(self, word: str) -> str:
        return fail_on_word(word, STATES)

    def _has_failed(self) -> bool:
        errors = (p for one in self.clusters for p in one.problems if p.severity == "error")
        is_stopped = any(one.state in FAILING for one in self.counted)
        return is_stopped or any(one.error for one in self.clusters) or any(errors)

    def _words(self) -> Iterable[str]:
        found = set(self._words_of((), (p for one in self.clusters for p in one.problems)))
        for one in self.counted:
            found.update(one.codes, one.words)
            if not self.ignores(one.state, one.package):
                found.add(one.state)
        return found
