"""Selected bundles that will fail once they are applied."""

from __future__ import annotations

from collections.abc import Iterator

from resolver.fixes import removals
from resolver.fixes.proposals import Proposal
from resolver.kube.hazards import DropsStoredVersion
from resolver.problems.diagnoses import ApiOwnedElsewhere, StoredVersion
from resolver.problems.survey import Survey
from variables.model.bundles import Entry, Installed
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


def _withdrawal(survey: Survey, standing: Standing, entry: Entry) -> Iterator[Proposal]:
    """The operator that is there already serves this namespace, so a second is not needed."""
    members = standing.members.get(entry, ())
    if members and not any(member.installed for member in members):
        proposal = removals.removal(survey.inventory, members)
        for proven, _ in survey.trials.that_work([proposal], standing.solution.rules, members):
            yield proven
