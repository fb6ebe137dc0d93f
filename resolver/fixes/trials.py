"""Trying a proposal, by solving again with its edits applied."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property

from resolver.fixes.aftermath import Aftermath, Before, Endangered, endangered, refs_of
from resolver.fixes.edited_groups import edited_group
from resolver.fixes.proposals import Proposal
from resolver.kinds import registry
from resolver.kinds.context import Context
from resolver.kube.hazards import Elsewhere, Hazards, operators_elsewhere
from resolver.kube.resources import CATALOG_SOURCE
from variables.model.refs import Ref
from variables.model.requests import Member
from variables.model.scope import Scope
from variables.solving.failures import Precedents
from variables.solving.rules import Rules
from variables.solving.solution import Solution

Solve = Callable[[Context, Scope, Precedents | None, Collection[Ref]], Solution]
"""Finds who fails in a scope, as far as the first of some members. It need not pick anything."""


class Trials:
    """The trials of one run. Each reads and solves again only what its edits can reach."""

    def __init__(self, context: Context, solutions: Sequence[Solution], solve: Solve) -> None:
        self.context = context
        self._solutions = solutions
        self._solve = solve
        self._precedents: dict[Scope, Precedents] = {}

    def run(
        self,
        proposal: Proposal,
        rules: Rules,
        members: Sequence[Member],
        until: Collection[Ref] = (),
    ) -> Aftermath:
        """``members`` are those that the proposal is for, and ``rules`` those of their scope.

        A conflict that names one in ``until`` is the last that is looked for.
        """
        self.context.settings.deadline.check()
        context = self.context.with_inventory(self.context.inventory.edited(proposal.edits))
        conflicts = self._conflicts
        # A plan solves each group apart, so it cannot tell where a new package belongs.
        is_local = not (proposal.package and len(self._solutions) > 1)
        edited = edited_group(context, rules, proposal, members) if is_local else None
        if edited:
            conflicts = {refs for refs in conflicts if refs <= edited.refs}
            precedents = self._precedents_of(rules) if edited.is_plain else None
            after = [self._solve(context, edited.scope, precedents, until)]
        else:
            scopes = registry.read(context).scopes
            if _stays_within(proposal, home := rules.scope.namespace):
                scopes = [scope for scope in scopes if scope.namespace == home]
                conflicts = {refs for refs in conflicts if min(refs).namespace == home}
            after = [self._solve(context, scope, None, until) for scope in scopes]
        before = Before(self._solutions, conflicts, self._endangered)
        return Aftermath(
            context, self._elsewhere if self.hazards.are_possible else None, before, after
        )

    def that_work(
        self, proposals: Iterable[Proposal], rules: Rules, members: Sequence[Member]
    ) -> Iterator[tuple[Proposal, Aftermath]]:
        """Those after which the members are met, and nothing else is worse than before."""
        for proposal in proposals:
            aftermath = self.run(proposal, rules, members, until=refs_of(members))
            if aftermath.spares(members) and not aftermath.has_new_hazard():
                yield aftermath.proving(proposal), aftermath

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
        return Hazards(self.context.inventory, self._elsewhere, self._solutions)

    @cached_property
    def _elsewhere(self) -> Elsewhere:
        return operators_elsewhere(self.context.inventory, self.context.invocation.other_csvs)

    @cached_property
    def _endangered(self) -> Endangered:
        return endangered(self.hazards, self._solutions) if self.hazards.are_possible else set()

    def _precedents_of(self, rules: Rules) -> Precedents:
        if rules.scope not in self._precedents:
            self._precedents[rules.scope] = Precedents(rules)
        return self._precedents[rules.scope]


def _stays_within(proposal: Proposal, namespace: str | None) -> bool:
    """Of the objects of a namespace, only a catalog matters to another."""
    return namespace is not None and all(
        edit.namespace == namespace and edit.kind != CATALOG_SOURCE.kind for edit in proposal.edits
    )
