"""A package's bundles as the bits of an integer, so that a requirement is tested on all at once.

It exists for the benchmark rows "resolve 100,000 bundles" and "load and first resolve".
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import compress, count

from variables.model.bundles import Api, Bundle, Requirement
from variables.model.requirements import NeedsApi, NeedsPackage
from variables.versions.ranges import bits_in


class Releases:
    def __init__(self, package: str, bundles: Iterable[Bundle]) -> None:
        self.bundles = sorted(bundles, key=lambda one: (not one.version, one.version.key))
        """Bit i stands for ``bundles[i]``."""
        self.bit = {bundle: 1 << at for at, bundle in enumerate(self.bundles)}
        self.every = (1 << len(self.bundles)) - 1
        self._package = package
        self._keys = [bundle.version.key for bundle in self.bundles if bundle.version]
        self._is_uniform = all(bundle.package == package for bundle in self.bundles)
        self._providers: dict[Api, int] = {}

    def meeting(self, requirement: Requirement) -> int:
        if type(requirement) is NeedsPackage and self._is_uniform:
            return bits_in(requirement.range, self._keys) * (requirement.package == self._package)
        if type(requirement) is not NeedsApi:
            return sum(bit for bundle, bit in self.bit.items() if requirement.matches(bundle))
        if (api := requirement.api) not in self._providers:
            self._providers[api] = sum([bit for b, bit in self.bit.items() if api in b.apis])
        return self._providers[api]


def places_of(bits: int) -> Iterator[int]:
    """The indexes of the bits that are set, the lowest first."""
    return compress(count(), map("1".__eq__, f"{bits:b}"[::-1]))
