"""Making a fix that deletes a Subscription safe. OLM v0 acts on the whole namespace meanwhile."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from resolver.explain.phrases import join_names
from resolver.fixes import doubts
from resolver.fixes.proposals import Proposal, Withheld, name_of
from resolver.kinds.context import Context
from resolver.kube import edits
from resolver.kube.management import manager_of
from resolver.kube.subscriptions import APPROVAL, SUBSCRIPTION, is_manual
from resolver.problems.diagnoses import AnyDiagnosis
from resolver.problems.stoppages import stoppages
from resolver.problems.survey import Site, Survey
from variables.model.bundles import Entry, Installed
from variables.model.refs import Ref
from variables.model.requests import Member, Request


class Findings(NamedTuple):
    """What is known of the cluster as it is."""

    survey: Survey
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
        survey, diagnoses = self._findings()
        site = next((s for s in survey.sites if s.namespace.name == deleted[0].namespace), None)
        if site is None:
            return Withheld(f"a fix that deletes {name_of(members[0])} needs a longer --timeout")
        if proposal.reinstalls:
            cleared = {*deleted, *(member.ref for member in members)}
            if first := list(
                dict.fromkeys(stoppages(survey, diagnoses, site, deleted[0], cleared))
            ):
                return Withheld(
                    "a reinstall is not offered yet, because OLM might not bring the operator "
                    f"back; first {join_names(first, most=4)}"
                )
        return _Gap(survey, site, proposal, deleted).held()


class _Gap:
    """The namespace once some Subscriptions are deleted, and until any is created again."""

    def __init__(self, survey: Survey, site: Site, proposal: Proposal, deleted: list[Ref]) -> None:
        self._survey = survey
        self._site = site
        self._proposal = proposal
        self._gone = [request for request in site.scope.requests if request.ref in deleted]
        absent = {*deleted, *survey.context.invocation.invented}
        self._others = [request for request in site.requests if request.ref not in absent]

    def held(self) -> Proposal:
        """The proposal, after the edits that keep the other operators where they are."""
        proposal, inventory = self._proposal, self._survey.inventory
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
        free = [r for r in self._others if not manager_of(self._survey.inventory[r.ref].data)]
        return [request for request in ours if request in free] or (free or ours)[:1]

    def _held_back_unseen(self) -> Iterator[Request]:
        """Those that the operator constrains, and that no trial moves: they are held, or fail."""
        installed, failed = self._gone[0].installed, self._site.standing.solution.failed
        needs = [n for n in installed.bundle.requirements if not n.defect()] if installed else []
        for other in (one for one in self._others if one in failed or one.hold):
            is_needed = other.installed and any(n.matches(other.installed.bundle) for n in needs)
            if is_needed and self._may_move(other):
                yield other

    def _moving_in_gap(self) -> list[Request]:
        """Those for which OLM would install what the fix does not, or the operator itself."""
        request = self._gone[0]
        group = self._site.standing.solution.rules.groups.around(request)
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
        after = self._survey.trials.run(proposal, self._site.standing.solution.rules, [request])
        ours = (s for s in after.preferred if s.rules.scope.namespace == request.ref.namespace)
        return [entry for s in ours for entry in s.entries if not isinstance(entry, Installed)]

    def _may_move(self, request: Request) -> bool:
        """OLM knows none of our holds and limits, so any edge counts."""
        if not request.installed or doubts.lacks_catalog(self._survey.context, request):
            return True
        return bool(self._site.standing.moves.connected(request))

    def _is_manual(self, request: Request) -> bool:
        return is_manual(self._survey.inventory[request.ref])
