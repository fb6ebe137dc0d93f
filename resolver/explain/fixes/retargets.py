"""Proposals that point a request at another range, starting point or channel."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from fnmatch import fnmatchcase

from msgspec.structs import replace

from resolver.common.fields import Json
from resolver.explain.fixes.proposals import Harm, Proposal, name_of
from resolver.kube.kinds.registry import KINDS
from resolver.kube.objects import edits
from resolver.kube.objects.inventory import Inventory
from resolver.kube.objects.objects import KubeObject
from resolver.kube.objects.subscriptions import START
from variables.model.moves import Moves
from variables.model.requests import Request

_LONGEST_RANGE = 64  # in the CRDs


def retargets(moves: Moves, obj: KubeObject, request: Request) -> Iterator[Proposal]:
    for summary, change in _changes(moves, obj, request):
        if change:
            yield Proposal(Harm.RETARGET, summary, [edits.patch(obj, change)])


def short_of_loss(inventory: Inventory, request: Request, proposal: Proposal) -> Proposal | None:
    """The same proposal, with a range that ends before the hop that would lose data."""
    last = next((s.old for s in proposal.losses if s.old.package == request.package), None)
    if not (last and (limit := KINDS[request.ref.kind].set_range(f"<={last.version}"))):
        return None
    own = [e for e in proposal.edits if inventory.ref_of(e) == request.ref and e.patch]
    change = edits.combined(own[0].patch or {}, limit) if own else limit
    changes = [edits.patch(inventory[request.ref], change)]
    changes += (edit for edit in proposal.edits if edit not in own)
    summary = f"{proposal.summary}, but keep it at or below {last.version}, which loses no CRD"
    return Proposal(proposal.harm, summary, changes, proposal.package)


def _changes(moves: Moves, obj: KubeObject, request: Request) -> Iterator[tuple[str, Json | None]]:
    kind, who, installed = KINDS[request.ref.kind], name_of(request), request.installed
    if request.start:
        yield f"drop the startingCSV of {who}", START.patch(None)
    if request.range is not None and installed and kind.reads_annotations(obj):
        aims = [entry for entry in moves.offer(request).ranked if request.admits(entry.bundle)]
        hops = [str(entry.bundle.version) for entry in moves.route(request, aims)][:-1]
        if hops and not request.hold:
            wider = (" || ".join([*hops, str(request.range)]), f"{hops[0]} || {request.range}")
            text = next((text for text in wider if len(text) <= _LONGEST_RANGE), hops[0])
            yield f"widen the range of {who} to admit the next hop, {hops[0]}", kind.set_range(text)
        version = str(installed.bundle.version)
        if version and not request.admits(installed.bundle):
            summary = f"set the range of {who} to the installed version, {version}"
            yield summary, kind.set_range(version)
    # In OLM, a second Subscription to an installed package fails on the first one's channel too.
    is_second = not installed and any(
        other.installed and other.package == request.package for other in moves.scope.requests
    )
    if not is_second or kind.reads_annotations(obj):
        for name in _channels_to_try(moves, request):
            yield f"move {who} to channel {name}", kind.set_channel(name)
    if request.range is not None:
        yield f"drop the range {request.range} from {who}", kind.set_range(None)


def _channels_to_try(moves: Moves, request: Request) -> list[str]:
    """The other channels: first those with the installed bundle, the default, and the newest."""
    own = request.candidates.channels
    if not own:
        return []
    current = request.installed.bundle.name if request.installed else None
    defaults = {package.channels.get(package.default_channel) for package in request.packages()}
    channels = [channel for package in request.packages() for channel in package.channels.values()]
    channels.sort(key=lambda c: c.chain[0].bundle.rank if c.chain else (), reverse=True)
    channels.sort(key=lambda c: (current not in c.entries, c not in defaults))
    names = [*dict.fromkeys(channel.name for channel in channels)]
    if request.installed:  # a plan has tried these by itself
        names = [n for n in names if not any(fnmatchcase(n, g) for g in request.candidates.switch)]
    is_alone = sum(member.package == request.package for member in moves.scope.members) == 1
    if request.installed and is_alone and not moves.offer(request).fault:
        # Of the channels that lead to the same bundles, one is enough to try.
        effects = {_effect(moves, request, own): ""}
        for name in names:
            effects.setdefault(_effect(moves, request, (name,)), name)
        names = list(filter(None, effects.values()))
    return [name for name in names if (name,) != own]


def _effect(moves: Moves, request: Request, channels: tuple[str, ...]) -> Hashable:
    moved = replace(request, candidates=replace(request.candidates, channels=channels))
    return moves.offer(moved).stay_listed, frozenset(
        entry.bundle for entry in moves.connected(moved)
    )
