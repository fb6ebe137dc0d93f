"""The itineraries of a group as one problem, under the rules of its scope."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate

from msgspec import Struct

from constraints import Claim, Conflict, Constraint, Deadline, Dependency, Id, Picks
from variables.itineraries.stops import Drawback, Graph, Itinerary, Kind, Stop, predecessors
from variables.model.bundles import Bundle, Entry, Installed
from variables.planning.step_rules import StepRules, Without
from variables.solving.rules import Rules

Graphs = Mapping[Itinerary, Graph]


class _Cost(Struct, frozen=True):
    drawback: Drawback
    what: object


class _Course(StepRules):
    """An itinerary is a variable: it gets from its start to an end.

    One with an empty graph is left out of the question. ``ends`` has the last step of each
    stage. The rules bind only up to the stage ``through``.
    """

    def __init__(
        self, rules: Rules, graphs: Graphs, ends: Sequence[int], deadline: Deadline, through: int
    ) -> None:
        super().__init__(rules, ends[-1], deadline)
        self.graphs = graphs
        self._ends = ends
        self._bound = ends[through]
        self.entries: dict[Bundle, Entry] = {}
        """The one that stands for each bundle on a way."""
        self._own: dict[Itinerary, list[Entry]] = {}
        for itinerary, graph in graphs.items():
            bundles = dict.fromkeys(stop.bundle for stop in graph if stop.bundle)
            own = (self.entries.setdefault(b, itinerary.entries[b]) for b in bundles)
            self._own[itinerary] = list(own)
        self._owners = {itinerary.member.package: itinerary for itinerary in graphs}

    def cheapest(self) -> Picks | None:
        objectives = [
            lambda id, drawback=drawback: type(id) is _Cost and id.drawback is drawback
            for drawback in Drawback
        ]
        return self.problem.prefer_fewest(list(self.graphs), objectives)

    def _at(self, entries: Sequence[Entry], step: int) -> list[tuple[Entry, int]]:
        standing = filter(None, (self.entries.get(entry.bundle) for entry in entries))
        return [(entry, step) for entry in dict.fromkeys(standing)]

    def _one_of(self, candidates: Sequence[Entry], step: int) -> list[Id]:
        others = (e.bundle.package for e in candidates if e.bundle not in self.entries)
        owners = filter(None, map(self._owners.get, dict.fromkeys(others)))
        return [*self._at(candidates, step), *map(Without, owners)]

    def _stands(self, stop: Stop, step: int) -> Constraint:
        if stop.bundle is None:
            return Conflict(*((entry, step) for entry in self._own[stop.owner]))
        return Dependency((self.entries[stop.bundle], step))

    def _costs(self, stop: Stop) -> Iterator[Constraint]:
        return (Dependency(_Cost(*drawback)) for drawback in stop.owner.drawbacks(stop))


class Sketch(_Course):
    """The stops without their timing. Whatever it rules out is impossible, but not the reverse.

    A stage has two steps. The second is its end. In the first stands all that ever does during
    the stage, so needs have to be met there, but nothing clashes.
    """

    def __init__(self, rules: Rules, graphs: Graphs, deadline: Deadline, through: int = -1) -> None:
        stages = next(iter(graphs)).last + 1
        super().__init__(rules, graphs, range(2, 2 * stages + 1, 2), deadline, through)
        self._before = {itinerary: predecessors(graph) for itinerary, graph in graphs.items()}
        self._stops: defaultdict[tuple[Bundle | None, int], list[Stop]] = defaultdict(list)
        for stop in (stop for graph in graphs.values() for stop in graph if stop.kind is Kind.AT):
            self._stops[stop.bundle, stop.stage].append(stop)

    def can_stand(self, entry: Entry, stage: int) -> bool:
        return bool(self._stops[entry.bundle, stage])

    def _constraints(self, id: Id) -> Iterable[Constraint]:
        match id:
            case Stop():
                return self._stop(id)
            case (Entry() as entry, step):
                if step > self._bound:
                    return ()
                return self._during(entry, step) if step % 2 else self._rules_of(entry, step)
            case Itinerary() if self.graphs[id]:
                return [Dependency(id.start), Dependency(*filter(id.is_end, self.graphs[id]))]
            case Itinerary() | _Cost():
                return ()
        return super()._constraints(id)

    def _stop(self, stop: Stop) -> Iterator[Constraint]:
        itinerary = stop.owner
        if not itinerary.is_end(stop):
            yield Dependency(*self.graphs[itinerary][stop])
        yield Dependency(*self._before[itinerary].get(stop, [itinerary]))
        if stop.kind is Kind.LEAVING:
            yield self._stands(stop, self._ends[stop.stage])
        elif stop.bundle:
            yield self._stands(stop, self._ends[stop.stage] - 1)
        yield from self._costs(stop)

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


class Timetable(_Course):
    """The stops with their timing, in so many steps for each stage."""

    def __init__(
        self,
        rules: Rules,
        graphs: Graphs,
        steps: Sequence[int],
        deadline: Deadline,
        through: int = -1,
    ) -> None:
        super().__init__(rules, graphs, list(accumulate(steps)), deadline, through)
        self._to_go = {s: n for graph in graphs.values() for s, n in _moves_to_go(graph).items()}

    def way(self, itinerary: Itinerary, picks: Picks) -> list[tuple[Stop, int]]:
        """Each stop, with the step after which it is there. Waiting repeats a stop."""
        found = [(itinerary.start, 0)]
        while not itinerary.is_end(found[-1][0]):
            found.append(next(filter(picks.__contains__, self._options(*found[-1]))))
        return found

    def _constraints(self, id: Id) -> Iterable[Constraint]:
        match id:
            case (Stop() as stop, step):
                return self._stop(stop, step)
            case (Entry() as entry, step):
                return self._rules_of(entry, step) if step <= self._bound else ()
            case Itinerary():
                return [Dependency((id.start, 0))]
            case _Cost():
                return ()
        return super()._constraints(id)

    def _stop(self, stop: Stop, step: int) -> Iterator[Constraint]:
        if step and stop.kind is Kind.AT:
            yield self._stands(stop, step)
        if not stop.owner.is_end(stop):
            yield Dependency(*self._options(stop, step))
        yield from self._costs(stop)

    def _options(self, stop: Stop, step: int) -> list[tuple[Stop, int]]:
        """Only a move takes a step, and waiting."""
        onward = self.graphs[stop.owner][stop]
        options = [(other, step + (other.bundle is not stop.bundle)) for other in onward]
        if stop.kind is Kind.AT:
            options.append((stop, step + 1))
        return [option for option in options if self._is_in_time(*option)]

    def _is_in_time(self, stop: Stop, step: int) -> bool:
        end = self._ends[stop.stage]
        return step == end if stop.kind is Kind.LEAVING else step + self._to_go[stop] <= end


def _moves_to_go(graph: Graph) -> dict[Stop, int]:
    """From each stop to the end of its stage."""
    found: dict[Stop, int] = {}
    before = predecessors(graph)
    level, moves = [stop for stop in graph if stop.kind is Kind.LEAVING], 0
    while level:
        earlier: list[Stop] = []
        for stop in level:
            if stop not in found:
                found[stop] = moves
                for other in before.get(stop, ()):
                    if other.stage == stop.stage:
                        (level if other.bundle is stop.bundle else earlier).append(other)
        level, moves = earlier, moves + 1
    return found
