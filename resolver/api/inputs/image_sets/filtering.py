"""oc-mirror v2's filter. This follows catalog-filter v0.0.4."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from graphlib import CycleError, TopologicalSorter

from resolver.api.inputs.image_sets.config import CatalogFilter, PackageFilter
from resolver.common import phrases
from resolver.common.phrases import did_you_mean, join_names, near_misses
from resolver.explain.findings import invalid
from resolver.readers.catalogs.partial import PartialCatalog
from variables.mirroring.pruning import pruned, with_packages
from variables.model.bundles import Entry, Requirement
from variables.model.catalog import Catalog, Channel, Package
from variables.versions.ranges import Range


class Refused(Exception):
    """oc-mirror stops with an error."""

    def __init__(self, package: str, problem: str) -> None:
        super().__init__(f"package {package}: {problem}" if package else problem)
        self.package = package


def filtered(catalog: Catalog, wanted: CatalogFilter) -> Catalog:
    """The catalog that oc-mirror would make. Raises Refused."""
    filters = {one.name: one for one in wanted.packages}
    if isinstance(catalog, PartialCatalog):
        catalog = catalog.completed(filters or catalog.packages)
    packages = [
        _package(package, filters.get(name) or PackageFilter(name=name), wanted.full)
        for name, package in catalog.packages.items()
        if name in filters or not filters
    ]
    if not any(package.bundles for package in packages):
        hints = "".join(f"; {text}" for text in misspellings(catalog, wanted))
        raise Refused("", f"no related images found, because no bundle is selected{hints}")
    return with_packages(catalog, packages)


def unmirrorable(result: Catalog) -> str:
    """The related images that oc-mirror cannot parse. One is enough to fail the whole catalog."""
    bundles = (b for package in result.packages.values() for b in package.bundles.values())
    return join_names(
        f"{b.unmirrorable!r} of {b.name}" for b in bundles if b.unmirrorable is not None
    )


def new_faults(catalog: Catalog, result: Catalog) -> Iterator[tuple[str, str]]:
    """The validation rules that only the result breaks, each with its package."""
    for name, package in result.packages.items():
        if found := list(invalid(package)):
            old = {(f.channel, f.bundle) for f in invalid(catalog.packages[name])}
            for one in (one for one in found if (one.channel, one.bundle) not in old):
                subject = one.bundle or f"{name}{f' channel {one.channel}' if one.channel else ''}"
                yield name, f"{subject}: {one.message}"


def _package(package: Package, wanted: PackageFilter, is_full: bool) -> Package:
    bounds = {channel.name: channel.range for channel in wanted.channels}
    channels = [c for c in package.channels.values() if not bounds or c.name in bounds]
    names, default = [c.name for c in channels], wanted.default_channel or package.default_channel
    if default and default not in names:
        problem = (
            f"the default channel {default} was filtered out, a new default channel must be "
            "configured"
        )
        if wanted.default_channel:
            problem = f"the defaultChannel {default} does not exist in the filtered output"
        if unknown := sorted(bounds.keys() - package.channels.keys()):
            problem += f"; it has no channel {join_names(unknown)}"
        raise Refused(package.name, problem + did_you_mean(near_misses(default, package.channels)))
    entries, bundles = {}, set()
    for channel in channels:
        versions = bounds.get(channel.name) or wanted.range
        if is_full and versions:
            raise Refused(package.name, "full: true cannot be mixed with minVersion or maxVersion")
        kept = set(channel.entries) if is_full else _selected(package, channel, versions)
        if not kept and not is_full and channel.name == package.default_channel:
            problem = f"the range {versions} results in an empty channel {channel.name}"
            raise Refused(package.name, problem)
        if kept or is_full:
            entries[channel.name] = [e for name, e in channel.entries.items() if name in kept]
        bundles |= kept
    return pruned(package, entries, default, bundles, names)


def _selected(package: Package, channel: Channel, versions: Range | None) -> set[str]:
    """The part of the chain that covers what is in range, with its members' skips in range."""
    head = _head(channel)
    if versions is None:
        return {head}

    def in_range(names: tuple[str, ...]) -> set[str]:
        bundles = filter(None, map(package.bundles.get, names))
        return {bundle.name for bundle in bundles if versions.contains(bundle.version)}

    chain = [(entry.bundle.name, entry.skips) for entry in channel.walk]
    chain += [(last, ())] if (last := channel.walk[-1].replaces) else []
    seen: set[str] = set()
    credited = []
    for place, (name, skips) in reversed(list(enumerate(chain))):
        if covered := in_range((name, *skips)) - seen:
            seen |= covered
            credited.append(place)
    kept = chain[credited[-1] : credited[0] + 1] if credited else []
    return {one for name, skips in kept for one in (name, *in_range(skips))}


def _head(channel: Channel) -> str:
    where, heads = f"in channel {channel.name}", channel.heads
    if len(heads) != 1:
        problem = f"multiple channel heads found {where}: {join_names(heads)}"
        raise Refused(channel.package, problem if heads else f"no channel heads found {where}")
    try:
        edges = {name: filter(None, (e.replaces, *e.skips)) for name, e in channel.entries.items()}
        TopologicalSorter(edges).prepare()
    except CycleError:
        raise Refused(channel.package, f"detected a cycle {where}") from None
    return heads[0]


def misspellings(catalog: Catalog, wanted: CatalogFilter) -> Iterator[str]:
    for one in wanted.packages:
        if not (package := catalog.packages.get(one.name)):
            hint = join_names(near_misses(one.name, catalog.packages), "or")
            yield f"there is no package {one.name}" + (f" (did you mean {hint}?)" if hint else "")
            continue
        for channel in (c for c in one.channels if c.name not in package.channels):
            yield f"{one.name} has no channel {channel.name}, only {join_names(package.channels)}"


def providers(requirement: Requirement, catalog: Catalog) -> Iterator[Entry]:
    """The entries that meet a requirement, as OLM prefers them within each package."""
    channels = (c for p in catalog.holding(requirement.target()) for c in p.channels.values())
    return (entry for c in channels for entry in c.chain if requirement.matches(entry.bundle))


def unmet(result: Catalog) -> Iterator[tuple[Package, Requirement]]:
    for package in result.packages.values():
        for requirement in sorted(package.requirements, key=phrases.needs):
            if not requirement.defect() and not any(providers(requirement, result)):
                yield package, requirement


def bounds_for(channel: Channel, entries: Collection[Entry]) -> dict[str, str]:
    """A pre-release is in range only if a bound has one.

    Without bounds, oc-mirror takes whatever is the head when it runs. With equal bounds, from
    4.19 on, it takes only one of several rebuilds.
    """
    versions = sorted(entry.bundle.version for entry in entries if entry.bundle.version)
    cores = [str(version).partition("+")[0] for version in versions] or ["0.0.0"]
    low, high = cores[0], cores[-1]
    if "-" not in low + high and any("-" in core for core in cores):
        low += "-0"
    if [entry.bundle.name for entry in entries] == [channel.head]:
        return {"minVersion": low}
    return {"minVersion": low, "maxVersion": _just_above(high) if high == low else high}


def _just_above(version: str) -> str:
    """The lowest of all higher versions."""
    if "-" in version:
        return f"{version}.0"
    release, _, patch = version.rpartition(".")
    return f"{release}.{int(patch) + 1}-0"
