"""Making a fix that deletes a Subscription safe. OLM v0 acts on the whole namespace meanwhile."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence

from resolver.common.phrases import join_names, placed, short
from resolver.explain.fixes.catalog_uncertainty import lacks_catalog
from resolver.explain.fixes.proposals import Proposal, Withheld, name_of
from resolver.explain.problems.detector_input import DetectorInput, NamespaceState
from resolver.explain.problems.detectors.olm_resolution import stopping_conflicts
from resolver.explain.problems.diagnosis import Stops
from resolver.kube.kinds.context import Context
from resolver.kube.objects import edits, subscriptions
from resolver.kube.objects.management import manager_of
from resolver.kube.objects.subscriptions import APPROVAL, SUBSCRIPTION, is_manual
from variables.model.bundles import Entry, Installed
from variables.model.refs import Ref
from variables.model.requests import Member, Request


def _stoppages(
    inputs: DetectorInput, state: NamespaceState, own: Ref, cleared: Collection[Ref]
) -> Iterator[str]:
    """What would keep OLM from installing the Subscription ``own``. Each completes "first ...".

    What is wrong with the ``cleared`` requests does not count.
    """
    for conflict in stopping_conflicts(inputs, state):
        if not any(member.ref in cleared for member in conflict.members):
            yield f"fix the conflict of {join_names(short(m.ref) for m in conflict.members)}"
    for one in inputs.found_in(state.name):
        refs = {m.ref for m in one.members if m.ref.namespace == state.name}
        is_stop = one.code == "install-failed" or one in inputs.also_stopped
        goes_with_it = one.code == "plan-missing" and one.objects[0] == own
        stops_all = one.stops == Stops.NAMESPACE and not goes_with_it
        if stops_all or (is_stop and own not in refs):
            yield f"fix the error {one.code} of {placed(one.objects[0])}"
    for request in state.requests:
        obj = inputs.inventory[request.ref]
        is_unchecked = request.ref == own or not subscriptions.is_run_by_olm(obj)
        if is_unchecked and lacks_catalog(inputs.context, request):
            yield f"supply the catalog of {short(request.ref)}"
    yield from _under_way(state, cleared)


def _under_way(state: NamespaceState, cleared: Collection[Ref]) -> Iterator[str]:
    """An install that never ends looks the same as one that is about to."""
    csvs = state.csvs
    for member in (m for m in state.scope.members if m.ref not in cleared):
        if member.installed and csvs.outgoing(member.installed.bundle.name):
            yield f"let the upgrade to {member.installed.bundle.name} finish"
    for request, obj in (pair for pair in state.seen_by_olm if pair[0].ref not in cleared):
        plan = state.current_plans.get(request)
        is_installing = plan and plan.is_live and not plan.is_waiting
        if is_installing or subscriptions.true_condition(obj, "BundleUnpacking"):
            yield f"let the install for {short(request.ref)} finish"


def safeguarded(
    context: Context,
    today: Callable[[], DetectorInput],
    proposal: Proposal,
    members: Sequence[Member],
) -> Proposal | Withheld:
    """Make a proposal for these members safe for the rest of their namespace, or withhold it.

    ``today`` gives the cluster with its diagnoses. It is called only if the proposal needs them.
    """
    refs = (context.inventory.ref_of(edit) for edit in proposal.edits if edit.op == "delete")
    deleted = [ref for ref in refs if ref.kind == SUBSCRIPTION.kind]
    if not (proposal.reinstalls or any(is_manual(context.inventory[ref]) for ref in deleted)):
        return proposal
    inputs = today()
    if not (state := inputs.namespace(deleted[0].namespace)):
        return Withheld(f"a fix that deletes {name_of(members[0])} needs a longer --timeout")
    if proposal.reinstalls:
        cleared = {*deleted, *(member.ref for member in members)}
        if first := list(dict.fromkeys(_stoppages(inputs, state, deleted[0], cleared))):
            return Withheld(
                "a reinstall is not offered yet, because OLM might not bring the operator back; "
                f"first {join_names(first, most=4)}"
            )
    return _Gap(inputs, state, proposal, deleted).held()


class _Gap:
    """The namespace once some Subscriptions are deleted, and until any is created again."""

    def __init__(
        self, inputs: DetectorInput, state: NamespaceState, proposal: Proposal, deleted: list[Ref]
    ) -> None:
        self._inputs = inputs
        self._state = state
        self._proposal = proposal
        self._gone = [request for request in state.scope.requests if request.ref in deleted]
        absent = {*deleted, *inputs.context.invocation.invented}
        self._others = [request for request in state.requests if request.ref not in absent]

    def held(self) -> Proposal:
        """The proposal, after the edits that keep the other operators where they are."""
        proposal, inventory = self._proposal, self._inputs.inventory
        is_waiting = any(map(self._is_manual, self._others))
        holders = [] if is_waiting else self._holders()
        summary, names = proposal.summary, join_names(map(name_of, holders))
        if holders:
            summary = (
                f"make {names} Manual, so that OLM moves nothing else by itself; then {summary}"
            )
        if proposal.reinstalls and (is_waiting or holders or any(map(self._is_manual, self._gone))):
            summary += "; to finish, approve the InstallPlan that opresolve approvals calls safe"
            summary += f", and make {names} Automatic again" if holders else ""
        holds = [edits.patch(inventory[one.ref], APPROVAL.patch("Manual")) for one in holders]
        return proposal._replace(summary=summary, edits=[*holds, *proposal.edits])

    def _holders(self) -> list[Request]:
        """The requests to make Manual. One is enough, but Git or a policy may undo the patch."""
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
        """The operator's dependencies that OLM may move, although they fail or are held."""
        installed, failed = self._gone[0].installed, self._state.solution.failed
        needs = [n for n in installed.bundle.requirements if not n.defect()] if installed else []
        for other in (one for one in self._others if one in failed or one.hold):
            is_needed = other.installed and any(n.matches(other.installed.bundle) for n in needs)
            if is_needed and self._may_move(other):
                yield other

    def _moving_in_gap(self) -> list[Request]:
        """The requests for which OLM would install what the fix does not, or the operator."""
        request = self._gone[0]
        group = self._state.solution.rules.groups.around(request)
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
        trial = self._inputs.trials.run(proposal, self._state.solution.rules, [request])
        ours = (s for s in trial.preferred if s.rules.scope.namespace == request.ref.namespace)
        return [entry for s in ours for entry in s.entries if not isinstance(entry, Installed)]

    def _may_move(self, request: Request) -> bool:
        """OLM knows none of our holds and limits, so any edge counts."""
        if not request.installed or lacks_catalog(self._inputs.context, request):
            return True
        return bool(self._state.explained.moves.connected(request))

    def _is_manual(self, request: Request) -> bool:
        return is_manual(self._inputs.inventory[request.ref])
