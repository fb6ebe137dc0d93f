"""``graph``: a package's upgrade graph, condensed so that it can be read."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple, Unpack

from pydantic import SkipValidation, field_serializer
from pydantic.alias_generators import to_camel

from resolver.api.inputs.cluster import Cluster
from resolver.common.errors import InputError
from resolver.common.options import Options, Settings
from resolver.common.phrases import did_you_mean, join_names, near_misses, version_of
from resolver.common.results import Judgement
from resolver.common.schedule import MOST, Part, raise_if_partial
from resolver.common.warnings import catalog_notes, warning
from resolver.explain.report.warnings import Shown
from resolver.kube.kinds.registry import for_planning, read
from variables.model.bundles import Bundle, Entry, Installed
from variables.model.catalog import Catalog, Channel, Package
from variables.model.moves import OneStep
from variables.model.scope import Scope
from variables.model.upgrade_graph import Edge, EdgeKind, PathsToHead, upgrade_graph
from variables.planning.group_plan import GroupPlan
from variables.planning.planner import plan_scope
from variables.solving.rules import Rules


class _PlannedPath(NamedTuple):
    installed: Bundle | None
    planned: Sequence[str]
    """The names of the bundles that the plan passes through."""

    @classmethod
    def of(cls, plan: GroupPlan, package: str) -> _PlannedPath | None:
        """The package's path in a plan. None if the package plays no part in it."""
        path = dict.fromkeys(e for one in plan.states for e in one if e.bundle.package == package)
        installed = next((e.bundle for e in path if isinstance(e, Installed)), None)
        planned = [entry.bundle.name for entry in path if not isinstance(entry, Installed)]
        return cls(installed, planned) if path else None

    def hops(self) -> list[tuple[str, str]]:
        return list(pairwise([self.installed.name if self.installed else "", *self.planned]))


_SHOWN_WHOLE = 20  # a channel with more entries than this is condensed
_SHORTEST_RUN = 3
_MOST_RANGE_EDGES = 4
_BY_NAME = (EdgeKind.REPLACES, EdgeKind.SKIPS)

_Run = list[Entry]


class DiagramNode(NamedTuple):
    label: str
    marks: tuple[str, ...]
    """Among head, installed, planned, skipped, deprecated, dead end and absent."""
    releases: int = 1
    skip_range: str = ""
    replaces: str = ""
    skips_replaced: bool = False
    """Whether the entry also skips what it replaces, which cuts off all that is below."""


class Arrow(NamedTuple):
    """An edge from an older node to its successor. Both are indexes into the diagram's nodes."""

    old: int
    new: int
    kind: EdgeKind
    planned: bool


class ChannelDiagram(NamedTuple):
    channel: str
    marks: tuple[str, ...]
    nodes: list[DiagramNode]
    """The highest version first."""
    edges: list[Arrow]


class _DiagramBuilder:
    def __init__(
        self, package: Package, channel: Channel, settings: Settings, paths: Sequence[_PlannedPath]
    ) -> None:
        self._package = package
        self._channel = channel
        self._is_declared = settings.successors == "legacy"
        self._graph = upgrade_graph(list(channel.entries.values()), settings.successors)
        self._installed = {path.installed.name: path.installed for path in paths if path.installed}
        self._planned = {name for path in paths for name in path.planned}
        self._path_ends = {path.planned[end] for path in paths if path.planned for end in (0, -1)}
        self._hops = {hop for path in paths for hop in path.hops()}
        self._dead_ends: set[str] = set()
        if self._is_declared and channel.chain:
            reaching_head = {bundle.name for bundle in PathsToHead(channel).bundles}
            self._dead_ends = channel.entries.keys() - reaching_head

    def diagram(self, title: str, condensed: bool) -> ChannelDiagram:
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
        return ChannelDiagram(title, tuple(filter(marks.get, marks)), nodes, self._arrows(runs))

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

    def _runs(self, entries: list[Entry]) -> list[_Run]:
        """Neighbours with the same marks, except for the ends of the channel and of each path."""
        ends = [entry.bundle.name for entry in entries if entry.channel]
        alone = {*ends[:3], *ends[-1:], *self._path_ends, *self._installed, *self._channel.heads}
        runs: list[_Run] = []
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

    def _node(self, run: _Run) -> DiagramNode:
        marks = [self._marks(entry) for entry in run]
        if len(run) > 1:
            tally = {mark: sum(mark in some for some in marks) for some in marks for mark in some}
            shared = tuple(mark if n == len(run) else f"{n} {mark}" for mark, n in tally.items())
            span = f"{version_of(run[-1].bundle)} to {version_of(run[0].bundle)}"
            return DiagramNode(span, shared, len(run))
        entry = run[0]
        if not self._is_declared:
            return DiagramNode(version_of(entry.bundle), marks[0])
        old = self._package.bundles.get(entry.replaces)
        replaces = version_of(old) if old else entry.replaces
        skips_it = entry.replaces in entry.skips
        return DiagramNode(
            version_of(entry.bundle), marks[0], 1, entry.skip_range, replaces, skips_it
        )

    def _arrows(self, runs: list[_Run]) -> list[Arrow]:
        """At most one arrow between two nodes, with the kind of their most specific edge."""
        place = {entry.bundle.name: index for index, run in enumerate(runs) for entry in run}
        edges = (edge for run in runs for e in run for edge in self._graph.edges_from(e.bundle))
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


class Drawing(Judgement):
    """What ``graph`` returns, for ``format_result`` to draw."""

    package: str
    diagrams: SkipValidation[list[ChannelDiagram]]

    @field_serializer("diagrams")
    def _with_keys(self, diagrams: list[ChannelDiagram]) -> list[dict[str, object]]:
        """A NamedTuple would become a list."""

        def keyed(part: DiagramNode | Arrow) -> dict[str, object]:
            return {to_camel(name): value for name, value in part._asdict().items()}

        return [
            one._asdict() | {"nodes": [*map(keyed, one.nodes)], "edges": [*map(keyed, one.edges)]}
            for one in diagrams
        ]


def graph(
    cluster: Cluster,
    package: str,
    *,
    channels: Collection[str] = (),
    condensed: bool = True,
    **options: Unpack[Options],
) -> Drawing:
    """Draw a package's channels, or only these, with the path that a plan would take.

    If ``condensed``, a run of like releases is one node. Raises InputError and Timeout.
    """
    context, name = cluster.with_catalogs_for(package).context(options), package
    packages, schedule = _find(context.catalogs.all, name, channels), context.schedule()

    def planned(scope: Scope) -> list[GroupPlan]:
        group = Rules.of(OneStep(scope)).groups.around(name)
        return plan_scope(scope.with_members(group), schedule.deadline)

    scopes = {scope: Part.of(scope) for scope in read(for_planning(context)).scopes}
    with schedule.deadline.share(MOST):
        by_scope = schedule.each("solving", scopes, planned)
    plans = [plan for some in by_scope.values() for plan in some]
    paths = [path for plan in plans if (path := _PlannedPath.of(plan, name))]

    def drawn(place: int) -> ChannelDiagram:
        package, channel = wanted[place]
        title = f"{channel.name} of {package.catalog}" if len(packages) > 1 else channel.name
        return _DiagramBuilder(package, channel, context.settings, paths).diagram(title, condensed)

    wanted = [
        (p, c) for p in packages for c in p.channels.values() if c.name in (channels or p.channels)
    ]
    parts = {n: Part(f"channel {c.name}", size=len(c.entries)) for n, (_, c) in enumerate(wanted)}
    diagrams = list(schedule.each("drawing", parts, drawn).values())
    holders = (catalog for catalog in context.catalogs.all if name in catalog.packages)
    notes = catalog_notes(text for catalog in holders for text in catalog.warnings)
    warnings = [*context.invocation.warnings, *notes]
    failed = (m for plan in plans for failure in plan.end.failures for m in failure.members)
    if refs := [member.ref for member in failed if member.package == name]:
        text = f"A request for {name} is in a conflict; `opresolve plan` explains it."
        warnings.append(warning("unchecked", text, *refs))
    fields = Shown(context, warnings).fields
    drawing = Drawing(package=name, diagrams=diagrams, unfinished=schedule.unfinished, **fields)
    return raise_if_partial(drawing, schedule.deadline)


def _find(catalogs: Sequence[Catalog], name: str, channels: Collection[str]) -> list[Package]:
    packages = [catalog.packages[name] for catalog in catalogs if name in catalog.packages]
    if not packages:
        hint = did_you_mean(near_misses(name, {known for c in catalogs for known in c.packages}))
        raise InputError(
            f"no catalog has the package {name}{hint if catalogs else '; give one with -c'}"
        )
    known = dict.fromkeys(channel for package in packages for channel in package.channels)
    if unknown := [channel for channel in channels if channel not in known]:
        raise InputError(f"{name} has no channel {unknown[0]}, only {join_names(known, most=20)}")
    return packages
