"""From what a configuration for oc-mirror v1 asks for, to one that v2 would fulfil."""

from __future__ import annotations

from collections.abc import Collection

from resolver.api.inputs.image_sets.config import Bounded, CatalogFilter, PackageFilter
from resolver.api.inputs.image_sets.filtering import (
    Refused,
    bounds_for,
    filtered,
    providers,
    unmet,
)
from variables.model.bundles import Entry
from variables.model.catalog import Catalog, Package

_EVERY_VERSION = "0.0.0-0"


def with_dependencies(catalog: Catalog, wanted: CatalogFilter) -> tuple[CatalogFilter, list[str]]:
    """The filter with the dependencies that v1 would have followed, and the names of those.

    Raises Refused.
    """
    wanted = _by_the_rules_of_v2(catalog, wanted)
    asked, result = filtered(catalog, wanted), wanted
    extras: dict[Entry, None] = {}
    while not wanted.skip_dependencies:
        mirrored = filtered(catalog, result)
        choices = (list(providers(needs, catalog)) for _, needs in unmet(mirrored))
        best = (
            min(c, key=lambda e: e.bundle.package not in mirrored.packages) for c in choices if c
        )
        if not (new := [entry for entry in best if entry not in extras]):
            break
        extras |= dict.fromkeys(new)
        result = _including(catalog, wanted, asked, extras)
    return result, sorted({entry.bundle.package for entry in extras})


def without_fields_of_v1(wanted: CatalogFilter) -> CatalogFilter:
    """For a catalog that is not at hand."""
    target = wanted.target_catalog
    if wanted.target_name and not target:
        target = "/".join([*wanted.source[0].split("/")[1:-1], wanted.target_name])
    return wanted.model_copy(
        update={"target_catalog": target, "target_name": "", "original_ref": ""}
    )


def _by_the_rules_of_v2(catalog: Catalog, wanted: CatalogFilter) -> CatalogFilter:
    """v2 has no minBundle, refuses ``full`` beside bounds, and needs a default channel."""
    parts = [part for package in wanted.packages for part in (package, *package.channels)]
    is_full = wanted.full and not any(part.range or part.min_bundle for part in parts)
    least = _EVERY_VERSION if wanted.full and not is_full else ""
    packages = [_package(catalog.packages.get(one.name), one, least) for one in wanted.packages]
    return wanted.model_copy(update={"full": is_full, "packages": packages})


def _package(package: Package | None, wanted: PackageFilter, least: str) -> PackageFilter:
    """``least`` is the minVersion of a channel that has no bounds."""

    def minimum(part: Bounded, otherwise: str) -> dict[str, str]:
        bundle = package.bundles.get(part.min_bundle) if package else None
        if package and part.min_bundle and not bundle:
            raise Refused(package.name, f"the minBundle {part.min_bundle} does not exist")
        version = str(bundle.version).partition("+")[0] if bundle else part.min_version
        return {"min_bundle": "", "min_version": version or ("" if part.range else otherwise)}

    own = minimum(wanted, "" if wanted.channels else least)
    is_bounded = own["min_version"] or wanted.max_version
    channels = [
        c.model_copy(update=minimum(c, "" if is_bounded else least)) for c in wanted.channels
    ]
    default, names = wanted.default_channel, [channel.name for channel in channels]
    if package and names and not default and package.default_channel not in names:
        default = next((name for name in names if name in package.channels), "")
    return wanted.model_copy(update=own | {"channels": channels, "default_channel": default})


def _including(
    catalog: Catalog, wanted: CatalogFilter, asked: Catalog, extras: Collection[Entry]
) -> CatalogFilter:
    """``asked`` is what ``wanted`` selects by itself."""
    given = wanted.packages or [PackageFilter(name=name) for name in catalog.packages]
    filters = {one.name: one for one in given}
    for name in sorted({entry.bundle.package for entry in extras}):
        package, own = catalog.packages[name], filters.get(name, PackageFilter(name=name))
        kept = asked.packages[name].channels if name in asked.packages else {}
        channels = []
        for key, channel in package.channels.items():
            more = [e for e in extras if (e.bundle.package, e.channel) == (name, key)]
            old = next((c for c in own.channels if c.name == key and c.range), own)
            bounds = {"minVersion": old.min_version, "maxVersion": old.max_version}
            if more and not wanted.full:
                entries = {*more, *(kept[key].entries.values() if key in kept else ())}
                bounds = bounds_for(channel, entries)
                if channel.chain[0] in entries:
                    bounds.pop("maxVersion", None)
            channels += [{"name": key} | bounds] if more or key in kept else []
        default = own.default_channel or channels[0]["name"]
        filters[name] = PackageFilter.model_validate(
            {"name": name, "defaultChannel": default, "channels": channels}
        )
    return wanted.model_copy(update={"packages": list(filters.values())})
