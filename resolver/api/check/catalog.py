"""The checks of one catalog: whether each entry can be installed, and has a way to its head."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from constraints import Deadline
from resolver.api.check.olm_v1 import V1Check
from resolver.common import phrases
from resolver.common.phrases import escape_controls, join_names, title, version_of
from resolver.common.results import Finding, Report
from resolver.common.schedule import Part, Schedule
from resolver.common.warnings import CodedWarning, catalog_notes, warning, warning_fields
from resolver.explain.conflicts.fact_sentences import broken_channel
from resolver.explain.conflicts.messages import tree
from resolver.explain.conflicts.narrator import narrate
from resolver.explain.conflicts.outcomes import would_lead_on
from resolver.explain.conflicts.statements import AboutBundles, Line
from resolver.explain.findings import (
    bad_ranges,
    changed,
    finding,
    invalid,
    invalid_besides_edges,
    located,
    of_flaw,
    unusable_bundles,
)
from variables.model import paths
from variables.model.bundles import Bundle, Entry
from variables.model.catalog import Catalog, Channel, Package, PrioritizedCatalog
from variables.model.moves import OneStep
from variables.model.scope import Scope
from variables.model.upgrade_graph import DeclaredEdges, PathsToHead
from variables.planning.deadlocks import Couplings, Deadlock, deadlocks
from variables.solving.rules import Rules
from variables.solving.solution import Obstacles, Solution


def deadlocked(catalogs: Sequence[Catalog], deadline: Deadline) -> Iterator[Finding]:
    """One finding for each package of the first catalog that is in a deadlock."""
    uncertain = frozenset(name for c in catalogs for name in (*c.guessed, *c.sketched))
    for deadlock in deadlocks(Couplings(catalogs, uncertain), deadline):
        message = _sentence(deadlock)
        for graph, bundle in zip(deadlock.graphs, deadlock.start, strict=True):
            if bundle.package in catalogs[0].packages:
                yield finding("deadlock", bundle.package, graph.channel.name, bundle.name, message)


def _sentence(deadlock: Deadlock) -> str:
    heads = join_names(title(one.head) for one in deadlock.graphs)
    causes = (f"{title(bundle)} needs {phrases.needs(need)}" for bundle, need in deadlock.needs)
    because = join_names(causes, most=4)
    if not deadlock.heads_fit:
        return f"the heads, {heads}, cannot be installed together: {because}"
    start = join_names(map(title, deadlock.start))
    return f"from {start}, no joint way leads to the heads, {heads}: {because}".removesuffix(": ")


class _FreshInstalls:
    def __init__(self, catalogs: Sequence[Catalog], deadline: Deadline) -> None:
        namespace = Scope("default", catalogs=tuple(map(PrioritizedCatalog, catalogs)))
        rules = Rules.of(OneStep(namespace, whole_channels=True))
        self._empty = Obstacles(Solution(rules, deadline, {}, (), ()))
        source = "these catalogs" if len(catalogs) > 1 else "this catalog alone"
        self._headline = f"it cannot be installed from {source}:"

    def impossible(self, package: Package) -> Iterator[Finding]:
        """A Subscription with a startingCSV has that one candidate, so ask for the entry itself."""
        problem = self._empty.solution.problem()
        for channel in package.channels.values():
            for name, entry in channel.entries.items():
                if not problem.satisfiable([entry]) and (cause := self._empty.beside((), [entry])):
                    lines = [_without_version(line, name) for line in narrate(cause)]
                    message = tree(self._headline, lines)
                    yield finding("not-installable", package.name, channel.name, name, message)


def _without_version(line: Line, bundle: str) -> Line:
    """The finding names the entry. Leaving its version out lets like causes read alike."""
    depth, statement = line
    if depth == 0 and isinstance(statement, AboutBundles) and statement.bundles == (bundle,):
        return Line(0, replace(statement, versions=()))
    return line


def dead_ends(package: Package, deadline: Deadline) -> Iterator[Finding]:
    for channel in package.channels.values():
        if channel.chain:
            ways = _WaysToHead(channel, deadline)
            for name, entry in channel.entries.items():
                if not ways.leads_from(entry.bundle):
                    message = ways.why_not(entry.bundle)
                    yield finding("dead-end", package.name, channel.name, name, message)


def downgrade_edges(package: Package) -> Iterator[Finding]:
    for channel in package.channels.values():
        for name, entry in channel.entries.items():
            named = (package.bundles.get(other) for other in (entry.replaces, *entry.skips))
            version = entry.bundle.version
            higher = sorted({b.name for b in named if b and version and b.version > version})
            if higher:
                verb = "replaces" if higher == [entry.replaces] else "skips"
                message = f"it {verb} {join_names(higher)}, which is higher: a downgrade"
                yield finding("downgrade-edge", package.name, channel.name, name, message)


def stranded(old: Package, catalog: Catalog, deadline: Deadline) -> Iterator[Finding]:
    """The entries of the older catalog that had a way to the head, and have none in this one."""
    new = catalog.packages.get(old.name)
    for key, before in old.channels.items():
        if not before.chain:
            continue
        channel = new.channels.get(key) if new else None
        earlier = _WaysToHead(before, deadline)
        ways = _WaysToHead(channel, deadline) if channel and channel.chain else None
        had_a_way = [e for e in before.entries.values() if earlier.leads_from(e.bundle)]
        if not ways:
            gone = _why_gone(new, channel, before)
            yield from (finding("stranded", old.name, key, e.bundle.name, gone) for e in had_a_way)
        else:
            yield from _cut_off(
                [e for e in had_a_way if not ways.leads_from(e.bundle)], before, ways
            )


def _cut_off(entries: Sequence[Entry], old: Channel, ways: _WaysToHead) -> Iterator[Finding]:
    """Each entry gets its own advice. Those below the head share a summary with advice for all."""
    edges = DeclaredEdges(old.chain)
    below = (e for e in entries if not (e.bundle.version and e.bundle.rank >= ways.head.rank))
    missing = {entry: _missing_on_the_way(entry, edges, ways) for entry in below}
    summary = f"no way leads to the head, {version_of(ways.head)}; a skipRange on "
    summary += f"{ways.channel.head} that covers them would fix this"
    if all(missing.values()):
        needed = {bundle for some in missing.values() for bundle in some}
        spans = phrases.spans_of(needed, (entry.bundle for entry in old.chain))
        summary += f", as would restoring {phrases.versions(spans)}"
    for entry in entries:
        if entry not in missing:
            way = [entry, *paths.path_to([old.chain[0]], edges.explore([entry]))]
            advice = _advice_after_rollback(way, ways.channel)
        elif names := [bundle.name for bundle in missing[entry]]:
            advice = f"; restoring {join_names(names, most=12)} would fix this"
        else:
            advice = f"; a skips or skipRange on {ways.channel.head} that covers it would fix this"
        message = ways.why_not(entry.bundle) + advice
        found = finding("stranded", old.package, old.name, entry.bundle.name, message)
        shared = escape_controls(summary) if entry in missing else ""
        yield found.model_copy(update={"summary": shared})


def _why_gone(package: Package | None, channel: Channel | None, before: Channel) -> str:
    if channel and channel.defect:
        return broken_channel(channel.defect)
    head = f", with its head {before.head},"
    if package is None:
        return f"the package is gone; restoring channel {before.name}{head} would fix this"
    left = join_names(package.channels) or "none"
    return f"the channel is gone, leaving {left}; restoring it{head} would fix this"


def _missing_on_the_way(entry: Entry, old: DeclaredEdges, ways: _WaysToHead) -> list[Bundle]:
    """The bundles that the channel has lost, of the entry's old way to one that still leads on."""
    before = old.explore([entry])
    onward = (e for e in before if e is not entry and ways.leads_from(e.bundle))
    hops = paths.path_to(onward, before)
    return [hop.bundle for hop in hops if hop.bundle.name not in ways.channel.entries]


def _advice_after_rollback(old_way: Sequence[Entry], channel: Channel) -> str:
    """An edge to the new head would be a downgrade, so none is advised."""
    missing = [hop.bundle.name for hop in old_way if hop.bundle.name not in channel.entries]
    restore = f"restore {join_names(missing, most=12)}, or " if missing else ""
    return f", which is not higher; {restore}publish a higher version that replaces it"


class _WaysToHead(PathsToHead):
    """Paths that check the deadline, and that can say why a bundle has no way to the head."""

    def __init__(self, channel: Channel, deadline: Deadline) -> None:
        super().__init__(channel)
        self._deadline = deadline

    def leads_from(self, bundle: Bundle) -> bool:
        self._deadline.check()
        return super().leads_from(bundle)

    def why_not(self, bundle: Bundle) -> str:
        """Follow the edges as far as they go, and say what stops them."""
        channel = self.channel
        reached = self.explore(bundle)
        last = max(reached, key=lambda entry: entry.bundle.rank).bundle
        text = f"no way leads to the head, {version_of(self.head)}"
        for entry in DeclaredEdges(channel.entries.values()).successors(last):
            if entry not in channel.chain:
                return f"{text}: {would_lead_on(channel, entry)}"
        return text if last is bundle else f"{text}: the edges end at {version_of(last)}"


class CatalogCheck(NamedTuple):
    catalog: Catalog
    v1: V1Check
    against: Catalog | None = None
    others: Sequence[Catalog] = ()
    """Further catalogs that dependencies may come from."""
    packages: Collection[str] | None = None
    """The packages to check. None means all."""
    added: Collection[str] | None = None
    """With ``--add``: the bundles that OLM v1 judges, in place of the heads."""

    def report(self, schedule: Schedule) -> Report:
        """If the time runs out, the report has the findings so far."""
        catalog, catalogs = self.catalog, [self.catalog, *self.others]
        found = [located(of_flaw(flaw), catalog, flaw.place) for flaw in catalog.flaws]
        installs = _FreshInstalls(catalogs, schedule.deadline)

        def check(name: str | None) -> None:
            if name is None:
                found.extend(deadlocked(catalogs, schedule.deadline))
                return
            if package := catalog.packages.get(name):
                found.extend(self._of_its_own(package, schedule))
                found.extend(installs.impossible(package))
                found.extend(self.v1.refused(package, self.added))
            found.extend(self._since_release(name, schedule))

        packages = {**(self.against.packages if self.against else {}), **catalog.packages}
        parts: dict[str | None, Part] = {
            name: Part(f"package {name}", size=len(package.bundles))
            for name, package in packages.items()
            if self._covers(name)
        }
        parts[None] = Part("coupled packages", size=sum(part.size for part in parts.values()))
        schedule.each("checking", parts, check)
        findings = (located(f, catalog) for f in found if not f.package or self._covers(f.package))
        return Report(
            findings=_distinct(findings),
            unfinished=schedule.unfinished,
            **warning_fields([*catalog_notes(catalog.warnings), *self._unchecked()]),
        )

    def _unchecked(self) -> Iterator[CodedWarning]:
        guessed = self.against.guessed - self.catalog.guessed if self.against else ()
        if names := sorted(filter(self._covers, guessed)):
            yield warning(
                "unchecked",
                f"Upgrade paths in {join_names(names)} are unchecked, because the older catalog "
                "has the bundles but not the channels that were published.",
            )

    def _covers(self, package: str) -> bool:
        return self.packages is None or package in self.packages

    def _of_its_own(self, package: Package, schedule: Schedule) -> Iterator[Finding]:
        yield from bad_ranges(package)
        yield from downgrade_edges(package)
        yield from unusable_bundles(package)
        if package.name in self.catalog.guessed:
            yield from invalid_besides_edges(package)
        else:
            yield from invalid(package)
        if _has_known_edges(self.catalog, package.name):
            yield from dead_ends(package, schedule.deadline)

    def _since_release(self, name: str, schedule: Schedule) -> Iterator[Finding]:
        if not self.against or name not in self.against.packages:
            return
        old, new = self.against.packages[name], self.catalog.packages.get(name)
        if old is new:  # as it is for every package that --add leaves alone
            return
        if _has_known_edges(self.catalog, name) and _has_known_edges(self.against, name):
            yield from stranded(old, self.catalog, schedule.deadline)
        if new and name not in self.catalog.sketched | self.against.sketched:
            yield from changed(old, new)
        if new:
            yield from self.v1.unsafe_hops(old, new, self.added or (), schedule.deadline)


def _has_known_edges(catalog: Catalog, name: str) -> bool:
    """A skipRange cannot be followed in a template whose names do not tell the versions."""
    if name not in catalog.sketched:
        return name not in catalog.guessed
    package = catalog.packages[name]
    has_ranges = any(entry.skip_range for entry in package.by_version)
    return not has_ranges or all(bundle.version for bundle in package.bundles.values())


def _distinct(findings: Iterable[Finding]) -> list[Finding]:
    """Sort the findings and drop repeats. A stranded entry is not also called a dead end."""
    unique = {
        (f.severity, f.code, f.package, f.channel or "", f.bundle or "", f.message)
        + (() if f.package else (f.file or "", f.line or 0)): f
        for f in findings
    }
    stranded = {(f.package, f.channel, f.bundle) for f in unique.values() if f.code == "stranded"}
    return [
        f
        for _, f in sorted(unique.items())
        if f.code != "dead-end" or (f.package, f.channel, f.bundle) not in stranded
    ]
