"""``check``: a gate for a catalog, before it ships."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from constraints.deadline import Deadline
from resolver.checks import upgrades, validation
from resolver.checks.findings import finding
from resolver.explain.facts import facts_of
from resolver.explain.messages import tree
from resolver.results import Finding, Report
from variables.catalog import Catalog, Package
from variables.requests import Source
from variables.rules import Rules, Wanted
from variables.scope import Scope
from variables.settlement import Settlement


def check(
    catalog: Catalog, against: Catalog | None = None, *, timeout: float | None = None
) -> Report:
    """Find what is invalid, cannot be installed, or cannot be upgraded in a catalog.

    ``against`` is an older catalog: its entries that have no way to the head here are stranded.
    """
    return report(catalog, against, Deadline(timeout), lambda done, total: None)


def report(
    catalog: Catalog,
    against: Catalog | None,
    deadline: Deadline,
    progress: Callable[[int, int], None],
) -> Report:
    found = [finding("invalid", f.package, f.channel, f.bundle, f.problem) for f in catalog.flaws]
    older = list(against.packages.values()) if against else []
    total = len(catalog.packages) + len(older)
    empty_namespace = Settlement(
        Rules(Scope("default", (), (Source(catalog),)), whole_channels=True), deadline
    )
    for done, package in enumerate(catalog.packages.values()):
        progress(done, total)
        found += validation.invalid(package)
        found += validation.bad_ranges(package)
        found += _not_installable(package, empty_namespace)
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


def _not_installable(package: Package, namespace: Settlement) -> Iterator[Finding]:
    """A Subscription with a startingCSV has that one candidate, so ask for the entry itself."""
    problem = namespace.problem()
    for channel in package.channels.values():
        for name, entry in channel.entries.items():
            if not problem.satisfiable([entry]) and (cause := namespace.cause(Wanted((entry,)))):
                facts = facts_of(cause)
                for fact in facts:  # the finding names the entry, so like causes can read alike
                    if fact.depth == 0 and fact.details.get("bundles") == [name]:
                        fact.details["versions"] = []
                message = tree("it cannot be installed from this catalog alone:", facts)
                yield finding("not-installable", package.name, channel.name, name, message)
