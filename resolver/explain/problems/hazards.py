"""Selected bundles that will fail once they are applied."""

from __future__ import annotations

from collections.abc import Iterator

from resolver.common.phrases import crds_with_objects, join_names, title, version_of
from resolver.explain.fixes.proposals import Harm, Proposal, name_of
from resolver.explain.problems.diagnosis import DetectorInput, Diagnosis
from resolver.kube.kinds.registry import KINDS
from resolver.kube.objects import edits
from resolver.kube.objects.hazards import DropsStoredVersion, OwnedElsewhere
from variables.model.bundles import Bundle, Entry, Installed
from variables.model.dropped_crds import DataLoss, losses
from variables.model.requests import Member, Request


class StoredVersion(Diagnosis):
    code = "stored-version"

    bundle: Bundle
    hazard: DropsStoredVersion

    def lines(self) -> Iterator[str]:
        yield f"{title(self.bundle)} cannot be applied for {self.member_names}."
        yield f"it {self.hazard}; OLM refuses that as a risk of data loss"
        yield (
            "migrate the stored objects to another version, and only then remove "
            f"{join_names(self.hazard.dropped)} from the CRD's status.storedVersions"
        )


class ApiOwnedElsewhere(Diagnosis):
    code = "api-owned-elsewhere"

    namespace: str | None
    entry: Entry
    hazard: OwnedElsewhere

    def lines(self) -> Iterator[str]:
        name, other = title(self.entry.bundle), self.hazard.owner.namespace
        verb = "cannot run" if isinstance(self.entry, Installed) else "would fail"
        yield f"{name} {verb} in {self.namespace}, because of an operator in namespace {other}."
        yield f"it {self.hazard}"
        yield (
            "OLM does not see this when it resolves, and fails the second CSV with "
            "InterOperatorGroupOwnerConflict"
        )
        if all(member.package != self.entry.bundle.package for member in self.members):
            yield (
                f"it is a dependency of {self.member_names}; subscribe in {other} instead, or keep "
                "the two OperatorGroups' targets apart"
            )
        else:
            yield "keep only one of the two, or keep their OperatorGroups' targets apart"


def hazards(inputs: DetectorInput) -> Iterator[StoredVersion | ApiOwnedElsewhere]:
    if not inputs.trials.hazards.are_possible:
        return
    for explained in (one for one in inputs.solved_scopes if one.scope.machine is None):
        namespace = explained.scope.namespace
        for entry in explained.entries:
            for hazard in inputs.trials.hazards.of(namespace, entry):
                members = explained.served_by(entry)
                if isinstance(hazard, DropsStoredVersion):
                    yield StoredVersion(entry.bundle, hazard, objects=[hazard.crd], members=members)
                elif not (isinstance(entry, Installed) and entry.terminating):
                    refs = [*(member.ref for member in members), hazard.owner.evidence]
                    remedies = _withdrawal(inputs, explained.members.get(entry, []))
                    yield ApiOwnedElsewhere(
                        namespace, entry, hazard, objects=refs, members=members, remedies=remedies
                    )


def _withdrawal(inputs: DetectorInput, members: list[Member]) -> Iterator[Proposal]:
    """Remove the new request, because the other operator already serves its namespace."""
    from resolver.explain.fixes.removals import removal

    if members and not any(member.installed for member in members):
        for proven, _ in inputs.proven([removal(inputs.inventory, members)], *members):
            yield proven


class LosesData(Diagnosis):
    code = "data-loss"

    loss: DataLoss

    def lines(self) -> Iterator[str]:
        new, crds = self.loss.new, crds_with_objects(self.loss.crds)
        yield f"Moving {self.subject} to {version_of(new)} loses data."
        yield f"OLM v1 deletes {crds}: it keeps only the CRDs that {title(new)} ships"
        yield "OLM v1 waits for no approval, so this may happen at any moment"


def data_losses(inputs: DetectorInput) -> Iterator[LosesData]:
    for explained in (one for one in inputs.solved_scopes if one.scope.namespace is None):
        for request in explained.scope.requests:
            way = filter(None, (request.installed, explained.solution.chosen(request)))
            for loss in losses(explained.scope, way):
                remedies = _pin(inputs, request, str(loss.old.version))
                yield LosesData(loss, members=[request], remedies=remedies)


def _pin(inputs: DetectorInput, request: Request, version: str) -> Iterator[Proposal]:
    """A pin holds even if no catalog lists the version: OLM v1 then fails, and moves nothing."""
    if not version or not (change := KINDS[request.ref.kind].set_range(version)):
        return
    summary = f"pin {name_of(request)} to {version}, until those objects are backed up or migrated"
    pin = Proposal(Harm.RETARGET, summary, [edits.patch(inputs.inventory[request.ref], change)])
    trial = inputs.trials.run(pin, inputs.rules_of(request), [request])
    if not trial.arrival(request.ref):
        yield pin._replace(proven=trial.spares([request]))
