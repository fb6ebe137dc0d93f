"""Running every check on a catalog."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec.structs import replace

from resolver.checks import upgrades, validation
from resolver.checks.findings import finding
from resolver.explain.messages import tree
from resolver.explain.narrator import narrate
from resolver.explain.statements import AboutBundles, Line
from resolver.results.models import Finding, Report
from resolver.timing.schedule import Part, Schedule
from variables.model.catalog import Catalog, Package, PrioritizedCatalog
from variables.model.moves import OneStep
from variables.model.scope import Scope
from variables.solving.obstacles import Obstacles
from variables.solving.rules import Rules
from variables.solving.solution import Solution


def check_catalog(catalog: Catalog, against: Catalog | None, schedule: Schedule) -> Report:
    found = [finding("invalid", *flaw[:4]) for flaw in catalog.flaws]
    older = against.packages if against else {}
    namespace = Scope("default", catalogs=(PrioritizedCatalog(catalog),))
    rules = Rules.of(OneStep(namespace, whole_channels=True))
    empty = Obstacles(Solution(rules, schedule.deadline, {}, (), ()))

    def check(name: str) -> None:
        """What is found before the time runs out is kept."""
        if package := catalog.packages.get(name):
            found.extend(validation.invalid(package))
            found.extend(validation.bad_ranges(package))
            found.extend(upgrades.downgrade_edges(package))
            found.extend(upgrades.dead_ends(package, schedule.deadline))
            found.extend(_not_installable(package, empty))
        if name in older:
            found.extend(upgrades.stranded(older[name], catalog, schedule.deadline))

    packages = {**older, **catalog.packages}
    parts = {name: Part(f"package {name}", size=len(p.bundles)) for name, p in packages.items()}
    schedule.each("checking", parts, check)
    unique = {
        (f.severity, f.code, f.package, f.channel or "", f.bundle or "", f.message): f
        for f in found
    }
    return Report(findings=[unique[key] for key in sorted(unique)], unfinished=schedule.unfinished)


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
