"""Catalogs whose install modes and ``minKubeVersion`` cost a request for each bundle."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from variables.model.bundles import Entry, Requirement
from variables.model.catalog import Catalog, Channel, Package


class PlatformNeeds(NamedTuple):
    min_kube: str = ""
    install_modes: tuple[str, ...] | None = None


Fetch = Callable[[Sequence[Entry]], Mapping[tuple[str, str], PlatformNeeds]]
"""Gives them by package and bundle. Raises InputError."""


class _Details:
    """The packages that have been completed. Threads that race fetch one twice, and keep one."""

    def __init__(self, fetch: Fetch) -> None:
        self.fetch = fetch
        self.packages: dict[str, Package] = {}


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Outline(Catalog):
    details: _Details | None = None

    @classmethod
    def of(cls, catalog: Catalog, fetch: Fetch) -> Outline:
        return cls(
            catalog.name, catalog.named, catalog.packages, catalog.flaws, details=_Details(fetch)
        )

    def completed(self, names: Iterable[str]) -> Outline:
        """The same catalog, with all that is known of these packages. Raises InputError."""
        assert self.details
        done, wanted = self.details.packages, sorted(self.packages.keys() & set(names))
        if missing := [self.packages[name] for name in wanted if name not in done]:
            channels = (channel for package in missing for channel in package.channels.values())
            entries = {e.bundle: e for channel in channels for e in channel.entries.values()}
            needs = self.details.fetch(list(entries.values()))
            for package in missing:
                done.setdefault(package.name, _completed(package, needs))
        if all(self.packages[name] is done[name] for name in wanted):
            return self
        return dataclasses.replace(
            self, packages={**self.packages, **{name: done[name] for name in wanted}}
        )


def packages_that_matter(
    catalogs: Sequence[Catalog], packages: Iterable[str], requirements: Iterable[Requirement]
) -> set[str]:
    """These packages, and all that any release of them, or these requirements, can lead to."""
    found: set[str] = set()
    seen: set[Requirement] = set()
    pending: list[str | Requirement] = [*packages, *requirements]
    for one in pending:
        if isinstance(one, str) and one not in found:
            found.add(one)
            pending += (
                r for c in catalogs if one in c.packages for r in c.packages[one].requirements
            )
        elif isinstance(one, Requirement) and one not in seen and not one.defect():
            seen.add(one)
            holders = (package for catalog in catalogs for package in catalog.holding(one.target()))
            pending += (p.name for p in holders if any(map(one.matches, p.bundles.values())))
    return found


def _completed(package: Package, needs: Mapping[tuple[str, str], PlatformNeeds]) -> Package:
    bundles = {
        name: replace(bundle, **needs.get((package.name, name), PlatformNeeds())._asdict())
        for name, bundle in package.bundles.items()
    }
    channels = {
        key: Channel(
            key,
            package.name,
            {n: replace(e, bundle=bundles[n]) for n, e in channel.entries.items()},
        )
        for key, channel in package.channels.items()
    }
    return dataclasses.replace(package, channels=channels, bundles=bundles)
