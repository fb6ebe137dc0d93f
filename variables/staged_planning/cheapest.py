"""The way with the fewest channel changes, and then the fewest moves."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from constraints import Deadline, Picks
from variables.model.bundles import Entry
from variables.model.candidates import InVersionOrder
from variables.model.requests import Request
from variables.planning.group_plan import GroupPlan, install_steps, without_early_installs
from variables.solving.rules import Rules
from variables.staged_planning.encodings import EdgeMaps, TimedEncoding, UntimedEncoding
from variables.staged_planning.following import Following, Gate, Newcomer
from variables.staged_planning.member_graphs import Kind, MemberGraph, Node, leading_to_an_end


class Hop(NamedTuple):
    """One move."""

    old: Node
    new: Node
    entry: Entry
    step: int
    """Counted from the start of the first stage."""


Ways = Mapping[MemberGraph, Sequence[tuple[Node, int]]]
"""For each itinerary, its stops and the steps after which it is there."""


def hops_of(way: Sequence[tuple[Node, int]]) -> Iterator[Hop]:
    old = way[0][0]
    for new, step in way:
        if new.bundle is not old.bundle:
            yield Hop(old, new, new.owner.arrival(old, new), step)
        if new.kind is not Kind.SWITCHING:
            old = new


def every_way(graphs: Collection[MemberGraph], *, thrifty: bool = False) -> EdgeMaps:
    return {one: leading_to_an_end(one.explore(thrifty=thrifty)[0]) for one in graphs}


def fewest_switches_first(
    graphs: Callable[[bool], Collection[MemberGraph]], solve: Callable[[EdgeMaps], Ways | None]
) -> Ways | None:
    """First with only the channel changes that each needs by itself, which is far less to search.

    ``graphs`` is told whether it is that first try.
    """
    explored = {one: one.explore(thrifty=True) for one in graphs(True)}
    edge_maps = {one: leading_to_an_end(edges) for one, (edges, _) in explored.items()}
    if not all(edge_maps.values()):
        return None
    ways = solve(edge_maps)
    if ways and _switches(ways) == sum(changes for _, changes in explored.values()):
        return ways
    wider = every_way(graphs(False))
    return ways if wider == edge_maps else solve(wider)


def each_by_itself(
    rules: Rules, graphs: Collection[MemberGraph], deadline: Deadline
) -> Ways | None:
    """Their own best ways, if those fit together. Then nothing can be cheaper."""
    return _packed(rules, {one: one.best_way for one in graphs}, deadline)


def in_any_number_of_steps(rules: Rules, edge_maps: EdgeMaps, deadline: Deadline) -> Ways | None:
    """The cheapest sketch can nearly always be carried out. If not, timing has to be searched."""
    picks = UntimedEncoding(rules, edge_maps, deadline).cheapest()
    if picks is None:
        return None
    if ways := _packed(rules, _only(edge_maps, picks.keys()), deadline):
        return ways
    picks = longest(rules, edge_maps, deadline).cheapest()
    return _packed(rules, _only(edge_maps, _stops_in(picks)), deadline) if picks else None


def in_so_many_steps(
    rules: Rules, edge_maps: EdgeMaps, steps: int, deadline: Deadline
) -> Ways | None:
    timetable = TimedEncoding(rules, edge_maps, [steps], deadline)
    return _ways(timetable, timetable.cheapest())


def longest(
    rules: Rules, edge_maps: EdgeMaps, deadline: Deadline, through: int = -1
) -> TimedEncoding:
    """No course needs more steps, since in each something moves to a new bundle."""
    return TimedEncoding(
        rules, edge_maps, [max(1, sum(n)) for n in _moves(edge_maps)], deadline, through
    )


def _packed(rules: Rules, edge_maps: EdgeMaps, deadline: Deadline) -> Ways | None:
    """Each move as early as it can be."""
    moves, spare = _moves(edge_maps), 0
    if any(graph.start not in edges for graph, edges in edge_maps.items()):
        return None  # a sketch may go round a cycle of edges, and so get to no end
    while True:
        steps = [max(1, min(max(counts) + spare, sum(counts))) for counts in moves]
        timetable = TimedEncoding(rules, edge_maps, steps, deadline)
        ways = _ways(timetable, timetable.problem.prefer(list(edge_maps)))
        if ways or all(max(counts) + spare >= sum(counts) for counts in moves):
            return ways
        spare = 2 * spare + 1


def _moves(edge_maps: EdgeMaps) -> list[list[int]]:
    """For each stage, the most moves that each itinerary can make in it."""
    return [
        [len({s.bundle for s in edges if s.stage == stage}) - 1 for edges in edge_maps.values()]
        for stage in range(next(iter(edge_maps)).last + 1)
    ]


def _only(edge_maps: EdgeMaps, nodes: Collection[object]) -> EdgeMaps:
    return {
        graph: leading_to_an_end({node: edges[node] for node in edges if node in nodes})
        for graph, edges in edge_maps.items()
    }


def _stops_in(picks: Picks) -> set[object]:
    return {pick[0] for pick in picks if type(pick) is tuple}


def _ways(timetable: TimedEncoding, picks: Picks | None) -> Ways | None:
    return {one: timetable.way(one, picks) for one in timetable.edge_maps} if picks else None


def _switches(ways: Ways) -> int:
    return sum(node.kind is Kind.SWITCHING for way in ways.values() for node, _ in way)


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
    scope, end = plan.routes.scope, plan.end
    if not any(
        request.candidates.switch and request not in end.failed for request in scope.requests
    ):
        return plan
    goals = plan.places[-1]

    def at_goal(graph: Following, node: Node) -> bool:
        request = graph.requests[0]
        goal, is_v1 = goals[request], isinstance(request.candidates, InVersionOrder)
        has_to_be_listed = is_v1 and request.candidates.switch and node.channels
        is_there = goal is not None and node.bundle is goal.bundle
        return is_there and (not has_to_be_listed or graph.lists(node))

    graphs = itineraries_of(plan, at_goal, Following)
    if graphs is None:
        return plan
    steps = len(plan.states) - 1
    solve = partial(in_so_many_steps, end.rules.on_the_way(), steps=steps, deadline=end.deadline)
    ways = fewest_switches_first(lambda _: graphs, solve)
    if ways is None:
        return plan
    states = _states(ways)
    ends = ((graph.member, way[-1][0]) for graph, way in ways.items())
    channels = {member.ref: end.channels for member, end in ends if isinstance(member, Request)}
    return without_early_installs(replace(plan, states=states, last_channels=channels))


def itineraries_of(plan: GroupPlan, gate: Gate, kind: type[Following]) -> list[MemberGraph] | None:
    """For all that stands in the end. None if a request moves that follows no channel."""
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
