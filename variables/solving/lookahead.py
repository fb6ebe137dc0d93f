"""Ruling out releases before any is picked, where version ranges alone show them impossible.

Each package that has to be selected keeps the set of its releases that are left, as the bits of
an integer, and each need narrows the sets at both of its ends. This only spares the SAT solver:
what it rules out is in no solution, so no answer depends on it.

It exists for the benchmark rows "resolve 1,000 bundles" to "resolve 100,000 bundles". Building the
sets costs more than one run saves, so it starts with a catalog's second run.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from functools import cache, cached_property, reduce
from operator import or_
from weakref import WeakKeyDictionary

from constraints import Deadline, Id, check_share
from variables.model.bundles import Api, Entry, Requirement
from variables.model.catalog import Catalog, Package
from variables.model.requests import Request, cluster_entries
from variables.model.scope import Scope
from variables.sources.uniqueness import resources

_ANY = -1
_ALL_AT_ONCE = 1000  # packages; in a larger catalog, few are ever near a dead end


class _Link:
    """What each release of one package accepts of another, which alone can meet its needs."""

    def __init__(self, target: _Releases, count: int) -> None:
        self.target = target
        self.accepts = [_ANY] * count
        self.names: set[str | Api] = set()
        """The package and the APIs by which the target is required."""
        self.wanted_by = cache(self._wanted_by)
        self.met_by = cache(self._met_by)

    def _wanted_by(self, own: int) -> int:
        return reduce(or_, (bits for at, bits in enumerate(self.accepts) if own >> at & 1), 0)

    def _met_by(self, theirs: int) -> int:
        return sum(1 << at for at, bits in enumerate(self.accepts) if bits & theirs)


class _Releases:
    """One package of a catalog."""

    def __init__(self, package: Package) -> None:
        self.bundles = list(package.bundles.values())
        self.every = (1 << len(self.bundles)) - 1
        self.needs: Sequence[_Link] = ()
        """Filled in at the first dead end."""
        self.is_known = False
        self.meeting = cache(self._meeting)
        self.entries_outside = cache(self._entries_outside)
        self._entries = [e for c in package.channels.values() for e in c.entries.values()]

    def _meeting(self, requirement: Requirement) -> int:
        return sum(1 << at for at, bundle in enumerate(self.bundles) if requirement.matches(bundle))

    def _entries_outside(self, left: int) -> list[Entry]:
        gone = {bundle for at, bundle in enumerate(self.bundles) if not left >> at & 1}
        return [entry for entry in self._entries if entry.bundle in gone]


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

    def impossible(self, anchors: Sequence[Id]) -> list[Entry]:
        """Entries that cannot be selected beside the anchors."""
        if not any(self._catalogs.values()):
            return []
        left = {releases: releases.every for releases in self._requested(anchors)}
        users: defaultdict[_Releases, set[_Releases]] = defaultdict(set)
        pending, is_alone = set(left), len(self._catalogs) == 1 and not self._in_cluster
        while pending:
            own = pending.pop()
            before = bits = left[own]
            for need in own.needs:
                if not is_alone and self._has_other_providers(need):
                    continue
                target, wanted = need.target, need.wanted_by(bits)
                theirs = left.get(target)
                if wanted != _ANY and (theirs is None or theirs & ~wanted):
                    theirs = left[target] = wanted if theirs is None else theirs & wanted
                    pending.add(target)
                    pending |= users[target]
                users[target].add(own)
                if theirs is not None:
                    bits &= need.met_by(theirs)
            if not bits:
                return []  # there is no solution, and the solver has to say why
            if bits != before:
                left[own] = bits
                pending.add(own)
                pending |= users[own]
        return [e for releases, bits in left.items() for e in releases.entries_outside(bits)]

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
        return {r for m in self._scope.members for e in cluster_entries(m) for r in resources(e)}


def _releases(package: Package, known: dict[str, _Releases]) -> _Releases:
    return known.get(package.name) or known.setdefault(package.name, _Releases(package))


def _needs(own: _Releases, catalog: Catalog, known: dict[str, _Releases]) -> list[_Link]:
    needs: dict[_Releases, _Link] = {}
    for at, bundle in enumerate(own.bundles):
        check_share()
        for requirement in bundle.requirements:
            name = requirement.target()
            holders = list(catalog.holding(name)) if name else []
            if name and len(holders) == 1 and not requirement.defect():
                target = _releases(holders[0], known)
                if target not in needs:
                    needs[target] = _Link(target, len(own.bundles))
                needs[target].accepts[at] &= target.meeting(requirement)
                needs[target].names.add(name)
    return [need for target, need in needs.items() if target is not own]
