"""Which packages of a catalog constrain one another's upgrades."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import combinations

from variables.model import paths
from variables.model.bundles import Bundle, Requirement
from variables.model.catalog import Catalog, Channel, Package
from variables.model.ladders import Ladder


class Couplings:
    """A need couples two packages if only one package can meet it. The first catalog counts."""

    def __init__(self, catalogs: Sequence[Catalog], leave_out: frozenset[str]) -> None:
        self._packages = {n: p for c in reversed(catalogs) for n, p in c.packages.items()}
        self._ladder = cache(Ladder)
        self._needs: defaultdict[tuple[str, str], set[Requirement]] = defaultdict(set)
        for package in catalogs[0].packages.values():
            for need in package.requirements:
                providers = {
                    other.name
                    for catalog in catalogs
                    for other in catalog.holding(need.target())
                    if any(map(need.matches, other.bundles.values()))
                }
                pair = package.name, min(providers, default=package.name)
                if len(providers) == 1 and pair[0] != pair[1] and leave_out.isdisjoint(pair):
                    self._needs[pair].add(need)

    def needs(self, bundle: Bundle, other: str) -> list[Requirement]:
        """Those of the bundle's that only the package ``other`` can meet."""
        coupling = self._needs.get((bundle.package, other), ())
        return [need for need in bundle.requirements if need in coupling]

    def groups(self) -> Iterator[list[Ladder]]:
        """Each coupled pair, then each such triple, then each whole group.

        Each channel of a package goes with the others' of its name, or else with their default.
        """
        neighbours: defaultdict[str, set[str]] = defaultdict(set)
        for one, other in self._binding():
            neighbours[one].add(other)
            neighbours[other].add(one)
        seen = set()
        for names in sorted(set(_connected(neighbours)), key=lambda names: (len(names), names)):
            packages = [self._packages[name] for name in names]
            needy = (p for p in packages if any((p.name, name) in self._needs for name in names))
            for name in (name for package in needy for name in package.channels):
                channels = tuple(_channel(package, name) for package in packages)
                usable = [channel for channel in channels if channel and channel.chain]
                if len(usable) == len(channels) and channels not in seen:
                    seen.add(channels)
                    yield list(map(self._ladder, usable))

    def _binding(self) -> Iterator[tuple[str, str]]:
        """The pairs in which some bundle of the provider fails a need."""
        for (name, other), needs in self._needs.items():
            bundles = self._packages[other].bundles.values()
            if not all(need.matches(bundle) for need in needs for bundle in bundles):
                yield name, other


def _channel(package: Package, name: str) -> Channel | None:
    return package.channels.get(name) or package.channels.get(package.default_channel)


def _connected(neighbours: Mapping[str, set[str]]) -> Iterator[tuple[str, ...]]:
    for name, near in neighbours.items():
        for others in (*combinations(near, 1), *combinations(near, 2)):
            yield tuple(sorted((name, *others)))
        yield tuple(sorted(paths.explore([name], neighbours.__getitem__)))
