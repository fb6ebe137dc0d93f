"""Operators that are failing, waiting for a requirement, or being deleted."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import chain

from resolver.common.codes import Severity
from resolver.common.fields import Json
from resolver.common.phrases import join_names, placed, quoted, short, title
from resolver.explain.conflicts.holds import evidence_of
from resolver.explain.conflicts.messages import no_common_mode
from resolver.explain.fixes import groups
from resolver.explain.fixes.proposals import Harm, Proposal
from resolver.explain.problems.detector_input import DetectorInput, NamespaceState
from resolver.explain.problems.diagnosis import Diagnosis, Round, Stops, detector, member_names
from resolver.kube.objects import edits, health, objects
from resolver.kube.objects.conditions import timestamp
from resolver.kube.objects.health import MESSAGE, PHASE, REASON, SINCE
from resolver.kube.objects.objects import CREATED, DELETED
from resolver.kube.objects.resources import INSTALL_PLAN
from variables.model.bundles import Bundle, Installed
from variables.model.faults import BadField
from variables.model.holds import CsvPhase, Hold
from variables.model.refs import Ref
from variables.model.requests import Member, Request

_REQUIREMENTS = objects.mappings("status", "requirementStatus")
_REQUIREMENT_KEYS = ("kind", "name", "status", "message")
_MOST_UNMET = 8
_OF_A_HAND_OVER = re.compile("owned by another ClusterServiceVersion|installed alongside other CSV")
_INVALID_DEPLOYMENT = re.compile(r'Deployment\.apps "([^"]+)" is invalid: (.*)', re.DOTALL)
_IMMUTABLE_SELECTOR = re.compile(r"spec\.selector: .*field is immutable", re.DOTALL)
_MADE_BY_A_PLAN = ("CustomResourceDefinition ", "ServiceAccount ", "PolicyRule ")
_CONFIG = objects.anything("spec", "config")
_DEPENDENTS = objects.mappings("dependents")
_FINALIZERS = objects.texts("metadata", "finalizers")


@detector()
def unhealthy(inputs: DetectorInput) -> Iterator[Diagnosis]:
    states = {state.explained: state for state in inputs.namespaces}
    for explained in inputs.solved_scopes:
        for entry in explained.operators:
            members = explained.members.get(entry, [])
            if isinstance(entry, Installed) and not _is_being_deleted(entry, members):
                yield from _if_unhealthy(inputs, states.get(explained), entry, members)


def _is_being_deleted(entry: Installed, members: list[Member]) -> bool:
    """Deleting a Subscription leaves its CSV running. Deleting another request does not."""
    asked = (isinstance(m, Request) and m.terminating and not m.ref.namespace for m in members)
    return entry.terminating or all(asked)


def _if_unhealthy(
    inputs: DetectorInput, state: NamespaceState | None, entry: Installed, members: list[Member]
) -> Iterator[Diagnosis]:
    own = ((entry.bundle, hold) for hold in entry.holds if hold.kind == "Unhealthy")
    failures = chain(own, _unheld_failures(inputs, state, entry) if state else ())
    bundle, hold = next(failures, (entry.bundle, None))
    if hold is None or isinstance(hold.evidence, BadField):
        return
    refs = [hold.evidence.source, *entry.objects[:1]]
    where = f" in namespace {state.name}" if state else ""
    lines = [
        f"{title(bundle)}{where} is failing.",
        evidence_of(hold) + quoted(hold.message),
    ]
    remedies: Iterable[Proposal] = ()
    if bundle is not entry.bundle:
        lines.append(f"{title(entry.bundle)} cannot take over until that CSV has succeeded again")
    if state and bundle is entry.bundle and _has_wrong_mode(state, entry, hold):
        refs.insert(0, state.namespace.groups[0].ref)
        lines += _about_modes(state, bundle)
        remedies = _other_modes(inputs, members)
    elif invalid := _INVALID_DEPLOYMENT.search(hold.message):
        advice, remedies = _for_invalid_deployment(inputs, entry, members, *invalid.groups())
        lines.append(advice)
    else:
        lines.append(f"look at {placed(refs[0])}")
    yield Diagnosis("unhealthy", lines, members, refs, remedies, stops=Stops.OPERATOR)


def _unheld_failures(
    inputs: DetectorInput, state: NamespaceState, entry: Installed
) -> Iterator[tuple[Bundle, Hold]]:
    """Failures that are no hold: under fail-forward, between two tries, or of the outgoing CSV."""
    reader, csvs, name = inputs.reader, state.csvs, entry.bundle.name
    if not (csv := csvs.by_name.get(name)):
        return
    holds = [*health.csv_phase(reader, csv), *health.repeated_failures(reader, csv)]
    found = [(entry.bundle, hold) for hold in holds]
    if PHASE.or_default(csv.data) == "Pending" and not state.namespace.policy.fail_forward:
        for old in csvs.outgoing(name):  # the replacement waits until they say Replacing
            if PHASE.or_default(old.data) not in ("Replacing", "Deleting"):
                holds = [
                    *health.workloads(reader, old),
                    *health.csv_phase(reader, old),
                    *health.repeated_failures(reader, old),
                ]
                found += ((Bundle(old.ref.name, ""), hold) for hold in holds)
    yield from (pair for pair in found if pair[1].kind == "Unhealthy")


def _for_invalid_deployment(
    inputs: DetectorInput, entry: Installed, members: list[Member], name: str, why: str
) -> tuple[str, list[Proposal]]:
    """Only a Deployment that is seen to be the operator's own is deleted."""
    inventory = inputs.inventory
    if not _IMMUTABLE_SELECTOR.search(why):
        start = f"the Deployment {name} is refused"
        if configured := [m for m in members if _CONFIG.or_default(inventory[m.ref].data)]:
            return f"{start}; look at the spec.config of {member_names(configured)}", []
        return f"{start} as the bundle has it, which its vendor has to fix", []
    text = f"the selector of the Deployment {name} has changed, and cannot be edited"
    owned = (one for ref in entry.objects for one in inventory.deployments_of(inventory[ref]))
    if deployment := next((one for one in owned if one.ref.name == name), None):
        summary = (
            f"delete the Deployment {name}; OLM recreates it, and the operator is down meanwhile"
        )
        return text, [Proposal(Harm.REPAIR, summary, [edits.delete(deployment)])]
    return f"{text}; if it is this operator's own, delete it, and OLM recreates it", []


def _about_modes(state: NamespaceState, bundle: Bundle) -> Iterator[str]:
    needed = join_names(state.scope.platform.install_modes) or "another install mode"
    text = f"{short(state.namespace.groups[0].ref)} calls for {needed}"
    if (modes := bundle.install_modes) is not None:
        text += f", and the operator supports {join_names(modes) or 'none'}"
    yield text
    if clash := groups.without_common_mode(state.scope.installed):
        yield no_common_mode(clash)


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


@detector(Round.SYMPTOMS)
def unmet_requirements(inputs: DetectorInput) -> Iterator[Diagnosis]:
    """Every install waits for its requirements for a short time."""
    reader = inputs.reader
    for state in inputs.namespaces:
        for csv in (state.csvs.by_name[name] for name in state.csvs.standing()):
            status = PHASE.or_default(csv.data), REASON.or_default(csv.data)
            if status != ("Pending", "RequirementsNotMet") or csv.terminating:
                continue
            members = state.members_with(csv.ref)
            unmet = list(_unmet(reader.get(csv, _REQUIREMENTS)))
            if _follows_from(inputs.errors_of(*members), unmet):
                continue
            since = reader.get(csv, SINCE) or reader.get(csv, CREATED)
            severity: Severity = "notice" if inputs.is_recent(since) else "error"
            lines = [
                f"{placed(csv.ref)} waits for its requirements, which is usual for some minutes."
                if severity == "notice"
                else f"{placed(csv.ref)} is Pending{_since(since)}: its requirements are not met.",
                *unmet[:_MOST_UNMET],
            ]
            if len(unmet) > _MOST_UNMET:
                lines.append(f"and {len(unmet) - _MOST_UNMET} more in its status.requirementStatus")
            elif not unmet:
                lines.append(
                    f"its status.requirementStatus names none{quoted(reader.get(csv, MESSAGE))}"
                )
            yield Diagnosis(
                "requirements-unmet", lines, members, [csv.ref], (), severity, Stops.OPERATOR
            )


def _follows_from(errors: Sequence[Diagnosis], unmet: Sequence[str]) -> bool:
    """Whether a failed plan has yet to create all that is unmet, or a failing CSV to let it go."""
    if any(one.objects[0].kind == INSTALL_PLAN.kind for one in errors):
        return all(text.startswith(_MADE_BY_A_PLAN) for text in unmet)
    is_held_up = any(one.code == "unhealthy" for one in errors)
    return is_held_up and all(map(_OF_A_HAND_OVER.search, unmet))


def _unmet(requirements: Sequence[Json]) -> Iterator[str]:
    for item in (one for one in requirements if one.get("status") not in ("Present", "Satisfied")):
        kind, name, status, said = (str(item.get(key) or "") for key in _REQUIREMENT_KEYS)
        yield f"{kind} {name}".strip() + f" is {status or 'not met'}{quoted(said, 200)}"
        yield from _unmet(_DEPENDENTS.or_default(item))


@detector()
def terminating(inputs: DetectorInput) -> Iterator[Diagnosis]:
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
        lines = [f"{placed(ref)} is being deleted{_since(since)}."]
        if finalizers:
            noun = "finalizer" if len(finalizers) == 1 else "finalizers"
            lines += (
                f"it waits for the {noun} {join_names(finalizers)}",
                "if that lasts, look at the controller that owns it; removing it by hand skips "
                "its cleanup",
            )
        yield Diagnosis("terminating", lines, members, [ref], (), "warning", Stops.OPERATOR)


def _since(time: datetime | None) -> str:
    return f", since {timestamp(time)}" if time else ""
