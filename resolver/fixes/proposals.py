"""Edits that might clear a conflict. None is offered before it has been tried."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from enum import IntEnum
from typing import NamedTuple

from msgspec.structs import replace

from resolver import edits
from resolver.explain.phrases import listed, title, version_of
from resolver.fields import Json
from resolver.kinds import registry
from resolver.kinds.inventory import Inventory
from resolver.request_fields import LAYOUTS
from variables.requests import Ranking, Request
from variables.rules import Rules
from variables.sources.offers import packages_of

_LONGEST_RANGE = 64  # in the CRDs


class Harm(IntEnum):
    REPAIR = 0
    RETARGET = 1
    REMOVE = 2
    FORCE = 3
    UNINSTALL = 4
    UNINSTALL_SEVERAL = 5
    UNINSTALL_HELD = 6


class Proposal(NamedTuple):
    harm: Harm
    summary: str
    edits: list[Json]
    package: str = ""
    """A package that the edits bring into play."""
    removes: Sequence[Request] = ()


def name_of(request: Request) -> str:
    return f"the {request.ref.kind} {request.ref.name}"


def retargets(rules: Rules, obj: Json, request: Request) -> Iterator[Proposal]:
    """Another range, starting point or channel."""
    layout, who = LAYOUTS.get(request.ref.kind), name_of(request)
    if not layout or not layout.package:
        return

    def propose(summary: str, change: Json) -> Proposal:
        return Proposal(Harm.RETARGET, summary, [edits.patch(obj, change)])

    if request.start and not request.installed:
        yield propose(f"drop the startingCSV of {who}", {"spec": {"startingCSV": None}})
    if request.range is not None and request.installed and not request.hold:
        aims = [e for e in rules.offer(request).ranked if request.admits(e.bundle)]
        if hops := [str(entry.bundle.version) for entry in rules.route(request, aims)][:-1]:
            wider = (
                " || ".join([*hops, str(request.range)]),
                f"{hops[0]} || {request.range}",
                hops[0],
            )
            text = next((text for text in wider if len(text) <= _LONGEST_RANGE), hops[0])
            yield propose(
                f"widen the range of {who} to admit the next hop, {hops[0]}", layout.set_range(text)
            )
    if (
        request.range is not None
        and request.installed
        and not request.admits(request.installed.bundle)
    ):
        version = str(request.installed.bundle.version)
        if version:
            yield propose(
                f"set the range of {who} to the installed version, {version}",
                layout.set_range(version),
            )
    for name in _channels_to_try(rules, request):
        yield propose(f"move {who} to channel {name}", layout.set_channel(name))
    if request.range is not None:
        yield propose(f"drop the range {request.range} from {who}", layout.set_range(None))


def _channels_to_try(rules: Rules, request: Request) -> list[str]:
    """The other channels: first those with the installed bundle, the default, and the newest."""
    current = request.installed.bundle.name if request.installed else None
    channels = [(p, channel) for p in packages_of(request) for channel in p.channels.values()]
    channels.sort(
        key=lambda pair: pair[1].chain[0].bundle.rank if pair[1].chain else (), reverse=True
    )
    channels.sort(
        key=lambda pair: (current not in pair[1].entries, pair[1].name != pair[0].default_channel)
    )
    names = [*dict.fromkeys(channel.name for _, channel in channels)] if request.channels else []
    siblings = sum(other.package == request.package for other in rules.scope.requests) > 1
    if request.installed and not siblings and not rules.offer(request).fault:
        # Of the channels that lead to the same bundles, one is enough to try.
        effects = {_effect(rules, request, request.channels): ""}
        for name in names:
            effects.setdefault(_effect(rules, request, (name,)), name)
        names = list(filter(None, effects.values()))
    return [name for name in names if (name,) != request.channels]


def _effect(rules: Rules, request: Request, channels: tuple[str, ...]) -> Hashable:
    moved = replace(request, channels=channels)
    offer = rules.offer(moved)
    return offer.stay_listed, frozenset(entry.bundle for entry in rules.connected(moved) or ())


def force(obj: Json, request: Request) -> Iterator[Proposal]:
    layout = LAYOUTS.get(request.ref.kind)
    if layout and request.installed and not request.force and not request.holds:
        summary = (
            f"force {name_of(request)} to leave {version_of(request.installed.bundle)} along no "
            "upgrade edge; this can skip migrations or downgrade, so remove the force afterwards"
        )
        yield Proposal(Harm.FORCE, summary, [edits.patch(obj, layout.set_force())])


def removal(inventory: Inventory, requests: Sequence[Request]) -> Proposal:
    """Delete the requests, and uninstall whatever they have installed."""
    # A Subscription that shares its CSV with another has installed nothing of its own.
    fresh = [r for r in requests if not r.installed or _is_lodger(inventory, r)]
    others = [request for request in requests if request not in fresh]
    refs = [*(r.ref for r in requests), *(ref for request in others for ref in request.owns)]
    parts = []
    if fresh:
        verb = "has" if len(fresh) == 1 else "have"
        parts.append(f"remove {listed(map(name_of, fresh))}, which {verb} installed nothing")
    if others:
        bundles = dict.fromkeys(title(r.installed.bundle) for r in others if r.installed)
        runs = "it runs" if len(bundles) == 1 else "they run"
        parts.append(f"uninstall {listed(bundles, most=20)}, which stops what {runs}")
    harm = (
        Harm.REMOVE
        if not others
        else Harm.UNINSTALL
        if len(others) == 1
        else Harm.UNINSTALL_SEVERAL
    )
    if any(request.holds for request in others):
        harm = Harm.UNINSTALL_HELD
    deletions = [edits.delete(inventory[ref]) for ref in dict.fromkeys(refs)]
    return Proposal(harm, ", and ".join(parts), deletions, removes=requests)


def _is_lodger(inventory: Inventory, request: Request) -> bool:
    if request.ranking is not Ranking.CHANNEL:
        return False
    status = inventory[request.ref].get("status")
    return not (isinstance(status, dict) and status.get("installedCSV"))


def duplicate(
    inventory: Inventory, request: Request, others: Sequence[Request]
) -> Iterator[Proposal]:
    """Remove one of two Subscriptions that have the same CSV, which the other keeps."""
    keeper = next(
        (o for o in others if o is not request and o.installed is request.installed), None
    )
    if not keeper or not request.installed or request.ref.kind != registry.SUBSCRIPTION:
        return
    if not _is_lodger(inventory, request) and not _is_lodger(inventory, keeper):
        kept = title(request.installed.bundle)
        summary = f"remove {name_of(request)}; {name_of(keeper)} keeps {kept}"
        yield Proposal(Harm.REMOVE, summary, [edits.delete(inventory[request.ref])])
