"""What ``migration`` and ``crd_changes`` return."""

from __future__ import annotations

from collections.abc import Iterator, Sized
from typing import Any, Literal

from resolver.common.codes import MIGRATION_VERDICTS, MigrationCode, MigrationVerdict, fail_on_word
from resolver.common.errors import InputError
from resolver.common.models import Field, Model, SortableVersion
from resolver.common.phrases import clip, escape_controls
from resolver.common.results import Judgement, Move
from resolver.common.statuses import ClusterStatus

CrdChangeKind = Literal[
    "scope", "storedVersionRemoval", "existingFieldRemoval", "type", "nullable", "default",
    "pattern", "enum", "required", "oneOf", "maximum", "maxLength", "maxItems", "maxProperties",
    "minimum", "minLength", "minItems", "minProperties", "unhandled",
]  # fmt: skip


class CrdChange(Model):
    """A change to a CRD that OLM v1 refuses. All but the ``message`` are as OLM v1 writes them."""

    kind: CrdChangeKind
    version: str
    """``v1``, or ``v1alpha1 -> v1`` between two served versions. Empty for the scope."""
    path: str
    """Such as ``^.spec.size``. Empty if the change is to no field."""
    message: str


class MigrationReason(Model):
    """What stands against a move to OLM v1, or changes with it, and the ``verdict`` for that."""

    code: MigrationCode
    verdict: MigrationVerdict
    message: str


def reason(verdict: MigrationVerdict, code: MigrationCode, message: str) -> MigrationReason:
    return MigrationReason(code=code, verdict=verdict, message=clip(escape_controls(message)))


class MigrationStep(Model):
    """One step of a runbook, with how to ``check`` it and the ``evidence`` that it works."""

    summary: str
    warning: str
    command: str
    check: str
    check_command: str = Field(alias="checkCommand")
    evidence: str


class OperatorMigration(Model):
    """Whether one operator of OLM v0 can move to OLM v1: a ``verdict`` and its ``reasons``."""

    cluster: str
    namespace: str
    package: str
    version: SortableVersion | None
    channel: str | None
    verdict: MigrationVerdict
    reasons: list[MigrationReason]
    next_under_v0: SortableVersion | None = Field(alias="nextUnderV0")
    next_under_v1: SortableVersion | None = Field(alias="nextUnderV1")
    """The next hop under each resolver. None if it stays."""
    plan: list[list[Move]]
    """The steps to take under OLM v0 first, if they lead past what OLM v1 refuses."""
    command: str = ""
    """What carries that plan out."""
    manifests: list[dict[str, Any]] = Field([], exclude=True, repr=False)
    """What to create. They can hold the secrets of a Subscription's ``config``."""
    steps: list[MigrationStep] = Field([], exclude=True, repr=False)
    """The runbook. Like ``manifests``, it is empty for an operator that is blocked."""


class Migration(Judgement):
    """What ``migration`` returns: the ``clusters``, and their ``operators`` of OLM v0."""

    clusters: list[ClusterStatus]
    operators: list[OperatorMigration]

    def _wanted(self, word: str) -> str:
        return fail_on_word(word, MIGRATION_VERDICTS)

    def _has_failed(self) -> bool:
        """A reason that is ignored is no longer among the ``reasons``."""
        verdicts = (one.verdict for operator in self.operators for one in operator.reasons)
        is_stopped = not {"blocked", "unchecked"}.isdisjoint(verdicts)
        return is_stopped or any(one.error for one in self.clusters)

    def _words(self) -> Iterator[str]:
        for one in (one for operator in self.operators for one in operator.reasons):
            yield from (one.code, "notice")
            yield from () if one.verdict == "ready" else (one.verdict, "warning")
        yield from ("ready" for operator in self.operators if operator.verdict == "ready")


def require_one_cluster(clusters: Sized) -> None:
    """For ``-o manifests``. Raises InputError."""
    if len(clusters) > 1:
        raise InputError("-o manifests is for one cluster, so give one at a time")
