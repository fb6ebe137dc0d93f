"""The way with the fewest channel changes, and then the fewest moves."""

from __future__ import annotations

from collections.abc import Callable, Collection, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from constraints import Deadline, Picks
from variables.model.bundles import Bundle, Entry
from variables.model.candidates import InVersionOrder
from variables.model.requests import Request
from variables.planning.group_plan import GroupPlan, install_steps, without_early_installs
from variables.solving.rules import Rules
from variables.staged_planning.encodings import Subgraphs, TimedEncoding, UntimedEncoding
from variables.staged_planning.member_graphs import (
    Cost,
    Following,
    Kind,
    MemberGraph,
    Newcomer,
    Node,
    StageGate,
    leading_to_an_end,
)


class Hop(NamedTuple):
    """One move of one member."""

    old: Node
    new: Node
    entry: Entry
    step: int
    """The step of the move, counted from the start of the first stage."""


Ways = Mapping[MemberGraph, Sequence[tuple[Node, int]]]
"""For each member graph: the nodes of its way, each with the step that reaches it."""


def hops_of(way: Sequence[tuple[Node, int]]) -> Iterator[Hop]:
    old = way[0][0]
    for new, step in way:
        if new.bundle is not old.bundle:
            yield Hop(old, new, new.owner.arrival(old, new), step)
        if new.kind is not Kind.SWITCHING:
            old = new


def every_way(
    graphs: Collection[MemberGraph], through: Container[Bundle] | None = None
) -> Subgraphs:
    return {one: leading_to_an_end(one.explore(through=through)[0]) for one in graphs}


def fewest_switches_first(
    graphs: Callable[[bool], Collection[MemberGraph]], solve: Callable[[Subgraphs], Ways | None]
) -> Ways | None:
    """Solve with only the channel changes that each member needs by itself, and then with all.

    ``graphs`` is told whether it is the first try. That try has far less to search, and exists for
    the slower seeds of the benchmark row "plan_platform".
    """
    explored = {one: one.explore(fewest_switches=True) for one in graphs(True)}
    subgraphs = {one: leading_to_an_end(edges) for one, (edges, _) in explored.items()}
    if not all(subgraphs.values()):
        return None
    ways = solve(subgraphs)
    fewest = sum(changes for _, changes in explored.values())
    if ways and _switches(ways) == fewest and not _is_needlessly_unsupported(ways):
        return ways
    wider = every_way(graphs(False))
    return ways if wider == subgraphs else solve(wider)


def each_by_itself(rules: Rules, graphs: list[MemberGraph], deadline: Deadline) -> Ways | None:
    """Each member's own best way, if those fit together. Then nothing can be cheaper.

    This exists for the benchmark row "plan_platform".
    """
    return _packed(rules, {one: one.best_way for one in graphs}, deadline)


def in_any_number_of_steps(rules: Rules, subgraphs: Subgraphs, deadline: Deadline) -> Ways | None:
    """The cheapest untimed solution can nearly always be timed. If not, search with timing."""
    picks = UntimedEncoding(rules, subgraphs, deadline).cheapest()
    if picks is None:
        return None
    if ways := _packed(rules, _only(subgraphs, picks.keys()), deadline):
        return ways
    picks = longest(rules, subgraphs, deadline).cheapest()
    nodes = {pick[0] for pick in picks or () if type(pick) is tuple}
    return _packed(rules, _only(subgraphs, nodes), deadline) if picks else None


def longest(
    rules: Rules, subgraphs: Subgraphs, deadline: Deadline, through: int = -1
) -> TimedEncoding:
    """An encoding with enough steps for any plan: one for each move that could be made."""
    steps = [max(1, sum(counts)) for counts in _moves(subgraphs)]
    return TimedEncoding(rules, subgraphs, steps, deadline, through)


def _packed(rules: Rules, subgraphs: Subgraphs, deadline: Deadline) -> Ways | None:
    """Ways through the subgraphs, with each move as early as it can be."""
    moves, spare = _moves(subgraphs), 0
    if any(graph.start not in edges for graph, edges in subgraphs.items()):
        return None  # an untimed solution may go round a cycle of edges, and so get to no end
    while True:
        steps = [max(1, min(max(counts) + spare, sum(counts))) for counts in moves]
        encoding = TimedEncoding(rules, subgraphs, steps, deadline)
        ways = _ways(encoding, encoding.problem.prefer(list(subgraphs)))
        if ways or all(max(counts) + spare >= sum(counts) for counts in moves):
            return ways
        spare = 2 * spare + 1


def _moves(subgraphs: Subgraphs) -> list[list[int]]:
    """For each stage, the most moves that each member can make in it."""
    return [
        [len({n.bundle for n in edges if n.stage == stage}) - 1 for edges in subgraphs.values()]
        for stage in range(next(iter(subgraphs)).last + 1)
    ]


def _only(subgraphs: Subgraphs, nodes: Collection[object]) -> Subgraphs:
    return {
        graph: leading_to_an_end({node: edges[node] for node in edges if node in nodes})
        for graph, edges in subgraphs.items()
    }


def _ways(encoding: TimedEncoding, picks: Picks | None) -> Ways | None:
    return {one: encoding.way(one, picks) for one in encoding.subgraphs} if picks else None


def _switches(ways: Ways) -> int:
    return sum(node.kind is Kind.SWITCHING for way in ways.values() for node, _ in way)


def _is_needlessly_unsupported(ways: Ways) -> bool:
    """Whether a member could, by itself, end more stages on a supported version."""

    def stages(nodes: Iterable[Node]) -> int:
        return len({c for n in nodes for c in n.owner.costs(n) if c[0] is Cost.UNSUPPORTED})

    counts = {graph: stages(node for node, _ in way) for graph, way in ways.items()}
    return any(count and count > stages(graph.best_way) for graph, count in counts.items())


def _states(ways: Ways) -> list[list[Entry]]:
    """What is installed today, and after each step."""
    states: list[list[Entry]] = [[] for _ in range(max(w[-1][1] for w in ways.values()) + 1)]
    for graph, way in ways.items():
        hops = {hop.step: hop.entry for hop in hops_of(way)}
        entry: Entry | None = graph.member.installed
        for step, state in enumerate(states):
            if (entry := hops.get(step, entry)) and entry not in state:
                state.append(entry)
    return states


def with_late_installs(rules: Rules, ways: Ways) -> Ways:
    """The same ways, with each new dependency absent until its ``install_steps``."""
    new = {g.member.package: g for g in ways if isinstance(g, Newcomer) and ways[g][-1][0].bundle}
    if not new:
        return ways

    def is_on_offer(package: str, step: int) -> bool:
        graph = new[package]
        node = next(node for node, at in ways[graph] if at == step)
        return node in graph.onward(graph.start._replace(stage=node.stage))

    entries = {hop.entry for graph in new.values() for hop in hops_of(ways[graph])}
    found = dict(ways)
    for package, step in install_steps(rules, _states(ways), entries, is_on_offer).items():
        graph = new[package]
        found[graph] = [
            (graph.start._replace(stage=node.stage, kind=node.kind) if at < step else node, at)
            for node, at in ways[graph]
            if at >= step or node.kind is not Kind.SWITCHING
        ]
    return found


def with_fewest_switches(plan: GroupPlan) -> GroupPlan:
    """A plan to the same bundles in as many steps, with the fewest channel changes."""
    scope, end = plan.routes.scope, plan.end
    if not any(r.candidates.switch and r not in end.failed for r in scope.requests):
        return plan
    goals = plan.places[-1]

    def at_goal(graph: Following, node: Node) -> bool:
        request = graph.requests[0]
        goal, is_v1 = goals[request], isinstance(request.candidates, InVersionOrder)
        has_to_be_listed = is_v1 and request.candidates.switch and node.channels
        is_there = goal is not None and node.bundle is goal.bundle
        return is_there and (not has_to_be_listed or graph.lists(node))

    graphs = member_graphs_of(plan, at_goal, Following)
    if graphs is None:
        return plan
    rules, steps = end.rules.on_the_way(), [len(plan.states) - 1]

    def solve(subgraphs: Subgraphs) -> Ways | None:
        encoding = TimedEncoding(rules, subgraphs, steps, end.deadline)
        return _ways(encoding, encoding.cheapest())

    ways = fewest_switches_first(lambda _: graphs, solve)
    if ways is None:
        return plan
    ends = ((graph.member, way[-1][0]) for graph, way in ways.items())
    channels = {member.ref: end.channels for member, end in ends if isinstance(member, Request)}
    return without_early_installs(replace(plan, states=_states(ways), last_channels=channels))


def member_graphs_of(
    plan: GroupPlan, gate: StageGate, kind: type[Following]
) -> list[MemberGraph] | None:
    """A graph for each member and new dependency. None if one that follows no channel moves."""
    scope, first, last = plan.routes.scope, plan.places[0], plan.places[-1]
    found = [MemberGraph(orphan, 1) for orphan in scope.orphans]
    for request in last:
        if request not in scope.requests:
            found.append(Newcomer([request], [scope], gate))
        elif request not in plan.end.failed and request.candidates.catalogs:
            found.append(kind([request], [scope], gate))
        elif last[request] is not first[request]:
            return None
        elif request.installed:
            found.append(MemberGraph(request, 1))
    return found
