"""Trying proposals, least harmful first, and keeping those that clear the conflict."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from constraints import Prohibited
from resolver.fixes import doubts, groups, orphans, reinstalls, removals
from resolver.fixes.aftermath import refs_of
from resolver.fixes.proofs import Proofs
from resolver.fixes.proposals import Harm, Proposal
from resolver.fixes.repairs import Repairs
from resolver.fixes.retargets import retargets
from resolver.fixes.trials import Trials
from resolver.kinds.context import Context
from resolver.kinds.registry import KINDS
from resolver.results.models import Edit, Fix
from variables.model.moves import Cause
from variables.model.requests import Member, Orphan
from variables.solving.failures import Failure
from variables.sources.platform import WrongInstallMode

_MOST_FIXES = 4
_MOST_ALIKE = 2
_MOST_STRANDING = 4  # after so many, the other channels are unlikely to do better

Offer = list[Proposal]
"""A proposal, and any that goes beside it."""


def fixes_for(trials: Trials, failure: Failure) -> list[Fix]:
    context = trials.context
    if not _can_be_fixed(context, failure.members[0]):
        return []
    proofs = Proofs(trials, failure)
    offers: list[Offer] = []
    tried: list[list[Edit]] = []
    tally: Counter[Harm] = Counter()
    for proposal in sorted(_proposals(context, failure.cause), key=lambda one: one.harm):
        if proposal.harm >= Harm.UNINSTALL and any(harm < Harm.FORCE for harm in tally):
            break
        has_enough = tally[proposal.harm] >= _MOST_ALIKE or (
            proposal.harm == Harm.RETARGET and tally[Harm.STRAND] >= _MOST_STRANDING
        )
        if not has_enough and proposal.edits not in tried:
            tried.append(proposal.edits)
            if offer := proofs.prove(proposal):
                offers.append(offer)
                tally[offer[0].harm] += 1
    offers = _without_excess(offers)
    # What deletes the evidence of a hold is a last resort.
    offers = [offer for offer in offers if offer[0].harm < Harm.UNINSTALL_HELD] or offers
    return [proposal.as_fix(context) for offer in offers[:_MOST_FIXES] for proposal in offer]


def is_about_install_modes(cause: Cause) -> bool:
    return any(isinstance(rule.reason, WrongInstallMode) for _, rule in cause.rules)


def _can_be_fixed(context: Context, member: Member) -> bool:
    """Where a catalog was not supplied, nothing is known to be wrong with the cluster."""
    if isinstance(member, Orphan):
        return True
    return KINDS[member.ref.kind].has_fixes and not doubts.lacks_catalog(context, member)


def _proposals(context: Context, cause: Cause) -> Iterator[Proposal]:
    moves, inventory = cause.moves, context.inventory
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
            yield from reinstalls.leap(context, member)
            yield from removals.duplicate(inventory, member, cause.members)
        if removals.can_remove(member):
            yield removals.removal(inventory, [member], cause)


def _without_excess(offers: list[Offer]) -> list[Offer]:
    """Least harmful first. One that strands is enough, and so is the smaller of two removals."""
    kept: list[Offer] = []
    for offer in sorted(offers, key=lambda offer: (offer[0].harm, len(offer[0].removes))):
        new = offer[0]
        for old, *_ in kept:
            if new.harm == old.harm == Harm.STRAND:
                break
            if old.removes and refs_of(old.removes) <= refs_of(new.removes):
                break
        else:
            kept.append(offer)
    return kept
