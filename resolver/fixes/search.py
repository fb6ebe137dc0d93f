"""Trying proposals, least harmful first, and keeping those that clear the conflict."""

from __future__ import annotations

from collections.abc import Iterator

from constraints import Prohibited
from resolver.explain.phrases import escape_controls
from resolver.fixes import orphans, removals
from resolver.fixes.proposals import Harm, Proposal
from resolver.fixes.repairs import Repairs
from resolver.fixes.retargets import retargets
from resolver.fixes.trials import Trials, refs_of
from resolver.kinds.context import Context
from resolver.kinds.registry import KINDS, RESOURCES
from resolver.kube.kubectl import command_line
from resolver.results.models import Edit, Fix
from variables.model.faults import CatalogNotSupplied
from variables.model.moves import Cause
from variables.model.requests import Member, Orphan

_MOST_FIXES = 4
_MOST_ALIKE = 2


def fixes_for(trials: Trials) -> list[Fix]:
    if not _can_be_fixed(trials.failure.members[0]):
        return []
    proven: list[Proposal] = []
    tried: list[list[Edit]] = []
    proposals = _proposals(trials.context, trials.failure.cause)
    for proposal in sorted(proposals, key=lambda proposal: proposal.harm):
        if proposal.harm >= Harm.UNINSTALL and any(fix.harm < Harm.FORCE for fix in proven):
            break
        alike = sum(fix.harm == proposal.harm for fix in proven)
        if alike < _MOST_ALIKE and proposal.edits not in tried:
            tried.append(proposal.edits)
            if fix := trials.prove(proposal):
                proven.append(fix)
    proven = _without_excess(proven)
    # What deletes the evidence of a hold is a last resort.
    offered = [fix for fix in proven if fix.harm < Harm.UNINSTALL_HELD] or proven
    return list(map(_fix, offered[:_MOST_FIXES]))


def _can_be_fixed(member: Member) -> bool:
    """Where a catalog was not supplied, nothing is known to be wrong with the cluster."""
    if isinstance(member, Orphan):
        return True
    return KINDS[member.ref.kind].has_fixes and not isinstance(member.fault, CatalogNotSupplied)


def _proposals(context: Context, cause: Cause) -> Iterator[Proposal]:
    moves, inventory = cause.moves, context.inventory
    faults = {v.id: rule.reason for v, rule in cause.rules if isinstance(rule, Prohibited)}
    yield from orphans.links(context, moves, cause.members)
    for member in cause.members:
        if isinstance(member, Orphan):
            yield from orphans.adoption(context, moves, member)
        else:
            yield from retargets(moves, inventory[member.ref], member)
            yield from Repairs(context, moves, member).for_fault(faults.get(member))
            yield from removals.force(inventory, member)
            yield from removals.duplicate(inventory, member, cause.members)
        if not removals.has_unreadable_status(member):
            yield removals.removal(inventory, [member])


def _without_excess(proven: list[Proposal]) -> list[Proposal]:
    """Least harmful first, and without removals that take all that another takes."""
    kept: list[Proposal] = []
    for fix in sorted(proven, key=lambda fix: (fix.harm, len(fix.removes))):
        if not any(o.removes and refs_of(o.removes) <= refs_of(fix.removes) for o in kept):
            kept.append(fix)
    return kept


def _fix(proposal: Proposal) -> Fix:
    command = "\n".join(command_line(edit, RESOURCES) for edit in proposal.edits)
    return Fix(summary=escape_controls(proposal.summary), edits=proposal.edits, command=command)
