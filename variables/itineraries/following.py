"""The stops of a member that follows channels: a request, or a dependency that may come."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cache

from msgspec.structs import replace

from variables.itineraries.stops import Channels, Drawback, Itinerary, Kind, Stop
from variables.model.bundles import Bundle, Entry
from variables.model.candidates import FromCatalogs, InChannelOrder, Offer
from variables.model.requests import Request
from variables.model.scope import Scope
from variables.model.upgrade_graph import UpgradeGraph
from variables.sources.platform import misfits

Gate = Callable[["Following", Stop], bool]
"""Whether a stage can end with this bundle, in these channels. The channels exist."""


class Following(Itinerary):
    """``requests`` and ``scopes`` have one for each stage. They differ in their catalogs."""

    def __init__(self, requests: Sequence[Request], scopes: Sequence[Scope], gate: Gate) -> None:
        super().__init__(requests[0], len(requests))
        self.requests = requests
        self.start = self.start._replace(channels=requests[0].candidates.channels)
        self.offer = cache(self._offer)
        self.choices = cache(self._choices)
        self._scopes = scopes
        self._gate = gate
        self._graphs: dict[object, UpgradeGraph] = {}
        self._fits = cache(lambda stage, bundle: not any(misfits(bundle, scopes[stage].platform)))

    def successors(self, stage: int, channels: Channels, old: Bundle) -> Sequence[Entry]:
        """Best first, whether or not they fit the platform."""
        request = self.requests[stage]
        if (
            key := (request.candidates.catalogs, channels, bool(request.fault))
        ) not in self._graphs:
            ranked = self.offer(stage, channels).ranked
            self._graphs[key] = request.graph(ranked, self._scopes[stage].successors)
        return [new for new in self._graphs[key].successors(old) if new.bundle.name != old.name]

    def candidates(self, stop: Stop, channels: Channels) -> Sequence[Entry]:
        """What it can move to from the stop, or install there."""
        if stop.bundle:
            return self.successors(stop.stage, channels, stop.bundle)
        return self.requests[stop.stage].offer().ranked

    def arrival(self, old: Stop, new: Stop) -> Entry:
        return next(e for e in self.candidates(old, new.channels) if e.bundle is new.bundle)

    def lists(self, stop: Stop) -> bool:
        offer, name = self.offer(stop.stage, stop.channels), stop.bundle and stop.bundle.name
        return any(name in channel.entries for channel in offer.channels)

    def drawbacks(self, stop: Stop) -> Iterator[tuple[Drawback, object]]:
        if stop.kind is Kind.SWITCHING:
            yield Drawback.SWITCH, stop
        if stop.bundle is None:
            return
        packages = self.requests[stop.stage].packages()
        if stop.bundle is not self.start.bundle:
            yield Drawback.MOVE, stop.bundle
            policy = self._scopes[0].policy
            if policy and policy.avoiding(stop.bundle) is not None:
                yield Drawback.AVOIDED, stop.bundle
            if any(package.deprecation(stop.bundle.name) is not None for package in packages):
                yield Drawback.DEPRECATED, stop.bundle
        if stop.channels not in ((), self.start.channels):
            [channel] = stop.channels
            if any(("olm.channel", channel) in package.deprecations for package in packages):
                yield Drawback.DEPRECATED, (self, channel)
            is_last = stop.kind is Kind.LEAVING and stop.stage == self.last
            if is_last and all(channel != package.default_channel for package in packages):
                yield Drawback.NOT_DEFAULT, self

    def settings(self, stop: Stop) -> Sequence[Channels]:
        """The channels in which it can go on from the stop."""
        return self.choices(stop.stage) if stop.kind is Kind.SWITCHING else [stop.channels]

    def _next(self, stop: Stop) -> Iterator[Stop]:
        """A move comes first, so that of two equal ways the earlier one is taken."""
        stage = stop.stage
        for channels in self.settings(stop):
            for entry in self.candidates(stop, channels):
                if self._fits(stage, entry.bundle):
                    self.entries.setdefault(entry.bundle, entry)
                    yield Stop(self, stage, entry.bundle, channels)
        if stop.bundle is None:
            return
        if stop.kind is Kind.AT and stop.channels and self.requests[stage].candidates.switch:
            yield Stop(self, stage, stop.bundle, (), Kind.SWITCHING)
        for channels in self.settings(stop):
            leaving = Stop(self, stage, stop.bundle, channels, Kind.LEAVING)
            if not self.offer(stage, channels).fault and self._gate(self, leaving):
                yield leaving

    def _offer(self, stage: int, channels: Channels) -> Offer:
        request = self.requests[stage]
        if request.fault:
            return request.offer()
        candidates = replace(request.candidates, channels=channels, switch=())
        if isinstance(candidates, InChannelOrder):
            candidates = replace(candidates, start="")
        return replace(request, candidates=candidates, installed=None, policy=None).offer()

    def _choices(self, stage: int) -> list[Channels]:
        """The default first, and then the channels with the highest heads."""
        request = self.requests[stage]
        assert isinstance(request.candidates, FromCatalogs)
        packages = request.packages()
        channels = [channel for channel in request.candidates.allowed(packages) if channel.entries]
        channels.sort(key=lambda c: max(e.bundle.rank for e in c.entries.values()), reverse=True)
        defaults = {package.default_channel for package in packages}
        channels.sort(key=lambda channel: channel.name not in defaults)
        return list(dict.fromkeys((channel.name,) for channel in channels))


class Newcomer(Following):
    """A package that is installed only if another needs it. It can come in any stage."""

    def candidates(self, stop: Stop, channels: Channels) -> Sequence[Entry]:
        if stop.bundle:
            return super().candidates(stop, channels)
        return self.offer(stop.stage, channels).ranked

    def settings(self, stop: Stop) -> Sequence[Channels]:
        return super().settings(stop) if stop.bundle else self._every_channel(stop.stage)

    def _next(self, stop: Stop) -> Iterator[Stop]:
        if stop.bundle is None and self._gate(self, absent := stop._replace(kind=Kind.LEAVING)):
            yield absent
        yield from super()._next(stop)

    def _every_channel(self, stage: int) -> list[Channels]:
        packages = self.requests[stage].packages()
        return [(name,) for package in packages for name in package.channels]
