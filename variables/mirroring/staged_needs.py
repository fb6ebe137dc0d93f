"""What a platform upgrade needs of the mirrors of its versions."""

from __future__ import annotations

from collections.abc import Collection, Container, Hashable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from itertools import pairwise

from constraints import Deadline
from variables.mirroring.needs import Encoded, Needs, listings
from variables.model import paths
from variables.model.bundles import Bundle, Entry, Installed
from variables.model.catalog import packages_named
from variables.model.requests import Request
from variables.sources.platform import misfits
from variables.staged_planning.cheapest import hops_of
from variables.staged_planning.encodings import Subgraphs, UntimedEncoding
from variables.staged_planning.member_graphs import (
    Cost,
    Following,
    Kind,
    MemberGraph,
    Node,
    Subgraph,
    leading_to_an_end,
)
from variables.staged_planning.stages import StagedPlan


class StagedNeeds(Needs):
    """Any way to the plan's end will do, through the plan's channels and as well supported.

    The strict encoding has only the plan's own way.
    """

    is_strictness_exact = False

    def __init__(self, plan: StagedPlan, identified: Collection[Installed]) -> None:
        super().__init__(plan.stages.scopes, plan.outcome, identified)
        self.plan = plan
        self._ways = {g: list(dict.fromkeys(n for n, _ in way)) for g, way in plan.ways.items()}

    def ways(self, through: Container[Bundle] | None = None) -> Subgraphs | None:
        found = {graph: _like(graph, way, through) for graph, way in self._ways.items()}
        return found if all(found.values()) else None

    @cached_property
    def states(self) -> Sequence[Sequence[Sequence[Entry]]]:
        now: dict[MemberGraph, Entry] = {g: e for g in self._ways if (e := g.member.installed)}
        hops = sorted(
            (h for way in self.plan.ways.values() for h in hops_of(way)), key=lambda h: h.step
        )
        found = []
        for stage in range(len(self._scopes)):
            found.append([list(now.values())])
            for hop in (hop for hop in hops if hop.new.stage == stage):
                now[hop.new.owner] = hop.entry
                found[-1].append(list(now.values()))
        return found

    @cached_property
    def ends(self) -> set[Hashable]:
        """Each bundle, with its channel if the plan changes that."""
        last = (way[-1] for way in self._ways.values())
        return {
            (
                self.scope.namespace,
                n.bundle.name,
                n.channels != n.owner.start.channels and n.channels,
            )
            for n in last
            if n.bundle
        }

    def encoding(self, ways: Subgraphs, deadline: Deadline, *, is_strict: bool) -> Encoded:
        subgraphs = self._own if is_strict else ways
        before = {graph: paths.predecessors(edges) for graph, edges in subgraphs.items()}
        rules = UntimedEncoding(self.plan.rules, subgraphs, deadline)
        return Encoded(rules, lambda node: self._at(node, before[node.owner].get(node, ())))

    def always(self) -> Iterator[list[Entry]]:
        """What follows no channel can be installed again in the end. A failure gets no worse."""
        scopes = self._scopes
        described = (*self._identified, *self._coupled())
        yield from filter(None, (listings(entry, scopes[0]) for entry in described))
        staying = (g.member.installed for g in self._ways if not isinstance(g, Following))
        for bundle in (entry.bundle for entry in staying if entry):
            packages = packages_named(bundle.package, scopes[-1].catalogs)
            listed = [e for p in packages for e in p.by_version if e.bundle.name == bundle.name]
            yield from filter(None, [[entry for entry in listed if entry.channel]])
        failed = {m.ref for m in self.outcome.failed if isinstance(m, Request) and m.installed}
        for request in (r for scope in scopes for r in scope.requests if r.ref in failed):
            assert request.installed
            own = [e for channel in request.offer().channels for e in channel.chain]
            name = request.installed.bundle.name
            yield from filter(None, [sorted(own, key=lambda entry: entry.bundle.name != name)])

    def on_its_way(self) -> Iterator[Entry]:
        yield from (entries[0] for entries in self.always())
        for way in self._ways.values():
            yield from (found[0] for old, new in pairwise(way) if (found := self._at(new, [old])))

    def implied(self) -> Iterator[list[Entry]]:
        """An operator that is installed needs a channel at the end of each stage."""
        for graph in (g for g in self._ways if isinstance(g, Following) and g.start.bundle):
            for request in graph.requests:
                if entries := [e for one in request.packages() for e in one.channel_entries()]:
                    yield entries

    def preferred(self) -> Iterable[Bundle]:
        return (entry.bundle for entry in self.on_its_way())

    def _coupled(self) -> Iterator[Entry]:
        """What stays for now, with needs or APIs that matter. Only a catalog tells OLM v1's."""
        if self.scope.namespace is None:
            every = {entry.bundle for stage in self.states for state in stage for entry in state}
            wanted = {need.target() for bundle in every for need in bundle.requirements}
            for entry in (one for one in self.states[0][-1] if isinstance(one, Installed)):
                if entry.bundle.requirements or not wanted.isdisjoint(entry.bundle.apis):
                    yield entry

    @cached_property
    def _own(self) -> Subgraphs:
        return {
            graph: {old: [new] for old, new in pairwise(way)} | {way[-1]: []}
            for graph, way in self._ways.items()
        }

    def _at(self, node: Node, before: Iterable[Node]) -> list[Entry] | None:
        """A move needs its entry. The end of a stage needs its channel, and the last its bundle."""
        graph = node.owner
        if not isinstance(graph, Following) or not node.bundle or node.kind is Kind.SWITCHING:
            return None
        if node.kind is Kind.AT:
            movers = (old for old in before if old.bundle is not node.bundle)
            offered = (e for old in movers for e in graph.candidates(old, node.channels))
            return list(dict.fromkeys(e for e in offered if e.bundle is node.bundle)) or None
        channels = graph.offer(node.stage, node.channels).channels
        named = [e for channel in channels if (e := channel.entries.get(node.bundle.name))]
        if graph.is_end(node):
            return named
        others = [entry for channel in channels for entry in channel.chain if entry not in named]
        others.sort(key=partial(self._distance, node))
        return [*named, *others] or None

    def _distance(self, node: Node, entry: Entry) -> tuple[bool, bool]:
        """To keep a channel in being, a bundle of the plan is best, and then one that fits."""
        planned = {other.bundle.name for other in self._ways[node.owner] if other.bundle}
        platform = self._scopes[node.stage].platform
        return entry.bundle.name not in planned, any(misfits(entry.bundle, platform))


def _like(graph: MemberGraph, way: Sequence[Node], through: Container[Bundle] | None) -> Subgraph:
    """The ways to the same bundle in the same channel, the given one first."""
    own, channels = set(way), {node.channels for node in way}
    switches = any(node.kind is Kind.SWITCHING for node in way)
    unsupported = {cost for node in way for cost in _unsupported(node)}

    def is_allowed(node: Node) -> bool:
        if not graph.keeps_to(through, node):
            return False
        if node.kind is Kind.SWITCHING:
            return switches
        if graph.is_end(node):
            names = (one.bundle and one.bundle.name for one in (node, way[-1]))
            return len(set(names)) == 1 and node.channels == way[-1].channels
        return node.channels in channels and _unsupported(node) <= unsupported

    def onward(node: Node) -> list[Node]:
        return sorted(filter(is_allowed, graph.onward(node)), key=lambda other: other not in own)

    return leading_to_an_end({node: onward(node) for node in paths.explore([graph.start], onward)})


def _unsupported(node: Node) -> set[object]:
    return {what for cost, what in node.owner.costs(node) if cost is Cost.UNSUPPORTED}
