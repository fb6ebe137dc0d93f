"""Trying a proposal, by solving again with its edits applied."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property

from constraints import Deadline
from resolver.fixes.aftermath import Aftermath, Before, Endangered, endangered, refs_of
from resolver.fixes.proposals import Proposal
from resolver.kinds import registry
from resolver.kinds.context import Context
from resolver.kube.hazards import Hazards
from variables.model.refs import Ref
from variables.model.requests import Member
from variables.model.scope import Scope
from variables.solving.rules import Rules
from variables.solving.solution import Solution

Solve = Callable[[Scope, Deadline], Sequence[Solution]]
"""Finds who fails in a scope. Any solution will do for the rest."""


class Trials:
    """The trials of one run. Only one group is solved again, if nothing else can change."""

    def __init__(self, context: Context, solutions: Sequence[Solution], solve: Solve) -> None:
        self.context = context
        self._solutions = solutions
        self._solve = solve

    def run(self, proposal: Proposal, rules: Rules, members: Sequence[Member]) -> Aftermath:
        """``members`` are those that the proposal is for, and ``rules`` those of their scope."""
        whole = self.context.inventory.edited(proposal.edits)
        inventory, conflicts = whole, self._conflicts
        if region := self._region(proposal, rules, members):
            conflicts = {refs for refs in conflicts if refs <= region}
            created = map(whole.ref_of, proposal.edits)
            inventory = whole.only([*region, *created], registry.MEMBER_RESOURCES)
        context = self.context.with_inventory(inventory)
        deadline = context.settings.deadline
        after = [one for s in registry.read(context).scopes for one in self._solve(s, deadline)]
        surroundings = context._replace(inventory=whole) if self.hazards.are_possible else None
        before = Before(self._solutions, conflicts, self._endangered)
        return Aftermath(context, surroundings, before, after)

    def that_work(
        self, proposals: Iterable[Proposal], rules: Rules, members: Sequence[Member]
    ) -> Iterator[tuple[Proposal, Aftermath]]:
        """Those after which the members are met, and nothing else is worse than before."""
        for proposal in proposals:
            aftermath = self.run(proposal, rules, members)
            if aftermath.spares(members) and not aftermath.has_new_hazard():
                summary = proposal.summary + aftermath.fresh_installs(proposal)
                yield proposal._replace(summary=summary, proven=True), aftermath

    def harmless(
        self, proposals: Iterable[Proposal], rules: Rules, members: Sequence[Member]
    ) -> Iterator[Proposal]:
        """Those that bring no new conflict and no new hazard."""
        for proposal in proposals:
            after = self.run(proposal, rules, members)
            if after.conflicts.keys() <= set(after.before.conflicts) and not after.has_new_hazard():
                yield proposal

    @cached_property
    def _conflicts(self) -> set[frozenset[Ref]]:
        return {refs_of(f.members) for solution in self._solutions for f in solution.failures}

    @cached_property
    def hazards(self) -> Hazards:
        return self.context.hazards(self._solutions)

    @cached_property
    def _endangered(self) -> Endangered:
        return endangered(self.hazards, self._solutions) if self.hazards.are_possible else set()

    def _region(
        self, proposal: Proposal, rules: Rules, members: Sequence[Member]
    ) -> set[Ref] | None:
        """The objects of the members that the edits can affect. None if that could be any."""
        # A plan solves each group apart, so it cannot tell where a new package belongs.
        if proposal.package and len(self._solutions) > 1:
            return None
        group = rules.groups.around(*members, *filter(None, [proposal.package]))
        region = {member.ref for member in group}
        region.update(ref for m in group if m.installed for ref in m.installed.objects)
        resources = self.context.inventory.resources
        for edit in proposal.edits:
            is_new_member = (
                edit.op == "create" and resources[edit.kind] in registry.MEMBER_RESOURCES
            )
            if not is_new_member and self.context.inventory.ref_of(edit) not in region:
                return None
        return region
