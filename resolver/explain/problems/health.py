"""Operators that are failing, waiting for a requirement, or being deleted."""

from __future__ import annotations

from collections.abc import Iterator

from resolver.common.fields import Json
from resolver.explain.fixes import groups
from resolver.explain.fixes.proposals import Proposal
from resolver.explain.problems import diagnoses as d
from resolver.explain.problems.detector_input import DetectorInput, NamespaceState
from resolver.kube.objects import health, objects
from resolver.kube.objects.health import MESSAGE, PHASE, REASON, SINCE
from resolver.kube.objects.objects import CREATED, DELETED, KubeObject
from variables.model.bundles import Bundle, Installed
from variables.model.faults import BadField
from variables.model.holds import CsvPhase, Hold
from variables.model.refs import Ref
from variables.model.requests import Member, Request
from variables.solving.explained import ExplainedSolution

_REQUIREMENTS = objects.mappings("status", "requirementStatus")
_DEPENDENTS = objects.mappings("dependents")
_FINALIZERS = objects.texts("metadata", "finalizers")


def unhealthy(inputs: DetectorInput) -> Iterator[d.Unhealthy]:
    namespaces = {ns.explained: ns for ns in inputs.namespaces}
    for explained in inputs.solved_scopes:
        for entry, members in explained.members.items():
            if isinstance(entry, Installed) and not _is_going(entry, members):
                yield from _if_unhealthy(inputs, namespaces.get(explained), entry, members)


def unmet_requirements(inputs: DetectorInput) -> Iterator[d.RequirementsUnmet]:
    reader = inputs.reader
    for ns in inputs.namespaces:
        for name in ns.namespace.csvs.standing():
            csv = ns.namespace.csvs.by_name[name]
            state = PHASE.or_default(csv.data), REASON.or_default(csv.data)
            if state == ("Pending", "RequirementsNotMet") and not csv.terminating:
                since = reader.get(csv, SINCE) or reader.get(csv, CREATED)
                unmet = [one for item in reader.get(csv, _REQUIREMENTS) for one in _unmet(item)]
                kind = d.RequirementsAwaited if inputs.is_recent(since) else d.RequirementsUnmet
                message, members = reader.get(csv, MESSAGE), ns.members_with(csv.ref)
                yield kind(unmet, message, since, objects=[csv.ref], members=members)


def terminating(inputs: DetectorInput) -> Iterator[d.Terminating]:
    going: dict[Ref, list[Member]] = {
        request.ref: [request] for s in inputs.solved_scopes for request in s.scope.terminating
    }
    for ns in inputs.namespaces:
        csvs = ns.namespace.csvs
        for csv in (csv for csv in csvs.by_name.values() if csv.terminating):
            is_replaced = csvs.current(csv.ref.name) != csv.ref.name  # as in every upgrade
            if not (is_replaced and inputs.is_recent(DELETED.or_default(csv.data))):
                going[csv.ref] = ns.members_with(csv.ref)
    for ref, members in going.items():
        obj = inputs.inventory[ref]
        finalizers, since = inputs.reader.get(obj, _FINALIZERS), inputs.reader.get(obj, DELETED)
        yield d.Terminating(finalizers, since, objects=[ref], members=members)


def _is_going(entry: Installed, members: list[Member]) -> bool:
    """Deleting a Subscription leaves its CSV running. Deleting another request does not."""
    asked = (isinstance(m, Request) and m.terminating and not m.ref.namespace for m in members)
    return entry.terminating or all(asked)


def _if_unhealthy(
    inputs: DetectorInput, ns: NamespaceState | None, entry: Installed, members: list[Member]
) -> Iterator[d.Unhealthy]:
    bundle, hold = entry.bundle, next((h for h in entry.holds if h.kind == "Unhealthy"), None)
    if ns and not hold:
        bundle, hold = _failed_csv(inputs, ns, entry)
    if hold is None or isinstance(hold.evidence, BadField):
        return
    refs = [hold.evidence.source, *entry.objects[:1]]
    if ns and bundle is entry.bundle and (wrong := _wrong_mode(ns, entry, hold)):
        remedies = _other_modes(inputs, ns.explained, members)
        refs.insert(0, wrong.group)
        yield d.Unhealthy(bundle, hold, wrong, objects=refs, members=members, remedies=remedies)
    else:
        yield d.Unhealthy(bundle, hold, objects=refs, members=members)


def _failed_csv(
    inputs: DetectorInput, ns: NamespaceState, entry: Installed
) -> tuple[Bundle, Hold | None]:
    """One that is not held: under fail-forward, or because it is being replaced."""
    csvs, name = ns.namespace.csvs, entry.bundle.name
    suspects: list[KubeObject] = []
    if ns.namespace.policy.fail_forward and name in csvs.by_name:
        suspects = [csvs.by_name[name]]
    elif csvs.outgoing(name) and PHASE.or_default(csvs.by_name[name].data) == "Pending":
        suspects = csvs.outgoing(name)  # the replacement waits until they say Replacing
    for csv in suspects:
        for hold in health.csv_phase(inputs.reader, csv):
            if hold.kind == "Unhealthy":
                return entry.bundle if csv.ref.name == name else Bundle(csv.ref.name, ""), hold
    return entry.bundle, None


def _wrong_mode(ns: NamespaceState, entry: Installed, hold: Hold) -> d.WrongMode | None:
    modes, evidence = ns.scope.platform.install_modes, hold.evidence
    if len(ns.namespace.groups) != 1 or not isinstance(evidence, CsvPhase):
        return None
    if evidence.reason != "UnsupportedOperatorGroup" and not groups.lacking(modes, [entry]):
        return None
    clash = groups.without_common_mode(ns.scope.installed)
    return d.WrongMode(ns.namespace.groups[0].ref, modes, clash)


def _other_modes(
    inputs: DetectorInput, explained: ExplainedSolution, members: list[Member]
) -> Iterator[Proposal]:
    """Only OLM can clear the phase Failed, so these are not proven."""
    installed = members[0].installed
    if installed and installed.bundle.install_modes is not None:
        proposals = groups.edit(inputs.inventory, explained.scope)
        yield from inputs.trials.harmless(proposals, explained.solution.rules, members)


def _unmet(item: Json) -> Iterator[d.Unmet]:
    if item.get("status") in ("Present", "Satisfied"):
        return
    yield d.Unmet(*(str(item.get(key) or "") for key in d.Unmet._fields))
    for dependent in _DEPENDENTS.or_default(item):
        yield from _unmet(dependent)
