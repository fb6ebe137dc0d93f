"""How many bundles any mirror has at least, found without a look at every way.

It exists for the benchmark rows "mirror, 1,000 releases with a skipRange each".
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Container, Iterator, Mapping
from functools import cache

from constraints import Constraint, Deadline, Dependency, Id, LazyProblem, Variable
from variables.mirroring.listings import KeptBundle, KeptEntry, OfAnEntry, PrunedChannel
from variables.mirroring.needs import Needs, channels_of
from variables.model.bundles import Bundle, Entry
from variables.staged_planning.encodings import Subgraphs
from variables.staged_planning.member_graphs import MemberGraph, Node, Subgraph


def fewest_bundles(
    ways: Mapping[Needs, Subgraphs],
    certain: Container[Bundle],
    deadline: Deadline,
    as_written: bool,
) -> int:
    """The ``ways`` tell only where each member ends. Every mirror has the ``certain`` bundles."""
    channels, listed = channels_of(ways), defaultdict[Bundle | None, list[Entry]](list)
    for entry in channels:
        listed[entry.bundle].append(entry)
    choices = [tuple(entries) for needs in ways for entries in (*needs.always(), *needs.implied())]
    for graph, way in (pair for own in ways.values() for pair in own.items()):
        for cut in _cuts(graph, way, certain):
            choices.append(tuple(entry for bundle in cut for entry in listed[bundle]))
    pruned = cache(lambda channel: PrunedChannel(channel, as_written=True))

    def constraints(id: Id) -> Iterator[Constraint]:
        if type(id) is tuple:
            yield Dependency(*map(KeptEntry, id))
        elif isinstance(id, OfAnEntry) and as_written:
            yield from pruned(channels[id.entry]).constraints(id)
        elif isinstance(id, OfAnEntry):
            yield Dependency(KeptBundle(id.entry.bundle))

    problem = LazyProblem(cache(lambda id: Variable(id, constraints(id))), deadline)
    picks = problem.prefer_fewest(choices, [lambda id: isinstance(id, KeptBundle)])
    return sum(isinstance(id, KeptBundle) for id in picks or ())


def _cuts(
    graph: MemberGraph, way: Subgraph, free: Container[Bundle]
) -> Iterator[list[Bundle | None]]:
    """Sets of bundles, the nearest first. Whatever ends as ``way`` does passes one of each."""
    goals = {node.bundle and node.bundle.name for node in way if graph.is_end(node)}
    seen, passed, level = set[Node](), set[Bundle | None](), deque([graph.start])
    while level:
        beyond: list[Node] = []
        while level:
            if (node := level.popleft()) in seen:
                continue
            if graph.is_end(node) and (node.bundle and node.bundle.name) in goals:
                return
            seen.add(node)
            for other in graph.onward(node):
                is_free = other.bundle in passed or graph.keeps_to(free, other)
                (level.appendleft if is_free else beyond.append)(other)
        yield (cut := list(dict.fromkeys(node.bundle for node in beyond)))
        passed.update(cut)
        level = deque(beyond)
