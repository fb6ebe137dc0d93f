"""What a request can choose from, best first, before edges, range and health narrow it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence

from msgspec import Struct

from constraints.model import Conflict, Constraint, Dependency, Prohibited
from variables import reasons
from variables.bundles import Entry
from variables.catalog import Channel, Package
from variables.reasons import Reason, because
from variables.requests import Ranking, Request


class Offer(Struct, frozen=True):
    ranked: Sequence[Entry] = ()
    """The candidates. The installed entry is among them, at the rank that staying has."""
    channels: Sequence[Channel] = ()
    """The requested channels that exist."""
    fault: Reason | None = None
    stay_listed: bool = True
    """False if staying would leave the requested channels, for a kind that forbids it."""
    contenders: Sequence[Entry] = ()
    """With several catalogs: their entries as ranked, those of the installed version included."""


def offer_for(request: Request) -> Offer:
    if request.fault:
        return Offer(fault=request.fault)
    if request.ranking is Ranking.CHANNEL:
        return _in_channel_order(request)
    if request.ranking is Ranking.VERSION:
        return _in_version_order(request)
    return Offer(_with_stay(request, request.given))


def constraints(request: Request, offer: Offer) -> Iterator[Constraint]:
    """The request needs one of its candidates, within its range and its channels."""
    if offer.fault:
        yield Prohibited(reason=offer.fault)
        return
    yield Dependency(*offer.ranked, reason=reasons.OFFERED)
    if request.range is not None:
        outside = [entry for entry in offer.ranked if not request.admits(entry.bundle)]
        yield Conflict(*outside, reason=reasons.OUT_OF_RANGE)
    if not offer.stay_listed:
        yield Conflict(request.installed, reason=reasons.NOT_IN_CHANNEL)


def one_channel(request: Request, siblings: Iterable[Request]) -> Iterator[Constraint]:
    """Subscriptions to one package cannot name different channels."""
    for other in siblings:
        both = request.ranking is other.ranking is Ranking.CHANNEL
        if both and request.channels and other.channels and request.channels != other.channels:
            yield Conflict(other, reason=reasons.CHANNEL_CLASH)


def no_tie(request: Request, offer: Offer, barred: Collection[Entry]) -> Iterator[Constraint]:
    """Catalogs at the top priority have to agree on the image of their best bundle."""
    best: dict[str, Entry] = {}
    for entry in offer.contenders:
        if entry not in barred and request.admits(entry.bundle):
            best.setdefault(entry.catalog, entry)
    standing = _standing(request)
    top = min(map(standing, best.values()), default=None)
    tied = [entry for entry in best.values() if standing(entry) == top]
    if len({entry.bundle.image for entry in tied}) > 1 and top:
        offers = {entry.catalog: entry.bundle.name for entry in tied}
        yield Prohibited(reason=because("catalog-tie", offers=offers, priority=-top[1]))


def packages_of(request: Request) -> list[Package]:
    """The requested package, in each of the request's catalogs that has it."""
    found = (source.catalog.packages.get(request.package) for source in request.sources)
    return [package for package in found if package]


def _in_channel_order(request: Request) -> Offer:
    channels, fault = _requested_channels(request)
    if fault:
        return Offer(fault=fault)
    if request.start and not request.installed:
        starts = [c.entries[request.start] for c in channels if request.start in c.entries]
        return Offer(starts, channels, None if starts else because("start-unknown"))
    ranked = channels[0].chain if len(channels) == 1 else [e for c in channels for e in c.chain]
    if not ranked:
        return Offer(channels=channels, fault=channels[0].defect)
    return Offer(_with_stay(request, ranked), channels)


def _in_version_order(request: Request) -> Offer:
    installed = request.installed
    if installed and not request.sources:  # OLM v1 lets what is installed outlive its catalogs
        return Offer([installed])
    channels, fault = _requested_channels(request)
    if fault:
        return Offer(fault=fault)
    packages = packages_of(request)
    entries = [entry for package in packages for entry in package.by_version]
    if request.channels:
        entries = [entry for entry in entries if entry.channel in request.channels]
    if len(packages) > 1:
        entries.sort(key=_standing(request))
    contenders = entries if len(packages) > 1 else ()
    if not installed:
        return Offer(entries, channels, contenders=contenders)
    stays = [request.compare(entry.bundle, installed.bundle) == 0 for entry in entries]
    ranked = [installed if stay else entry for entry, stay in zip(entries, stays, strict=True)]
    return Offer(list(dict.fromkeys([*ranked, installed])), channels, None, any(stays), contenders)


def _standing(request: Request) -> Callable[[Entry], tuple[bool, int]]:
    """Ranks entries across catalogs: deprecation outranks priority, and versions do not count."""
    priorities = {source.catalog.name: source.priority for source in request.sources}
    packages = {package.catalog: package for package in packages_of(request)}
    return lambda entry: (
        packages[entry.catalog].deprecation(entry.bundle.name) is not None,
        -priorities[entry.catalog],
    )


def _requested_channels(request: Request) -> tuple[list[Channel], Reason | None]:
    packages = packages_of(request)
    if not packages:
        return [], because("package-unknown")
    if len(packages) == len(request.channels) == 1 and request.channels[0] in packages[0].channels:
        return [packages[0].channels[request.channels[0]]], None
    channels = [
        channel
        for package in packages
        for channel in package.channels.values()
        if not request.channels or channel.name in request.channels
    ]
    if not channels and (request.channels or request.ranking is Ranking.CHANNEL):
        return [], because("channel-unknown")
    return channels, None


def _with_stay(request: Request, ranked: Sequence[Entry]) -> Sequence[Entry]:
    """Staying is the last choice. Under force it takes the installed bundle's own rank."""
    installed = request.installed
    if not installed:
        return ranked
    if request.machine is not None:  # an OS image can be applied over itself
        return [*ranked, installed]
    name = installed.bundle.name
    if request.force:
        ranked = [installed if entry.bundle.name == name else entry for entry in ranked]
        return list(dict.fromkeys([*ranked, installed]))
    return [*(entry for entry in ranked if entry.bundle.name != name), installed]
