"""The ImageSetConfiguration whose ranges take in the entries of a mirror."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping

from resolver.input.fields import Json
from resolver.mirrors.filtering import Refused, filtered, new_faults
from resolver.mirrors.image_sets import API_VERSION, KIND, CatalogFilter
from resolver.results.warnings import Unbounded
from variables.mirroring.pruning import with_packages
from variables.mirroring.smallest import Choice
from variables.model.bundles import Entry
from variables.model.catalog import Catalog, Channel, Package


class Configuring:
    """``images`` has what to call each catalog."""

    def __init__(self, catalogs: Mapping[str, Catalog], images: Mapping[str, str]) -> None:
        self._catalogs = catalogs
        self._images = images

    def image_set(self, choice: Choice) -> Json:
        operators = [self._operator(catalog, choice) for catalog in self._catalogs.values()]
        listed = [operator for operator in operators if operator["packages"]]
        return {"kind": KIND, "apiVersion": API_VERSION, "mirror": {"operators": listed}}

    def realise(self, choice: Choice) -> tuple[dict[str, Catalog], set[str]]:
        """What oc-mirror would make, and the packages that it would refuse or spoil."""
        made, faulty = {}, set()
        for name, catalog in self._catalogs.items():
            operator, made[name] = self._operator(catalog, choice), with_packages(catalog, ())
            while operator["packages"]:
                try:
                    made[name] = filtered(catalog, CatalogFilter.model_validate(operator))
                    break
                except Refused as error:
                    faulty.add(error.package)
                    others = [p for p in operator["packages"] if p["name"] != error.package]
                    operator["packages"] = others if error.package else []
            faulty.update(package for package, _ in new_faults(catalog, made[name]))
        return made, faulty

    def unbounded(self, choice: Choice) -> Iterator[Unbounded]:
        for name, catalog in self._catalogs.items():
            channels = (c for p in catalog.packages.values() for c in p.channels.values())
            if broken := sorted({c.package for c in channels if c in choice and c.defect}):
                yield Unbounded(name, broken)

    def _operator(self, catalog: Catalog, choice: Choice) -> Json:
        """Only ``full`` takes a broken channel, and then no channel can have bounds."""
        kept = {
            package: channels
            for package in catalog.packages.values()
            if (channels := [c for c in package.channels.values() if c in choice])
        }
        is_full = any(channel.defect for channels in kept.values() for channel in channels)
        packages = [
            _package(package, channels, choice, is_full) for package, channels in kept.items()
        ]
        operator: Json = {"catalog": self._images[catalog.name]}
        return operator | ({"full": True} if is_full else {}) | {"packages": packages}


def _package(package: Package, channels: list[Channel], choice: Choice, is_full: bool) -> Json:
    listed = [{"name": c.name} | ({} if is_full else _bounds(c, choice[c])) for c in channels]
    return {"name": package.name, "defaultChannel": channels[0].name, "channels": listed}


def _bounds(channel: Channel, entries: Collection[Entry]) -> dict[str, str]:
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
