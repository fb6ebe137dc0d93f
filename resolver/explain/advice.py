"""The wording of the advice that goes with a step of a plan."""

from __future__ import annotations

from typing import assert_never

from resolver.explain.phrases import version_of
from variables.model.bundles import Installed
from variables.model.scope import Scope
from variables.planning.advice import Pin, Postpone, RequestDependency

MEND_FIRST = "mend the conflicts first, or resolve would take a different step"


def advice_sentence(
    advice: Pin | RequestDependency | Postpone, name: str, scope: Scope, is_ambiguous: bool
) -> str:
    """``name`` is the request's on the command line, and ambiguous if other scopes have it."""
    place = f"namespace {scope.namespace}" if scope.namespace else "the cluster scope"
    where = f" in {place}" if is_ambiguous else ""
    match advice:
        case Postpone():
            return f"do not request {name}{where} before this step is done"
        case Pin(_, entry, unaided):
            needed, otherwise = f"--pin {name}={entry.bundle.version}{where}", "fail"
        case RequestDependency(_, entry, unaided):
            needed, otherwise = f"the request {name}@{entry.bundle.version}", "not install it"
            needed += where if scope.namespace else " as a ClusterExtension"
        case _:
            assert_never(advice)
    if unaided and unaided.bundle is entry.bundle:
        otherwise = "take a different step"
    elif unaided:
        verb = "keep" if isinstance(unaided, Installed) else "take"
        otherwise = f"{verb} {version_of(unaided.bundle)}"
    return f"needs {needed}, or resolve would {otherwise}"


def advice_for_olm(advice: Pin | RequestDependency, scope: Scope) -> str:
    """For a namespace that OLM runs, where a pin has no effect."""
    package, version = advice.entry.bundle.package, version_of(advice.entry.bundle)
    if isinstance(advice, RequestDependency):
        return (
            f"needs a Subscription to {package} in namespace {scope.namespace}, with the "
            f"startingCSV {advice.entry.bundle.name} and installPlanApproval: Manual"
        )
    text = (
        f"needs manual approval: set installPlanApproval: Manual on {advice.request.ref}, and "
        f"approve only a plan that leaves {package} at {version}"
    )
    unaided = advice.unaided
    if unaided and unaided.bundle is not advice.entry.bundle:
        verb = "keep" if isinstance(unaided, Installed) else "take"
        text += f", because OLM would {verb} {version_of(unaided.bundle)}"
    return text
