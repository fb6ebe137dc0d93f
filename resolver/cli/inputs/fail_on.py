"""``--fail-on``: the codes, severities and reasons that make a command exit with 1."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from resolver.common.errors import InputError
from resolver.common.phrases import did_you_mean, near_misses
from resolver.common.results import SEVERITIES
from resolver.common.warnings import (
    AppliedElsewhere,
    DeletesCrds,
    KustomizationNotBuilt,
    LinkNotFollowed,
    MayDeleteCrds,
    NewImageNotRead,
    NoSuchNamespace,
    NotApplied,
    NothingSelected,
    PolicyNote,
    Stall,
    UnknownInPolicy,
)
from resolver.explain.problems.diagnoses import CODES
from resolver.explain.report.assessment import Assessment
from resolver.explain.report.focus import Focus
from variables.solving.keep_reasons import KEEP_ORDER

_KNOWN = (*CODES, *SEVERITIES, *KEEP_ORDER)
_UNCHECKED = (
    NotApplied,
    NoSuchNamespace,
    PolicyNote,
    AppliedElsewhere,
    KustomizationNotBuilt,
    NewImageNotRead,
    LinkNotFollowed,
    UnknownInPolicy,
    DeletesCrds,
    MayDeleteCrds,
    NothingSelected,
)


class FailOn:
    def __init__(self, words: Iterable[str]) -> None:
        self._words = set(words)
        for word in sorted(self._words.difference(_KNOWN)):
            hint = did_you_mean(near_misses(word, _KNOWN)) or f"; choose from {', '.join(_KNOWN)}"
            raise InputError(f"--fail-on: {word!r} is no code, severity or reason{hint}")

    def matches(self, assessment: Assessment, focus: Focus | None) -> bool:
        return not self._words.isdisjoint(_words_for(assessment, focus))


def stalls_in(assessment: Assessment, focus: Focus | None) -> bool:
    stalls = (warning for warning in assessment.warnings if isinstance(warning, Stall))
    return any(focus is None or focus.has_warning(stall) for stall in stalls)


def _words_for(assessment: Assessment, focus: Focus | None) -> Iterator[str]:
    """A severity stands for the higher ones too."""
    for diagnosis in assessment.diagnoses:
        if focus is None or focus.has_diagnosis(diagnosis):
            yield diagnosis.code
            yield from SEVERITIES[SEVERITIES.index(diagnosis.severity) :]
    if stalls_in(assessment, focus) or any(isinstance(w, _UNCHECKED) for w in assessment.warnings):
        yield from ("warning", "notice")
    for explained in assessment.solved_scopes:
        for member, kept in explained.kept.items():
            if focus is None or member.ref in focus.refs:
                yield kept.code
