"""The most harmful proposals: removing a request, and uninstalling."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from resolver.explain.phrases import channels, join_names, title
from resolver.fixes.aftermath import left_without_operator
from resolver.fixes.proposals import Harm, Proposal, name_of
from resolver.kube import edits
from resolver.kube.inventory import Inventory
from variables.itineraries.gates import Unlisted
from variables.itineraries.impasses import WithinReach
from variables.model.faults import BadField, ChannelUnknown, PackageUnknown
from variables.model.moves import Cause
from variables.model.requests import Member, Request


def has_unreadable_status(member: Member) -> bool:
    fault = member.fault if isinstance(member, Request) else None
    return isinstance(fault, BadField) and fault.path[:1] == ("status",)


def can_remove(member: Member) -> bool:
    """Not if nothing is known to be wrong with what it runs, or if that is being deleted."""
    return not has_unreadable_status(member) and not (
        member.installed and member.installed.terminating
    )


def removal(
    inventory: Inventory, members: Sequence[Member], cause: Cause | None = None
) -> Proposal:
    """Delete the requests, and uninstall whatever they have installed."""
    fresh = [member for member in members if not member.installed]
    running = list(dict.fromkeys(member.installed for member in members if member.installed))
    parts, harm = [], Harm.REMOVE
    if fresh:
        verb = "has" if len(fresh) == 1 else "have"
        state = "installed nothing" if fresh[0].ref.namespace else "no install on record"
        parts.append(f"remove {join_names(map(name_of, fresh))}, which {verb} {state}")
    if running:
        bundles = dict.fromkeys(title(entry.bundle) for entry in running)
        runs = "it runs" if len(bundles) == 1 else "they run"
        parts.append(f"uninstall {join_names(bundles, most=20)}, which stops what {runs}")
        harm = Harm.UNINSTALL if len(members) - len(fresh) == 1 else Harm.UNINSTALL_SEVERAL
    if any(entry.holds for entry in running):
        harm = Harm.UNINSTALL_HELD
    refs = [*(member.ref for member in members), *(ref for e in running for ref in e.objects)]
    deletions = [edits.delete(inventory[ref]) for ref in dict.fromkeys(refs)]
    summary = (_if_missing(cause) if running and cause else "") + ", and ".join(parts)
    summary += "".join(_if_installed_afresh(cause)) if running and cause else ""
    return Proposal(harm, summary, deletions, removes=members)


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


def _if_installed_afresh(cause: Cause) -> Iterator[str]:
    """For an operator that only a fresh install takes to the last stage of a platform upgrade."""
    if any(isinstance(rule.reason, Unlisted) for _, rule in cause.rules):
        for request in (m for m in cause.members if isinstance(m, Request)):
            for new in replace(request, installed=None).offer().ranked[:1]:
                yield left_without_operator(request.installed, new) if request.installed else ""


def _if_missing(cause: Cause) -> str:
    """Too narrow a mirror or choice of channels is likelier than an operator that has to go."""
    for _, rule in cause.rules:
        if isinstance(fault := rule.reason, PackageUnknown):
            where = f"catalog {join_names(fault.catalogs)}"
            return (
                f"the operator keeps running, but {fault.package} is missing from {where}; restore "
                "it there or, if it is gone for good, "
            )
        if isinstance(fault, WithinReach) and fault.others:
            return f"let it change to {channels(fault.others)} or, if that is ruled out, "
        if isinstance(fault, ChannelUnknown) and cause.stage:
            return "let it change to a channel that exists or, if that is ruled out, "
        if isinstance(fault, Unlisted):
            return f"to install it afresh on OpenShift {cause.stage}, first "
    return ""
