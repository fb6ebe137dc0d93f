"""Proposals that remove or uninstall, and proposals for a CSV that no Subscription names."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from resolver.common.phrases import channels, join_names, title
from resolver.explain.fixes.proposals import Harm, Proposal, name_of
from resolver.explain.fixes.trials import left_without_operator
from resolver.kube.kinds import subscription
from resolver.kube.kinds.context import Context
from resolver.kube.objects import edits, guards, subscriptions
from resolver.kube.objects.csvs import is_from_olm
from resolver.kube.objects.inventory import Inventory
from resolver.kube.objects.objects import KubeObject
from resolver.kube.objects.subscriptions import SOURCE
from variables.model.bundles import Guard
from variables.model.facts import Unlisted, WithinReach
from variables.model.faults import BadField, ChannelUnknown, PackageUnknown
from variables.model.moves import Cause, Moves
from variables.model.requests import Member, Orphan, Request


def has_unreadable_status(member: Member) -> bool:
    fault = member.fault if isinstance(member, Request) else None
    return isinstance(fault, BadField) and fault.path[:1] == ("status",)


def can_remove(member: Member) -> bool:
    """False for a guard, an unreadable status, and a bundle that is already being deleted."""
    is_terminating = member.installed and member.installed.terminating
    return not (
        is_terminating or isinstance(member.installed, Guard) or has_unreadable_status(member)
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
    summary = ", and ".join(parts)
    if running and cause:
        summary = _if_missing(cause) + summary + "".join(_if_installed_afresh(cause))
    releases = guards.releasing(inventory, members[0].ref.namespace, {m.package for m in members})
    return Proposal(harm, summary, [*releases, *deletions], removes=members)


def duplicate(
    inventory: Inventory, request: Request, others: Sequence[Member]
) -> Iterator[Proposal]:
    """Remove one of two requests that have the same bundle installed, which the other keeps."""
    keepers = [o for o in others if o is not request and o.installed is request.installed]
    if keepers and request.installed:
        kept = title(request.installed.bundle)
        summary = f"remove {name_of(request)}; {name_of(keepers[0])} keeps {kept}"
        yield Proposal(Harm.REMOVE, summary, [edits.delete(inventory[request.ref])])


def _if_installed_afresh(cause: Cause) -> Iterator[str]:
    """The APIs that are lost if only a fresh install gets through a platform upgrade."""
    if any(isinstance(rule.reason, Unlisted) for _, rule in cause.rules):
        for request in (m for m in cause.members if isinstance(m, Request)):
            for new in replace(request, installed=None).offer().ranked[:1]:
                yield left_without_operator(request.installed, new) if request.installed else ""


def _if_missing(cause: Cause) -> str:
    """The start of a summary: advice to restore a package or change a channel instead."""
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
            return f"to reinstall it on OpenShift {cause.stage}, first "
    return ""


_MAY_BE_OVERWRITTEN = "; OLM may overwrite the status, so check it and repeat"


def links(context: Context, cause: Cause) -> Iterator[Proposal]:
    """Tie an orphan of the conflict to a Subscription that has no CSV, in the conflict or not."""
    moves, scope = cause.moves, cause.moves.scope
    orphans = (o for o in scope.orphans if o in cause.members or o.installed in cause.fixed)
    for orphan in (one for one in orphans if not one.installed.terminating):
        for request in (
            r for r in scope.requests if r in cause.members or r.package == orphan.package
        ):
            has_csv = request.installed and request.installed.objects
            if has_csv or request.terminating or not _could_have(moves, request, orphan):
                continue
            obj, name = context.inventory[request.ref], orphan.installed.bundle.name
            summary = f"link {name_of(request)} to the CSV {name}, which is already installed"
            summary += _MAY_BE_OVERWRITTEN if subscriptions.is_run_by_olm(obj) else ""
            yield Proposal(
                Harm.REPAIR, summary, [subscription.link(obj, name, context.settings.now)]
            )


def second_csv(
    inventory: Inventory, orphan: Orphan, members: Sequence[Member]
) -> Iterator[Proposal]:
    """Delete the orphan if a Subscription has another CSV of its package.

    Making one replace the other would wedge them both in OLM.
    """
    entry = orphan.installed
    deletions = [edits.delete(inventory[ref]) for ref in entry.objects]
    for member in () if entry.terminating else members:
        own = member.installed
        if isinstance(member, Request) and own and own.objects and member.package == orphan.package:
            summary = (
                f"delete the CSV {entry.bundle.name}, which no Subscription names; "
                f"{name_of(member)} keeps {title(own.bundle)}"
            )
            yield Proposal(Harm.REPAIR, summary, deletions)


def adoption(context: Context, moves: Moves, orphan: Orphan) -> Iterator[Proposal]:
    """Give an orphan a Subscription, so that it can be upgraded."""
    entry, requests = orphan.installed, moves.scope.requests
    is_taken = any(orphan.package in (request.package, request.ref.name) for request in requests)
    if not entry.channel or is_taken or entry.holds:
        return
    source = entry.catalog
    if context.catalogs.is_lone:  # only other Subscriptions know what the cluster calls it
        named = (SOURCE.or_default(context.inventory[request.ref].data) for request in requests)
        source = next(filter(None, named), source)
    new = subscription.new_subscription(context, orphan.ref.namespace, orphan.package, source)
    new = KubeObject(new.ref, edits.merge(new.data, subscriptions.CHANNEL.patch(entry.channel)))
    link = subscription.link(new, entry.bundle.name, context.settings.now)
    summary = f"subscribe to {orphan.package} in channel {entry.channel}, so that it can upgrade"
    summary += _MAY_BE_OVERWRITTEN if is_from_olm(context.inventory[orphan.ref]) else ""
    yield Proposal(Harm.RETARGET, summary, [edits.create(new), link])


def _could_have(moves: Moves, member: Request, orphan: Orphan) -> bool:
    channels = moves.offer(member).channels
    name = orphan.installed.bundle.name
    return member.package == orphan.package or any(name in channel.entries for channel in channels)
