"""The codes of problems, warnings and findings, and the words that select them."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase
from typing import Literal, NamedTuple, get_args

from resolver.common.errors import InputError
from resolver.common.phrases import did_you_mean, near_misses

Severity = Literal["error", "warning", "notice"]
Verdict = Literal["safe", "unsafe", "unchecked"]
Reason = Literal[
    "ResolutionFailed", "Unmanaged", "Unhealthy", "NotUpgradeable", "Progressing", "Blocked",
    "Pinned", "DowngradeRefused", "Stranded", "UpToDate", "Terminating", "Sufficient",
]  # fmt: skip
"""Why a bundle stays."""

State = Literal[
    "unchecked", "stuck", "unmanaged", "held", "stranded", "waiting", "behind", "current",
]  # fmt: skip
"""Of an operator in a fleet: the first that applies."""

MigrationVerdict = Literal["blocked", "unchecked", "caution", "ready"]
"""Of an operator that is to move to OLM v1: the first that any of its reasons has."""

ProblemCode = Literal[
    "v1-refuses", "crd-unsafe", "install-failed", "csv-missing", "plan-missing", "unhealthy",
    "requirements-unmet", "catalog-down", "catalog-missing", "no-operator-group",
    "bad-operator-group", "api-owned-elsewhere", "stored-version", "data-loss", "package-changed",
    "image-clash", "stalled", "olm-disagrees", "neighbour-failed", "approval-needed",
    "approval-unsafe", "v1-ignores", "forbidden", "stranded", "out-of-support",
    "unsupported-platform", "blocks-platform", "support-ending", "channel-behind", "terminating",
    "ignored-annotation", "force-repeats", "stale-condition", "guarded",
]  # fmt: skip
"""Problems of one severity and namespace are reported in this order."""

FindingCode = Literal[
    "invalid", "bad-range", "not-installable", "stranded", "changed", "dead-end",
    "downgrade-edge", "deadlock", "csv-name", "unlisted-image", "unmirrorable", "v1-refuses",
    "crd-unsafe",
]  # fmt: skip

ReadingCode = Literal[
    "input-skipped", "input-empty", "namespace-unknown", "not-permitted", "acm-policy",
    "not-applied", "applied-twice", "approval-dropped", "image-not-read", "snapshot-note",
    "pin-dropped", "data-pruned", "apply-refused", "acm-invalid", "unknown-field",
    "missing-field", "immutable-field", "no-effect",
]  # fmt: skip
"""Warnings from reading a cluster. They concern every package."""

InputCode = Literal[
    ReadingCode,
    "catalog-note", "catalog-unnamed", "catalog-not-supplied", "no-catalog-selected",
    "no-requests", "objects-missing", "differing-copies", "bad-evidence", "no-namespace",
    "not-forced", "bundle-unusable", "policy-unmatched", "unchecked", "timed-out", "plan-absent",
    "cluster-targets", "olm-waits", "undated-dump",
]  # fmt: skip
"""Warnings about what the input shows, or fails to show."""

WarningCode = Literal[
    InputCode, ProblemCode,
    # about a hop
    "deprecated", "downgrade", "outranked", "channel-broken", "cluster-dependency",
    "install-mode", "kube-version", "olm-differs", "olm-ignores-policy", "managed",
    # about a plan or a mirror
    "hold", "avoided", "runs-past", "shared-install-plan", "one-namespace", "no-channel",
    "same-catalog", "upgrade-unfinished", "not-smallest", "mirrors-forbidden", "image-set",
    "not-reinstallable", "unmirrorable", "v1-unavailable",
]  # fmt: skip

MigrationCode = Literal[
    "v1-unavailable", "unsettled", "v1-refuses", "not-listed", "catalog-stays", "still-needed",
    "installed-twice", "crd-unsafe", "data-loss", "unchecked", "upgrade-first", "managed",
    "config-lost", "wider-watch", "webhooks", "uses-v0", "channel-name", "v1-ignores",
    "catalog-changes", "next-hop",
]  # fmt: skip
"""Of the reasons of ``migrate``."""

Code = Literal[WarningCode, FindingCode, MigrationCode]

SEVERITIES: tuple[Severity, ...] = get_args(Severity)
CODES: tuple[Code, ...] = get_args(Code)
FROM_READING: Collection[WarningCode] = get_args(ReadingCode)
ABOUT_INPUT: Collection[WarningCode] = get_args(InputCode)
WAITING: Collection[ProblemCode] = ("approval-needed", "approval-unsafe", "neighbour-failed")
"""The problems with which an operator could move, but has to wait for something else."""
STATES: tuple[State, ...] = get_args(State)
MIGRATION_VERDICTS: tuple[MigrationVerdict, ...] = get_args(MigrationVerdict)
FAILING: Collection[State] = ("unchecked", "stuck")


def with_severities(code: str, severity: Severity) -> tuple[str, ...]:
    """The words for ``--fail-on`` that select something of this code and severity."""
    return code, *SEVERITIES[SEVERITIES.index(severity) :]


def state_word(text: str) -> str:
    """A state, in lower case. Raises InputError."""
    return _known(text, STATES, "state")


def code_word(text: str) -> str:
    """A code, in lower case. Raises InputError."""
    return _known(text, CODES, "code")


def fail_on_word(text: str, also: Collection[str] = ()) -> str:
    """A code, a severity, a reason or one of ``also``, in lower case. Raises InputError."""
    words = (*CODES, *SEVERITIES, *get_args(Reason), *also)
    is_verdict = text.lower() == "unsafe"  # as the table of approvals has it
    return "approval-unsafe" if is_verdict else _known(text, words, "code, severity or reason")


class Ignore(NamedTuple):
    """``CODE[:PKG[/CHANNEL]]``. The package and the channel may be globs."""

    code: str
    package: str
    channel: str

    @classmethod
    def parse(cls, text: str) -> Ignore:
        code, colon, where = text.partition(":")
        package, slash, channel = where.partition("/")
        if (colon and not package) or (slash and not channel):
            raise InputError(f"{text!r} is not CODE, CODE:PKG or CODE:PKG/CHANNEL")
        return cls(code_word(code), package or "*", channel or "*")

    def covers(self, code: str, packages: Iterable[str] = (), channel: str = "") -> bool:
        """What concerns several packages is ignored only if all of them are."""
        return (
            code == self.code
            and all(fnmatchcase(package, self.package) for package in [*packages] or [""])
            and fnmatchcase(channel, self.channel)
        )


def _known(text: str, words: Collection[str], what: str) -> str:
    if text.lower() not in map(str.lower, words):
        hint = did_you_mean(near_misses(text, words)) or "; docs/reference.md lists them"
        raise InputError(f"{text!r} is no {what}{hint}")
    return text.lower()
