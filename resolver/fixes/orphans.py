"""Proposals for a CSV that no Subscription names."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import permutations

from resolver.explain.phrases import title
from resolver.fixes.proposals import Harm, Proposal, name_of
from resolver.kinds import subscription
from resolver.kinds.context import Context
from resolver.kube import edits, subscriptions
from resolver.kube.inventory import Inventory
from resolver.kube.objects import KubeObject
from resolver.kube.subscriptions import SOURCE
from variables.model.moves import Moves
from variables.model.requests import Member, Orphan, Request


def links(context: Context, moves: Moves, members: Sequence[Member]) -> Iterator[Proposal]:
    """Tie an orphan to a Subscription that has no CSV."""
    for member, orphan in permutations(members, 2):
        if not (isinstance(orphan, Orphan) and isinstance(member, Request)):
            continue
        has_csv = member.installed and member.installed.objects
        if has_csv or orphan.installed.terminating or not _could_have(moves, member, orphan):
            continue
        obj, name = context.inventory[member.ref], orphan.installed.bundle.name
        summary = f"link {name_of(member)} to the CSV {name}, which is already installed"
        if subscriptions.is_run_by_olm(obj):
            summary += "; OLM may overwrite this, so check it and repeat"
        yield Proposal(Harm.REPAIR, summary, [subscription.link(obj, name, context.settings.now)])


def second_csv(
    inventory: Inventory, orphan: Orphan, members: Sequence[Member]
) -> Iterator[Proposal]:
    """Delete it if a Subscription has another CSV of its package.

    Making one replace the other would wedge them both in OLM.
    """
    entry = orphan.installed
    for member in members:
        own = member.installed
        if isinstance(member, Request) and own and own.objects and member.package == orphan.package:
            summary = (
                f"delete the CSV {entry.bundle.name}, which no Subscription names; "
                f"{name_of(member)} keeps {title(own.bundle)}"
            )
            if not entry.terminating:
                yield Proposal(
                    Harm.REPAIR, summary, [edits.delete(inventory[r]) for r in entry.objects]
                )


def adoption(context: Context, moves: Moves, orphan: Orphan) -> Iterator[Proposal]:
    """Give an orphan a Subscription, so that it can be upgraded."""
    entry, requests = orphan.installed, moves.scope.requests
    is_taken = any(orphan.package in (request.package, request.ref.name) for request in requests)
    if not entry.channel or is_taken or entry.holds:
        return
    source = entry.catalog
    if context.catalogs.is_lone:  # only other Subscriptions know what the cluster calls it
        source = next(
            filter(None, map(SOURCE.or_default, (context.inventory[r.ref].data for r in requests))),
            source,
        )
    new = subscription.new_subscription(context, orphan.ref.namespace, orphan.package, source)
    new = KubeObject(new.ref, edits.merge(new.data, subscriptions.CHANNEL.patch(entry.channel)))
    link = subscription.link(new, entry.bundle.name, context.settings.now)
    summary = f"subscribe to {orphan.package} in channel {entry.channel}, so that it can upgrade"
    yield Proposal(Harm.RETARGET, summary, [edits.create(new), link])


def _could_have(moves: Moves, member: Request, orphan: Orphan) -> bool:
    channels = moves.offer(member).channels
    name = orphan.installed.bundle.name
    return member.package == orphan.package or any(name in channel.entries for channel in channels)
