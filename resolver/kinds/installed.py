"""Finding what the catalogs know of an installed bundle."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from variables.bundles import Bundle, Entry
from variables.catalog import Catalog


def listing(
    catalogs: Iterable[Catalog], package: str, name: str, channels: Sequence[str] = ()
) -> Entry | None:
    """The bundle in the first catalog that has it, and in one of these channels if possible."""
    for catalog in catalogs:
        found = catalog.packages.get(package)
        if found and name in found.bundles:
            homes = [key for key, channel in found.channels.items() if name in channel.entries]
            channel = next((key for key in channels if key in homes), homes[0] if homes else "")
            return Entry(found.bundles[name], catalog.name, channel, installed=True)
    return None


def name_where(catalogs: Iterable[Catalog], package: str, test: Callable[[Bundle], bool]) -> str:
    """The name of the package's first bundle that passes; empty if none does."""
    for catalog in catalogs:
        bundles = catalog.packages[package].bundles if package in catalog.packages else {}
        if names := [name for name, bundle in bundles.items() if test(bundle)]:
            return min(names)
    return ""
