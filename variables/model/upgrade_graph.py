"""The upgrade graph: which entries one step can reach from a bundle, and the ways to a head."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Reversible, Sequence
from contextvars import ContextVar
from enum import StrEnum
from functools import cached_property
from itertools import accumulate
from operator import xor
from typing import Literal, NamedTuple

from constraints import check_share
from variables.model import paths
from variables.model.bundles import Bundle, Entry, Given, Installed
from variables.model.catalog import Channel
from variables.model.releases import places_of
from variables.versions.ranges import bits_in, parse_range, range_or_none
from variables.versions.semantic import UNKNOWN, Key, Version

SuccessorFunction = Callable[[Bundle, list[Bundle]], Iterable[Bundle]]
Successors = Literal["legacy", "semver"] | SuccessorFunction

Comparison = Callable[[Bundle, Bundle], int]
"""Negative, zero or positive as the first bundle is lower than, equal to or above the second."""


class EdgeKind(StrEnum):
    REPLACES = "replaces"
    SKIPS = "skips"
    SKIP_RANGE = "skipRange"
    HIGHER = "higher"
    """The entry succeeds every lower version."""
    NEWER = "newer"
    """The candidates have an order, and no edges of their own."""
    SEMVER = "semver"
    FUNCTION = "function"
    FORCED = "forced"


class Edge(NamedTuple):
    old: Bundle
    new: Entry
    kind: EdgeKind


def by_version(one: Bundle, other: Bundle) -> int:
    """OLM v0's comparison, which ignores releases."""
    return (one.version.key > other.version.key) - (one.version.key < other.version.key)


def by_release(one: Bundle, other: Bundle) -> int:
    """OLM v1's comparison: by version, and then by release."""
    return by_version(one, other) or (one.rank > other.rank) - (one.rank < other.rank)


def in_skip_range(old: Bundle, entry: Entry) -> bool:
    """As in OLM, a skipRange that does not parse counts as absent."""
    versions = range_or_none(entry.skip_range) if entry.skip_range else None
    return versions is not None and versions.contains(old.version)


class UpgradeGraph:
    """The edges that lead to some entries. Each subclass is one rule for what an edge is."""

    kind: EdgeKind
    """The kind of every edge, unless ``_kind`` is overridden."""

    def __init__(self, entries: Iterable[Entry], compare: Comparison = by_version) -> None:
        self._entries = [entry for entry in entries if not isinstance(entry, Installed)]
        self._compare = compare
        self._successors: dict[Bundle, list[Entry]] = {}

    def successors(self, old: Bundle) -> list[Entry]:
        """The entries that one step reaches from ``old``, in the order in which they were given."""
        found = self._successors.get(old)
        if found is None:
            check_share()
            found = self._successors[old] = self._find_successors(old)
        return found

    def edge(self, old: Bundle, new: Entry) -> Edge:
        """The edge to one of the successors of ``old``."""
        return Edge(old, new, self._kind(old, new))

    def edges_from(self, old: Bundle) -> list[Edge]:
        return [self.edge(old, new) for new in self.successors(old)]

    def explore(self, starts: Iterable[Entry]) -> dict[Entry, Entry | None]:
        """Every entry that edges lead to, with the one before it on a shortest path."""
        return paths.explore(starts, lambda entry: self.successors(entry.bundle))

    def _find_successors(self, old: Bundle) -> list[Entry]:
        raise NotImplementedError

    def _kind(self, old: Bundle, new: Entry) -> EdgeKind:
        return self.kind


_FEW = 16  # skipRanges, or questions about them; so few are not worth an index


class _SkipRanges:
    """For each version of some entries: those of a higher version whose skipRange has it.

    It exists for the benchmark row "mirror, 1,000 releases with a skipRange each".
    """

    def __init__(self, entries: Sequence[Entry]) -> None:
        ordered = sorted({entry.bundle.version for entry in entries} - {UNKNOWN})
        self.versions = {version: at for at, version in enumerate(ordered)}
        self._alike: defaultdict[Key, list[int]] = defaultdict(list)
        # An entry is one bit, which is flipped where one of its spans begins or ends.
        keys, flips = [version.key for version in ordered], [0] * (len(ordered) + 1)
        for place, entry in enumerate(entries):
            if entry.skip_range and (own := entry.bundle.version):
                self._alike[own.key].append(place)
                covered = bits_in(entry.skip_range, keys[: bisect_left(keys, own.key)])
                for edge in places_of(covered ^ covered << 1):
                    flips[edge] ^= 1 << place
        self._covering = list(accumulate(flips, xor))

    def around(self, version: Version) -> tuple[list[int], list[int]]:
        """Indexes into the entries: of those with an equal version, and of those that cover it."""
        covering = places_of(self._covering[self.versions[version]])
        return self._alike.get(version.key, []), list(covering)


class DeclaredEdges(UpgradeGraph):
    """``replaces``, ``skips`` and ``skipRange``. Only the first two can lead to a lower version.

    ``compare`` decides only between equal versions.
    """

    def __init__(self, entries: Iterable[Entry], compare: Comparison = by_version) -> None:
        super().__init__(entries, compare)
        # Indexes into the entries: by each bundle that they name, and those that cover versions.
        self._naming: dict[str, list[int]] = {}
        self._by_version: list[int] = []
        for place, entry in enumerate(self._entries):
            for name in (entry.replaces, *entry.skips):
                self._naming.setdefault(name, []).append(place)
            if entry.skip_range or isinstance(entry, Given):
                self._by_version.append(place)

    def naming(self, old: Bundle) -> list[Entry]:
        """The successors that replace or skip the bundle by name."""
        return self._at(self._naming.get(old.name, ()), old)

    def _find_successors(self, old: Bundle) -> list[Entry]:
        unsure, covering = self._by_version, list[int]()
        is_busy = min(len(self._successors), len(unsure)) > _FEW
        if is_busy and self._index and old.version in self._index.versions:
            unsure, covering = self._index.around(old.version)
        covering += (place for place in unsure if self._covers(self._entries[place], old))
        return self._at([*covering, *self._naming.get(old.name, ())], old)

    def _at(self, places: Iterable[int], old: Bundle) -> list[Entry]:
        found = map(self._entries.__getitem__, sorted(set(places)))
        return [entry for entry in found if entry.bundle.name != old.name]

    @cached_property
    def _index(self) -> _SkipRanges | None:
        is_plain = not any(isinstance(entry, Given) for entry in self._entries)
        return _SkipRanges(self._entries) if is_plain else None

    def leads_to_any(self, old: Bundle, targets: Reversible[Entry]) -> bool:
        """Whether one of the targets is a successor. The last target is tried first."""
        return any(new.names(old.name) or self._covers(new, old) for new in reversed(targets))

    def leading_to(self, target: Entry) -> dict[str, Entry]:
        """By name, the target and each entry from which edges lead to it."""
        found = {target.bundle.name: target}
        known = 0
        while known < len(found):
            known = len(found)
            for entry in self._entries:
                check_share()
                name = entry.bundle.name
                if name not in found and self.leads_to_any(entry.bundle, found.values()):
                    found[name] = entry
        return found

    def _covers(self, entry: Entry, old: Bundle) -> bool:
        follows_any = isinstance(entry, Given) and entry.follows_any
        if not (entry.skip_range or follows_any) or self._compare(entry.bundle, old) <= 0:
            return False
        return follows_any or in_skip_range(old, entry)

    def _kind(self, old: Bundle, new: Entry) -> EdgeKind:
        if new.replaces == old.name:
            return EdgeKind.REPLACES
        if old.name in new.skips:
            return EdgeKind.SKIPS
        return EdgeKind.SKIP_RANGE if new.skip_range else EdgeKind.HIGHER


class FunctionEdges(UpgradeGraph):
    """The edges of a successor function. One leads lower only if the entry names the bundle."""

    def __init__(
        self, entries: Iterable[Entry], compare: Comparison, function: SuccessorFunction
    ) -> None:
        super().__init__(entries, compare)
        self._function = function
        self.kind = EdgeKind.SEMVER if function is semver_successors else EdgeKind.FUNCTION

    def _find_successors(self, old: Bundle) -> list[Entry]:
        others = [entry for entry in self._entries if entry.bundle.name != old.name]
        token = _ASKING.set(self)
        try:
            chosen = set(self._function(old, list(dict.fromkeys(e.bundle for e in others))))
        finally:
            _ASKING.reset(token)
        return [
            entry
            for entry in others
            if entry.bundle in chosen
            and (entry.names(old.name) or self._compare(entry.bundle, old) >= 0)
        ]

    @cached_property
    def declared(self) -> DeclaredEdges:
        return DeclaredEdges(self._entries, self._compare)


_ASKING: ContextVar[FunctionEdges] = ContextVar("the graph whose function is being called")


class OrderEdges(UpgradeGraph):
    """An edge from each bundle to every one that compares higher."""

    kind = EdgeKind.NEWER

    def _find_successors(self, old: Bundle) -> list[Entry]:
        return [entry for entry in self._entries if self._compare(entry.bundle, old) > 0]


class ForcedEdges(UpgradeGraph):
    """An edge from each bundle to every other."""

    kind = EdgeKind.FORCED

    def _find_successors(self, old: Bundle) -> list[Entry]:
        return [entry for entry in self._entries if entry.bundle is not old]


def upgrade_graph(
    entries: Sequence[Entry], successors: Successors, compare: Comparison = by_version
) -> UpgradeGraph:
    """The graph that the option ``successors`` calls for."""
    if successors == "legacy":
        return DeclaredEdges(entries, compare)
    function = semver_successors if isinstance(successors, str) else successors
    return FunctionEdges(entries, compare, function)


def legacy_successors(installed: Bundle, candidates: Iterable[Bundle]) -> list[Bundle]:
    """The candidates that a ``replaces``, ``skips`` or ``skipRange`` leads to.

    Edges belong to channels, so it can be called only from within a successor function.
    """
    graph = _ASKING.get(None)
    if graph is None:
        raise RuntimeError("legacy_successors can be called only from a successor function")
    along_edges = {entry.bundle for entry in graph.declared.successors(installed)}
    return [bundle for bundle in candidates if bundle in along_edges]


def semver_successors(installed: Bundle, candidates: Iterable[Bundle]) -> list[Bundle]:
    """OLM v1's ForceSemverUpgradeConstraints: any higher version that semver calls compatible."""
    if not installed.version:
        return []
    compatible = parse_range(f"^{installed.version}, !={installed.version}", "request")
    return [bundle for bundle in candidates if compatible.contains(bundle.version)]


class PathsToHead:
    """The bundles from which a Subscription can get to a channel's head. There has to be one."""

    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        self.head = channel.chain[0].bundle
        self._graph = DeclaredEdges(channel.chain)

    def leads_from(self, bundle: Bundle) -> bool:
        return bundle.name in self._good or self._graph.leads_to_any(bundle, self._good.values())

    @cached_property
    def bundles(self) -> list[Bundle]:
        """The channel's bundles that have a way to the head, the lowest first."""
        listed = (entry.bundle for entry in self.channel.entries.values())
        return sorted(filter(self.leads_from, listed), key=lambda one: (one.rank, one.name))

    @cached_property
    def predecessors(self) -> list[list[int]]:
        """For each of the bundles, the indexes of the bundles from which one edge leads to it."""
        found: dict[Bundle, list[int]] = {bundle: [] for bundle in self.bundles}
        for place, bundle in enumerate(self.bundles):
            for entry in self.successors(bundle):
                found.get(entry.bundle, []).append(place)
        return list(found.values())

    def successors(self, bundle: Bundle) -> list[Entry]:
        return self._graph.successors(bundle)

    def explore(self, start: Bundle) -> dict[Entry, Entry | None]:
        return self._graph.explore([Entry(start)])

    @cached_property
    def _good(self) -> dict[str, Entry]:
        return self._graph.leading_to(self.channel.chain[0])
