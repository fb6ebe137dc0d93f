"""What to draw: for each channel, nodes that stand for one release or a run of like ones."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from itertools import groupby
from typing import Literal, NamedTuple

from resolver.explain.phrases import version_of
from variables.bundles import Bundle, Entry
from variables.catalog import Channel, Package
from variables.sources.edges import in_skip_range

_SHOWN_WHOLE = 20  # a channel with more entries than this is condensed
_SHORTEST_RUN = 3
_MOST_RANGE_EDGES = 4


class Node(NamedTuple):
    label: str
    marks: tuple[str, ...]
    """Among head, installed, planned, skipped, deprecated and absent."""
    releases: int = 1
    skip_range: str = ""
    replaces: str = ""


class Edge(NamedTuple):
    """From the older node to the one that succeeds it, by their places in ``Picture.nodes``."""

    old: int
    new: int
    kind: Literal["replaces", "skips", "skipRange"]
    planned: bool


class Picture(NamedTuple):
    channel: str
    marks: tuple[str, ...]
    nodes: list[Node]
    """The highest version first."""
    edges: list[Edge]


class Way(NamedTuple):
    """An installed bundle and the bundles that its plan passes through."""

    installed: Bundle | None
    planned: Sequence[str]


def pictures(
    package: Package, channels: Collection[str], ways: Sequence[Way], whole: bool
) -> list[Picture]:
    chosen = (c for c in package.channels.values() if not channels or c.name in channels)
    return [_Painter(package, channel, ways).picture(whole) for channel in chosen]


class _Painter:
    def __init__(self, package: Package, channel: Channel, ways: Sequence[Way]) -> None:
        self._package = package
        self._channel = channel
        self._installed = {way.installed.name: way.installed for way in ways if way.installed}
        self._planned = {name for way in ways for name in way.planned}
        self._landmarks = {name for way in ways for name in (*way.planned[:1], *way.planned[-1:])}
        self._hops = {
            hop
            for way in ways
            for hop in zip(
                [way.installed.name if way.installed else "", *way.planned],
                way.planned,
                strict=False,
            )
        }

    def picture(self, whole: bool) -> Picture:
        channel, package = self._channel, self._package
        entries = sorted([*channel.entries.values(), *self._outsiders()], key=_rank, reverse=True)
        runs = (
            [[entry] for entry in entries]
            if whole or len(entries) <= _SHOWN_WHOLE
            else self._runs(entries)
        )
        marks = {
            "default": channel.name == package.default_channel,
            "deprecated": not package.deprecations.keys().isdisjoint(
                [("olm.channel", channel.name), ("olm.package", "")]
            ),
            "broken": channel.defect is not None,
        }
        nodes = [self._node(run) for run in runs]
        return Picture(channel.name, tuple(filter(marks.get, marks)), nodes, self._edges(runs))

    def _outsiders(self) -> Iterator[Entry]:
        """Bundles that are not in the channel, but that its edges start from."""
        entries = self._channel.entries
        names = {name for entry in entries.values() for name in (entry.replaces, *entry.skips)}
        names |= {
            n
            for n, b in self._installed.items()
            if any(in_skip_range(b, e) for e in entries.values())
        }
        for name in sorted(names - entries.keys() - {""}):
            known = self._installed.get(name) or self._package.bundles.get(name)
            yield Entry(known or Bundle(name, self._package.name))

    def _marks(self, entry: Entry) -> tuple[str, ...]:
        name, channel = entry.bundle.name, self._channel
        marks = {
            "head": name in channel.heads,
            "installed": name in self._installed,
            "planned": name in self._planned and name in channel.entries,
            "skipped": name in channel.skipped,
            "deprecated": entry.bundle.forbidden or self._package.deprecation(name) is not None,
            "absent": name not in channel.entries,
        }
        return tuple(filter(marks.get, marks))

    def _runs(self, entries: list[Entry]) -> list[list[Entry]]:
        """Neighbours with the same marks, except for the ends of the channel and of each way."""
        ends = [entry.bundle.name for entry in entries if entry.channel]
        alone = {*ends[:3], *ends[-1:], *self._landmarks, *self._installed, *self._channel.heads}

        runs: list[list[Entry]] = []
        # Where marks alternate, telling them all apart would condense nothing.
        for telling in ({"planned", "skipped", "deprecated", "absent"}, {"deprecated"}, set()):
            likeness = {
                e: e if e.bundle.name in alone else telling.intersection(self._marks(e))
                for e in entries
            }
            groups = [list(group) for _, group in groupby(entries, likeness.get)]
            runs = [
                r for g in groups for r in ([g] if len(g) >= _SHORTEST_RUN else [[e] for e in g])
            ]
            if len(runs) <= 2 * _SHOWN_WHOLE:
                break
        return runs

    def _node(self, run: list[Entry]) -> Node:
        marks = [self._marks(entry) for entry in run]
        if len(run) == 1:
            old = self._package.bundles.get(run[0].replaces)
            replaces = version_of(old) if old else run[0].replaces
            return Node(version_of(run[0].bundle), marks[0], 1, run[0].skip_range, replaces)
        tally = {mark: sum(mark in some for some in marks) for some in marks for mark in some}
        shared = tuple(mark if n == len(run) else f"{n} {mark}" for mark, n in tally.items())
        return Node(
            f"{version_of(run[-1].bundle)} to {version_of(run[0].bundle)}", shared, len(run)
        )

    def _edges(self, runs: list[list[Entry]]) -> list[Edge]:
        place = {entry.bundle.name: index for index, run in enumerate(runs) for entry in run}
        bundles = [entry.bundle for run in runs for entry in run]
        found: dict[tuple[int, int], Edge] = {}

        def link(old: str, new: str, kind: Literal["replaces", "skips", "skipRange"]) -> None:
            if old in place and place[old] != place[new]:
                edge = found.setdefault(
                    (place[old], place[new]), Edge(place[old], place[new], kind, False)
                )
                if (old, new) in self._hops:
                    found[edge.old, edge.new] = edge._replace(planned=True)

        entries = self._channel.entries
        for name, entry in entries.items():
            link(entry.replaces, name, "replaces")
        for name, entry in entries.items():
            for skipped in entry.skips:
                link(skipped, name, "skips")
        for name, entry in entries.items():
            if entry.skip_range:
                lower = [
                    b.name
                    for b in bundles
                    if b.version < entry.bundle.version and in_skip_range(b, entry)
                ]
                few = len({place[old] for old in lower}) <= _MOST_RANGE_EDGES
                shown = [] if len(runs[place[name]]) > 1 else lower if few else lower[-1:]
                for old in (*shown, *(old for old in lower if (old, name) in self._hops)):
                    link(old, name, "skipRange")
        return sorted(found.values())


def _rank(entry: Entry) -> tuple[object, ...]:
    return entry.bundle.rank, entry.bundle.name
