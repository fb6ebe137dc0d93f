"""Catalogs whose install modes and ``minKubeVersion`` cost a request for each bundle."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace

from resolver.common.errors import InputError
from variables.model.bundles import Api, Bundle, Entry, Requirement
from variables.model.catalog import Catalog, Channel, Package


class PlatformNeeds(NamedTuple):
    min_kube: str = ""
    install_modes: tuple[str, ...] | None = None
    api_services: tuple[Api, ...] = ()
    native_apis: tuple[Api, ...] = ()
    suggested_namespace: str = ""
    csv_name: str = ""


Fetch = Callable[[Sequence[Entry]], Mapping[tuple[str, str], PlatformNeeds]]
"""Fetches the needs of some entries, by package and bundle. Raises InputError."""


class _Details:
    """The completed packages. Racing threads may fetch one twice, but keep only one copy."""

    def __init__(self, fetch: Fetch) -> None:
        self.fetch = fetch
        self.packages: dict[str, Package] = {}
        self.failure = ""


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class PartialCatalog(Catalog):
    details: _Details | None = None

    @classmethod
    def of(cls, catalog: Catalog, fetch: Fetch) -> PartialCatalog:
        return cls(**_fields_of(catalog), details=_Details(fetch))

    def completed(self, names: Iterable[str]) -> PartialCatalog:
        """The catalog with the details of these packages fetched. Raises InputError."""
        assert self.details
        done, wanted = self.details.packages, sorted(self.packages.keys() & set(names))
        if missing := [self.packages[name] for name in wanted if name not in done]:
            channels = (channel for package in missing for channel in package.channels.values())
            entries = {e.bundle: e for channel in channels for e in channel.entries.values()}
            needs = self.details.fetch(list(entries.values()))
            self.details.failure = ""
            for package in missing:
                done.setdefault(package.name, _completed(package, needs))
        new = {name: done[name] for name in wanted if self.packages[name] is not done[name]}
        return dataclasses.replace(self, packages={**self.packages, **new}) if new else self

    def completed_or_barred(self, names: Collection[str]) -> PartialCatalog:
        """If the service fails, exclude the packages whose details were not fetched."""
        assert self.details
        if not self.details.failure:
            try:
                return self.completed(names)
            except InputError as error:
                self.details.failure = f"its details could not be fetched: {error}"
        defect = self.details.failure
        barred = {
            name: _with_bundles(self.packages[name], lambda b: replace(b, defect=defect))
            for name in self.incomplete.intersection(names)
        }
        packages = {**self.packages, **self.details.packages, **barred}
        return SavedPartialCatalog.like(dataclasses.replace(self, packages=packages), ())

    @property
    def incomplete(self) -> frozenset[str]:
        assert self.details
        return frozenset(self.packages.keys() - self.details.packages.keys())


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class SavedPartialCatalog(PartialCatalog):
    """A partial catalog with no service to ask, which can only warn of the missing details."""

    lacking: frozenset[str] = frozenset()

    @classmethod
    def like(cls, catalog: Catalog, lacking: Iterable[str]) -> SavedPartialCatalog:
        return cls(**_fields_of(catalog), lacking=frozenset(lacking))

    @property
    def incomplete(self) -> frozenset[str]:
        return self.lacking

    def completed(self, names: Iterable[str]) -> PartialCatalog:
        notes = [
            f"The install modes and minKubeVersion of {name} were not saved with catalog "
            f"{self.name}, so the cluster may rule out what is chosen of it here."
            for name in sorted(self.lacking.intersection(names))
        ]
        return dataclasses.replace(self, warnings=tuple(dict.fromkeys([*self.warnings, *notes])))


def packages_that_matter(
    catalogs: Sequence[Catalog], packages: Iterable[str], requirements: Iterable[Requirement]
) -> set[str]:
    """These packages, and every package that they or these requirements may depend on."""
    found: set[str] = set()
    seen: set[Requirement] = set()
    pending: list[str | Requirement] = [*packages, *requirements]
    for one in pending:
        if isinstance(one, str) and one not in found:
            found.add(one)
            copies = (catalog.packages[one] for catalog in catalogs if one in catalog.packages)
            pending += (needs for package in copies for needs in package.requirements)
        elif isinstance(one, Requirement) and one not in seen and not one.defect():
            seen.add(one)
            holders = (package for catalog in catalogs for package in catalog.holding(one.target()))
            pending += (p.name for p in holders if any(map(one.matches, p.bundles.values())))
    return found


def _fields_of(catalog: Catalog) -> dict[str, Any]:
    return {field.name: getattr(catalog, field.name) for field in dataclasses.fields(Catalog)}


def _completed(package: Package, needs: Mapping[tuple[str, str], PlatformNeeds]) -> Package:
    def complete(bundle: Bundle) -> Bundle:
        return replace(bundle, **needs.get((package.name, bundle.name), PlatformNeeds())._asdict())

    return _with_bundles(package, complete)


def _with_bundles(package: Package, change: Callable[[Bundle], Bundle]) -> Package:
    bundles = {name: change(bundle) for name, bundle in package.bundles.items()}
    channels = {}
    for key, channel in package.channels.items():
        entries = {name: replace(e, bundle=bundles[name]) for name, e in channel.entries.items()}
        channels[key] = Channel(key, package.name, entries)
    return dataclasses.replace(package, channels=channels, bundles=bundles)
