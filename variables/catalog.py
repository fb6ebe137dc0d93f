"""A catalog: packages, their channels, and the order that OLM gives their entries.

A catalog never changes. What is derived from it is computed on first use and kept; two threads
that race to do so compute equal values.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from constraints.model import Dependency
from variables.bundles import Api, Bundle, Entry
from variables.reasons import Reason, because
from variables.requirements import Requirement


@dataclass(frozen=True, eq=False)
class Channel:
    name: str
    package: str
    entries: Mapping[str, Entry]

    @cached_property
    def skipped(self) -> frozenset[str]:
        return frozenset(name for entry in self.entries.values() for name in entry.skips)

    @cached_property
    def heads(self) -> tuple[str, ...]:
        """The entries that no entry replaces or skips. A sound channel has one."""
        replaced = {entry.replaces for entry in self.entries.values()}
        return tuple(sorted(self.entries.keys() - replaced - self.skipped))

    @property
    def chain(self) -> tuple[Entry, ...]:
        """What OLM v0 can install, best first: the head and what it replaces, less the skipped."""
        return self._walk[0]

    @property
    def defect(self) -> Reason | None:
        """Why the channel has no chain, if it has none."""
        return self._walk[1]

    @cached_property
    def _walk(self) -> tuple[tuple[Entry, ...], Reason | None]:
        where = {"package": self.package, "channel": self.name}
        if len(self.heads) != 1:
            return (), because("channel-broken", heads=list(self.heads), cycle=None, **where)
        walked: dict[str, Entry] = {}
        name = self.heads[0]
        while name in self.entries:
            if name in walked:
                return (), because("channel-broken", heads=list(self.heads), cycle=name, **where)
            walked[name] = self.entries[name]
            name = walked[name].replaces
        return tuple(entry for name, entry in walked.items() if name not in self.skipped), None


@dataclass(frozen=True, eq=False)
class Package:
    name: str
    catalog: str
    default_channel: str
    channels: Mapping[str, Channel]
    """The default channel first, then the others by name."""
    bundles: Mapping[str, Bundle]
    deprecations: Mapping[tuple[str, str], str]
    """(schema, name) -> message. The name is empty for the package itself."""

    def deprecation(self, bundle: str) -> str | None:
        return self.deprecations.get(("olm.bundle", bundle))

    @cached_property
    def by_version(self) -> tuple[Entry, ...]:
        """Every entry as OLM v1 ranks them: the highest version first, the deprecated last."""
        entries = [e for channel in self.channels.values() for e in channel.entries.values()]
        listed = {entry.bundle.name for entry in entries}
        entries += (Entry(b, self.catalog) for b in self.bundles.values() if b.name not in listed)
        ranks = {
            bundle: (self.deprecation(bundle.name) is None, bundle.rank, bundle.name)
            for bundle in {entry.bundle for entry in entries}
        }
        return tuple(sorted(entries, key=lambda entry: ranks[entry.bundle], reverse=True))

    @cached_property
    def apis(self) -> frozenset[Api]:
        """The APIs that any of its bundles provides."""
        return frozenset().union(*(bundle.apis for bundle in self.bundles.values()))

    @cached_property
    def requirements(self) -> frozenset[Requirement]:
        """The requirements that any of its bundles has."""
        return frozenset().union(*(bundle.requirements for bundle in self.bundles.values()))


@dataclass(frozen=True, eq=False)
class Flaw:
    """A validation rule that the catalog's source breaks, and that loading smoothed over."""

    package: str
    channel: str | None
    bundle: str | None
    problem: str


class Matches(NamedTuple):
    """The entries that can satisfy a requirement, best first.

    Default channels come first, then package name, channel name and channel order.
    """

    every: tuple[Entry, ...]
    distinct: tuple[Entry, ...]
    """Only the first entry of each bundle."""
    dependency: Dependency
    """The constraint for a scope in which nothing else matches."""


@dataclass(frozen=True, eq=False, repr=False)
class Catalog:
    """Immutable, and safe to share between calls and threads. Only ``name`` is public."""

    name: str
    named: bool
    """False if the name was made up from the source."""
    packages: Mapping[str, Package]
    flaws: tuple[Flaw, ...] = ()
    warnings: tuple[str, ...] = ()
    _matches: dict[Requirement, Matches] = field(default_factory=dict)

    def matching(self, requirement: Requirement) -> Matches:
        found = self._matches.get(requirement)
        if found is None:
            every = tuple(self._search(requirement))
            first = {entry.bundle: entry for entry in reversed(every)}
            distinct = (
                every
                if len(first) == len(every)
                else tuple(e for e in every if first[e.bundle] is e)
            )
            found = self._matches[requirement] = Matches(every, distinct, requirement.among(every))
        return found

    def holding(self, target: str | Api | None) -> Iterable[Package]:
        """By name, the packages in which a requirement with this target could find a match."""
        if target is None:
            return self.packages.values()
        if isinstance(target, Api):
            return self._api_providers.get(target, ())
        return [self.packages[target]] if target in self.packages else []

    def with_image(self, image: str) -> list[Bundle]:
        return self._images.get(image, [])

    def _search(self, requirement: Requirement) -> list[Entry]:
        preferred: list[Entry] = []
        others: list[Entry] = []
        for package in self.holding(requirement.target()):
            passed = set(filter(requirement.matches, package.bundles.values()))
            for channel in package.channels.values() if passed else ():
                found = preferred if channel.name == package.default_channel else others
                found += [entry for entry in channel.chain if entry.bundle in passed]
        return preferred + others

    @cached_property
    def _api_providers(self) -> dict[Api, list[Package]]:
        providers = defaultdict(list)
        for package in self.packages.values():
            for api in package.apis:
                providers[api].append(package)
        return providers

    @cached_property
    def _images(self) -> dict[str, list[Bundle]]:
        images = defaultdict(list)
        for package in self.packages.values():
            for _, bundle in sorted(package.bundles.items()):
                if bundle.image:
                    images[bundle.image].append(bundle)
        return images

    def __repr__(self) -> str:
        return f"<Catalog {self.name!r} with {len(self.packages)} packages>"
