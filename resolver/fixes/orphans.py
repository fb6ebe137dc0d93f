"""Proposals for a CSV that no Subscription names."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import permutations

from resolver.fixes.proposals import Harm, Proposal, name_of
from resolver.kinds import subscription
from resolver.kinds.context import Context
from resolver.kube import edits
from resolver.kube.alongside import REPLACES
from resolver.kube.objects import KubeObject
from variables.model.moves import Moves
from variables.model.requests import Member, Orphan, Request


def links(context: Context, moves: Moves, members: Sequence[Member]) -> Iterator[Proposal]:
    """Tie an orphan to a Subscription, or to the CSV that it replaces."""
    for member, orphan in permutations(members, 2):
        if not isinstance(orphan, Orphan) or not _could_have(moves, member, orphan):
            continue
        csv, own = orphan.installed.bundle, member.installed
        if not (own and own.objects):
            summary = f"link {name_of(member)} to the CSV {csv.name}, which is already installed"
            edit = subscription.link(context.inventory[member.ref], csv.name, context.settings.now)
            yield Proposal(Harm.REPAIR, summary, [edit])
        elif own.bundle.version.key != csv.version.key:
            old, new = own.objects[0], orphan.ref
            if own.bundle.version > csv.version:
                old, new = new, old
            summary = (
                f"mark the CSV {new.name} as replacing {old.name}, so that the older one is retired"
            )
            edit = edits.patch(context.inventory[new], REPLACES.patch(old.name))
            yield Proposal(Harm.REPAIR, summary, [edit])


def adoption(context: Context, moves: Moves, orphan: Orphan) -> Iterator[Proposal]:
    """Give an orphan a Subscription, so that it can be upgraded."""
    entry, requests = orphan.installed, moves.scope.requests
    is_taken = any(orphan.package in (request.package, request.ref.name) for request in requests)
    if not entry.channel or is_taken or entry.holds:
        return
    source = entry.catalog
    if context.catalogs.is_lone:  # only other Subscriptions know what the cluster calls it
        source = next(filter(None, map(subscription.source_of, requests)), source)
    new = subscription.new_subscription(context, orphan.ref.namespace, orphan.package, source)
    new = KubeObject(new.ref, edits.merge(new.data, subscription.CHANNEL.patch(entry.channel)))
    link = subscription.link(new, entry.bundle.name, context.settings.now)
    summary = f"subscribe to {orphan.package} in channel {entry.channel}, so that it can upgrade"
    yield Proposal(Harm.RETARGET, summary, [edits.create(new), link])


def _could_have(moves: Moves, member: Member, orphan: Orphan) -> bool:
    channels = moves.offer(member).channels if isinstance(member, Request) else ()
    name = orphan.installed.bundle.name
    return member.package == orphan.package or any(name in channel.entries for channel in channels)
