"""What to draw: for each channel, nodes that stand for one release or a run of like ones."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from resolver.common.options import Settings
from resolver.common.phrases import version_of
from variables.model.bundles import Bundle, Entry, Installed
from variables.model.catalog import Channel, Package
from variables.model.upgrade_graph import Edge, EdgeKind, PathsToHead, upgrade_graph
from variables.planning.group_plan import GroupPlan


class PlannedPath(NamedTuple):
    installed: Bundle | None
    planned: Sequence[str]
    """The names of the bundles that the plan passes through."""

    @classmethod
    def of(cls, plan: GroupPlan, package: str) -> PlannedPath | None:
        """None if the package plays no part in the plan."""
        stops = dict.fromkeys(
            e for state in plan.states for e in state if e.bundle.package == package
        )
        installed = next((e.bundle for e in stops if isinstance(e, Installed)), None)
        planned = [entry.bundle.name for entry in stops if not isinstance(entry, Installed)]
        return cls(installed, planned) if stops else None

    def hops(self) -> list[tuple[str, str]]:
        return list(pairwise([self.installed.name if self.installed else "", *self.planned]))


_SHOWN_WHOLE = 20  # a channel with more entries than this is condensed
_SHORTEST_RUN = 3
_MOST_RANGE_EDGES = 4
_BY_NAME = (EdgeKind.REPLACES, EdgeKind.SKIPS)

Run = list[Entry]


class Node(NamedTuple):
    label: str
    marks: tuple[str, ...]
    """Among head, installed, planned, skipped, deprecated, dead end and absent."""
    releases: int = 1
    skip_range: str = ""
    replaces: str = ""
    skips_replaced: bool = False
    """Whether it also skips what it replaces, which cuts off all that is below."""


class Arrow(NamedTuple):
    """From the older node to the one that succeeds it, by their places among the nodes."""

    old: int
    new: int
    kind: EdgeKind
    planned: bool


class ChannelDiagram(NamedTuple):
    channel: str
    marks: tuple[str, ...]
    nodes: list[Node]
    """The highest version first."""
    edges: list[Arrow]


class DiagramBuilder:
    def __init__(
        self,
        package: Package,
        channel: Channel,
        settings: Settings,
        paths: Sequence[PlannedPath],
    ) -> None:
        self._package = package
        self._channel = channel
        self._is_declared = settings.successors == "legacy"
        self._graph = upgrade_graph(list(channel.entries.values()), settings.successors)
        self._installed = {path.installed.name: path.installed for path in paths if path.installed}
        self._planned = {name for path in paths for name in path.planned}
        self._path_ends = {
            name for path in paths for name in (*path.planned[:1], *path.planned[-1:])
        }
        self._hops = {hop for path in paths for hop in path.hops()}
        self._dead_ends: set[str] = set()
        if self._is_declared and channel.chain:
            self._dead_ends = channel.entries.keys() - {
                b.name for b in PathsToHead(channel).bundles
            }

    def diagram(self, condensed: bool) -> ChannelDiagram:
        channel, package = self._channel, self._package
        entries = sorted([*channel.entries.values(), *self._outsiders()], key=_rank, reverse=True)
        runs = [[entry] for entry in entries]
        if condensed and len(entries) > _SHOWN_WHOLE:
            runs = self._runs(entries)
        deprecations = [("olm.channel", channel.name), ("olm.package", "")]
        marks = {
            "default": channel.name == package.default_channel,
            "deprecated": not package.deprecations.keys().isdisjoint(deprecations),
            "broken": channel.defect is not None,
        }
        nodes = [self._node(run) for run in runs]
        return ChannelDiagram(
            channel.name, tuple(filter(marks.get, marks)), nodes, self._arrows(runs)
        )

    def _outsiders(self) -> Iterator[Entry]:
        """Bundles that are not in the channel, but that its edges start from."""
        entries = self._channel.entries
        named = {name for entry in entries.values() for name in (entry.replaces, *entry.skips)}
        for name in sorted((named | self._installed.keys()) - entries.keys() - {""}):
            known = self._installed.get(name) or self._package.bundles.get(name)
            bundle = known or Bundle(name, self._package.name)
            if self._graph.edges_from(bundle):
                yield Entry(bundle)

    def _marks(self, entry: Entry) -> tuple[str, ...]:
        name, channel = entry.bundle.name, self._channel
        marks = {
            "head": name in channel.heads,
            "installed": name in self._installed,
            "planned": name in self._planned and name in channel.entries,
            "skipped": name in channel.skipped,
            "deprecated": entry.bundle.forbidden or self._package.deprecation(name) is not None,
            "dead end": name in self._dead_ends,
            "absent": name not in channel.entries,
        }
        return tuple(filter(marks.get, marks))

    def _runs(self, entries: list[Entry]) -> list[Run]:
        """Neighbours with the same marks, except for the ends of the channel and of each path."""
        ends = [entry.bundle.name for entry in entries if entry.channel]
        alone = {*ends[:3], *ends[-1:], *self._path_ends, *self._installed, *self._channel.heads}
        runs: list[Run] = []
        # Where marks alternate, telling them all apart would condense nothing.
        most = {"planned", "skipped", "deprecated", "dead end", "absent"}
        for told_apart in (most, {"deprecated"}, set()):
            likeness = {
                e: e if e.bundle.name in alone else told_apart.intersection(self._marks(e))
                for e in entries
            }
            runs = []
            for _, alike in groupby(entries, likeness.get):
                run = list(alike)
                runs += [run] if len(run) >= _SHORTEST_RUN else [[entry] for entry in run]
            if len(runs) <= 2 * _SHOWN_WHOLE:
                break
        return runs

    def _node(self, run: Run) -> Node:
        marks = [self._marks(entry) for entry in run]
        if len(run) > 1:
            tally = {mark: sum(mark in some for some in marks) for some in marks for mark in some}
            shared = tuple(mark if n == len(run) else f"{n} {mark}" for mark, n in tally.items())
            return Node(
                f"{version_of(run[-1].bundle)} to {version_of(run[0].bundle)}", shared, len(run)
            )
        entry = run[0]
        if not self._is_declared:
            return Node(version_of(entry.bundle), marks[0])
        old = self._package.bundles.get(entry.replaces)
        replaces = version_of(old) if old else entry.replaces
        skips_it = entry.replaces in entry.skips
        return Node(version_of(entry.bundle), marks[0], 1, entry.skip_range, replaces, skips_it)

    def _arrows(self, runs: list[Run]) -> list[Arrow]:
        """One between any two nodes. It has the kind of their most specific edge."""
        place = {entry.bundle.name: index for index, run in enumerate(runs) for entry in run}
        edges = (
            edge for run in runs for entry in run for edge in self._graph.edges_from(entry.bundle)
        )
        by_range: defaultdict[Entry, list[Edge]] = defaultdict(list)
        drawn = []
        for edge in edges:
            if edge.kind in _BY_NAME or (edge.old.name, edge.new.bundle.name) in self._hops:
                drawn.append(edge)
            if edge.kind not in _BY_NAME and len(runs[place[edge.new.bundle.name]]) == 1:
                by_range[edge.new].append(edge)
        for alike in by_range.values():
            are_few = len({place[edge.old.name] for edge in alike}) <= _MOST_RANGE_EDGES
            drawn += alike if are_few else alike[-1:]
        found: dict[tuple[int, int], Arrow] = {}
        for edge in sorted(drawn, key=lambda edge: list(EdgeKind).index(edge.kind)):
            old, new = place[edge.old.name], place[edge.new.bundle.name]
            arrow = found.setdefault((old, new), Arrow(old, new, edge.kind, planned=False))
            if (edge.old.name, edge.new.bundle.name) in self._hops:
                found[old, new] = arrow._replace(planned=True)
        return sorted(arrow for arrow in found.values() if arrow.old != arrow.new)


def _rank(entry: Entry) -> tuple[object, ...]:
    return entry.bundle.rank, entry.bundle.name
