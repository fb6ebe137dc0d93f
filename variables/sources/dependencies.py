"""Each requirement of a bundle needs one selected entry that meets it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable
from functools import cached_property
from typing import NamedTuple
from weakref import WeakKeyDictionary

from msgspec import Struct

from constraints import Constraint, Dependency, Prohibited, check_share
from variables.model.bundles import Entry, Installed, Requirement
from variables.model.catalog import Catalog, packages_named
from variables.model.moves import Moves
from variables.sources import uniqueness
from variables.sources.source import Source


class _Matches(Struct, frozen=True, gc=False):
    """The entries of one catalog that meet a requirement, best first."""

    every: tuple[Entry, ...]
    distinct: tuple[Entry, ...]
    """Only the first entry of each bundle."""
    repeated: frozenset[str] = frozenset()
    """The packages of the bundles that have several entries."""


class _Index(NamedTuple):
    catalog: Catalog
    known: dict[Requirement, _Matches]

    def matches(self, requirement: Requirement) -> _Matches:
        found = self.known.get(requirement)
        if found is None:
            check_share()
            found = self.known[requirement] = _grouped(tuple(_search(self.catalog, requirement)))
        return found


def _grouped(every: tuple[Entry, ...]) -> _Matches:
    first = {entry.bundle: entry for entry in reversed(every)}
    if len(first) == len(every):
        return _Matches(every, every)
    distinct = tuple(entry for entry in every if first[entry.bundle] is entry)
    repeated = frozenset(e.bundle.package for e in every if first[e.bundle] is not e)
    return _Matches(every, distinct, repeated)


# The matches of each requirement, cached for as long as their catalog lives.
_SEARCHED: WeakKeyDictionary[Catalog, dict[Requirement, _Matches]] = WeakKeyDictionary()


class Dependencies(Source):
    """Gives a ``Dependency`` for each requirement, with the requirement as its reason.

    A bundle may be listed in fifty channels. After its first entry, only one that a request can
    pick makes a difference, so the others are left out.
    """

    def __init__(self, moves: Moves) -> None:
        super().__init__(moves)
        self._known: defaultdict[str, dict[Requirement, Constraint]] = defaultdict(dict)
        self._indexes = [
            _Index(catalog, _SEARCHED.setdefault(catalog, {})) for catalog, _ in self.scope.catalogs
        ]

    def for_entry(self, entry: Entry) -> Iterable[Constraint]:
        home = "" if isinstance(entry, Installed) else entry.catalog
        known, found = self._known[home], []
        for requirement in self.scope.requirements(entry.bundle):
            if (constraint := known.get(requirement)) is None:
                constraint = known[requirement] = self._constraint(requirement, home)
            found.append(constraint)
        return found

    def setting(self, has_requirements: bool) -> bool | None:
        """Dependencies can be cached only if nothing is installed and no channel is a choice."""
        if not has_requirements:
            return True
        if len(self._indexes) > 1 or self.moves.whole_channels or self._in_cluster[None]:
            return None
        has_choices = self._indexes[0].catalog.with_several_channels
        return has_choices.isdisjoint([request.package for request in self.scope.requests]) or None

    def links(self, node: Hashable) -> Iterable[Hashable]:
        if isinstance(node, str):
            return [r for p in packages_named(node, self.scope.catalogs) for r in p.requirements]
        if isinstance(node, Entry):
            return node.bundle.requirements
        if isinstance(node, Requirement) and not node.defect():
            return {entry.bundle.package or entry for entry in self._candidates(node)}
        return ()

    def _candidates(self, requirement: Requirement, home: str = "") -> list[Entry]:
        """The entries that meet a requirement: the cluster's, the home catalog's, the rest."""
        nearby = self._in_cluster.get(requirement.target(), ())
        found = [entry for entry in nearby if requirement.matches(entry.bundle)]
        indexes = self._indexes
        if len(indexes) > 1:
            indexes = sorted(indexes, key=lambda index: index.catalog.name != home)
        for index in indexes:
            matches = index.matches(requirement)
            if self._first_entries_do(matches):
                found += matches.distinct
            else:
                first = set(matches.distinct)
                found += (e for e in matches.every if e in first or self._may_be_picked(e))
        return list(self.scope.policy.reordered(found)) if self.scope.policy else found

    def _constraint(self, requirement: Requirement, home: str) -> Constraint:
        """The constraint on a bundle from the catalog ``home`` that has this requirement."""
        if defect := requirement.defect():
            return Prohibited(reason=defect)
        return Dependency(*self._candidates(requirement, home), reason=requirement)

    def _first_entries_do(self, matches: _Matches) -> bool:
        if not matches.repeated:
            return True
        return not self.moves.whole_channels and matches.repeated.isdisjoint(self._requested)

    def _may_be_picked(self, entry: Entry) -> bool:
        channels = self._requested.get(entry.bundle.package)
        if channels is None:
            return self.moves.whole_channels
        return None in channels or entry.channel in channels

    @cached_property
    def _requested(self) -> dict[str, set[str | None]]:
        """The requested channels of each package. None stands for all of them."""
        found: dict[str, set[str | None]] = {}
        for request in self.scope.requests:
            own = () if request.candidates.switch else request.candidates.channels
            found.setdefault(request.package, set()).update(own or [None])
        return found

    @cached_property
    def _in_cluster(self) -> dict[Hashable, list[Entry]]:
        """Installed entries, then given ones, by package and by API. None lists them all."""
        entries = [] if self.moves.is_first_install else self.scope.cluster_entries
        entries.sort(
            key=lambda e: (0, e.bundle.package, e.bundle.name) if isinstance(e, Installed) else (1,)
        )
        index: defaultdict[Hashable, list[Entry]] = defaultdict(list, {None: entries})
        for entry in entries:
            for resource in uniqueness.resources(entry):
                index[resource].append(entry)
        return index


def _search(catalog: Catalog, requirement: Requirement) -> list[Entry]:
    """The matching entries: default channels first, then by package, channel and channel order."""
    preferred: list[Entry] = []
    others: list[Entry] = []
    for package in catalog.holding(requirement.target()):
        passing, bit = package.releases.meeting(requirement), package.releases.bit
        for channel in package.channels.values() if passing else ():
            found = preferred if channel.name == package.default_channel else others
            found += [entry for entry in channel.chain if bit[entry.bundle] & passing]
    return preferred + others
