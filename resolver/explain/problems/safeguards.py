"""Making a fix that deletes a Subscription safe. OLM v0 acts on the whole namespace meanwhile."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

from resolver.common.phrases import join_names, placed, short
from resolver.explain.fixes import catalog_uncertainty
from resolver.explain.fixes.proposals import Proposal, Withheld, name_of
from resolver.explain.problems import diagnoses as d
from resolver.explain.problems.detector_input import DetectorInput, NamespaceState
from resolver.explain.problems.diagnoses import AnyDiagnosis
from resolver.explain.problems.olm_resolution import stopping_conflicts
from resolver.kube.kinds.context import Context
from resolver.kube.objects import edits, objects, operator_groups, subscriptions
from resolver.kube.objects.management import manager_of
from resolver.kube.objects.resources import INSTALL_PLAN
from resolver.kube.objects.subscriptions import APPROVAL, SUBSCRIPTION, is_manual
from variables.model.bundles import Entry, Installed
from variables.model.refs import Ref
from variables.model.requests import Member, Request

_OF_THE_NAMESPACE = (d.CatalogDown, d.CatalogMissing, d.NoOperatorGroup, d.OlmDisagrees)
_OF_AN_INSTALL = (d.PlanFailed, d.InstallReportedFailed)

_UNPACK_TIMEOUT = objects.text(*objects.ANNOTATIONS, "operatorframework.io/bundle-unpack-timeout")
_ACCOUNT = objects.text("spec", "serviceAccountName")
_ACCOUNT_FOUND = objects.mapping("status", "serviceAccountRef")
_GO_DURATION = re.compile(r"[-+]?(0|((\d+\.?\d*|\.\d+)(ns|us|\u00b5s|\u03bcs|ms|s|m|h))+)")


def stoppages(
    inputs: DetectorInput,
    found: Sequence[d.Diagnosis],
    ns: NamespaceState,
    own: Ref,
    cleared: Collection[Ref],
) -> Iterator[str]:
    """Each completes "first ...". What is wrong with the ``cleared`` requests does not count.

    ``own`` is the Subscription that is to be installed.
    """
    for conflict in stopping_conflicts(inputs, ns):
        if not any(member.ref in cleared for member in conflict.members):
            yield f"fix the conflict of {join_names(short(m.ref) for m in conflict.members)}"
    for one in found:
        refs = {m.ref for m in one.members if m.ref.namespace == ns.namespace.name}
        is_stop = isinstance(one, _OF_AN_INSTALL) or one in inputs.also_stopped
        if refs and (isinstance(one, _OF_THE_NAMESPACE) or (is_stop and own not in refs)):
            yield f"fix the error {one.code} of {placed(one.objects[0])}"
    for request in ns.requests:
        obj = inputs.inventory[request.ref]
        is_unchecked = request.ref == own or not subscriptions.is_run_by_olm(obj)
        if is_unchecked and catalog_uncertainty.lacks_catalog(inputs.context, request):
            yield f"supply the catalog of {short(request.ref)}"
    yield from _under_way(ns, cleared)
    yield from _without_condition(inputs, ns, cleared)


def _under_way(ns: NamespaceState, cleared: Collection[Ref]) -> Iterator[str]:
    """An install that never ends looks the same as one that is about to."""
    csvs = ns.namespace.csvs
    for member in (m for m in ns.scope.members if m.ref not in cleared):
        if member.installed and csvs.outgoing(member.installed.bundle.name):
            yield f"let the upgrade to {member.installed.bundle.name} finish"
    for request, obj in (pair for pair in ns.seen_by_olm if pair[0].ref not in cleared):
        plan = ns.current_plans.get(request)
        is_installing = plan and plan.is_live and not plan.is_waiting
        if is_installing or subscriptions.true_condition(obj, "BundleUnpacking"):
            yield f"let the install for {short(request.ref)} finish"


def _without_condition(
    inputs: DetectorInput, ns: NamespaceState, cleared: Collection[Ref]
) -> Iterator[str]:
    """The faults that OLM reports on no Subscription."""
    for group in ns.namespace.groups:
        timeout = _UNPACK_TIMEOUT.or_default(group.data)
        if timeout and not _GO_DURATION.fullmatch(timeout):
            yield f"correct the {_UNPACK_TIMEOUT.path[-1]} of {short(group.ref)}"
        if "status" in group.data and not operator_groups.targets(inputs.reader, group):
            yield f"make {short(group.ref)} select a namespace"
        account = _ACCOUNT.or_default(group.data)
        if account and "status" in group.data and not _ACCOUNT_FOUND.or_default(group.data):
            yield f"create the ServiceAccount {account} of {short(group.ref)}"
    plans = {plan.obj.ref.name for plan in ns.plans}
    if inputs.context.settings.complete or INSTALL_PLAN.kind in inputs.inventory.kinds:
        for obj in (obj for obj in ns.namespace.subscriptions if obj.ref not in cleared):
            maker = subscriptions.GENERATED_BY.or_default(obj.data)
            if maker and maker not in plans and not subscriptions.PLAN.or_default(obj.data):
                yield f"remove the annotation olm.generated-by from {short(obj.ref)}"


class Findings(NamedTuple):
    """What is known of the cluster as it is."""

    inputs: DetectorInput
    diagnoses: Sequence[AnyDiagnosis]


class Safeguards:
    """``findings`` is asked only if a fix needs them."""

    def __init__(self, context: Context, findings: Callable[[], Findings]) -> None:
        self._context = context
        self._findings = findings

    def applied_to(self, proposal: Proposal, members: Sequence[Member]) -> Proposal | Withheld:
        """``members`` are those whose conflict or problem the proposal clears."""
        inventory = self._context.inventory
        refs = (inventory.ref_of(edit) for edit in proposal.edits if edit.op == "delete")
        deleted = [ref for ref in refs if ref.kind == SUBSCRIPTION.kind]
        if not (proposal.reinstalls or any(is_manual(inventory[ref]) for ref in deleted)):
            return proposal
        inputs, diagnoses = self._findings()
        ns = next((s for s in inputs.namespaces if s.namespace.name == deleted[0].namespace), None)
        if ns is None:
            return Withheld(f"a fix that deletes {name_of(members[0])} needs a longer --timeout")
        if proposal.reinstalls:
            cleared = {*deleted, *(member.ref for member in members)}
            if first := list(dict.fromkeys(stoppages(inputs, diagnoses, ns, deleted[0], cleared))):
                return Withheld(
                    "a reinstall is not offered yet, because OLM might not bring the operator "
                    f"back; first {join_names(first, most=4)}"
                )
        return _Gap(inputs, ns, proposal, deleted).held()


class _Gap:
    """The namespace once some Subscriptions are deleted, and until any is created again."""

    def __init__(
        self, inputs: DetectorInput, ns: NamespaceState, proposal: Proposal, deleted: list[Ref]
    ) -> None:
        self._inputs = inputs
        self._ns = ns
        self._proposal = proposal
        self._gone = [request for request in ns.scope.requests if request.ref in deleted]
        absent = {*deleted, *inputs.context.invocation.invented}
        self._others = [request for request in ns.requests if request.ref not in absent]

    def held(self) -> Proposal:
        """The proposal, after the edits that keep the other operators where they are."""
        proposal, inventory = self._proposal, self._inputs.inventory
        is_waiting = any(map(self._is_manual, self._others))
        holders = [] if is_waiting else self._holders()
        summary, names = proposal.summary, join_names(map(name_of, holders))
        if holders:
            summary = f"make {names} Manual, so that OLM moves nothing else unasked; then {summary}"
        if proposal.reinstalls and (is_waiting or holders or any(map(self._is_manual, self._gone))):
            summary += "; to finish, approve the plan that opresolve approvals calls safe"
            summary += f", and make {names} Automatic again" if holders else ""
        holds = [edits.patch(inventory[one.ref], APPROVAL.patch("Manual")) for one in holders]
        return proposal._replace(summary=summary, edits=[*holds, *proposal.edits])

    def _holders(self) -> list[Request]:
        """One Manual Subscription holds a namespace. Git or a policy would undo a managed one."""
        movers: set[Request] = set()
        if self._proposal.reinstalls:
            movers.update(self._held_back_unseen(), self._moving_in_gap())
        if any(map(self._is_manual, self._gone)):
            movers.update(filter(self._may_move, self._others))
        if not movers:
            return []
        ours = [request for request in self._others if request in movers]
        free = [r for r in self._others if not manager_of(self._inputs.inventory[r.ref].data)]
        return [request for request in ours if request in free] or (free or ours)[:1]

    def _held_back_unseen(self) -> Iterator[Request]:
        """Those that the operator constrains, and that no trial moves: they are held, or fail."""
        installed, failed = self._gone[0].installed, self._ns.explained.solution.failed
        needs = [n for n in installed.bundle.requirements if not n.defect()] if installed else []
        for other in (one for one in self._others if one in failed or one.hold):
            is_needed = other.installed and any(n.matches(other.installed.bundle) for n in needs)
            if is_needed and self._may_move(other):
                yield other

    def _moving_in_gap(self) -> list[Request]:
        """Those for which OLM would install what the fix does not, or the operator itself."""
        request = self._gone[0]
        group = self._ns.explained.solution.rules.groups.around(request)
        if len(group) == 1:
            return []
        deletions = [edit for edit in self._proposal.edits if edit.op != "create"]
        wanted = {entry.bundle.name for entry in self._arrivals(self._proposal, request)}
        unwanted = {
            entry.bundle.package
            for entry in self._arrivals(self._proposal._replace(edits=deletions), request)
            if entry.bundle.name not in wanted or entry.bundle.package == request.package
        }
        if not unwanted:
            return []
        related = [other for other in self._others if other in group] or self._others
        return [other for other in related if other.package in unwanted] or related[:1]

    def _arrivals(self, proposal: Proposal, request: Request) -> list[Entry]:
        after = self._inputs.trials.run(proposal, self._ns.explained.solution.rules, [request])
        ours = (s for s in after.preferred if s.rules.scope.namespace == request.ref.namespace)
        return [entry for s in ours for entry in s.entries if not isinstance(entry, Installed)]

    def _may_move(self, request: Request) -> bool:
        """OLM knows none of our holds and limits, so any edge counts."""
        if not request.installed or catalog_uncertainty.lacks_catalog(
            self._inputs.context, request
        ):
            return True
        return bool(self._ns.explained.moves.connected(request))

    def _is_manual(self, request: Request) -> bool:
        return is_manual(self._inputs.inventory[request.ref])
