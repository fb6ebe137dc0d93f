"""Operators that are failing, waiting for a requirement, or being deleted."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from datetime import datetime

from resolver.common.fields import Json
from resolver.common.phrases import join_names, quoted, short, title
from resolver.explain.conflicts.holds import evidence_of
from resolver.explain.conflicts.messages import no_common_mode
from resolver.explain.fixes import groups
from resolver.explain.fixes.proposals import Proposal
from resolver.explain.problems.diagnosis import DetectorInput, Diagnosis, NamespaceState
from resolver.kube.objects import health, objects
from resolver.kube.objects.conditions import timestamp
from resolver.kube.objects.health import MESSAGE, PHASE, REASON, SINCE
from resolver.kube.objects.objects import CREATED, DELETED, KubeObject
from variables.model.bundles import Bundle, Installed
from variables.model.faults import BadField
from variables.model.holds import CsvPhase, Hold
from variables.model.refs import Ref
from variables.model.requests import Member, Request
from variables.model.scope import Scope

_REQUIREMENTS = objects.mappings("status", "requirementStatus")
_REQUIREMENT_KEYS = ("kind", "name", "status", "message")
_MOST_UNMET = 8
_DEPENDENTS = objects.mappings("dependents")
_FINALIZERS = objects.texts("metadata", "finalizers")


class Unhealthy(Diagnosis):
    code = "unhealthy"
    stops_moves = False

    bundle: Bundle
    hold: Hold

    def lines(self) -> Iterator[str]:
        namespace = self.members[0].ref.namespace
        where = f" in namespace {namespace}" if namespace else ""
        yield f"{title(self.bundle)}{where} is applied, but failing."
        yield evidence_of(self.hold) + quoted(self.hold.message)
        yield from self.advice()

    def advice(self) -> Iterator[str]:
        yield f"look at {self.subject}"


class WrongMode(Unhealthy):
    """The operator does not support the install mode of its OperatorGroup, the first object."""

    scope: Scope

    def advice(self) -> Iterator[str]:
        needed = join_names(self.scope.platform.install_modes) or "another install mode"
        text = f"{short(self.objects[0])} calls for {needed}"
        if (modes := self.bundle.install_modes) is not None:
            text += f", and the operator supports {join_names(modes) or 'none'}"
        yield text
        if clash := groups.without_common_mode(self.scope.installed):
            yield no_common_mode(clash)


def unhealthy(inputs: DetectorInput) -> Iterator[Unhealthy]:
    states = {state.explained: state for state in inputs.namespaces}
    for explained in inputs.solved_scopes:
        for entry, members in explained.members.items():
            if isinstance(entry, Installed) and not _is_being_deleted(entry, members):
                yield from _if_unhealthy(inputs, states.get(explained), entry, members)


def _is_being_deleted(entry: Installed, members: list[Member]) -> bool:
    """Deleting a Subscription leaves its CSV running. Deleting another request does not."""
    asked = (isinstance(m, Request) and m.terminating and not m.ref.namespace for m in members)
    return entry.terminating or all(asked)


def _if_unhealthy(
    inputs: DetectorInput, state: NamespaceState | None, entry: Installed, members: list[Member]
) -> Iterator[Unhealthy]:
    bundle, hold = entry.bundle, next((h for h in entry.holds if h.kind == "Unhealthy"), None)
    if state and not hold:
        bundle, hold = _failed_csv(inputs, state, entry)
    if hold is None or isinstance(hold.evidence, BadField):
        return
    refs = [hold.evidence.source, *entry.objects[:1]]
    if state and bundle is entry.bundle and _has_wrong_mode(state, entry, hold):
        remedies = _other_modes(inputs, members)
        refs.insert(0, state.namespace.groups[0].ref)
        yield WrongMode(bundle, hold, state.scope, objects=refs, members=members, remedies=remedies)
    else:
        yield Unhealthy(bundle, hold, objects=refs, members=members)


def _failed_csv(
    inputs: DetectorInput, state: NamespaceState, entry: Installed
) -> tuple[Bundle, Hold | None]:
    """Find a failed CSV that has no hold: under fail-forward, or while it is being replaced."""
    csvs, name = state.csvs, entry.bundle.name
    suspects: list[KubeObject] = []
    if state.namespace.policy.fail_forward and name in csvs.by_name:
        suspects = [csvs.by_name[name]]
    elif csvs.outgoing(name) and PHASE.or_default(csvs.by_name[name].data) == "Pending":
        suspects = csvs.outgoing(name)  # the replacement waits until they say Replacing
    for csv in suspects:
        for hold in health.csv_phase(inputs.reader, csv):
            if hold.kind == "Unhealthy":
                return entry.bundle if csv.ref.name == name else Bundle(csv.ref.name, ""), hold
    return entry.bundle, None


def _has_wrong_mode(state: NamespaceState, entry: Installed, hold: Hold) -> bool:
    if len(state.namespace.groups) != 1 or not isinstance(hold.evidence, CsvPhase):
        return False
    is_reported = hold.evidence.reason == "UnsupportedOperatorGroup"
    return is_reported or bool(groups.lacking(state.scope.platform.install_modes, [entry]))


def _other_modes(inputs: DetectorInput, members: list[Member]) -> Iterator[Proposal]:
    """Only OLM can clear the phase Failed, so a change of mode cannot be proven."""
    installed = members[0].installed
    if installed and installed.bundle.install_modes is not None:
        proposals = groups.edit(inputs.inventory, inputs.rules_of(members[0]).scope)
        yield from inputs.harmless(proposals, *members)


class RequirementsUnmet(Diagnosis):
    code = "requirements-unmet"
    stops_moves = False

    unmet: Sequence[str]
    said: str
    since: datetime | None

    def lines(self) -> Iterator[str]:
        if self.severity == "notice":
            yield f"{self.subject} waits for its requirements, which is usual for some minutes."
        else:
            yield f"{self.subject} is Pending{_since(self.since)}: its requirements are not met."
        yield from self.unmet[:_MOST_UNMET]
        if len(self.unmet) > _MOST_UNMET:
            yield f"and {len(self.unmet) - _MOST_UNMET} more in its status.requirementStatus"
        elif not self.unmet:
            yield f"its status.requirementStatus names none{quoted(self.said)}"


class RequirementsAwaited(RequirementsUnmet):
    """Every install waits for its requirements for a short time."""

    severity = "notice"


def unmet_requirements(inputs: DetectorInput) -> Iterator[RequirementsUnmet]:
    reader = inputs.reader
    for state in inputs.namespaces:
        for csv in (state.csvs.by_name[name] for name in state.csvs.standing()):
            status = PHASE.or_default(csv.data), REASON.or_default(csv.data)
            if status == ("Pending", "RequirementsNotMet") and not csv.terminating:
                since = reader.get(csv, SINCE) or reader.get(csv, CREATED)
                unmet = list(_unmet(reader.get(csv, _REQUIREMENTS)))
                kind = RequirementsAwaited if inputs.is_recent(since) else RequirementsUnmet
                said, members = reader.get(csv, MESSAGE), state.members_with(csv.ref)
                yield kind(unmet, said, since, objects=[csv.ref], members=members)


def _unmet(requirements: Sequence[Json]) -> Iterator[str]:
    for item in (one for one in requirements if one.get("status") not in ("Present", "Satisfied")):
        kind, name, status, said = (str(item.get(key) or "") for key in _REQUIREMENT_KEYS)
        yield f"{kind} {name}".strip() + f" is {status or 'not met'}{quoted(said, 200)}"
        yield from _unmet(_DEPENDENTS.or_default(item))


class Terminating(Diagnosis):
    code = "terminating"
    severity = "warning"
    stops_moves = False

    finalizers: Sequence[str]
    since: datetime | None

    def lines(self) -> Iterator[str]:
        yield f"{self.subject} is being deleted{_since(self.since)}."
        if self.finalizers:
            noun = "finalizer" if len(self.finalizers) == 1 else "finalizers"
            yield f"it waits for the {noun} {join_names(self.finalizers)}"
            yield (
                "if that lasts, look at the controller that owns it; removing it by hand skips "
                "its cleanup"
            )


def terminating(inputs: DetectorInput) -> Iterator[Terminating]:
    requests = (request for one in inputs.solved_scopes for request in one.scope.terminating)
    deleted: dict[Ref, list[Member]] = {request.ref: [request] for request in requests}
    for state in inputs.namespaces:
        for csv in (csv for csv in state.csvs.by_name.values() if csv.terminating):
            is_replaced = state.csvs.current(csv.ref.name) != csv.ref.name  # as in every upgrade
            if not (is_replaced and inputs.is_recent(DELETED.or_default(csv.data))):
                deleted[csv.ref] = state.members_with(csv.ref)
    for ref, members in deleted.items():
        obj = inputs.inventory[ref]
        finalizers, since = inputs.reader.get(obj, _FINALIZERS), inputs.reader.get(obj, DELETED)
        yield Terminating(finalizers, since, objects=[ref], members=members)


def _since(time: datetime | None) -> str:
    return f", since {timestamp(time)}" if time else ""
