"""An OperatorGroup that is missing or wrong. OLM then installs nothing in its namespace."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

from resolver.common.phrases import clip, join_names, placed
from resolver.explain.conflicts.messages import no_common_mode
from resolver.explain.fixes import groups
from resolver.explain.fixes.proposals import Harm, Proposal
from resolver.explain.problems.detector_input import DetectorInput, NamespaceState
from resolver.explain.problems.diagnosis import Diagnosis, Stops, detector, member_names, says
from resolver.kube.objects import edits, objects, operator_groups, times
from resolver.kube.objects.health import MESSAGE, REASON
from resolver.kube.objects.management import HAS_DEFAULTS
from resolver.kube.objects.objects import ANNOTATIONS, CREATED, KubeObject, is_from_a_cluster
from resolver.kube.objects.operator_groups import SETTABLE_MODES
from resolver.kube.objects.resources import OPERATOR_GROUP
from resolver.kube.objects.subscriptions import true_condition
from variables.model.bundles import Entry
from variables.model.refs import Ref
from variables.model.requests import Member

_DURATIONS = [
    objects.anything(*ANNOTATIONS, f"operatorframework.io/bundle-unpack-{name}")
    for name in ("timeout", "min-retry-interval")
]
_GO_DURATION = re.compile(r"[-+]?(0|((\d+\.?\d*|\.\d+)(ns|us|\u00b5s|\u03bcs|ms|s|m|h))+)")
_ACCOUNT = objects.text("spec", "serviceAccountName")
_ACCOUNT_FOUND = objects.text("status", "serviceAccountRef", "name")
_NO_GROUP = "no operator group found"


@detector()
def groups_missing(inputs: DetectorInput) -> Iterator[Diagnosis]:
    if any(one.code == "namespace-unknown" for one in inputs.context.invocation.warnings):
        return
    for state in (state for state in inputs.namespaces if not state.namespace.groups):
        said = next(_csv_complaints(state), "") or _plan_complaint(state, _NO_GROUP)
        will_get_one = any(HAS_DEFAULTS.or_default(s.data) for s in state.namespace.subscriptions)
        is_known = inputs.context.settings.complete or _manifests_show_it(inputs, state)
        is_missing = said or (is_known and not will_get_one)
        orphans = (one for one in state.scope.orphans if one.installed not in state.scope.guards)
        members: list[Member] = [
            *state.requests,
            *(o for o in orphans if not o.installed.terminating),
        ]
        if is_missing and members:
            lines = [
                f"Namespace {state.name} has no OperatorGroup, so OLM does nothing for "
                f"{member_names(members)}.",
                says(said, "OLM"),
                _unusual_modes(state.explained.entries),
            ]
            refs, remedies = [Ref("Namespace", "", state.name)], _new_groups(inputs, state, members)
            yield Diagnosis(
                "no-operator-group", lines, members, refs, remedies, stops=Stops.NAMESPACE
            )


def _manifests_show_it(inputs: DetectorInput, state: NamespaceState) -> bool:
    """Whether manifests prune the namespace's group, or create the namespace without one."""
    applied = inputs.context.invocation.applied
    if any((ref.kind, ref.namespace) == (OPERATOR_GROUP.kind, state.name) for ref in applied):
        return True
    refs = (Ref("Namespace", "", state.name), *(member.ref for member in state.scope.members))
    return all(map(applied.get, refs))


def _csv_complaints(state: NamespaceState) -> Iterator[str]:
    for csv in state.csvs.by_name.values():
        if REASON.or_default(csv.data) == "NoOperatorGroup":
            yield MESSAGE.or_default(csv.data) or "NoOperatorGroup"


def _plan_complaint(state: NamespaceState, words: str) -> str:
    """What an InstallPlan says, or a Subscription says of one, if it has these words."""
    pending = (true_condition(obj, "InstallPlanPending") for _, obj in state.seen_by_olm)
    messages = [said.message for said in pending if said]
    messages += (plan.message for plan in state.current_plans.values())
    return next((message for message in messages if words in message), "")


def _unusual_modes(entries: Sequence[Entry]) -> str:
    """Why no OperatorGroup can be proposed, if the install modes are the reason."""
    if clash := groups.without_common_mode(entries):
        return no_common_mode(clash)
    if modes := groups.modes_of(entries):
        common = sorted(set.intersection(*map(set, modes.values())))
        if set(common).isdisjoint(SETTABLE_MODES):
            return (
                f"only {join_names(common, 'or')} suits {join_names(modes)}: create one that "
                "targets the namespaces to watch"
            )
    return ""


def _new_groups(
    inputs: DetectorInput, state: NamespaceState, members: Sequence[Member]
) -> Iterator[Proposal]:
    proposals = groups.create(state.name, state.explained.entries)
    if all(map(state.solution.chosen, members)):
        for proposal in inputs.harmless(proposals, *members):
            yield proposal._replace(proven=True)
    else:
        doubt = "; it is not known whether what is still to be installed supports that"
        yield from (proposal._replace(summary=proposal.summary + doubt) for proposal in proposals)


@detector()
def bad_durations(inputs: DetectorInput) -> Iterator[Diagnosis]:
    for state, group in _groups(inputs):
        for field in _DURATIONS:
            key, value = field.path[-1], field.or_default(group.data)
            if value is not None and not _GO_DURATION.fullmatch(str(value)):
                lines = [
                    f"its annotation {key} is {clip(str(value), 60)!r}, which is not a duration",
                    "OLM gives up on the namespace, and says so only in its log",
                    "write it with a unit, such as 10m, or remove it",
                ]
                summary = f"remove that annotation from the OperatorGroup {group.ref.name}"
                removal = Proposal(Harm.REPAIR, summary, [edits.patch(group, field.patch(None))])
                yield _stopped_by(group, state, lines, [removal])


@detector()
def empty_selectors(inputs: DetectorInput) -> Iterator[Diagnosis]:
    """A group that selects nothing may never get a status."""
    for state, group in _groups(inputs):
        said = _plan_complaint(state, _NO_GROUP)
        if _is_settled(inputs, group, said) and not operator_groups.targets(inputs.reader, group):
            lines = [
                "its selector matches no namespace",
                says(said, "OLM"),
                "give the namespaces to watch the labels that it selects, or change its targets",
            ]
            proposals = groups.edit(inputs.inventory, state.scope)
            yield _stopped_by(group, state, lines, inputs.harmless(proposals, *state.requests))


@detector()
def missing_accounts(inputs: DetectorInput) -> Iterator[Diagnosis]:
    for state, group in _groups(inputs):
        account = _ACCOUNT.or_default(group.data)
        reported = true_condition(group, "OperatorGroupServiceAccount")
        if not account or (_ACCOUNT_FOUND.or_default(group.data) == account and not reported):
            continue
        said = _plan_complaint(state, f"sa={account} ") or (reported.message if reported else "")
        if "status" in group.data and _is_settled(inputs, group, said):
            lines = [
                f"it names the ServiceAccount {account}, which does not exist in {state.name}",
                says(said, "OLM"),
                "create it, with the right to create all that the bundles hold; or drop "
                "spec.serviceAccountName, so that OLM installs with its own, unlimited rights",
            ]
            yield _stopped_by(group, state, lines)


def _groups(inputs: DetectorInput) -> Iterator[tuple[NamespaceState, KubeObject]]:
    """Several groups in one namespace are a conflict."""
    for state in inputs.namespaces:
        if len(state.namespace.groups) == 1 and state.requests:
            yield state, state.namespace.groups[0]


def _is_settled(inputs: DetectorInput, group: KubeObject, complaint: str) -> bool:
    """Whether OLM has had time to write the status for the group's present spec."""
    if inputs.context.invocation.is_unseen(group.ref):
        return False
    changed = times.latest([CREATED.or_default(group.data), *times.edits_of(group)])
    return bool(complaint) or (is_from_a_cluster(group) and not inputs.is_recent(changed))


def _stopped_by(
    group: KubeObject,
    state: NamespaceState,
    lines: Sequence[str],
    remedies: Iterable[Proposal] = (),
) -> Diagnosis:
    lines = [f"{placed(group.ref)} keeps OLM from installing anything in its namespace.", *lines]
    return Diagnosis(
        "bad-operator-group", lines, state.requests, [group.ref], remedies, stops=Stops.NAMESPACE
    )
