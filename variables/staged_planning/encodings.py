"""The itineraries of a group as one problem, under the rules of its scope."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate

from msgspec import Struct

from constraints import Claim, Conflict, Constraint, Deadline, Dependency, Id, Picks
from variables.model.bundles import Bundle, Entry, Installed
from variables.planning.step_rules import StepRules, Without
from variables.solving.rules import Rules
from variables.staged_planning.member_graphs import (
    Cost,
    EdgeMap,
    Kind,
    MemberGraph,
    Node,
    predecessors,
)

EdgeMaps = Mapping[MemberGraph, EdgeMap]


class _Cost(Struct, frozen=True):
    drawback: Cost
    what: object


class _Encoding(StepRules):
    """An itinerary is a variable: it gets from its start to an end.

    One with an empty graph is left out of the question. ``ends`` has the last step of each
    stage. The rules bind only up to the stage ``through``.
    """

    def __init__(
        self,
        rules: Rules,
        edge_maps: EdgeMaps,
        ends: Sequence[int],
        deadline: Deadline,
        through: int,
    ) -> None:
        super().__init__(rules, ends[-1], deadline)
        self.edge_maps = edge_maps
        self._ends = ends
        self._bound = ends[through]
        self.entries: dict[Bundle, Entry] = {}
        """The one that stands for each bundle on a way."""
        self._own: dict[MemberGraph, list[Entry]] = {}
        for graph, edges in edge_maps.items():
            bundles = dict.fromkeys(node.bundle for node in edges if node.bundle)
            own = (self.entries.setdefault(b, graph.entries[b]) for b in bundles)
            self._own[graph] = list(own)
        self._owners = {graph.member.package: graph for graph in edge_maps}

    def cheapest(self) -> Picks | None:
        objectives = [
            lambda id, drawback=drawback: type(id) is _Cost and id.drawback is drawback
            for drawback in Cost
        ]
        return self.problem.prefer_fewest(list(self.edge_maps), objectives)

    def _at(self, entries: Sequence[Entry], step: int) -> list[tuple[Entry, int]]:
        standing = filter(None, (self.entries.get(entry.bundle) for entry in entries))
        return [(entry, step) for entry in dict.fromkeys(standing)]

    def _one_of(self, candidates: Sequence[Entry], step: int) -> list[Id]:
        others = (e.bundle.package for e in candidates if e.bundle not in self.entries)
        owners = filter(None, map(self._owners.get, dict.fromkeys(others)))
        return [*self._at(candidates, step), *map(Without, owners)]

    def _stands(self, node: Node, step: int) -> Constraint:
        if node.bundle is None:
            return Conflict(*((entry, step) for entry in self._own[node.owner]))
        return Dependency((self.entries[node.bundle], step))

    def _costs(self, node: Node) -> Iterator[Constraint]:
        return (Dependency(_Cost(*drawback)) for drawback in node.owner.drawbacks(node))


class UntimedEncoding(_Encoding):
    """The stops without their timing. Whatever it rules out is impossible, but not the reverse.

    A stage has two steps. The second is its end. In the first stands all that ever does during
    the stage, so needs have to be met there, but nothing clashes.
    """

    def __init__(
        self, rules: Rules, edge_maps: EdgeMaps, deadline: Deadline, through: int = -1
    ) -> None:
        stages = next(iter(edge_maps)).last + 1
        super().__init__(rules, edge_maps, range(2, 2 * stages + 1, 2), deadline, through)
        self._before = {graph: predecessors(edges) for graph, edges in edge_maps.items()}
        self._stops: defaultdict[tuple[Bundle | None, int], list[Node]] = defaultdict(list)
        for node in (
            node for edges in edge_maps.values() for node in edges if node.kind is Kind.AT
        ):
            self._stops[node.bundle, node.stage].append(node)

    def can_stand(self, entry: Entry, stage: int) -> bool:
        return bool(self._stops[entry.bundle, stage])

    def _constraints(self, id: Id) -> Iterable[Constraint]:
        match id:
            case Node():
                return self._stop(id)
            case (Entry() as entry, step):
                if step > self._bound:
                    return ()
                return self._during(entry, step) if step % 2 else self._rules_of(entry, step)
            case MemberGraph() if self.edge_maps[id]:
                return [Dependency(id.start), Dependency(*filter(id.is_end, self.edge_maps[id]))]
            case MemberGraph() | _Cost():
                return ()
        return super()._constraints(id)

    def _stop(self, node: Node) -> Iterator[Constraint]:
        graph = node.owner
        if not graph.is_end(node):
            yield Dependency(*self.edge_maps[graph][node])
        yield Dependency(*self._before[graph].get(node, [graph]))
        if node.kind is Kind.LEAVING:
            yield self._stands(node, self._ends[node.stage])
        elif node.bundle:
            yield self._stands(node, self._ends[node.stage] - 1)
        yield from self._costs(node)

    def _during(self, entry: Entry, step: int) -> Iterator[Constraint]:
        owner = self._owners.get(entry.bundle.package)
        yield Dependency(
            *self._stops[entry.bundle, step // 2], *([Without(owner)] if owner else [])
        )
        if step > 1 or not isinstance(entry, Installed):  # no rule binds today's state
            for constraint in self._rules.variable(entry).constraints:
                if not isinstance(constraint, Claim | Conflict):
                    yield self._copy(constraint, step)

    def _rules_of(self, entry: Entry, step: int) -> Iterator[Constraint]:
        return (self._copy(one, step) for one in self._rules.variable(entry).constraints)


class TimedEncoding(_Encoding):
    """The stops with their timing, in so many steps for each stage."""

    def __init__(
        self,
        rules: Rules,
        edge_maps: EdgeMaps,
        steps: Sequence[int],
        deadline: Deadline,
        through: int = -1,
    ) -> None:
        super().__init__(rules, edge_maps, list(accumulate(steps)), deadline, through)
        self._to_go = {s: n for edges in edge_maps.values() for s, n in _moves_to_go(edges).items()}

    def way(self, graph: MemberGraph, picks: Picks) -> list[tuple[Node, int]]:
        """Each stop, with the step after which it is there. Waiting repeats a stop."""
        found = [(graph.start, 0)]
        while not graph.is_end(found[-1][0]):
            found.append(next(filter(picks.__contains__, self._options(*found[-1]))))
        return found

    def _constraints(self, id: Id) -> Iterable[Constraint]:
        match id:
            case (Node() as node, step):
                return self._stop(node, step)
            case (Entry() as entry, step):
                return self._rules_of(entry, step) if step <= self._bound else ()
            case MemberGraph():
                return [Dependency((id.start, 0))]
            case _Cost():
                return ()
        return super()._constraints(id)

    def _stop(self, node: Node, step: int) -> Iterator[Constraint]:
        if step and node.kind is Kind.AT:
            yield self._stands(node, step)
        if not node.owner.is_end(node):
            yield Dependency(*self._options(node, step))
        yield from self._costs(node)

    def _options(self, node: Node, step: int) -> list[tuple[Node, int]]:
        """Only a move takes a step, and waiting."""
        onward = self.edge_maps[node.owner][node]
        options = [(other, step + (other.bundle is not node.bundle)) for other in onward]
        if node.kind is Kind.AT:
            options.append((node, step + 1))
        return [option for option in options if self._is_in_time(*option)]

    def _is_in_time(self, node: Node, step: int) -> bool:
        end = self._ends[node.stage]
        return step == end if node.kind is Kind.LEAVING else step + self._to_go[node] <= end


def _moves_to_go(edges: EdgeMap) -> dict[Node, int]:
    """From each stop to the end of its stage."""
    found: dict[Node, int] = {}
    before = predecessors(edges)
    level, moves = [node for node in edges if node.kind is Kind.LEAVING], 0
    while level:
        earlier: list[Node] = []
        for node in level:
            if node not in found:
                found[node] = moves
                for other in before.get(node, ()):
                    if other.stage == node.stage:
                        (level if other.bundle is node.bundle else earlier).append(other)
        level, moves = earlier, moves + 1
    return found
