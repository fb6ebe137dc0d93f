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
        summary = proposal.summary
        if holders:
            names = join_names(map(name_of, holders))
            when = "meanwhile" if proposal.reinstalls else "without approval"
            summary = (
                f"make {names} Manual, or OLM would move other operators {when}; then {summary}"
            )
        if proposal.reinstalls and (is_waiting or holders or any(map(self._is_manual, self._gone))):
            summary += (
                "; it comes back once you approve the plan that opresolve approvals calls safe"
            )
        if proposal.reinstalls and holders:
            summary += "; restore the approval afterwards"
        holds = [edits.patch(inventory[one.ref], APPROVAL.patch("Manual")) for one in holders]
        return proposal._replace(summary=summary, edits=[*holds, *proposal.edits])

    def _holders(self) -> list[Request]:
        """One Manual Subscription holds a namespace. Git or a policy would undo a managed one."""
        movers = set(self._freed()) if self._proposal.reinstalls else set()
        if any(map(self._is_manual, self._gone)):
            movers.update(filter(self._may_move, self._others))
        ours = [request for request in self._others if request in movers]
        free = [r for r in self._others if not manager_of(self._survey.inventory[r.ref].data)]
        return [r for r in ours if r in free] or (free or ours)[: bool(ours)]

    def _freed(self) -> Iterator[Request]:
        """Those that the reinstalled operator holds back, or that would bring another version."""
        [request], solution = self._gone[:1], self._site.standing.solution
        needs = request.installed.bundle.requirements if request.installed else ()
        for other in self._others:
            is_unforeseeable = other in solution.failed or other.hold
            if is_unforeseeable and other.installed and self._may_move(other):
                bundle = other.installed.bundle
                if any(not need.defect() and need.matches(bundle) for need in needs):
                    yield other
        group = solution.rules.groups.around(request)
        related = [other for other in self._others if other in group]
        if len(group) > 1:
            deletions = [edit for edit in self._proposal.edits if edit.op != "create"]
            in_gap = self._arrivals(self._proposal._replace(edits=deletions), request)
            wanted = {entry.bundle.name for entry in self._arrivals(self._proposal, request)}
            unwanted = {
                entry.bundle.package
                for entry in in_gap
                if entry.bundle.name not in wanted or entry.bundle.package == request.package
            }
            own = [other for other in related if other.package in unwanted]
            yield from own or (related or self._others)[: bool(unwanted)]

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
