"""Whether each entry can be installed in an empty namespace."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from constraints import Deadline
from resolver.checks.findings import finding
from resolver.explain.messages import tree
from resolver.explain.narrator import narrate
from resolver.explain.statements import AboutBundles, Line
from resolver.results.models import Finding
from variables.model.catalog import Catalog, Package, PrioritizedCatalog
from variables.model.moves import OneStep
from variables.model.scope import Scope
from variables.solving.obstacles import Obstacles
from variables.solving.rules import Rules
from variables.solving.solution import Solution


class Installs:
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
