"""One sentence for each fact about bundles."""

from __future__ import annotations

from collections.abc import Sequence
from typing import assert_never

from resolver.explain import phrases
from resolver.explain.phrases import clip, join_names
from resolver.explain.statements import Requires, SpansByPackage
from variables.itineraries import gates, impasses
from variables.model.bundles import Requirement
from variables.model.facts import BadRequirement, CelMissing, MinVersion
from variables.model.policy import ByPolicy
from variables.model.requirements import NeedsPackage
from variables.planning.path_exclusions import LeftBehind
from variables.sources import defects, platform, uniqueness, withdrawals

_LONGEST_DETAIL = 400

AnyBundleFact = (
    Requires
    | BadRequirement
    | CelMissing
    | MinVersion
    | ByPolicy
    | LeftBehind
    | defects.BadBundle
    | defects.Forbidden
    | uniqueness.ApiRepeated
    | withdrawals.Withdrawn
    | platform.KubeTooOld
    | platform.OpenShiftTooNew
    | platform.WrongFormat
    | platform.WrongInstallMode
    | gates.BlocksUpgrade
    | gates.Unlisted
    | gates.OutOfRange
    | impasses.CannotCome
)


def about_bundles(bundles: str, fact: AnyBundleFact) -> str:
    """``bundles`` is their package with their versions."""
    match fact:
        case Requires():
            return _requires(bundles, fact)
        case BadRequirement(problem):
            return (
                f"{bundles} has a requirement that cannot be read: {clip(problem, _LONGEST_DETAIL)}"
            )
        case CelMissing():
            extra = "the extra cel: install operator-resolver[cel]"
            return f"{bundles} has a CEL rule, which needs {extra}"
        case MinVersion(needs, has):
            return f"{bundles} needs a machine at {needs} or later, and this one is at {has}"
        case ByPolicy():
            return _by_policy(bundles, fact) + phrases.quoted(fact.because, _LONGEST_DETAIL)
        case LeftBehind(other):
            return f"the way to {bundles} takes {other} past what is needed, with no way back"
        case defects.BadBundle(problem):
            return f"{bundles} cannot be used: {clip(problem, _LONGEST_DETAIL)}"
        case defects.Forbidden():
            return f"{bundles} has the property olm.deprecated, which forbids it"
        case uniqueness.ApiRepeated(api):
            return f"{bundles} lists the API {api} twice, which OLM takes for two providers"
        case withdrawals.Withdrawn(request):
            return f"{bundles} can only be selected by {request}, which has failed"
        case platform.KubeTooOld(needs, has):
            return f"{bundles} needs Kubernetes {needs} or later, and the cluster has {has}"
        case platform.OpenShiftTooNew(needs, has):
            return f"{bundles} supports OpenShift up to {needs}, and the cluster has {has}"
        case platform.WrongFormat(needs, formats):
            handled = join_names(formats) or "none"
            return f"{bundles} has the format {needs}, and the installer handles {handled}"
        case platform.WrongInstallMode(needs, modes):
            return (
                f"{bundles} does not support the OperatorGroup's install mode {needs}; "
                f"it supports {join_names(modes) or 'none'}"
            )
        case gates.BlocksUpgrade(needs, to, flaw):
            text = (
                f"{bundles} has the maxOpenShiftVersion {needs}, which blocks the upgrade to {to}"
            )
            return text + (f": it is invalid, because {flaw}" if flaw else "")
        case gates.Unlisted(names, spans):
            there = f": {phrases.channels(names)} {'has' if len(names) == 1 else 'have'}"
            return f"{bundles} is in no channel that it can follow{there} {phrases.versions(spans)}"
        case gates.OutOfRange(text):
            return f"{bundles} is outside the range {text}"
        case impasses.CannotCome():
            return f"{bundles} is not on offer here, or cannot get through the later versions"
        case _:
            assert_never(fact)


def packages(spans: SpansByPackage, last: str) -> str:
    names = (f"{name} {phrases.versions(found)}".strip() for name, found in spans.items())
    return join_names(names, last, most=4)


def _by_policy(bundles: str, fact: ByPolicy) -> str:
    if fact.rule == "exclusive":
        return f"policy allows only one of {join_names(fact.packages)}"
    if fact.rule == "require":
        return f"{bundles} needs {f'{fact.packages[0]} {fact.range}'.strip()} by policy"
    return f"{bundles} is forbidden by policy"


def _requires(bundles: str, fact: Requires) -> str:
    text = f"{bundles} needs {_any_of(fact.needs)}"
    if len(fact.needs) > 1:
        text += ", depending on the version"
    if fact.providers:
        text += f", from {packages(fact.providers, 'or')}"
    notes = "; ".join(clip(note, 300) for note in fact.failure_messages[:4])
    return f'{text}: "{notes}"' if notes else text


def _any_of(needs: Sequence[Requirement]) -> str:
    """They share their target, so a package is named only once."""
    first, *others = needs
    later = (
        other.range if isinstance(other, NeedsPackage) else phrases.needs(other) for other in others
    )
    return join_names([phrases.needs(first), *later], "or", most=4)
