"""Ruling out releases before any is picked, where version ranges alone show them impossible.

Each package that has to be selected keeps the set of its releases that are left, as the bits of
an integer, and each need narrows the sets at both of its ends. This only spares the SAT solver:
what it rules out is in no solution, so no answer depends on it.

It exists for the benchmark rows "resolve 1,000 bundles" to "resolve 100,000 bundles". Building the
sets costs more than one run saves, so it starts with a catalog's second run.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set
from itertools import chain, compress
from weakref import WeakKeyDictionary

from constraints import Deadline, Id, check_share
from variables.model.bundles import Api, Entry, Requirement
from variables.model.catalog import Catalog, Package
from variables.model.moves import Moves
from variables.model.requests import Request
from variables.sources.uniqueness import resources

_ANY = -1
_ALL_AT_ONCE = 1000  # packages; in a larger catalog, few are ever near a dead end


class _Image(dict[int, int]):
    """For each set of one package's releases: those of another that go with any of them."""

    __slots__ = ("_pairs",)

    def __init__(self, pairs: Iterable[tuple[int, int]]) -> None:
        self._pairs = list(pairs)

    def __missing__(self, bits: int) -> int:
        found = 0
        for ours, theirs in self._pairs:
            if ours & bits:
                found |= theirs
        self[bits] = found
        return found


class _Link:
    """What the releases of one package accept of another, which alone can meet their needs."""

    __slots__ = ("met_by", "names", "owner", "target", "wanted_by")

    def __init__(
        self, owner: _Releases, target: _Releases, accepts: Mapping[int, int], names: Set[str | Api]
    ) -> None:
        """``accepts`` is by the bit of each release that needs the target, by these ``names``."""
        self.owner, self.target, self.names = owner, target, names
        alike = defaultdict[int, int](int)
        for bit in owner.index.bit.values():
            alike[accepts.get(bit, _ANY)] |= bit
        self.met_by = _Image(alike.items())
        self.wanted_by = _Image((bits, accepted) for accepted, bits in alike.items())


class _Outside(dict[int, list[Entry]]):
    """For each set of a package's releases: the entries of the others."""

    __slots__ = ("_bits", "_entries")

    def __init__(self, package: Package) -> None:
        self._entries = package.channel_entries()
        self._bits = [package.releases.bit[entry.bundle] for entry in self._entries]

    def __missing__(self, left: int) -> list[Entry]:
        found = self[left] = [*compress(self._entries, map((~left).__and__, self._bits))]
        return found


class _Releases:
    """One package of a catalog."""

    __slots__ = ("entries_outside", "index", "is_known", "needs")

    def __init__(self, package: Package) -> None:
        self.index = package.releases
        self.needs: Sequence[_Link] = ()
        """Filled in at the first dead end."""
        self.is_known = False
        self.entries_outside = _Outside(package)


# Both are kept for as long as their catalog lives. A run is known by its deadline.
_FIRST_RUN: WeakKeyDictionary[Catalog, Deadline] = WeakKeyDictionary()
_RELEASES: WeakKeyDictionary[Catalog, dict[str, _Releases]] = WeakKeyDictionary()


def lookahead_for(moves: Moves, deadline: Deadline) -> RangeLookahead | None:
    """None in the first run of any of the catalogs, and if no request is for a fresh install."""
    scope = moves.scope
    first_runs = [_FIRST_RUN.setdefault(catalog, deadline) for catalog, _ in scope.catalogs]
    is_useless = deadline in first_runs or all(request.installed for request in scope.requests)
    return None if is_useless else RangeLookahead(moves)


class RangeLookahead:
    def __init__(self, moves: Moves) -> None:
        scope = moves.scope
        entries = () if moves.is_first_install else scope.cluster_entries
        self._in_cluster = {resource for entry in entries for resource in resources(entry)}
        self._catalogs = {c: _RELEASES.setdefault(c, {}) for c, _ in scope.catalogs}

    def learn(self, suspects: Iterable[Id]) -> bool:
        """Work out the needs of the packages near a dead end. False if all were known."""
        near = {entry.bundle.package for entry in suspects if type(entry) is Entry}
        is_new = False
        for catalog, known in self._catalogs.items():
            is_small = len(catalog.packages) <= _ALL_AT_ONCE
            for name in catalog.packages if is_small else near & catalog.packages.keys():
                releases = _releases(catalog.packages[name], known)
                if not releases.is_known:
                    releases.needs, releases.is_known = _needs(releases, catalog, known), True
                    is_new |= bool(releases.needs)
        return is_new

    def impossible(self, anchors: Sequence[Id]) -> Iterable[Entry]:
        """Entries that cannot be selected beside the anchors."""
        if not any(self._catalogs.values()):
            return []
        left = self._requested(anchors)
        if not self._narrow(left):
            return []  # there is no solution, and the solver has to say why
        return chain.from_iterable([own.entries_outside[bits] for own, bits in left.items()])

    def _narrow(self, left: dict[_Releases, int]) -> bool:
        """Narrow the sets, and add those of what they all need. False if one becomes empty."""
        is_alone = len(self._catalogs) == 1 and not self._in_cluster
        needs_of: dict[_Releases, Sequence[_Link]] = {}
        needs_for = defaultdict[_Releases, list[_Link]](list)
        pending = dict.fromkeys(left)
        while pending:
            own, _ = pending.popitem()
            bits = left[own]
            if (needs := needs_of.get(own)) is None:
                needs = needs_of[own] = own.needs if is_alone else self._binding(own.needs)
                for need in needs:
                    needs_for[need.target].append(need)
                    if need.target in left:
                        bits = left[own] = bits & need.met_by[left[need.target]]
            if not bits:
                return False
            for need in needs:
                before = left.get(need.target, _ANY)
                if (after := before & need.wanted_by[bits]) != before:
                    left[need.target], pending[need.target] = after, None
            for need in needs_for.get(own, ()):
                before = left[need.owner]
                if (after := before & need.met_by[bits]) != before:
                    left[need.owner], pending[need.owner] = after, None
        return True

    def _binding(self, needs: Iterable[_Link]) -> list[_Link]:
        return [need for need in needs if not self._has_other_providers(need)]

    def _requested(self, anchors: Sequence[Id]) -> dict[_Releases, int]:
        """The packages of which a release from one catalog has to be installed."""
        found = {}
        for request in anchors:
            is_fresh = isinstance(request, Request) and not request.installed
            if is_fresh and len(catalogs := request.candidates.catalogs) == 1:
                known = self._catalogs.get(catalogs[0].catalog)
                if known and (own := known.get(request.package)):
                    found[own] = own.index.every
        return found

    def _has_other_providers(self, need: _Link) -> bool:
        holders = (c for c in self._catalogs if any(c.holding(name) for name in need.names))
        return not self._in_cluster.isdisjoint(need.names) or len(list(holders)) > 1


def _releases(package: Package, known: dict[str, _Releases]) -> _Releases:
    return known.get(package.name) or known.setdefault(package.name, _Releases(package))


def _needs(own: _Releases, catalog: Catalog, known: dict[str, _Releases]) -> list[_Link]:
    check_share()
    needy: defaultdict[Requirement, list[int]] = defaultdict(list)
    for bundle, bit in own.index.bit.items():
        for requirement in bundle.requirements:
            needy[requirement].append(bit)
    accepts = defaultdict[_Releases, dict[int, int]](dict)
    names = defaultdict[_Releases, set[str | Api]](set)
    providers: dict[str | Api, list[_Releases]] = {}
    for requirement, bits in needy.items():
        if not (name := requirement.target()):
            continue
        if name not in providers:
            providers[name] = [_releases(package, known) for package in catalog.holding(name)]
        if len(providers[name]) == 1 and own not in providers[name] and not requirement.defect():
            [target] = providers[name]
            meeting, accepted = target.index.meeting(requirement), accepts[target]
            names[target].add(name)
            for bit in bits:
                accepted[bit] = accepted.get(bit, _ANY) & meeting
    return [_Link(own, target, accepts[target], names[target]) for target in accepts]
