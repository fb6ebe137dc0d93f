"""The part of a group that some members can affect, once others have failed.

A package whose request has failed is fixed at its installed bundle, so nothing that happens on
one side of it matters on the other. The more members fail, the smaller the regions get.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Sequence
from typing import NamedTuple

from variables.model.bundles import Entry
from variables.model.requests import Member, Request, cluster_entries
from variables.solving.rules import Groups
from variables.sources.uniqueness import resources

Site = str | Member
"""A node of the region graph: a package with its plain members, or one other member."""


def is_plain(member: Member) -> bool:
    """Whether every bundle that the member has or can get is of its own package."""
    if not member.package or (isinstance(member, Request) and member.candidates.given):
        return False
    entry = member.installed
    takes_another_place = entry and any(isinstance(slot, str) for slot in entry.slots)
    return not entry or (entry.bundle.package == member.package and not takes_another_place)


class _Links(NamedTuple):
    packages: Collection[str]
    """The packages that the site may need."""
    resources: Collection[Hashable]
    """What else the site may have in common with another site, such as an API."""
    has_alternatives: bool
    """Whether several packages can meet one of its needs, which ties those packages together."""


class LinkCache:
    """What each site links to, valid for any scope that differs only in its plain members."""

    def __init__(self, groups: Groups) -> None:
        self._links = groups.links
        self._known: dict[tuple[Hashable, ...], _Links] = {}

    def of(self, *starts: Hashable) -> _Links:
        if starts not in self._known:
            linked = dict.fromkeys(node for start in starts for node in self._links(start))
            ends = list(map(self._ends, linked))
            reached = {*starts, *(node for found in ends for node in found)}
            packages = {node for node in reached if isinstance(node, str)}
            self._known[starts] = _Links(
                packages, reached - packages, any(len(e) > 1 for e in ends)
            )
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
    """The graph of sites. It has only the links of the members that have been admitted."""

    def __init__(self, members: Sequence[Member], links: LinkCache) -> None:
        self._links = links
        self._order = {member: place for place, member in enumerate(members)}
        self._site: dict[Member, Site] = {m: m.package if is_plain(m) else m for m in members}
        self._members: defaultdict[Site, list[Member]] = defaultdict(list)
        for member, site in self._site.items():
            self._members[site].append(member)
        self._neighbours: defaultdict[Site, set[Site]] = defaultdict(set)
        self._users: defaultdict[Hashable, list[Site]] = defaultdict(list)
        self._admitted: dict[Site, _Links] = {}
        self._fixed: set[Site] = set()
        others = [member for member, site in self._site.items() if site is member]
        self._contested = {r for m in others for e in cluster_entries(m) for r in resources(e)}
        self.admit(others)

    def admit(self, members: Iterable[Member]) -> None:
        sites = [self._site[member] for member in members]
        for site in sites:
            if site in self._admitted:
                continue
            entries = [e for member in self._members[site] for e in cluster_entries(member)]
            packages = [site] if isinstance(site, str) else filter(None, [site.package])
            links = self._links.of(*packages, *entries)
            self._admitted[site] = links
            neighbours: list[Site] = [*links.packages]
            for resource in links.resources:
                neighbours += self._users[resource]
                self._users[resource].append(site)
            for other in neighbours:
                self._neighbours[site].add(other)
                self._neighbours[other].add(site)
            sites += links.packages

    def fix(self, failed: Iterable[Member]) -> None:
        """Stop regions at the packages of these admitted members, whose bundles stay."""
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
