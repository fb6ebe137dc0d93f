"""Catalogs with only some of their entries."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping

from variables.mirroring.listings import Listing
from variables.mirroring.smallest import Choice
from variables.model.bundles import Entry
from variables.model.catalog import Catalog, Channel, Package


def mirrored(catalog: Catalog, choice: Choice) -> Catalog:
    """Where the default channel is gone, the next in order takes its place."""
    packages = []
    for package in catalog.packages.values():
        channels = (channel for channel in package.channels.values() if channel in choice)
        if entries := {c.name: Listing(c).spelt(choice[c]) for c in channels}:
            names = {entry.bundle.name for some in entries.values() for entry in some}
            packages.append(pruned(package, entries, next(iter(entries)), names, entries))
    return with_packages(catalog, packages)


def pruned(
    package: Package,
    entries: Mapping[str, Iterable[Entry]],
    default: str,
    bundles: Collection[str],
    noted_channels: Collection[str],
) -> Package:
    """It keeps the deprecations of these bundles, and of the noted channels."""
    channels = {
        name: Channel(name, package.name, {entry.bundle.name: entry for entry in entries[name]})
        for name in sorted(entries, key=lambda name: (name != default, name))
    }
    kept = {"olm.bundle": bundles, "olm.channel": noted_channels}
    notes = package.deprecations.items()
    return Package(
        package.name,
        package.catalog,
        default,
        channels,
        {name: bundle for name, bundle in package.bundles.items() if name in bundles},
        {
            (schema, name): text
            for (schema, name), text in notes
            if name in kept.get(schema, [name])
        },
    )


def with_packages(catalog: Catalog, packages: Iterable[Package]) -> Catalog:
    kept = {package.name: package for package in packages}
    flaws = tuple(
        flaw
        for flaw in catalog.flaws
        if (package := kept.get(flaw.package))
        and flaw.channel in (None, *package.channels)
        and flaw.bundle in (None, *package.bundles)
    )
    known = (catalog.name, catalog.named, kept, flaws, catalog.warnings, catalog.source)
    return Catalog(*known, "", catalog.places, catalog.guessed, catalog.sketched)
