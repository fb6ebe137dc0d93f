"""Trying proposals, least harmful first, and keeping those that clear the conflict."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Iterator, Sequence
from functools import cached_property

from constraints import Prohibited
from resolver.common.phrases import title
from resolver.common.results import Edit, Fix
from resolver.explain.fixes import catalog_uncertainty, groups, guard_edits, reinstalls, removals
from resolver.explain.fixes.catalog_uncertainty import lacks_catalog, may_lack_catalog_source
from resolver.explain.fixes.proposals import (
    Harm,
    Proposal,
    Safeguard,
    Withheld,
    fix_for,
    risk_of,
    safest_first,
)
from resolver.explain.fixes.repairs import Repairs, retargets, short_of_loss
from resolver.explain.fixes.trials import TrialResult, Trials, refs_of
from resolver.kube.kinds.context import Context
from resolver.kube.kinds.registry import KINDS
from resolver.kube.objects.subscriptions import SUBSCRIPTION
from variables.model.moves import Cause, Limit
from variables.model.policy import ByPolicy
from variables.model.requests import Member, Orphan, Request
from variables.solving.failures import Failure


class Proofs:
    def __init__(self, trials: Trials, failure: Failure) -> None:
        self._trials = trials
        self._context = trials.context
        self._failure = failure
        self._is_in_doubt = catalog_uncertainty.catalog_may_be_wrong(trials.context, failure.cause)
        self._unread = catalog_uncertainty.unread_catalogs(trials.context, failure.cause)

    @cached_property
    def _is_about_a_target(self) -> bool:
        return any(
            (rule.reason is Limit.RANGE and isinstance(one.id, Request) and one.id.targets)
            or (isinstance(rule.reason, ByPolicy) and rule.reason.rule == "target")
            for one, rule in self._failure.cause.rules
        )

    def prove(self, proposal: Proposal) -> list[Proposal]:
        """The proposal as it can be offered, followed by its variants. Empty if its trial fails.

        A proposal has to leave fewer conflicts, and none that names the failure's members. A
        removal that leaves others in conflict grows by one member in each round.
        """
        members = self._failure.members
        while self._is_allowed(proposal):
            until = () if proposal.harm == Harm.REPAIR else refs_of(members)
            trial = self._trials.run(proposal, self._failure.rules, members, until)
            ours = trial.conflicts_naming(members)
            if not ours and len(trial.conflicts) < len(trial.conflicts_before):
                return [] if trial.has_new_hazard() else self._judged(proposal, trial)
            lacks_only_catalogs = all(lacks_catalog(self._context, some[0]) for some in ours)
            if ours and proposal.harm == Harm.REPAIR and lacks_only_catalogs:
                return [proposal]
            new = (m for refs, m in trial.conflicts.items() if refs not in trial.conflicts_before)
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
        if any(lacks_catalog(self._context, member) for member in proposal.removes):
            return False
        if self._unread and proposal.harm >= Harm.REMOVE:
            return False
        if proposal.harm >= Harm.FORCE and self._is_about_a_target:
            return False  # the cluster is sound, and it is the target that is out of reach
        stops_one = proposal.reinstalls or any(member.installed for member in proposal.removes)
        return not (stops_one and self._is_in_doubt)

    def _judged(self, proposal: Proposal, trial: TrialResult) -> list[Proposal]:
        if (again := proposal.reinstalls) and again.installed:
            new = trial.arrival(again.ref)
            if new and new.bundle.name == again.installed.bundle.name:
                return []  # the fix would stop an operator only to install the same bundle
        plain, proposal = proposal, trial.proving(proposal)
        if proposal.harm > Harm.RETARGET:
            return [proposal]
        if safe := self._without_loss(plain._replace(losses=proposal.losses)):
            return [*safe, proposal]
        edited = set(map(trial.context.inventory.ref_of, proposal.edits))
        if not (stranded := next(trial.stranded(edited), None)):
            return [proposal]
        request, installed, has_higher = stranded
        why = "no upgrade edge leads on" if has_higher else "all that is on offer is lower"
        summary = f"{proposal.summary}; this leaves {title(installed.bundle)} stranded: {why}"
        found = [proposal._replace(harm=Harm.STRAND, summary=summary)]
        if has_higher:
            for afresh in reinstalls.along_with(proposal, self._context, trial.context, request):
                found += self.prove(afresh)
        return found

    def _grown(self, proposal: Proposal, in_conflict: Sequence[Member]) -> Proposal | None:
        """The proposal, with the removal of one more of the members that are still in conflict."""
        inventory, cause = self._context.inventory, self._failure.cause
        members = self._failure.members
        if proposal.removes:
            larger = ([*proposal.removes, m] for m in in_conflict if removals.can_remove(m))
            options = (removals.removal(inventory, some, cause) for some in larger)
            return min(options, key=lambda option: option.harm, default=None)
        # A request whose status is unreadable is never removed. If its repair leaves it in
        # conflict with a request that has installed nothing, remove that one too.
        if not any(map(removals.has_unreadable_status, members)):
            return None
        ours = refs_of(members)
        rival = next((m for m in in_conflict if not m.installed and m.ref not in ours), None)
        if rival is None:
            return None
        removal = removals.removal(inventory, [rival], cause)
        summary = f"{proposal.summary}, and {removal.summary}"
        return Proposal(removal.harm, summary, [*proposal.edits, *removal.edits], proposal.package)


_MOST_FIXES = 4
_MOST_ALIKE = 2
_MOST_STRANDING = 4  # after so many, the other channels are unlikely to do better


class FixSearch:
    """The search for the fixes of one conflict. After a Timeout it can be resumed."""

    def __init__(self, trials: Trials, failure: Failure, safeguard: Safeguard) -> None:
        self.failure = failure
        self.withheld: list[Withheld] = []
        self._safeguard = safeguard
        self._context = trials.context
        self._proofs = Proofs(trials, failure)
        self._waiting = deque(sorted(_proposals(trials.context, failure.cause), key=_cost))
        self._offers: list[list[Proposal]] = []
        """Each offer is a proven proposal, followed by its variants."""
        self._tried: list[list[Edit]] = []
        self._tally: Counter[Harm] = Counter()

    @property
    def is_over(self) -> bool:
        if not self._waiting:
            return True
        has_mild = any(harm < Harm.FORCE for harm in self._tally)
        return has_mild and self._waiting[0].harm >= Harm.UNINSTALL

    def find_one(self) -> None:
        """Search until there is a fix that strands nothing, and that causes no loss of data."""
        while not self.is_over and self._tally.keys() <= {Harm.STRAND}:
            self._try_next()

    def find_all(self) -> None:
        while not self.is_over:
            self._try_next()

    def fixes(self) -> list[Fix]:
        offers = _without_excess(self._offers)
        # Uninstalling a held operator deletes the evidence of the hold, so it is a last resort.
        offers = [offer for offer in offers if offer[0].harm < Harm.UNINSTALL_HELD] or offers
        fixes = (fix_for(one, self._context) for offer in offers[:_MOST_FIXES] for one in offer)
        return safest_first(fixes, self._context)

    def _try_next(self) -> None:
        proposal, tally = self._waiting[0], self._tally
        has_enough = tally[proposal.harm] >= _MOST_ALIKE or (
            proposal.harm == Harm.RETARGET and tally[Harm.STRAND] >= _MOST_STRANDING
        )
        if not has_enough and proposal.edits not in self._tried:
            found = [self._safeguard(p, self.failure.members) for p in self._proofs.prove(proposal)]
            self.withheld += (one for one in found if isinstance(one, Withheld))
            if offer := [one for one in found if isinstance(one, Proposal)]:
                self._offers.append(offer)
                if not offer[0].losses:  # a fix that loses data must not crowd out a safer one
                    tally[offer[0].harm] += 1
            self._tried.append(proposal.edits)
        self._waiting.popleft()


def _proposals(context: Context, cause: Cause) -> Iterator[Proposal]:
    moves, inventory, first = cause.moves, context.inventory, cause.members[0]
    if isinstance(first, Request):
        if not KINDS[first.ref.kind].has_fixes:
            return
        if lacks_catalog(context, first) or may_lack_catalog_source(context, first):
            # Nothing is known to be wrong with the cluster, so only a typo is corrected.
            yield from Repairs(context, moves, first).for_fault(first.fault)
            return
    if guards := guard_edits.guards_in(cause):
        yield from (
            one for guard in guards for one in guard_edits.loosenings(context, cause, guard)
        )
        return
    faults = {v.id: rule.reason for v, rule in cause.rules if isinstance(rule, Prohibited)}
    yield from removals.links(context, cause)
    if groups.is_about_install_modes(cause):
        yield from groups.edit(inventory, moves.scope)
    for member in cause.members:
        if isinstance(member, Orphan):
            yield from removals.adoption(context, moves, member)
            yield from removals.second_csv(inventory, member, cause.members)
        else:
            yield from retargets(moves, inventory[member.ref], member)
            yield from Repairs(context, moves, member).for_fault(faults.get(member))
            # Only OpenShift has stages, and there OLM runs every Subscription.
            is_run_by_olm = cause.stage and member.ref.kind == SUBSCRIPTION.kind
            yield from (reinstalls.reinstall if is_run_by_olm else reinstalls.leap)(context, member)
            yield from removals.duplicate(inventory, member, cause.members)
        if removals.can_remove(member):
            yield removals.removal(inventory, [member], cause)


def _cost(proposal: Proposal) -> tuple[bool, Harm]:
    return risk_of(proposal) == "data-loss", proposal.harm


def _without_excess(offers: list[list[Proposal]]) -> list[list[Proposal]]:
    """Sort by harm. Keep one offer that strands, and no removal that includes another."""
    kept: list[list[Proposal]] = []
    for offer in sorted(offers, key=lambda offer: (_cost(offer[0]), len(offer[0].removes))):
        new = offer[0]
        for old, *_ in kept:
            if new.harm == old.harm == Harm.STRAND:
                break
            if old.removes and refs_of(old.removes) <= refs_of(new.removes):
                break
        else:
            kept.append(offer)
    return kept
