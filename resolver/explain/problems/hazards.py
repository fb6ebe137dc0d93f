"""Selected bundles that will fail once they are applied."""

from __future__ import annotations

from collections.abc import Iterator

from resolver.explain.fixes import removals
from resolver.explain.fixes.proposals import Harm, Proposal, name_of
from resolver.explain.problems.detector_input import DetectorInput
from resolver.explain.problems.diagnoses import ApiOwnedElsewhere, LosesData, StoredVersion
from resolver.kube.kinds.registry import KINDS
from resolver.kube.objects import edits
from resolver.kube.objects.hazards import DropsStoredVersion
from variables.model.bundles import Entry, Installed
from variables.model.dropped_crds import losses
from variables.model.requests import Request
from variables.solving.explained import ExplainedSolution


def hazards(inputs: DetectorInput) -> Iterator[ApiOwnedElsewhere | StoredVersion]:
    if not inputs.trials.hazards.are_possible:
        return
    for explained in (s for s in inputs.solved_scopes if s.scope.machine is None):
        namespace = explained.scope.namespace
        for entry in explained.entries:
            for hazard in inputs.trials.hazards.of(namespace, entry):
                members = explained.served_by(entry)
                if isinstance(hazard, DropsStoredVersion):
                    yield StoredVersion(entry.bundle, hazard, objects=[hazard.crd], members=members)
                elif not (isinstance(entry, Installed) and entry.terminating):
                    yield ApiOwnedElsewhere(
                        namespace or "",
                        entry,
                        hazard,
                        objects=[*(member.ref for member in members), hazard.owner.evidence],
                        members=members,
                        remedies=_withdrawal(inputs, explained, entry),
                    )


def data_losses(inputs: DetectorInput) -> Iterator[LosesData]:
    for explained in (s for s in inputs.solved_scopes if s.scope.namespace is None):
        for request in explained.scope.requests:
            way = filter(None, (request.installed, explained.solution.chosen(request)))
            for loss in losses(explained.scope, way):
                remedies = _pin(inputs, explained, request, str(loss.old.version))
                yield LosesData(loss, objects=[request.ref], members=[request], remedies=remedies)


def _pin(
    inputs: DetectorInput, explained: ExplainedSolution, request: Request, version: str
) -> Iterator[Proposal]:
    """OLM v1 cannot resolve a pin to a version that no catalog lists, but then it stays too."""
    if not version or not (change := KINDS[request.ref.kind].set_range(version)):
        return
    summary = f"pin {name_of(request)} to {version}, until those objects are backed up or migrated"
    pin = Proposal(Harm.RETARGET, summary, [edits.patch(inputs.inventory[request.ref], change)])
    after = inputs.trials.run(pin, explained.solution.rules, [request])
    if not after.arrival(request.ref):
        yield pin._replace(proven=after.spares([request]))


def _withdrawal(
    inputs: DetectorInput, explained: ExplainedSolution, entry: Entry
) -> Iterator[Proposal]:
    """The operator that is there already serves this namespace, so a second is not needed."""
    members = explained.members.get(entry, ())
    if members and not any(member.installed for member in members):
        proposal = removals.removal(inputs.inventory, members)
        for proven, _ in inputs.trials.that_work([proposal], explained.solution.rules, members):
            yield proven
