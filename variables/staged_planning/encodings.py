"""The member graphs of a group as one problem, under the rules of its scope."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, chain

from msgspec import Struct

from constraints import Claim, Conflict, Constraint, Deadline, Dependency, Id, Picks
from variables.model.bundles import Bundle, Entry, Installed
from variables.model.paths import predecessors
from variables.planning.step_rules import StepRules, Without
from variables.solving.rules import Rules
from variables.staged_planning.member_graphs import Cost, Kind, MemberGraph, Node, Subgraph

Subgraphs = Mapping[MemberGraph, Subgraph]


class _Incurred(Struct, frozen=True):
    """The variable that is true if the plan has this cost."""

    cost: Cost
    what: object


class _GraphEncoding(StepRules):
    """Each member graph is a variable, which implies a way from its start to an end.

    ``ends`` has the last step of each stage. The rules bind only up to the stage ``through``.
    """

    def __init__(
        self, rules: Rules, subgraphs: Subgraphs, ends: list[int], deadline: Deadline, through: int
    ) -> None:
        super().__init__(rules, ends[-1], deadline)
        self.subgraphs = subgraphs
        self._ends = ends
        self._bound = ends[through]
        self.entries: dict[Bundle, Entry] = {}
        """The entry that represents each bundle of the subgraphs."""
        self._own: dict[MemberGraph, list[Entry]] = {}
        for graph, edges in subgraphs.items():
            bundles = dict.fromkeys(node.bundle for node in edges if node.bundle)
            own = (self.entries.setdefault(b, graph.entries[b]) for b in bundles)
            self._own[graph] = list(own)
        self._owners = {graph.member.package: graph for graph in subgraphs}

    def cheapest(self) -> Picks | None:
        objectives = [lambda id, c=cost: type(id) is _Incurred and id.cost is c for cost in Cost]
        return self.problem.prefer_fewest(list(self.subgraphs), objectives)

    def _constraints(self, id: Id) -> Iterable[Constraint]:
        return () if type(id) is _Incurred else super()._constraints(id)

    def _at(self, entries: Sequence[Entry], step: int) -> list[tuple[Entry, int]]:
        known = filter(None, (self.entries.get(entry.bundle) for entry in entries))
        return [(entry, step) for entry in dict.fromkeys(known)]

    def _one_of(self, candidates: Sequence[Entry], step: int) -> list[Id]:
        others = (e.bundle.package for e in candidates if e.bundle not in self.entries)
        owners = filter(None, map(self._owners.get, dict.fromkeys(others)))
        return [*self._at(candidates, step), *map(Without, owners)]

    def _installs(self, node: Node, step: int) -> Constraint:
        if node.bundle is None:
            return Conflict(*((entry, step) for entry in self._own[node.owner]))
        return Dependency((self.entries[node.bundle], step))

    def _costs(self, node: Node) -> Iterator[Constraint]:
        return (Dependency(_Incurred(*cost)) for cost in node.owner.costs(node))


class UntimedEncoding(_GraphEncoding):
    """The nodes without their timing. What this rules out is impossible, but not the reverse.

    A stage has two steps. The first has every bundle that is installed at any time in the stage,
    so needs apply there, but uniqueness does not. The second is the state in which the stage ends.
    """

    def __init__(
        self, rules: Rules, subgraphs: Subgraphs, deadline: Deadline, through: int = -1
    ) -> None:
        stages = next(iter(subgraphs)).last + 1
        super().__init__(rules, subgraphs, [*range(2, 2 * stages + 1, 2)], deadline, through)
        self._before = {graph: predecessors(edges) for graph, edges in subgraphs.items()}
        self._nodes: defaultdict[tuple[Bundle | None, int], list[Node]] = defaultdict(list)
        for node in chain.from_iterable(subgraphs.values()):
            if node.kind is Kind.AT:
                self._nodes[node.bundle, node.stage].append(node)

    def is_possible(self, entry: Entry, stage: int) -> bool:
        return bool(self._nodes[entry.bundle, stage])

    def _constraints(self, id: Id) -> Iterable[Constraint]:
        match id:
            case Node():
                return self._node(id)
            case (Entry() as entry, step):
                if step > self._bound:
                    return ()
                return self._during(entry, step) if step % 2 else self._rules_of(entry, step)
            case MemberGraph():
                return [Dependency(id.start), Dependency(*filter(id.is_end, self.subgraphs[id]))]
        return super()._constraints(id)

    def _node(self, node: Node) -> Iterator[Constraint]:
        graph = node.owner
        if not graph.is_end(node):
            yield Dependency(*self.subgraphs[graph][node])
        yield Dependency(*self._before[graph].get(node, [graph]))
        if node.kind is Kind.LEAVING:
            yield self._installs(node, self._ends[node.stage])
        elif node.bundle:
            yield self._installs(node, self._ends[node.stage] - 1)
        yield from self._costs(node)

    def _during(self, entry: Entry, step: int) -> Iterator[Constraint]:
        owner = self._owners.get(entry.bundle.package)
        without = [Without(owner)] if owner else []
        yield Dependency(*self._nodes[entry.bundle, step // 2], *without)
        if step > 1 or not isinstance(entry, Installed):  # no rule binds today's state
            for constraint in self._rules.variable(entry).constraints:
                if not isinstance(constraint, Claim | Conflict):
                    yield self._copy(constraint, step)

    def _rules_of(self, entry: Entry, step: int) -> Iterator[Constraint]:
        return (self._copy(one, step) for one in self._rules.variable(entry).constraints)


class TimedEncoding(_GraphEncoding):
    """The nodes with their timing, in so many steps for each stage."""

    def __init__(
        self,
        rules: Rules,
        subgraphs: Subgraphs,
        steps: Sequence[int],
        deadline: Deadline,
        through: int = -1,
    ) -> None:
        super().__init__(rules, subgraphs, list(accumulate(steps)), deadline, through)
        self._to_go = {s: n for edges in subgraphs.values() for s, n in _moves_to_go(edges).items()}

    def way(self, graph: MemberGraph, picks: Picks) -> list[tuple[Node, int]]:
        """Each node, with the step after which the member is there. Waiting repeats a node."""
        found = [(graph.start, 0)]
        while not graph.is_end(found[-1][0]):
            found.append(next(filter(picks.__contains__, self._options(*found[-1]))))
        return found

    def _constraints(self, id: Id) -> Iterable[Constraint]:
        match id:
            case (Node() as node, step):
                return self._node(node, step)
            case (Entry() as entry, step):
                return self._rules_of(entry, step) if step <= self._bound else ()
            case MemberGraph():
                return [Dependency((id.start, 0))]
        return super()._constraints(id)

    def _node(self, node: Node, step: int) -> Iterator[Constraint]:
        if step and node.kind is Kind.AT:
            yield self._installs(node, step)
        if not node.owner.is_end(node):
            yield Dependency(*self._options(node, step))
        yield from self._costs(node)

    def _options(self, node: Node, step: int) -> list[tuple[Node, int]]:
        """The possible next nodes. A move or a wait takes one step, and anything else none."""
        onward = self.subgraphs[node.owner][node]
        options = [(other, step + (other.bundle is not node.bundle)) for other in onward]
        if node.kind is Kind.AT:
            options.append((node, step + 1))
        return [option for option in options if self._is_in_time(*option)]

    def _is_in_time(self, node: Node, step: int) -> bool:
        end = self._ends[node.stage]
        return step == end if node.kind is Kind.LEAVING else step + self._to_go[node] <= end


def _moves_to_go(edges: Subgraph) -> dict[Node, int]:
    """The fewest moves from each node to the end of its stage."""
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
