"""The wording of holds."""

from __future__ import annotations

from typing import assert_never

from resolver.common import phrases
from resolver.common.phrases import bracketed, placed, quoted
from variables.model import holds
from variables.model.faults import BadField
from variables.model.holds import Evidence, Hold, HoldKind

_STATES: dict[HoldKind, str] = {
    "Unhealthy": "is failing",
    "NotUpgradeable": "is not ready to be upgraded",
    "Progressing": "is still installing",
}
_ENDS: dict[HoldKind, str] = {
    "Unhealthy": "it is healthy",
    "NotUpgradeable": "it allows upgrades again",
    "Progressing": "it is up",
}


def held(subject: str, hold: Hold) -> str:
    if isinstance(hold.evidence, holds.BeingDeleted):
        return f"{subject} is being removed: {evidence_of(hold)}"
    return f"{subject} {_STATES[hold.kind]}: {evidence_of(hold)}{quoted(hold.message, 900)}"


def wait_for(hold: Hold) -> str:
    return "it is gone" if isinstance(hold.evidence, holds.BeingDeleted) else _ENDS[hold.kind]


def evidence_of(hold: Hold) -> str:
    return ", and ".join(map(_observed, filter(None, (hold.evidence, hold.during))))


def _observed(evidence: Evidence) -> str:
    match evidence:
        case holds.CsvPhase(_, phase, reason):
            state = f"is in phase {phase}" if phase else "has no phase yet"
            return f"its CSV {state}{bracketed(reason)}"
        case holds.FailsAgain(_, times, reason):
            return (
                f"its CSV has been in phase Failed{bracketed(reason)} {times} times, and OLM keeps "
                "trying"
            )
        case holds.Reported(ref, condition):
            return f"{ref.kind} {ref.name} says {phrases.condition(condition)}"
        case holds.Overridden(ref, condition):
            return f"{ref.kind} {ref.name} has the override {phrases.condition(condition)}"
        case holds.StaleStatus(ref):
            return f"{ref.kind} {ref.name} has changed since OLM last read it"
        case holds.PastDeadline(ref):
            return f"{placed(ref)} is past its progress deadline"
        case holds.RollingOut(ref, available, wanted):
            return f"{placed(ref)} is rolling out, with {available} of {wanted} replicas available"
        case holds.Unavailable(ref):
            return f"{placed(ref)} is unavailable"
        case holds.SpecUnobserved(ref):
            return f"{ref.kind} {ref.name} has not acted on its latest spec yet"
        case holds.NotInstalledYet(ref):
            return f"{ref.kind} {ref.name} does not say Installed=True yet"
        case holds.PivotPending(ref):
            return f"{ref.kind} {ref.name} is selected, but not yet active"
        case holds.BeingDeleted():
            return "its CSV is being deleted"
        case holds.HandOver():
            return _hand_over(evidence)
        case BadField(ref, _, problem):
            return f"its health is unknown, because in {ref.kind} {ref.name}, {problem}"
        case _:
            assert_never(evidence)


def _hand_over(hand_over: holds.HandOver) -> str:
    old = ", ".join(hand_over.outgoing)
    if hand_over.stale_crds:
        crds = ", ".join(hand_over.stale_crds)
        return f"the CRD {crds} is still marked as installed alongside {old}"
    if hand_over.succeeded:
        where = f"namespace {hand_over.source.namespace}"
        return f"{old} has handed over, and is now safe to delete from {where}"
    return f"{old} has not handed over yet"
