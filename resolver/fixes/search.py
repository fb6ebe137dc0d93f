"""Trying proposals, least harmful first, and keeping those that clear the conflict."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Iterator

from constraints import Prohibited
from resolver.fixes import doubts, groups, orphans, reinstalls, removals
from resolver.fixes.aftermath import refs_of
from resolver.fixes.offers import fix_for, risk_of, safest_first
from resolver.fixes.proofs import Proofs
from resolver.fixes.proposals import Harm, Proposal, Safeguard, Withheld
from resolver.fixes.repairs import Repairs
from resolver.fixes.retargets import retargets
from resolver.fixes.trials import Trials
from resolver.kinds.context import Context
from resolver.kinds.registry import KINDS
from resolver.kube.subscriptions import SUBSCRIPTION
from resolver.results.models import Edit, Fix
from variables.model.moves import Cause
from variables.model.requests import Orphan, Request
from variables.solving.failures import Failure
from variables.sources.platform import WrongInstallMode

_MOST_FIXES = 4
_MOST_ALIKE = 2
_MOST_STRANDING = 4  # after so many, the other channels are unlikely to do better

Offer = list[Proposal]
"""A proposal, and any that goes beside it."""


class FixSearch:
    """The search for the fixes of one conflict. It goes on where a Timeout has stopped it."""

    def __init__(self, trials: Trials, failure: Failure, safeguard: Safeguard) -> None:
        self.failure = failure
        self.withheld: list[Withheld] = []
        self._safeguard = safeguard
        self._context = context = trials.context
        self._proofs = Proofs(trials, failure)
        proposals = _proposals(context, failure.cause)
        self._waiting = deque(sorted(proposals, key=_cost))
        self._offers: list[Offer] = []
        self._tried: list[list[Edit]] = []
        self._tally: Counter[Harm] = Counter()

    @property
    def is_over(self) -> bool:
        if not self._waiting:
            return True
        has_mild = any(harm < Harm.FORCE for harm in self._tally)
        return has_mild and self._waiting[0].harm >= Harm.UNINSTALL

    def find_one(self) -> None:
        """Until there is a fix that strands nothing, and that sets off no loss of data."""
        while not self.is_over and self._tally.keys() <= {Harm.STRAND}:
            self._try_next()

    def find_all(self) -> None:
        while not self.is_over:
            self._try_next()

    def fixes(self) -> list[Fix]:
        offers = _without_excess(self._offers)
        # What deletes the evidence of a hold is a last resort.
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
                if not offer[0].losses:  # one that does must not keep a safer one from being tried
                    tally[offer[0].harm] += 1
            self._tried.append(proposal.edits)
        self._waiting.popleft()


def is_about_install_modes(cause: Cause) -> bool:
    return any(isinstance(rule.reason, WrongInstallMode) for _, rule in cause.rules)


def _proposals(context: Context, cause: Cause) -> Iterator[Proposal]:
    moves, inventory, first = cause.moves, context.inventory, cause.members[0]
    if isinstance(first, Request):
        if not KINDS[first.ref.kind].has_fixes:
            return
        if doubts.lacks_catalog(context, first) or doubts.may_lack_catalog_source(context, first):
            # Nothing is known to be wrong with the cluster, so only a slip is corrected.
            yield from Repairs(context, moves, first).for_fault(first.fault)
            return
    faults = {v.id: rule.reason for v, rule in cause.rules if isinstance(rule, Prohibited)}
    yield from orphans.links(context, moves, cause.members)
    if is_about_install_modes(cause):
        yield from groups.edit(inventory, moves.scope)
    for member in cause.members:
        if isinstance(member, Orphan):
            yield from orphans.adoption(context, moves, member)
            yield from orphans.second_csv(inventory, member, cause.members)
        else:
            yield from retargets(moves, inventory[member.ref], member)
            yield from Repairs(context, moves, member).for_fault(faults.get(member))
            is_run_by_olm = cause.stage and member.ref.kind == SUBSCRIPTION.kind  # it is OpenShift
            yield from (reinstalls.reinstall if is_run_by_olm else reinstalls.leap)(context, member)
            yield from removals.duplicate(inventory, member, cause.members)
        if removals.can_remove(member):
            yield removals.removal(inventory, [member], cause)


def _cost(proposal: Proposal) -> tuple[bool, Harm]:
    return risk_of(proposal) == "data-loss", proposal.harm


def _without_excess(offers: list[Offer]) -> list[Offer]:
    """Least harmful first. One that strands is enough, and so is the smaller of two removals."""
    kept: list[Offer] = []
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
