"""Proving a proposal, by solving again with its edits applied."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from constraints import Deadline
from resolver.explain.phrases import join_names, title
from resolver.fixes import removals
from resolver.fixes.proposals import Proposal
from resolver.kinds import registry
from resolver.kinds.context import Context
from variables.model.bundles import Installed
from variables.model.refs import Ref
from variables.model.requests import Member
from variables.model.scope import Scope
from variables.solving.solution import Failure, Solution

Solve = Callable[[Scope, Deadline], Sequence[Solution]]
"""Finds who fails in a scope. Any solution will do for the rest."""


class Trials:
    """The trials for one failure. Only its group is solved again, if nothing else can change."""

    def __init__(
        self, context: Context, solutions: Sequence[Solution], failure: Failure, solve: Solve
    ) -> None:
        self.context = context
        self.failure = failure
        self._solutions = solutions
        self._solve = solve
        self._ours = refs_of(failure.members)

    def prove(self, proposal: Proposal) -> Proposal | None:
        """The proposal, if it leaves fewer conflicts and none that names the failure's members.

        A removal that leaves others in conflict grows, by one member in each round.
        """
        while True:
            before, solutions = self._solve_with(proposal)
            after = {refs_of(f.members): f.members for s in solutions for f in s.failures}
            ours = [members for refs, members in after.items() if refs & self._ours]
            if not ours and len(after) < len(before):
                return proposal._replace(summary=proposal.summary + _aftermath(proposal, solutions))
            new = ours or [members for refs, members in after.items() if refs not in before]
            grown = self._grown(proposal, new[0]) if new else None
            if grown is None:
                return None
            proposal = grown

    def _grown(self, proposal: Proposal, in_conflict: Sequence[Member]) -> Proposal | None:
        inventory = self.context.inventory
        if proposal.removes:
            removable = (m for m in in_conflict if not removals.has_unreadable_status(m))
            options = (removals.removal(inventory, [*proposal.removes, m]) for m in removable)
            return min(options, key=lambda option: option.harm, default=None)
        # A request whose status is unreadable is never removed. If its repair leaves it in
        # conflict with a request that has installed nothing, remove that one too.
        if not any(map(removals.has_unreadable_status, self.failure.members)):
            return None
        rival = next((m for m in in_conflict if not m.installed and m.ref not in self._ours), None)
        if rival is None:
            return None
        removal = removals.removal(inventory, [rival])
        summary = f"{proposal.summary}, and {removal.summary}"
        return Proposal(removal.harm, summary, [*proposal.edits, *removal.edits], proposal.package)

    def _solve_with(self, proposal: Proposal) -> tuple[set[frozenset[Ref]], list[Solution]]:
        """The conflicts that there were in the part that is solved again, and its new solutions."""
        inventory = self.context.inventory
        before = {refs_of(f.members) for solution in self._solutions for f in solution.failures}
        if region := self._region(proposal):
            before = {refs for refs in before if refs <= region}
            inventory = inventory.only(region, registry.MEMBER_RESOURCES)
        reading = registry.read(self.context.with_inventory(inventory.edited(proposal.edits)))
        deadline = self.context.settings.deadline
        return before, [one for scope in reading.scopes for one in self._solve(scope, deadline)]

    def _region(self, proposal: Proposal) -> set[Ref] | None:
        """The objects of the members that the edits can affect. None if that could be any."""
        # A plan solves each group apart, so it cannot tell where a new package belongs.
        if proposal.package and len(self._solutions) > 1:
            return None
        group = self.failure.rules.groups.around(
            *self.failure.members, *filter(None, [proposal.package])
        )
        region = {member.ref for member in group}
        region.update(
            ref for member in group if member.installed for ref in member.installed.objects
        )
        inventory = self.context.inventory
        edited = map(inventory.ref_of, proposal.edits)
        return region if all(ref in region or not inventory.get(ref) for ref in edited) else None


def refs_of(members: Iterable[Member]) -> frozenset[Ref]:
    return frozenset(member.ref for member in members)


def _aftermath(proposal: Proposal, solutions: Sequence[Solution]) -> str:
    """An uninstalled package may come straight back, because another needs it."""
    gone = {(m.ref.namespace or None, m.package) for m in proposal.removes if m.installed}
    if not gone:
        return ""
    back = []
    for solution in solutions:
        picks = solution.problem().prefer(solution.anchors()) or {}
        new = (e for e in solution.with_picks(picks).entries if not isinstance(e, Installed))
        namespace = solution.rules.scope.namespace
        back += [title(e.bundle) for e in new if (namespace, e.bundle.package) in gone]
    return f"; {join_names(back)} is then installed afresh" if back else ""
