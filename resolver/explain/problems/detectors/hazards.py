"""Selected bundles that will fail once they are applied."""

from __future__ import annotations

from collections.abc import Iterator

from resolver.common.phrases import (
    crds_with_objects,
    how_to_migrate,
    placed,
    title,
    version_of,
)
from resolver.explain.fixes.proposals import Proposal
from resolver.explain.problems.detector_input import DetectorInput
from resolver.explain.problems.diagnosis import Diagnosis, Round, detector, member_names
from resolver.kube.objects.hazards import DropsStoredVersion, OwnedElsewhere
from variables.model.bundles import Entry, Installed
from variables.model.dropped_crds import losses
from variables.model.requests import Member
from variables.solving.explained import ExplainedSolution


@detector(Round.SYMPTOMS)
def hazards(inputs: DetectorInput) -> Iterator[Diagnosis]:
    if not inputs.trials.hazards.are_possible:
        return
    for explained in (one for one in inputs.solved_scopes if one.scope.machine is None):
        for entry in explained.entries:
            for hazard in inputs.trials.hazards.of(explained.scope.namespace, entry):
                members = explained.served_by(entry)
                is_told = any(e.code == "api-owned-elsewhere" for e in inputs.errors_of(*members))
                if isinstance(hazard, DropsStoredVersion):
                    lines = [
                        f"{title(entry.bundle)} cannot be applied for {member_names(members)}.",
                        f"it {hazard}; OLM refuses that as a risk of data loss",
                        how_to_migrate(hazard.dropped),
                    ]
                    yield Diagnosis("stored-version", lines, members, [hazard.crd])
                elif not (is_told or (isinstance(entry, Installed) and entry.terminating)):
                    yield _owned_elsewhere(inputs, explained, entry, hazard)


def _owned_elsewhere(
    inputs: DetectorInput, explained: ExplainedSolution, entry: Entry, hazard: OwnedElsewhere
) -> Diagnosis:
    members, other = explained.served_by(entry), hazard.owner.namespace
    verb = "cannot run" if isinstance(entry, Installed) else "would fail"
    advice = "keep only one of the two, or keep their OperatorGroups' targets apart"
    if all(member.package != entry.bundle.package for member in members):
        advice = (
            f"it is a dependency of {member_names(members)}; subscribe in {other} instead, or keep "
            "the two OperatorGroups' targets apart"
        )
    lines = [
        f"{title(entry.bundle)} {verb} in {explained.scope.namespace}, because of an operator in "
        f"namespace {other}.",
        f"it {hazard}",
        "OLM does not see this when it resolves, and fails the second CSV with "
        "InterOperatorGroupOwnerConflict",
        advice,
    ]
    refs = [*(member.ref for member in members), hazard.owner.evidence]
    remedies = _withdrawal(inputs, explained.members.get(entry, []))
    return Diagnosis("api-owned-elsewhere", lines, members, refs, remedies)


def _withdrawal(inputs: DetectorInput, members: list[Member]) -> Iterator[Proposal]:
    """Remove the new request, because the other operator already serves its namespace."""
    from resolver.explain.fixes.removals import removal

    if members and not any(member.installed for member in members):
        for proven, _ in inputs.proven([removal(inputs.inventory, members)], *members):
            yield proven


@detector()
def data_losses(inputs: DetectorInput) -> Iterator[Diagnosis]:
    for explained in (one for one in inputs.solved_scopes if one.scope.namespace is None):
        for request in explained.scope.requests:
            way = filter(None, (request.installed, explained.solution.chosen(request)))
            for _, new, crds in losses(explained.scope, way):
                lines = [
                    f"Moving {placed(request.ref)} to {version_of(new)} loses data.",
                    f"OLM v1 deletes {crds_with_objects(crds)}: it keeps only the CRDs that "
                    f"{title(new)} ships",
                    "OLM v1 waits for no approval, so this may happen at any moment",
                ]
                pin = inputs.staying(request, ", until those objects are backed up or migrated")
                yield Diagnosis("data-loss", lines, [request], (), pin)
