"""Ruling out releases before any is picked, where version ranges alone show them impossible.

Each package that has to be selected keeps the set of its releases that are left, as the bits of
an integer, and each need narrows the sets at both of its ends. This only spares the SAT solver:
what it rules out is in no solution, so no answer depends on it.

It exists for the benchmark rows "resolve 1,000 bundles" to "resolve 100,000 bundles". Building the
sets costs more than one run saves, so it starts with a catalog's second run.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import cached_property, partial
from itertools import chain
from typing import TypeVar
from weakref import WeakKeyDictionary

from constraints import Deadline, Id, check_share
from variables.model.bundles import Api, Entry, Requirement
from variables.model.catalog import Catalog, Package
from variables.model.requests import Request
from variables.model.scope import Scope
from variables.sources.uniqueness import resources

T = TypeVar("T")

_ANY = -1
_ALL_AT_ONCE = 1000  # packages; in a larger catalog, few are ever near a dead end


class _Memo(dict[int, T]):
    """The values of a function of a set of releases."""

    __slots__ = ("_function",)

    def __init__(self, function: Callable[[int], T]) -> None:
        self._function = function

    def __missing__(self, bits: int) -> T:
        found = self[bits] = self._function(bits)
        return found


class _Link:
    """What each release of one package accepts of another, which alone can meet its needs."""

    __slots__ = ("accepts", "met_by", "names", "target", "wanted_by")

    def __init__(self, target: _Releases) -> None:
        self.target = target
        self.accepts: dict[int, int] = {}
        """By the bit of each release that needs the target."""
        self.names: set[str | Api] = set()
        """The package and the APIs by which the target is required."""
        self.wanted_by = _Memo(partial(_wanted_by, self.accepts))
        self.met_by = _Memo(partial(_met_by, self.accepts))


def _wanted_by(accepts: Mapping[int, int], own: int) -> int:
    wanted = 0
    while own:
        wanted |= accepts.get(bit := own & -own, _ANY)
        own ^= bit
    return wanted


def _met_by(accepts: Mapping[int, int], theirs: int) -> int:
    return ~sum([bit for bit, accepted in accepts.items() if not accepted & theirs])


class _Releases:
    """One package of a catalog."""

    __slots__ = ("entries_outside", "index", "is_known", "needs")

    def __init__(self, package: Package) -> None:
        self.index = package.releases
        self.needs: Sequence[_Link] = ()
        """Filled in at the first dead end."""
        self.is_known = False
        self.entries_outside = _Memo(partial(_entries_outside, package))


def _entries_outside(package: Package, left: int) -> list[Entry]:
    bit, channels = package.releases.bit, package.channels.values()
    return [e for channel in channels for e in channel.entries.values() if not bit[e.bundle] & left]


# Both are kept for as long as their catalog lives. A run is known by its deadline.
_FIRST_RUN: WeakKeyDictionary[Catalog, Deadline] = WeakKeyDictionary()
_RELEASES: WeakKeyDictionary[Catalog, dict[str, _Releases]] = WeakKeyDictionary()


def lookahead_for(scope: Scope, deadline: Deadline) -> RangeLookahead | None:
    """None in the first run of any of the catalogs, and if no request is for a fresh install."""
    first_runs = [_FIRST_RUN.setdefault(catalog, deadline) for catalog, _ in scope.catalogs]
    is_useless = deadline in first_runs or all(request.installed for request in scope.requests)
    return None if is_useless else RangeLookahead(scope)


class RangeLookahead:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope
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
        left = {releases: releases.index.every for releases in self._requested(anchors)}
        users: defaultdict[_Releases, list[_Releases]] = defaultdict(list)
        is_alone = len(self._catalogs) == 1 and not self._in_cluster
        pending, linked = dict.fromkeys(left), set()
        while pending:
            own, _ = pending.popitem()
            before = bits = left[own]
            is_new = own not in linked
            linked.add(own)
            for need in own.needs:
                if not is_alone and self._has_other_providers(need):
                    continue
                target, wanted = need.target, need.wanted_by[bits]
                theirs = left.get(target)
                if wanted != _ANY and (theirs is None or theirs & ~wanted):
                    theirs = left[target] = wanted if theirs is None else theirs & wanted
                    pending[target] = None
                    for user in users[target]:
                        pending[user] = None
                if is_new:
                    users[target].append(own)
                if theirs is not None:
                    bits &= need.met_by[theirs]
            if not bits:
                return []  # there is no solution, and the solver has to say why
            if bits != before:
                left[own] = bits
                for user in (own, *users[own]):
                    pending[user] = None
        return chain.from_iterable(
            [releases.entries_outside[bits] for releases, bits in left.items()]
        )

    def _requested(self, anchors: Sequence[Id]) -> Iterable[_Releases]:
        """The packages of which a release from one catalog has to be installed."""
        for request in anchors:
            if isinstance(request, Request) and not request.installed:
                catalogs = request.candidates.catalogs
                known = self._catalogs.get(catalogs[0].catalog, {}) if len(catalogs) == 1 else {}
                if request.package in known:
                    yield known[request.package]

    def _has_other_providers(self, need: _Link) -> bool:
        holders = (c for c in self._catalogs if any(c.holding(name) for name in need.names))
        return not self._in_cluster.isdisjoint(need.names) or len(list(holders)) > 1

    @cached_property
    def _in_cluster(self) -> set[Hashable]:
        return {resource for entry in self._scope.cluster_entries for resource in resources(entry)}


def _releases(package: Package, known: dict[str, _Releases]) -> _Releases:
    return known.get(package.name) or known.setdefault(package.name, _Releases(package))


def _needs(own: _Releases, catalog: Catalog, known: dict[str, _Releases]) -> list[_Link]:
    check_share()
    needy: defaultdict[Requirement, list[int]] = defaultdict(list)
    for bundle, bit in own.index.bit.items():
        for requirement in bundle.requirements:
            needy[requirement].append(bit)
    links: dict[_Releases, _Link] = {}
    by_name: dict[str | Api, _Link | None] = {}
    for requirement, bits in needy.items():
        if not (name := requirement.target()):
            continue
        if name not in by_name:
            holders = [_releases(package, known) for package in catalog.holding(name)]
            is_sole = len(holders) == 1 and holders[0] is not own
            by_name[name] = links.setdefault(holders[0], _Link(holders[0])) if is_sole else None
        if (link := by_name[name]) and not requirement.defect():
            meeting = link.target.index.meeting(requirement)
            link.names.add(name)
            for bit in bits:
                link.accepts[bit] = link.accepts.get(bit, _ANY) & meeting
    return list(links.values())
