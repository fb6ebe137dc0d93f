"""The part of a group that some members can affect, once others have failed.

A package whose request has failed is fixed at its installed bundle, so nothing that happens on
one side of it matters on the other. The more members fail, the smaller the regions get.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Sequence
from typing import NamedTuple

from variables.model.bundles import Entry
from variables.model.requests import Member, Request
from variables.solving.rules import Groups
from variables.sources.uniqueness import resources

Site = str | Member
"""A package, with the members that are plainly of it, or else one other member."""


def is_plain(member: Member) -> bool:
    """Whether all that it has or can get is of its own package."""
    if not member.package or (isinstance(member, Request) and member.candidates.given):
        return False
    entry = member.installed
    takes_another_place = entry and any(isinstance(slot, str) for slot in entry.slots)
    return not entry or (entry.bundle.package == member.package and not takes_another_place)


class _Ties(NamedTuple):
    packages: Collection[str]
    """Those that it may need."""
    resources: Collection[Hashable]
    """What else it may have in common with another site, such as an API."""
    has_alternatives: bool
    """Whether one of its needs can be met by several packages, which that ties together."""


class Ties:
    """What each site leads to. It holds for any scope that differs only in its plain members."""

    def __init__(self, groups: Groups) -> None:
        self._links = groups.links
        self._known: dict[tuple[Hashable, ...], _Ties] = {}

    def of(self, *starts: Hashable) -> _Ties:
        if starts not in self._known:
            linked = dict.fromkeys(node for start in starts for node in self._links(start))
            ends = list(map(self._ends, linked))
            reached = {*starts, *(node for found in ends for node in found)}
            packages = {node for node in reached if isinstance(node, str)}
            self._known[starts] = _Ties(packages, reached - packages, any(len(e) > 1 for e in ends))
        return self._known[starts]

    def _ends(self, start: Hashable) -> set[Hashable]:
        """The packages, entries and resources at which the links from a node end."""
        ends, nodes = set(), [start]
        for node in nodes:
            onward = [] if isinstance(node, str | Entry) else self._links(node)
            nodes += (other for other in onward if other not in nodes)
            if not onward:
                ends.add(node)
        return ends


class Regions:
    """Only what the members that have been admitted can lead to ties anything together."""

    def __init__(self, members: Sequence[Member], ties: Ties) -> None:
        self._ties = ties
        self._order = {member: place for place, member in enumerate(members)}
        self._site: dict[Member, Site] = {m: m.package if is_plain(m) else m for m in members}
        self._members: defaultdict[Site, list[Member]] = defaultdict(list)
        for member, site in self._site.items():
            self._members[site].append(member)
        self._neighbours: defaultdict[Site, set[Site]] = defaultdict(set)
        self._users: defaultdict[Hashable, list[Site]] = defaultdict(list)
        self._admitted: dict[Site, _Ties] = {}
        self._fixed: set[Site] = set()
        others = [member for member, site in self._site.items() if site is member]
        self._contested = {r for member in others for e in _entries(member) for r in resources(e)}
        self.admit(others)

    def admit(self, members: Iterable[Member]) -> None:
        sites = [self._site[member] for member in members]
        for site in sites:
            if site in self._admitted:
                continue
            found = self._members[site]
            packages = [site] if isinstance(site, str) else filter(None, [site.package])
            ties = self._ties.of(*packages, *(e for member in found for e in _entries(member)))
            self._admitted[site] = ties
            neighbours: list[Site] = [*ties.packages]
            for resource in ties.resources:
                neighbours += self._users[resource]
                self._users[resource].append(site)
            for other in neighbours:
                self._neighbours[site].add(other)
                self._neighbours[other].add(site)
            sites += ties.packages

    def fix(self, failed: Iterable[Member]) -> None:
        """What these members have installed stays. They have been admitted."""
        for member in failed:
            site = self._site[member]
            is_alone = len(self._members[site]) == 1 and site not in self._contested
            is_fixed = member.installed and is_alone and site is not member
            if is_fixed and not self._admitted[site].has_alternatives:
                self._fixed.add(site)

    def around(self, members: Iterable[Member]) -> list[Member]:
        """These members, all that can affect them and the fixed ones at the edge, in order."""
        seen = {self._site[member] for member in members}
        sites = list(seen)
        for site in sites:
            new = self._neighbours[site] - seen
            seen |= new
            sites += new - self._fixed
        found = [member for site in seen for member in self._members[site]]
        return sorted(found, key=self._order.__getitem__)

    def earliest(self, members: Iterable[Member]) -> Member:
        return min(members, key=self._order.__getitem__)


def _entries(member: Member) -> list[Entry]:
    given = member.candidates.given if isinstance(member, Request) else ()
    return [*filter(None, [member.installed]), *given]
