"""Catalogs with only some of their entries."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import fields, replace

from variables.mirroring.listings import PrunedChannel
from variables.model.bundles import Entry
from variables.model.catalog import Catalog, Channel, Package

Choice = Mapping[Channel, Collection[Entry]]
"""The entries that a mirror lists of each channel."""


def mirrored(catalog: Catalog, choice: Choice) -> Catalog:
    """The catalog with only the chosen entries. The next channel replaces a lost default."""
    packages = []
    for package in catalog.packages.values():
        channels = (channel for channel in package.channels.values() if channel in choice)
        if entries := {c.name: PrunedChannel(c).spelt(choice[c]) for c in channels}:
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
    """The package with these entries and bundles, their deprecations and the noted channels'."""
    channels = {
        name: Channel(name, package.name, {entry.bundle.name: entry for entry in entries[name]})
        for name in sorted(entries, key=lambda name: (name != default, name))
    }
    kept = {"olm.bundle": bundles, "olm.channel": noted_channels}
    notes = {
        (schema, name): text
        for (schema, name), text in package.deprecations.items()
        if name in kept.get(schema, [name])
    }
    left = {name: bundle for name, bundle in package.bundles.items() if name in bundles}
    return replace(
        package, default_channel=default, channels=channels, bundles=left, deprecations=notes
    )


def with_packages(catalog: Catalog, packages: Iterable[Package]) -> Catalog:
    """A plain Catalog: one that fetches details would bring back what was pruned."""
    kept = {package.name: package for package in packages}
    flaws = tuple(
        flaw
        for flaw in catalog.flaws
        if (package := kept.get(flaw.package))
        and flaw.channel in (None, *package.channels)
        and flaw.bundle in (None, *package.bundles)
    )
    own = {field.name: getattr(catalog, field.name) for field in fields(Catalog)}
    return replace(Catalog(**own), packages=kept, flaws=flaws, image="")
