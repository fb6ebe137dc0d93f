"""Consistent states from which coupled packages have no joint way to their heads.

In one step each package follows at most one edge, and every state has to be consistent. The
search goes backwards from the heads. A set of states is an integer with one bit for each.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, reduce
from itertools import combinations, permutations
from math import prod
from operator import or_
from typing import NamedTuple

from constraints import Deadline, check_share
from variables.model import paths
from variables.model.bundles import Bundle, Requirement
from variables.model.catalog import Catalog, Channel, Package
from variables.model.upgrade_graph import PathsToHead


class Couplings:
    """A need couples two packages if only one package can meet it. The first catalog counts."""

    def __init__(self, catalogs: Sequence[Catalog], leave_out: frozenset[str]) -> None:
        self._packages = {n: p for c in reversed(catalogs) for n, p in c.packages.items()}
        self._graph = cache(PathsToHead)
        self._needs: defaultdict[tuple[str, str], set[Requirement]] = defaultdict(set)
        for package in catalogs[0].packages.values():
            for need in package.requirements:
                check_share()
                providers = {
                    other.name
                    for catalog in catalogs
                    for other in catalog.holding(need.target())
                    if any(map(need.matches, other.bundles.values()))
                }
                pair = package.name, min(providers, default=package.name)
                if len(providers) == 1 and pair[0] != pair[1] and leave_out.isdisjoint(pair):
                    self._needs[pair].add(need)

    def needs(self, bundle: Bundle, other: str) -> list[Requirement]:
        """The bundle's requirements that only the package ``other`` can meet."""
        coupling = self._needs.get((bundle.package, other), ())
        return [need for need in bundle.requirements if need in coupling]

    def groups(self) -> Iterator[list[PathsToHead]]:
        """Each coupled pair, then each such triple, then each whole group.

        A channel is paired with the other packages' channels of its name, or else their default.
        """
        neighbours: defaultdict[str, set[str]] = defaultdict(set)
        for one, other in self._binding():
            neighbours[one].add(other)
            neighbours[other].add(one)
        seen = set()
        for names in sorted(set(_connected(neighbours)), key=lambda names: (len(names), names)):
            packages = [self._packages[name] for name in names]
            needy = (p for p in packages if any((p.name, name) in self._needs for name in names))
            for name in (name for package in needy for name in package.channels):
                channels = tuple(_channel(package, name) for package in packages)
                usable = [channel for channel in channels if channel and channel.chain]
                if len(usable) == len(channels) and channels not in seen:
                    seen.add(channels)
                    yield list(map(self._graph, usable))

    def _binding(self) -> Iterator[tuple[str, str]]:
        """The pairs in which some bundle of the provider fails a need."""
        for (name, other), needs in self._needs.items():
            bundles = self._packages[other].bundles.values()
            check_share()
            if not all(need.matches(bundle) for need in needs for bundle in bundles):
                yield name, other


def _channel(package: Package, name: str) -> Channel | None:
    return package.channels.get(name) or package.channels.get(package.default_channel)


def _connected(neighbours: Mapping[str, set[str]]) -> Iterator[tuple[str, ...]]:
    for name, near in neighbours.items():
        for others in (*combinations(near, 1), *combinations(near, 2)):
            yield tuple(sorted((name, *others)))
        yield tuple(sorted(paths.explore([name], neighbours.__getitem__)))


_MOST_STATES = 1 << 18  # for more than two packages


class Deadlock(NamedTuple):
    graphs: Sequence[PathsToHead]
    start: Sequence[Bundle]
    """The highest state that is stuck."""
    needs: Sequence[tuple[Bundle, Requirement]]
    """The needs that fail at the heads, or else those that bind at the start or one hop on."""
    heads_fit: bool


def deadlocks(couplings: Couplings, deadline: Deadline) -> Iterator[Deadlock]:
    """The deadlocks of each group, except a group that contains a deadlocked one."""
    stuck: list[set[PathsToHead]] = []
    for graphs in couplings.groups():
        deadline.check()
        is_large = len(graphs) > 2 and prod(len(one.bundles) for one in graphs) > _MOST_STATES
        if is_large or any(part <= set(graphs) for part in stuck):
            continue
        if start := _States(graphs, couplings).highest_stuck():
            stuck.append(set(graphs))
            yield _with_cause(graphs, start, couplings)


class _States:
    def __init__(self, graphs: Sequence[PathsToHead], couplings: Couplings) -> None:
        self._graphs = graphs
        sizes = [len(graph.bundles) for graph in graphs]
        self._strides = [prod(sizes[axis + 1 :]) for axis in range(len(sizes))]
        every = (1 << prod(sizes)) - 1
        # For each package, the states in which it is at its lowest bundle.
        self._floors = [
            self._where(axis, [at == 0 for at in range(n)]) for axis, n in enumerate(sizes)
        ]
        self._consistent = every
        for one, other in permutations(range(len(graphs)), 2):
            self._consistent &= ~self._unmet(one, other, couplings)

    def highest_stuck(self) -> list[Bundle]:
        """The highest consistent state with no way to the heads. Empty if there is none."""
        heads = sum(
            graph.bundles.index(graph.head) * stride
            for graph, stride in zip(self._graphs, self._strides, strict=True)
        )
        known, good = 0, self._consistent & 1 << heads
        while good not in (known, self._consistent):
            known = good
            for axis in range(len(self._graphs)):
                good = self._moving_alone(good, axis)
            for axis in range(len(self._graphs)):
                good |= self._one_edge_back(good, axis)
            good &= self._consistent
        stuck = self._consistent & ~good
        highest = stuck.bit_length() - 1
        return [
            graph.bundles[highest // stride % len(graph.bundles)]
            for graph, stride in zip(self._graphs, self._strides, strict=True)
            if stuck
        ]

    def _moving_alone(self, good: int, axis: int) -> int:
        """``good``, and the states that reach it while only this package moves.

        This saves rounds, and exists for the benchmark row "check community".
        """
        for place in reversed(range(len(self._graphs[axis].bundles))):
            good |= self._before(good, axis, place) & self._consistent
        return good

    def _one_edge_back(self, states: int, axis: int) -> int:
        places = range(len(self._graphs[axis].bundles))
        return reduce(or_, (self._before(states, axis, place) for place in places))

    def _before(self, states: int, axis: int, place: int) -> int:
        """The states that have this bundle, with the bundle replaced by each predecessor."""
        check_share()
        stride = self._strides[axis]
        others = states >> place * stride & self._floors[axis]
        predecessors = self._graphs[axis].predecessors[place]
        return reduce(or_, (others << before * stride for before in predecessors), 0)

    def _unmet(self, one: int, other: int, couplings: Couplings) -> int:
        """The states in which the bundle of ``other`` fails a need of the bundle of ``one``."""
        provider, found = self._graphs[other], 0
        failing: dict[Requirement, int] = {}
        for place, bundle in enumerate(self._graphs[one].bundles):
            for need in couplings.needs(bundle, provider.channel.package):
                if need not in failing:
                    failing[need] = self._where(
                        other, [not need.matches(b) for b in provider.bundles]
                    )
                found |= self._with(one, place) & failing[need]
        return found

    def _where(self, axis: int, is_chosen: Sequence[bool]) -> int:
        """The states in which one package is at any of the chosen bundles."""
        stride, times = self._strides[axis], prod(len(g.bundles) for g in self._graphs[:axis])
        return int("".join("01"[one] * stride for one in reversed(is_chosen)) * times, 2)

    def _with(self, axis: int, place: int) -> int:
        check_share()
        return self._floors[axis] << place * self._strides[axis]


def _with_cause(graphs: list[PathsToHead], start: list[Bundle], couplings: Couplings) -> Deadlock:
    unmet = [
        (one.head, need)
        for one, other in permutations(graphs, 2)
        for need in couplings.needs(one.head, other.channel.package)
        if not need.matches(other.head)
    ]
    near = [
        [bundle, *(entry.bundle for entry in graph.successors(bundle)[-1:])]
        for graph, bundle in zip(graphs, start, strict=True)
    ]
    binding = [
        (bundle, need)
        for ours, theirs in permutations(near, 2)
        for bundle in ours
        for need in couplings.needs(bundle, theirs[0].package)
        if not all(map(need.matches, theirs))
    ]
    return Deadlock(graphs, start, unmet or binding, heads_fit=not unmet)
