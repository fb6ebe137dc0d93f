"""Running every check on a catalog."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from resolver.checks import mutations, upgrades, validation
from resolver.checks.coupled import deadlocked
from resolver.checks.findings import finding, placed
from resolver.checks.installs import Installs
from resolver.explain.phrases import join_names
from resolver.results.models import Finding, Report
from resolver.timing.schedule import Part, Schedule
from variables.model.catalog import Catalog, Package


class Checkup(NamedTuple):
    catalog: Catalog
    against: Catalog | None = None
    others: Sequence[Catalog] = ()
    """Those that dependencies may come from as well."""
    packages: Collection[str] | None = None
    """The only ones to check, if not all."""

    def report(self, schedule: Schedule) -> Report:
        """What is found before the time runs out is kept."""
        catalog, catalogs = self.catalog, [self.catalog, *self.others]
        found = [placed(finding("invalid", *f[:4]), catalog, f.place) for f in catalog.flaws]
        installs = Installs(catalogs, schedule.deadline)

        def check(name: str | None) -> None:
            if name is None:
                found.extend(deadlocked(catalogs, schedule.deadline))
                return
            if package := catalog.packages.get(name):
                found.extend(self._of_its_own(package, schedule))
                found.extend(installs.impossible(package))
            found.extend(self._since_release(name, schedule))

        packages = {**(self.against.packages if self.against else {}), **catalog.packages}
        parts: dict[str | None, Part] = {
            name: Part(f"package {name}", size=len(package.bundles))
            for name, package in packages.items()
            if self._covers(name)
        }
        parts[None] = Part("coupled packages", size=sum(part.size for part in parts.values()))
        schedule.each("checking", parts, check)
        findings = (
            placed(one, catalog) for one in found if not one.package or self._covers(one.package)
        )
        return Report(
            findings=_told_once(findings),
            warnings=[*catalog.warnings, *self._unchecked()],
            unfinished=schedule.unfinished,
        )

    def _unchecked(self) -> Iterator[str]:
        if self.against and (
            names := sorted(filter(self._covers, self.against.guessed - self.catalog.guessed))
        ):
            yield (
                f"Who is stranded in {join_names(names)} is unchecked, because the older catalog "
                "has the bundles but not the channels that were published."
            )

    def _covers(self, package: str) -> bool:
        return self.packages is None or package in self.packages

    def _of_its_own(self, package: Package, schedule: Schedule) -> Iterator[Finding]:
        yield from validation.bad_ranges(package)
        yield from upgrades.downgrade_edges(package)
        if package.name in self.catalog.guessed:
            yield from validation.invalid_besides_edges(package)
        else:
            yield from validation.invalid(package)
        if _has_known_edges(self.catalog, package.name):
            yield from upgrades.dead_ends(package, schedule.deadline)

    def _since_release(self, name: str, schedule: Schedule) -> Iterator[Finding]:
        if not self.against or name not in self.against.packages:
            return
        old, new = self.against.packages[name], self.catalog.packages.get(name)
        if old is new:  # as it is for every package that --add leaves alone
            return
        if _has_known_edges(self.catalog, name) and _has_known_edges(self.against, name):
            yield from upgrades.stranded(old, self.catalog, schedule.deadline)
        if new and name not in self.catalog.sketched | self.against.sketched:
            yield from mutations.changed(old, new)


def _has_known_edges(catalog: Catalog, name: str) -> bool:
    """A skipRange cannot be followed in a template whose names do not tell the versions."""
    if name not in catalog.sketched:
        return name not in catalog.guessed
    package = catalog.packages[name]
    has_ranges = any(entry.skip_range for entry in package.by_version)
    return not has_ranges or all(bundle.version for bundle in package.bundles.values())


def _told_once(findings: Iterable[Finding]) -> list[Finding]:
    """In order. An entry that is stranded is not called a dead end as well."""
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
