"""The course with the fewest channel changes, and then the fewest moves."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from constraints import Deadline, Picks
from variables.itineraries.courses import Graphs, Sketch, Timetable
from variables.itineraries.stops import Itinerary, Kind, Stop, leading_to_an_end
from variables.model.bundles import Entry
from variables.solving.rules import Rules


class Hop(NamedTuple):
    """One move."""

    old: Stop
    new: Stop
    entry: Entry
    step: int
    """Counted from the start of the first stage."""


Ways = Mapping[Itinerary, Sequence[tuple[Stop, int]]]
"""For each itinerary, its stops and the steps after which it is there."""


def hops_of(way: Sequence[tuple[Stop, int]]) -> Iterator[Hop]:
    old = way[0][0]
    for new, step in way:
        if new.bundle is not old.bundle:
            yield Hop(old, new, new.owner.arrival(old, new), step)
        if new.kind is not Kind.SWITCHING:
            old = new


def every_way(itineraries: Collection[Itinerary], *, thrifty: bool = False) -> Graphs:
    return {one: leading_to_an_end(one.explore(thrifty=thrifty)[0]) for one in itineraries}


def thriftily(
    itineraries: Callable[[bool], Collection[Itinerary]], solve: Callable[[Graphs], Ways | None]
) -> Ways | None:
    """First with only the channel changes that each needs by itself, which is far less to search.

    ``itineraries`` is told whether it is that first try.
    """
    explored = {one: one.explore(thrifty=True) for one in itineraries(True)}
    graphs = {one: leading_to_an_end(graph) for one, (graph, _) in explored.items()}
    if not all(graphs.values()):
        return None
    ways = solve(graphs)
    if ways and _switches(ways) == sum(changes for _, changes in explored.values()):
        return ways
    wider = every_way(itineraries(False))
    return ways if wider == graphs else solve(wider)


def each_by_itself(
    rules: Rules, itineraries: Collection[Itinerary], deadline: Deadline
) -> Ways | None:
    """Their own best ways, if those fit together. Then nothing can be cheaper."""
    return _packed(rules, {one: one.best_way for one in itineraries}, deadline)


def in_any_number_of_steps(rules: Rules, graphs: Graphs, deadline: Deadline) -> Ways | None:
    """The cheapest sketch can nearly always be carried out. If not, timing has to be searched."""
    picks = Sketch(rules, graphs, deadline).cheapest()
    if picks is None:
        return None
    if ways := _packed(rules, _only(graphs, picks.keys()), deadline):
        return ways
    picks = longest(rules, graphs, deadline).cheapest()
    return _packed(rules, _only(graphs, _stops_in(picks)), deadline) if picks else None


def in_so_many_steps(rules: Rules, graphs: Graphs, steps: int, deadline: Deadline) -> Ways | None:
    timetable = Timetable(rules, graphs, [steps], deadline)
    return _ways(timetable, timetable.cheapest())


def longest(rules: Rules, graphs: Graphs, deadline: Deadline, through: int = -1) -> Timetable:
    """No course needs more steps, since in each something moves to a new bundle."""
    return Timetable(rules, graphs, [max(1, sum(n)) for n in _moves(graphs)], deadline, through)


def _packed(rules: Rules, graphs: Graphs, deadline: Deadline) -> Ways | None:
    """Each move as early as it can be."""
    moves, spare = _moves(graphs), 0
    if any(itinerary.start not in graph for itinerary, graph in graphs.items()):
        return None  # a sketch may go round a cycle of edges, and so get to no end
    while True:
        steps = [max(1, min(max(counts) + spare, sum(counts))) for counts in moves]
        timetable = Timetable(rules, graphs, steps, deadline)
        ways = _ways(timetable, timetable.problem.prefer(list(graphs)))
        if ways or all(max(counts) + spare >= sum(counts) for counts in moves):
            return ways
        spare = 2 * spare + 1


def _moves(graphs: Graphs) -> list[list[int]]:
    """For each stage, the most moves that each itinerary can make in it."""
    return [
        [len({s.bundle for s in graph if s.stage == stage}) - 1 for graph in graphs.values()]
        for stage in range(next(iter(graphs)).last + 1)
    ]


def _only(graphs: Graphs, stops: Collection[object]) -> Graphs:
    return {
        itinerary: leading_to_an_end({stop: graph[stop] for stop in graph if stop in stops})
        for itinerary, graph in graphs.items()
    }


def _stops_in(picks: Picks) -> set[object]:
    return {pick[0] for pick in picks if type(pick) is tuple}


def _ways(timetable: Timetable, picks: Picks | None) -> Ways | None:
    return {one: timetable.way(one, picks) for one in timetable.graphs} if picks else None


def _switches(ways: Ways) -> int:
    return sum(stop.kind is Kind.SWITCHING for way in ways.values() for stop, _ in way)
