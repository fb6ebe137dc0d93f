"""The ways that one member can go by itself, as a graph of (stage, bundle, channel) nodes."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from enum import Enum, auto
from functools import cache, cached_property
from heapq import heappop, heappush
from itertools import count
from operator import add
from typing import NamedTuple

from msgspec.structs import replace

from constraints import check_share
from variables.model import paths
from variables.model.bundles import Bundle, Entry
from variables.model.candidates import FromCatalogs, InChannelOrder, Offer
from variables.model.facts import BlocksUpgrade, BundleFact, OutOfRange, Unlisted
from variables.model.lifecycles import Support
from variables.model.openshift_limits import blocking_limit
from variables.model.requests import Member, Request
from variables.model.scope import Scope, support_of
from variables.model.upgrade_graph import UpgradeGraph
from variables.sources.platform import misfits

Channels = tuple[str, ...]
"""What a request is set to follow. Empty means every channel."""


class Kind(Enum):
    AT = auto()
    SWITCHING = auto()
    """The channel is being changed. The next node says to which."""
    LEAVING = auto()
    """The stage ends with this node's bundle and channels."""


class Node(NamedTuple):
    owner: MemberGraph
    stage: int
    bundle: Bundle | None
    """None while nothing is installed."""
    channels: Channels = ()
    kind: Kind = Kind.AT


Subgraph = Mapping[Node, Sequence[Node]]
"""Part of a member graph: each node with its successors, the preferred first."""


class Cost(Enum):
    """What a plan minimises. Each cost outweighs all the later ones."""

    UNSUPPORTED = auto()
    """A stage ends on a version that is declared not to run on its OpenShift or the next."""
    SWITCH = auto()
    MOVE = auto()
    UNSUPPORTED_NOW = auto()
    """Of two versions that each lack one of those, the one for the stage's own OpenShift wins."""
    AVOIDED = auto()
    DEPRECATED = auto()
    NOT_DEFAULT = auto()


class MemberGraph:
    """A member that stays as it is, through so many stages. A subclass can move, or be blocked."""

    def __init__(self, member: Member, stages: int) -> None:
        self.member = member
        self.last = stages - 1
        self.entries: dict[Bundle, Entry] = {}
        """One entry for each bundle met so far. Any other of that bundle has the same rules."""
        installed = member.installed
        if installed:
            self.entries[installed.bundle] = installed
        self.start = Node(self, 0, installed.bundle if installed else None)
        self._onward: dict[Node, list[Node]] = {}

    def onward(self, node: Node) -> list[Node]:
        if node not in self._onward:
            check_share()
            if node.kind is not Kind.LEAVING:
                self._onward[node] = list(dict.fromkeys(self._next(node)))
            else:
                arrived = node._replace(stage=node.stage + 1, kind=Kind.AT)
                self._onward[node] = [] if self.is_end(node) else [arrived]
        return self._onward[node]

    def is_end(self, node: Node) -> bool:
        return node.kind is Kind.LEAVING and node.stage == self.last

    def keeps_to(self, bundles: Container[Bundle] | None, node: Node) -> bool:
        """Whether the node has one of the bundles, or needs none. None stands for all."""
        return bundles is None or node.bundle is self.start.bundle or node.bundle in bundles

    def explore(
        self, *, fewest_switches: bool = False, through: Container[Bundle] | None = None
    ) -> tuple[Subgraph, int]:
        """The nodes that can be reached, and the fewest channel changes to an end.

        If ``fewest_switches``, the nodes that take more changes than that are left out.
        """
        edges: dict[Node, list[Node]] = {}
        level, changes, has_end = [self.start], 0, False
        while level and not (fewest_switches and has_end):
            switches: list[Node] = []
            for node in level:
                if node not in edges:
                    edges[node] = [n for n in self.onward(node) if self.keeps_to(through, n)]
                    has_end |= self.is_end(node)
                    for other in edges[node]:
                        (switches if other.kind is Kind.SWITCHING else level).append(other)
            level, changes = switches, changes + (not has_end)
        return edges, changes

    @cached_property
    def best_way(self) -> Subgraph:
        """The way of the least cost, then the earliest moves. Empty if there is none."""
        order, before = count(), dict[Node, Node | None]()
        nothing = (0,) * (len(Cost) + 2)
        queue: list[tuple[tuple[int, ...], int, Node, Node | None]]
        queue = [(nothing, 0, self.start, None)]
        while queue:
            cost, _, node, previous = heappop(queue)
            if before.setdefault(node, previous) is not previous:
                continue
            if self.is_end(node):
                way: dict[Node, list[Node]] = {node: []}
                while previous:
                    way[previous], node, previous = [node], previous, before[previous]
                return way
            had = set(self.costs(node))
            for rank, other in enumerate(self.onward(node)):
                if other not in before:
                    new = [kind for kind, _ in set(self.costs(other)) - had]
                    step = (*map(new.count, Cost), *((node.stage, rank) if new else (0, 0)))
                    heappush(queue, (tuple(map(add, cost, step)), next(order) + 1, other, node))
        return {}

    def arrival(self, old: Node, new: Node) -> Entry:
        """The entry through which the member moves from one node to the next."""
        raise NotImplementedError

    def costs(self, node: Node) -> Iterator[tuple[Cost, object]]:
        """The node's costs, each with its object. A pair counts once in a whole plan."""
        return iter(())

    def _next(self, node: Node) -> Iterator[Node]:
        yield node._replace(kind=Kind.LEAVING)


def leading_to_an_end(edges: Subgraph) -> Subgraph:
    """The subgraph without the nodes from which no end can be reached."""
    ends = (node for node in edges if node.owner.is_end(node))
    useful = paths.explore(ends, paths.predecessors(edges).__getitem__)
    return {node: [n for n in edges[node] if n in useful] for node in edges if node in useful}


StageGate = Callable[["Following", Node], bool]
"""Whether a stage can end with this bundle, in these channels. The channels exist."""


class Following(MemberGraph):
    """A request that follows channels. ``requests`` and ``scopes`` have one item per stage."""

    def __init__(
        self, requests: Sequence[Request], scopes: Sequence[Scope], gate: StageGate
    ) -> None:
        super().__init__(requests[0], len(requests))
        self.requests = requests
        self.start = self.start._replace(channels=requests[0].candidates.channels)
        self.offer = cache(self._offer)
        self.choices = cache(self._choices)
        self._scopes = scopes
        self._gate = gate
        self._has_lifecycle = any(p.lifecycle.versions for r in requests for p in r.packages())
        self._graphs: dict[object, UpgradeGraph] = {}
        self._fits = cache(lambda stage, bundle: not any(misfits(bundle, scopes[stage].platform)))

    def successors(self, stage: int, channels: Channels, old: Bundle) -> Sequence[Entry]:
        """The successors of a bundle, best first, whether or not they fit the platform."""
        request = self.requests[stage]
        key = request.candidates.catalogs, channels, bool(request.fault)
        if key not in self._graphs:
            ranked = self.offer(stage, channels).ranked
            self._graphs[key] = request.graph(ranked, self._scopes[stage].successors)
        return [new for new in self._graphs[key].successors(old) if new.bundle.name != old.name]

    def candidates(self, node: Node, channels: Channels) -> Sequence[Entry]:
        """The entries that the request can move to from the node, or install there."""
        if node.bundle:
            return self.successors(node.stage, channels, node.bundle)
        return self.requests[node.stage].offer().ranked

    def arrival(self, old: Node, new: Node) -> Entry:
        return next(e for e in self.candidates(old, new.channels) if e.bundle is new.bundle)

    def lists(self, node: Node) -> bool:
        """Whether one of the node's channels lists its bundle."""
        offer, name = self.offer(node.stage, node.channels), node.bundle and node.bundle.name
        return any(name in channel.entries for channel in offer.channels)

    def costs(self, node: Node) -> Iterator[tuple[Cost, object]]:
        if node.kind is Kind.SWITCHING:
            yield Cost.SWITCH, node
        if node.bundle is None:
            return
        packages = self.requests[node.stage].packages()
        for stage, _ in (
            unsupported(self._scopes, self.requests, node) if self._has_lifecycle else ()
        ):
            yield Cost.UNSUPPORTED, (self, node.stage)
            if stage == node.stage:
                yield Cost.UNSUPPORTED_NOW, (self, stage)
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
        """The channels in which the request can go on from the node."""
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
        """The channels to change to: the default first, then those with the highest heads."""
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


def blocking(scopes: Sequence[Scope], stage: int, bundle: Bundle) -> BlocksUpgrade | None:
    scope, following = scopes[stage], scopes[stage + 1 :]
    if following and (limit := blocking_limit(bundle, scope.platform)):
        assert following[0].platform.openshift
        return BlocksUpgrade(limit.text, following[0].platform.openshift.text, limit.flaw)
    return None


def unsupported(
    scopes: Sequence[Scope], members: Sequence[Member], node: Node
) -> Iterator[tuple[int, Support]]:
    """If a stage ends at the node: which of it and the next its bundle is not declared to run on.

    ``members`` has one item per stage. For each OpenShift its own catalog is asked first, and then
    the others, the latest first.
    """
    if node.kind is not Kind.LEAVING or node.bundle is None:
        return
    for stage in range(node.stage, min(node.stage + 2, len(scopes))):
        asked = (stage, *reversed(range(len(scopes))))
        declared = (support_of(scopes[n], members[n], node.bundle) for n in asked)
        support = next((one for one in declared if one and one.openshift), None)
        openshift = scopes[stage].platform.openshift
        if support and openshift and support.rules_out(openshift.version):
            yield stage, support


def objection(scopes: Sequence[Scope], graph: MemberGraph, node: Node) -> BundleFact | None:
    """Why the stage of a platform upgrade cannot end at this node, if it cannot."""
    if node.bundle is None:
        return None
    if node.stage < graph.last or not isinstance(graph, Following):
        return blocking(scopes, node.stage, node.bundle)
    request = graph.requests[-1]
    if not request.in_range(node.bundle):
        return OutOfRange(str(request.range))
    if missed := request.missed_targets(node.bundle):
        return missed[0].fact
    return None if graph.lists(node) else Unlisted()


def can_end(scopes: Sequence[Scope], graph: MemberGraph, node: Node) -> bool:
    return objection(scopes, graph, node) is None


class Staying(MemberGraph):
    """A member that follows no channel, such as an orphan. It can still block an upgrade."""

    def __init__(self, member: Member, scopes: Sequence[Scope]) -> None:
        super().__init__(member, len(scopes))
        self._scopes = scopes

    def _next(self, node: Node) -> Iterator[Node]:
        return (other for other in super()._next(node) if can_end(self._scopes, self, other))
