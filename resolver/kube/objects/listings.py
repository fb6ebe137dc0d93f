"""Finding what the catalogs know of an installed bundle."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from msgspec.structs import replace

from variables.model.bundles import UNIDENTIFIED, Api, Bundle, Installed, Unidentified
from variables.model.catalog import Catalog, Package
from variables.versions.semantic import version_or_unknown


def by_name(
    catalogs: Iterable[Catalog], package: str, name: str, channels: Sequence[str] = ()
) -> Installed | None:
    """The bundle in the first catalog that has it, and in one of these channels if possible."""
    for catalog in catalogs:
        found = catalog.packages.get(package)
        if found and name in found.bundles:
            return _listed(found, name, channels)
    return None


def in_any_package(catalogs: Iterable[Catalog], name: str) -> Installed | None:
    packages = (package for catalog in catalogs for package in catalog.packages.values())
    return next((_listed(one, name, ()) for one in packages if name in one.bundles), None)


def identified(catalogs: Iterable[Catalog], bundle: Bundle) -> Bundle:
    """An installed bundle, with the package and the version that its name gives away.

    No rule of OLM goes by these, but whoever asks what is running does.
    """
    if bundle.tag or (bundle.package and bundle.version):
        return bundle
    if not bundle.package and (listed := in_any_package(catalogs, bundle.name)):
        return replace(listed.bundle, version=bundle.version or listed.bundle.version)
    package, _, rest = bundle.name.partition(".")
    if not (version := version_or_unknown(rest.removeprefix("v"))):
        return bundle
    return replace(bundle, package=bundle.package or package, version=bundle.version or version)


def name_where(catalogs: Iterable[Catalog], package: str, test: Callable[[Bundle], bool]) -> str:
    """The lowest name of a bundle that passes, in the first catalog with one; or empty."""
    for catalog in catalogs:
        bundles = catalog.packages[package].bundles if package in catalog.packages else {}
        if names := [name for name, bundle in bundles.items() if test(bundle)]:
            return min(names)
    return ""


def unidentified(catalogs: Iterable[Catalog], package: str) -> Unidentified:
    """An unknown release of the package. It meets no dependency, and reserves all its APIs."""
    return Unidentified(Bundle(UNIDENTIFIED, package), slots=possible_apis(catalogs, package))


def possible_apis(catalogs: Iterable[Catalog], package: str) -> tuple[Api, ...]:
    packages = (catalog.packages[package] for catalog in catalogs if package in catalog.packages)
    return tuple(sorted({api for found in packages for api in found.apis}))


def _listed(package: Package, name: str, channels: Sequence[str]) -> Installed:
    homes = [key for key, channel in package.channels.items() if name in channel.entries]
    channel = next((key for key in channels if key in homes), homes[0] if homes else "")
    return Installed(package.bundles[name], package.catalog, channel)
