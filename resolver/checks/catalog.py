"""Running every check on a catalog."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from msgspec.structs import replace

from constraints import Deadline
from resolver.checks import upgrades, validation
from resolver.checks.findings import finding
from resolver.explain.messages import tree
from resolver.explain.narrator import narrate
from resolver.explain.statements import AboutBundles, Line
from resolver.results.models import Finding, Report
from variables.model.catalog import Catalog, Package, PrioritizedCatalog
from variables.model.moves import OneStep
from variables.model.scope import Scope
from variables.solving.obstacles import Obstacles
from variables.solving.rules import Rules
from variables.solving.solution import solve


def check_catalog(
    catalog: Catalog,
    against: Catalog | None,
    deadline: Deadline,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Report:
    found = [finding("invalid", *flaw) for flaw in catalog.flaws]
    older = list(against.packages.values()) if against else []
    total = len(catalog.packages) + len(older)
    namespace = Scope("default", catalogs=(PrioritizedCatalog(catalog),))
    empty = Obstacles(solve(Rules.of(OneStep(namespace, whole_channels=True)), deadline))
    for done, package in enumerate(catalog.packages.values()):
        progress(done, total)
        found += validation.invalid(package)
        found += validation.bad_ranges(package)
        found += _not_installable(package, empty)
        found += upgrades.dead_ends(package)
        found += upgrades.downgrade_edges(package)
    for done, package in enumerate(older, len(catalog.packages)):
        deadline.check()
        progress(done, total)
        found += upgrades.stranded(package, catalog)
    unique = {
        (f.severity, f.code, f.package, f.channel or "", f.bundle or "", f.message): f
        for f in found
    }
    return Report(findings=[unique[key] for key in sorted(unique)])


def _not_installable(package: Package, empty: Obstacles) -> Iterator[Finding]:
    """A Subscription with a startingCSV has that one candidate, so ask for the entry itself."""
    problem = empty.solution.problem()
    for channel in package.channels.values():
        for name, entry in channel.entries.items():
            if not problem.satisfiable([entry]) and (cause := empty.beside((), [entry])):
                lines = [_without_version(line, name) for line in narrate(cause)]
                message = tree("it cannot be installed from this catalog alone:", lines)
                yield finding("not-installable", package.name, channel.name, name, message)


def _without_version(line: Line, bundle: str) -> Line:
    """The finding names the entry. Leaving its version out lets like causes read alike."""
    depth, statement = line
    if depth == 0 and isinstance(statement, AboutBundles) and statement.bundles == (bundle,):
        return Line(0, replace(statement, versions=()))
    return line
