"""ClusterExtensions on which OLM v1 reports an error, or that it would move in spite of us."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import cast

from resolver.common.phrases import (
    condition,
    how_to_migrate,
    placed,
    quoted,
    reported,
    title,
    version_of,
)
from resolver.explain.conflicts.fact_sentences import AnyBundleFact, about_bundles
from resolver.explain.conflicts.holds import held, wait_for
from resolver.explain.fixes import pins
from resolver.explain.fixes.catalog_uncertainty import lacks_catalog
from resolver.explain.fixes.proposals import Proposal
from resolver.explain.problems.detector_input import DetectorInput, Extension, broken_limits
from resolver.explain.problems.diagnosis import Diagnosis, Round, Stops, detector
from resolver.kube.objects import extensions
from resolver.kube.objects.objects import CONDITIONS
from variables.model.bundles import Bundle
from variables.model.facts import BundleFact
from variables.model.holds import Condition
from variables.sources.platform import KubeTooOld

_RESOLVED = re.compile(r'(?:error for resolved|validating) bundle "([^"]+)"')
_CRD_CHECK = re.compile(r'validating upgrade for CRD "([^"]+)"')

# The first pattern that OLM's message has gives the advice, which may name its groups.
_ADVICE = {
    r'CRD "([^"]+)".*stored ?versions? ?remov': (
        "the CRD {0} stores a version that the bundle drops; " + how_to_migrate(["it"])
    ),
    _CRD_CHECK.pattern: (
        "the bundle changes the CRD {0} in a way that may not suit its objects, so no retry can "
        "succeed; stay pinned, or switch crdUpgradeSafety off at your own risk"
    ),
    r'service ?accounts? "([^"]+)" not found': (
        "create the ServiceAccount {0} in the extension's namespace, which has to exist, with the "
        "right to create all that the bundle holds"
    ),
    r"unsupported (?:bundle|resource)|only supported for|has a dependency": (
        "this OLM v1 can never install that bundle; use OLM v0, a newer OLM v1 or another version"
    ),
    r"already exists|cannot be imported|object collisions": (
        "another installer has made that object, and OLM v1 does not take it over; deleting a CRD "
        "to get past this would delete all its objects"
    ),
    r"pre-authorization failed|is forbidden": "grant the extension's ServiceAccount those rights",
    r"image source|reading manifest": "look at the bundle's image, and at the global pull secret",
}


@detector(Round.SYMPTOMS)
def failed_extensions(inputs: DetectorInput) -> Iterator[Diagnosis]:
    """Nearly every refusal of OLM v1 is Retrying, for ever."""
    for one in inputs.extensions:
        said = _failure(one)
        if not said or one.is_unseen:
            continue
        lines = list(_what_olm_says(one, said))
        if code := _refusal_code(inputs, one):
            yield Diagnosis("install-failed", [*lines, f"see the error {code}"], [one.request])
            continue
        is_in_conflict = one.request in one.explained.solution.failed
        if not is_in_conflict or lacks_catalog(inputs.context, one.request):
            lines.append(_advice(f"{said.message}\n{_unknown_install(one).message}"))
        if said.type == "Progressing" and said.status == "False":
            lines.append("fix the cause; a change to its spec makes OLM try again")
        remedies = _remedies(inputs, one, said.message)
        yield Diagnosis("install-failed", lines, [one.request], (), remedies)


def _what_olm_says(one: Extension, said: Condition) -> Iterator[str]:
    retries = "keeps retrying it" if said.reason == "Retrying" else "does not retry it"
    end = f", and OLM {retries}." if said.type == "Progressing" else "."
    yield f"The install for {placed(one.obj.ref)} has failed{end}"
    yield f"it says {reported(said)}"
    if (more := _unknown_install(one)).message not in said.message:
        yield f"and {condition(more)}{quoted(more.message, 300)}"


def _unknown_install(one: Extension) -> Condition:
    """Installed=Unknown may have a cause that Progressing leaves out."""
    installed = CONDITIONS.or_default(one.obj.data).get("Installed")
    return installed if installed and installed.status == "Unknown" else Condition()


def _failure(one: Extension) -> Condition | None:
    """A failure of what is installed is reported as unhealthy."""
    progress, conditions = one.progress, CONDITIONS.or_default(one.obj.data)
    if progress.reason == "ProgressDeadlineExceeded":
        return None if one.installed else progress
    if progress.reason == "Retrying":
        may_end_well = extensions.is_rolling_out(one.obj) and not _advice(progress.message)
        return None if may_end_well else progress
    if progress.status == "False" and progress.reason != "Succeeded":
        return progress
    installed = conditions.get("Installed", Condition())  # early releases have no Progressing
    if "Progressing" in conditions or extensions.is_about_earlier_spec(one.obj, installed):
        return None
    return installed if installed.reason.endswith("Failed") and not one.installed else None


def _advice(message: str) -> str:
    for pattern, advice in _ADVICE.items():
        if found := re.search(pattern, message, re.IGNORECASE | re.DOTALL):
            return advice.format(*found.groups())
    return ""


def _remedies(inputs: DetectorInput, one: Extension, message: str) -> Iterator[Proposal]:
    resolved = _RESOLVED.search(message)
    if resolved and one.installed and resolved[1] != one.installed.name:
        yield from inputs.staying(one.request, f", so that OLM stops trying {resolved[1]}")
    if (crd := _CRD_CHECK.search(message)) and "stored" not in message.lower():
        yield pins.without_crd_check(one.obj, one.request, crd[1])


@detector(Round.SYMPTOMS)
def ignored_holds(inputs: DetectorInput) -> Iterator[Diagnosis]:
    """The Boxcutter runtime waits for a rollout. Nothing else makes OLM v1 wait, but a pin."""
    for one in inputs.extensions:
        hold, installed, winner = one.request.hold, one.installed, one.winner
        if not (hold and installed) or pins.is_pinned(one.request, installed):
            continue
        if extensions.is_rolling_out(one.obj) or _refusal_code(inputs, one):
            continue
        new = winner if winner and not one.has(winner) else None
        if new or hold.kind == "NotUpgradeable":
            what = f"moves it to {version_of(new)}" if new else "takes any new version"
            lines = [
                f"OLM v1 ignores the hold on {placed(one.obj.ref)}, and {what} at once.",
                held(title(installed), hold),
            ]
            purpose = f", so that OLM waits; remove the pin once {wait_for(hold)}"
            yield _ignored(one, lines, inputs.staying(one.request, purpose))


@detector(Round.SYMPTOMS)
def ignored_limits(inputs: DetectorInput) -> Iterator[Diagnosis]:
    """OLM v1 reads no minKubeVersion, and none of the user's rules."""
    for one in inputs.extensions:
        winner = one.winner
        if not winner or one.has(winner) or _refusal_code(inputs, one):
            continue
        if facts := _limits_of(one, winner):
            what = "minKubeVersion" if isinstance(facts[0], KubeTooOld) else "limit"
            lines = [
                f"OLM v1 ignores the {what} of {title(winner)}, and installs it for "
                f"{placed(one.obj.ref)}.",
                *(about_bundles(title(winner), cast(AnyBundleFact, fact)) for fact in facts),
            ]
            fitting = (b for b in one.acceptable() if one.has(b) or not _limits_of(one, b))
            pin = inputs.pin_to_first(one.request, fitting, ", so that OLM waits")
            yield _ignored(one, lines, pin)


def _ignored(one: Extension, lines: Sequence[str], pin: Iterable[Proposal]) -> Diagnosis:
    return Diagnosis("v1-ignores", lines, [one.request], (), pin, "warning", Stops.OPERATOR)


def _limits_of(one: Extension, bundle: Bundle) -> list[BundleFact]:
    return [fact for _, fact in broken_limits(one.explained.scope, [bundle])]


def _refusal_code(inputs: DetectorInput, one: Extension) -> str:
    """The code of the error with which OLM v1 is foreseen to stop. Empty if there is none."""
    codes = (error.code for error in inputs.errors_of(one.request))
    return next((code for code in codes if code in ("v1-refuses", "crd-unsafe")), "")
