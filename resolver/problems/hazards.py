"""Selected bundles that will fail once they are applied."""

from __future__ import annotations

from collections.abc import Iterator

from resolver.fixes import removals
from resolver.fixes.proposals import Harm, Proposal, name_of
from resolver.kinds.registry import KINDS
from resolver.kube import edits
from resolver.kube.hazards import DropsStoredVersion
from resolver.problems.diagnoses import ApiOwnedElsewhere, LosesData, StoredVersion
from resolver.problems.survey import Survey
from variables.model.bundles import Entry, Installed
from variables.model.dropped_crds import losses
from variables.model.requests import Request
from variables.solving.standing import Standing


def hazards(survey: Survey) -> Iterator[ApiOwnedElsewhere | StoredVersion]:
    if not survey.trials.hazards.are_possible:
        return
    for standing in (s for s in survey.standings if s.scope.machine is None):
        namespace = standing.scope.namespace
        for entry in standing.entries:
            for hazard in survey.trials.hazards.of(namespace, entry):
                members = standing.served_by(entry)
                if isinstance(hazard, DropsStoredVersion):
                    yield StoredVersion(entry.bundle, hazard, objects=[hazard.crd], members=members)
                elif not (isinstance(entry, Installed) and entry.terminating):
                    yield ApiOwnedElsewhere(
                        namespace or "",
                        entry,
                        hazard,
                        objects=[*(member.ref for member in members), hazard.owner.evidence],
                        members=members,
                        remedies=_withdrawal(survey, standing, entry),
                    )


def data_losses(survey: Survey) -> Iterator[LosesData]:
    for standing in (s for s in survey.standings if s.scope.namespace is None):
        for request in standing.scope.requests:
            way = filter(None, (request.installed, standing.solution.chosen(request)))
            for loss in losses(standing.scope, way):
                remedies = _pin(survey, standing, request, str(loss.old.version))
                yield LosesData(loss, objects=[request.ref], members=[request], remedies=remedies)


def _pin(survey: Survey, standing: Standing, request: Request, version: str) -> Iterator[Proposal]:
    """OLM v1 cannot resolve a pin to a version that no catalog lists, but then it stays too."""
    if not version or not (change := KINDS[request.ref.kind].set_range(version)):
        return
    summary = f"pin {name_of(request)} to {version}, until those objects are backed up or migrated"
    pin = Proposal(Harm.RETARGET, summary, [edits.patch(survey.inventory[request.ref], change)])
    after = survey.trials.run(pin, standing.solution.rules, [request])
    if not after.arrival(request.ref):
        yield pin._replace(proven=after.spares([request]))


def _withdrawal(survey: Survey, standing: Standing, entry: Entry) -> Iterator[Proposal]:
    """The operator that is there already serves this namespace, so a second is not needed."""
    members = standing.members.get(entry, ())
    if members and not any(member.installed for member in members):
        proposal = removals.removal(survey.inventory, members)
        for proven, _ in survey.trials.that_work([proposal], standing.solution.rules, members):
            yield proven
