"""Whether a proposal clears one conflict."""

from __future__ import annotations

from collections.abc import Sequence

from resolver.explain.phrases import title
from resolver.fixes import doubts, reinstalls, removals
from resolver.fixes.aftermath import Aftermath, refs_of
from resolver.fixes.proposals import Harm, Proposal
from resolver.fixes.retargets import short_of_loss
from resolver.fixes.trials import Trials
from variables.model.requests import Member, Request
from variables.solving.failures import Failure


class Proofs:
    def __init__(self, trials: Trials, failure: Failure) -> None:
        self._trials = trials
        self._context = trials.context
        self._failure = failure
        self._is_in_doubt = doubts.catalog_may_be_wrong(trials.context, failure.cause)
        self._lacks_catalogs = bool(doubts.unread_catalogs(trials.context, failure.cause))

    def prove(self, proposal: Proposal) -> list[Proposal]:
        """The proposal as it can be offered, and any that goes beside it. Empty if it fails.

        It has to leave fewer conflicts, and none that names the failure's members. A removal that
        leaves others in conflict grows, by one member in each round.
        """
        members = self._failure.members
        while self._is_allowed(proposal):
            until = () if proposal.harm == Harm.REPAIR else refs_of(members)
            after = self._trials.run(proposal, self._failure.rules, members, until)
            ours = after.conflicts_naming(members)
            if not ours and len(after.conflicts) < len(after.before.conflicts):
                return [] if after.has_new_hazard() else self._judged(proposal, after)
            if ours and proposal.harm == Harm.REPAIR and self._lack_only_a_catalog(ours):
                return [proposal]
            new = (m for refs, m in after.conflicts.items() if refs not in after.before.conflicts)
            grown = self._grown(proposal, ours[0] if ours else next(new, ()))
            if grown is None:
                break
            proposal = grown
        return []

    def _without_loss(self, proposal: Proposal) -> list[Proposal]:
        """The proposal, proven with a range that stops short of its losses. Empty if none does."""
        for request in (m for m in self._failure.members if isinstance(m, Request)):
            limited = short_of_loss(self._context.inventory, request, proposal)
            if limited and limited.edits != proposal.edits and (safe := self.prove(limited)):
                return safe
        return []

    def _is_allowed(self, proposal: Proposal) -> bool:
        if any(doubts.lacks_catalog(self._context, member) for member in proposal.removes):
            return False
        if self._lacks_catalogs and proposal.harm >= Harm.REMOVE:
            return False
        stops_one = proposal.reinstalls or any(member.installed for member in proposal.removes)
        return not (stops_one and self._is_in_doubt)

    def _lack_only_a_catalog(self, conflicts: Sequence[Sequence[Member]]) -> bool:
        return all(doubts.lacks_catalog(self._context, members[0]) for members in conflicts)

    def _judged(self, proposal: Proposal, after: Aftermath) -> list[Proposal]:
        if (again := proposal.reinstalls) and again.installed:
            new = after.arrival(again.ref)
            if new and new.bundle.name == again.installed.bundle.name:
                return []  # it would stop an operator only to install it again as it is
        plain, proposal = proposal, after.proving(proposal)
        if proposal.harm > Harm.RETARGET:
            return [proposal]
        if safe := self._without_loss(plain._replace(losses=proposal.losses)):
            return [*safe, proposal]
        for request, has_higher in after.stranded(
            set(map(after.context.inventory.ref_of, proposal.edits))
        ):
            return self._stranding(proposal, after, request, has_higher)
        return [proposal]

    def _stranding(
        self, proposal: Proposal, after: Aftermath, request: Request, has_higher: bool
    ) -> list[Proposal]:
        assert request.installed
        why = "no upgrade edge leads on" if has_higher else "all that is on offer is lower"
        summary = (
            f"{proposal.summary}; this leaves {title(request.installed.bundle)} stranded: {why}"
        )
        found = [proposal._replace(harm=Harm.STRAND, summary=summary)]
        if has_higher:
            for afresh in reinstalls.along_with(proposal, self._context, after.context, request):
                found += self.prove(afresh)
        return found

    def _grown(self, proposal: Proposal, in_conflict: Sequence[Member]) -> Proposal | None:
        inventory, members = self._context.inventory, self._failure.members
        if proposal.removes:
            removable = filter(removals.can_remove, in_conflict)
            cause = self._failure.cause
            options = (
                removals.removal(inventory, [*proposal.removes, m], cause) for m in removable
            )
            return min(options, key=lambda option: option.harm, default=None)
        # A request whose status is unreadable is never removed. If its repair leaves it in
        # conflict with a request that has installed nothing, remove that one too.
        if not any(map(removals.has_unreadable_status, members)):
            return None
        ours = refs_of(members)
        rival = next((m for m in in_conflict if not m.installed and m.ref not in ours), None)
        if rival is None:
            return None
        removal = removals.removal(inventory, [rival], self._failure.cause)
        summary = f"{proposal.summary}, and {removal.summary}"
        return Proposal(removal.harm, summary, [*proposal.edits, *removal.edits], proposal.package)
