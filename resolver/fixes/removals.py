"""The most harmful proposals: forcing a request, removing it, and uninstalling."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from resolver.explain.phrases import join_names, title, version_of
from resolver.fixes.proposals import Harm, Proposal, name_of
from resolver.kinds.registry import KINDS
from resolver.kube import edits
from resolver.kube.inventory import Inventory
from variables.model.faults import BadField
from variables.model.requests import Member, Request


def force(inventory: Inventory, request: Request) -> Iterator[Proposal]:
    installed, obj = request.installed, inventory[request.ref]
    if installed and not request.force and not installed.holds:
        summary = (
            f"force {name_of(request)} to leave {version_of(installed.bundle)} along no "
            "upgrade edge; this can skip migrations or downgrade, so remove the force afterwards"
        )
        change = KINDS[request.ref.kind].set_force(inventory, obj)
        yield Proposal(Harm.FORCE, summary, [edits.patch(obj, change)])


def has_unreadable_status(member: Member) -> bool:
    """Then nothing is known to be wrong with what it runs, and it is never uninstalled."""
    fault = member.fault if isinstance(member, Request) else None
    return isinstance(fault, BadField) and fault.path[:1] == ("status",)


def removal(inventory: Inventory, members: Sequence[Member]) -> Proposal:
    """Delete the requests, and uninstall whatever they have installed."""
    fresh = [member for member in members if not member.installed]
    running = list(dict.fromkeys(member.installed for member in members if member.installed))
    parts, harm = [], Harm.REMOVE
    if fresh:
        verb = "has" if len(fresh) == 1 else "have"
        parts.append(f"remove {join_names(map(name_of, fresh))}, which {verb} installed nothing")
    if running:
        bundles = dict.fromkeys(title(entry.bundle) for entry in running)
        runs = "it runs" if len(bundles) == 1 else "they run"
        parts.append(f"uninstall {join_names(bundles, most=20)}, which stops what {runs}")
        harm = Harm.UNINSTALL if len(members) - len(fresh) == 1 else Harm.UNINSTALL_SEVERAL
    if any(entry.holds for entry in running):
        harm = Harm.UNINSTALL_HELD
    refs = [*(member.ref for member in members), *(ref for e in running for ref in e.objects)]
    deletions = [edits.delete(inventory[ref]) for ref in dict.fromkeys(refs)]
    return Proposal(harm, ", and ".join(parts), deletions, removes=members)


def duplicate(
    inventory: Inventory, request: Request, others: Sequence[Member]
) -> Iterator[Proposal]:
    """Remove one of two requests that have the same bundle installed, which the other keeps."""
    keeper = next(
        (o for o in others if o is not request and o.installed is request.installed), None
    )
    if keeper and request.installed:
        kept = title(request.installed.bundle)
        summary = f"remove {name_of(request)}; {name_of(keeper)} keeps {kept}"
        yield Proposal(Harm.REMOVE, summary, [edits.delete(inventory[request.ref])])
