"""The stops of a member that follows channels: a request, or a dependency that may come."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cache

from msgspec.structs import replace

from variables.model.bundles import Bundle, Entry
from variables.model.candidates import FromCatalogs, InChannelOrder, Offer
from variables.model.requests import Request
from variables.model.scope import Scope
from variables.model.upgrade_graph import UpgradeGraph
from variables.sources.platform import misfits
from variables.staged_planning.member_graphs import Channels, Cost, Kind, MemberGraph, Node

Gate = Callable[["Following", Node], bool]
"""Whether a stage can end with this bundle, in these channels. The channels exist."""


class Following(MemberGraph):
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

    def candidates(self, node: Node, channels: Channels) -> Sequence[Entry]:
        """What it can move to from the stop, or install there."""
        if node.bundle:
            return self.successors(node.stage, channels, node.bundle)
        return self.requests[node.stage].offer().ranked

    def arrival(self, old: Node, new: Node) -> Entry:
        return next(e for e in self.candidates(old, new.channels) if e.bundle is new.bundle)

    def lists(self, node: Node) -> bool:
        offer, name = self.offer(node.stage, node.channels), node.bundle and node.bundle.name
        return any(name in channel.entries for channel in offer.channels)

    def drawbacks(self, node: Node) -> Iterator[tuple[Cost, object]]:
        if node.kind is Kind.SWITCHING:
            yield Cost.SWITCH, node
        if node.bundle is None:
            return
        packages = self.requests[node.stage].packages()
        if node.bundle is not self.start.bundle:
            yield Cost.MOVE, node.bundle
            policy = self._scopes[0].policy
            if policy and policy.avoiding(node.bundle) is not None:
                yield Cost.AVOIDED, node.bundle
            if any(package.deprecation(node.bundle.name) is not None for package in packages):
                yield Cost.DEPRECATED, node.bundle
        if node.channels not in ((), self.start.channels):
            [channel] = node.channels
            if any(("olm.channel", channel) in package.deprecations for package in packages):
                yield Cost.DEPRECATED, (self, channel)
            is_last = node.kind is Kind.LEAVING and node.stage == self.last
            if is_last and all(channel != package.default_channel for package in packages):
                yield Cost.NOT_DEFAULT, self

    def settings(self, node: Node) -> Sequence[Channels]:
        """The channels in which it can go on from the stop."""
        return self.choices(node.stage) if node.kind is Kind.SWITCHING else [node.channels]

    def _next(self, node: Node) -> Iterator[Node]:
        """A move comes first, so that of two equal ways the earlier one is taken."""
        stage = node.stage
        for channels in self.settings(node):
            for entry in self.candidates(node, channels):
                if self._fits(stage, entry.bundle):
                    self.entries.setdefault(entry.bundle, entry)
                    yield Node(self, stage, entry.bundle, channels)
        if node.bundle is None:
            return
        if node.kind is Kind.AT and node.channels and self.requests[stage].candidates.switch:
            yield Node(self, stage, node.bundle, (), Kind.SWITCHING)
        for channels in self.settings(node):
            leaving = Node(self, stage, node.bundle, channels, Kind.LEAVING)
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

    def candidates(self, node: Node, channels: Channels) -> Sequence[Entry]:
        if node.bundle:
            return super().candidates(node, channels)
        return self.offer(node.stage, channels).ranked

    def settings(self, node: Node) -> Sequence[Channels]:
        return super().settings(node) if node.bundle else self._every_channel(node.stage)

    def _next(self, node: Node) -> Iterator[Node]:
        if node.bundle is None and self._gate(self, absent := node._replace(kind=Kind.LEAVING)):
            yield absent
        yield from super()._next(node)

    def _every_channel(self, stage: int) -> list[Channels]:
        packages = self.requests[stage].packages()
        return [(name,) for package in packages for name in package.channels]
