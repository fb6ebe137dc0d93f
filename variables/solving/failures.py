"""Finding who fails in a group, the earliest first.

Members are admitted in their order, and each question is asked of one region: the part of the
group that those members can affect. A package whose request has failed is fixed at its installed
bundle, so regions end there. The answers are cached, so a group that differs in a few members is
worked out only where it differs.
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache, partial
from typing import NamedTuple

from constraints import Deadline, Id, LazyProblem
from variables.model.bundles import ClusterEntry, Entry, Installed
from variables.model.moves import Cause, OneStep
from variables.model.refs import Ref
from variables.model.requests import Member, Orphan, Request, cluster_entries, is_plain
from variables.model.scope import Scope
from variables.solving.rules import Groups, Rules
from variables.solving.waivers import Waiver, among
from variables.sources.uniqueness import resources

Site = str | Member
"""A node of the region graph: a package with its plain members, or one other member."""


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
                users = self._users[resource]
                neighbours += users
                users.append(site)
            self._neighbours[site].update(neighbours)
            for other in neighbours:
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
        """The region, in order: the members, all that can affect them, and fixed neighbours."""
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


@dataclass(frozen=True, eq=False)
class Failure:
    """A minimal set of members that cannot all be met, beside what has to stay."""

    members: Sequence[Member]
    stays: Sequence[Installed]
    rules: Rules
    deadline: Deadline
    explain: Callable[[], Cause] | None = None
    """Gives the cause of a failure that the rules of one state do not show."""

    @cached_property
    def cause(self) -> Cause:
        """A minimal set of rules against the members. Finding it takes a search of its own."""
        if self.explain:
            return self.explain()
        problem = self.rules.problem(self.deadline)
        fixed = problem.minimal_anchors(self.stays, given=self.members) or []
        rules = problem.minimal_rules([*anchors_of(self.members), *fixed])
        return Cause(self.rules.moves, self.members, fixed, rules)


class RegionCache:
    """The answers about regions, valid for any scope that differs only in its plain members.

    It exists for the benchmark row "resolve 100 coupled operators", which proves many fixes.
    """

    def __init__(self, rules: Rules) -> None:
        self.links = LinkCache(rules.groups)
        self.edges = OneStep(rules.scope)
        """The offer and the graph of each request, which no other member changes."""
        self.failures: dict[Hashable, Failure | None] = {}
        self.waivers: dict[Hashable, Sequence[Waiver]] = {}
        self.later_failures: dict[Hashable, Failure | None] = {}

    def rules_for(self, scope: Scope) -> Rules:
        """The rules of one step. Only the variables that its changes can affect are built anew."""
        changed = {
            m.package for m in set(scope.members).symmetric_difference(self.edges.scope.members)
        }

        @cache
        def is_clear(start: Hashable) -> bool:
            return changed.isdisjoint(self.links.of(start).packages)

        def is_alike(id: Id) -> bool:
            if isinstance(id, Entry):
                return is_clear(id if isinstance(id, ClusterEntry) else id.bundle.package)
            return isinstance(id, Request) and id.package not in changed

        return Rules.of(OneStep(scope)).sharing(self._one_step, is_alike)

    @cached_property
    def _one_step(self) -> Rules:
        return Rules.of(self.edges)


class FailureSearch:
    """``rules_for`` gives the rules while some members have failed.

    The search ends early, at the first failure of a member that is named in ``until``.
    """

    def __init__(
        self,
        members: Sequence[Member],
        rules_for: Callable[[Collection[Member]], Rules],
        deadline: Deadline,
        region_cache: RegionCache,
        until: Collection[Ref] = (),
    ) -> None:
        self.failures: list[Failure] = []
        self.failed: set[Member] = set()
        self.waivers: list[Waiver] = []
        """The waivers that the failed members' installed bundles need."""
        self._rules_for = rules_for
        self._deadline = deadline
        self._region_cache = region_cache
        self._until = until
        self._is_over = False
        # Questions share what is encoded for as long as the rules stay the same.
        self._waiving = lru_cache(maxsize=1)(Rules.waiving)
        self._problem = lru_cache(maxsize=1)(partial(Rules.problem, deadline=deadline))
        self._regions = Regions(members, region_cache.links)
        self._waiting = deque(members)
        self._active: set[Member] = set()
        self._suspects: list[Member] = []
        """Active members that are not known to be met."""
        self._waived: defaultdict[Entry | None, tuple[Waiver, ...]] = defaultdict(tuple)

    def run(self) -> None:
        """Record failures until the remaining members can all be met."""
        batch, successes = 1, 0
        while not self._is_over and (self._suspects or self._admit(batch)):
            self._deadline.check()
            region = self._regions.around(self._suspects)
            self._suspects = [member for member in region if member in self._active]
            if failure := self._first_failure(region):
                self.record(failure)
                successes = 0
            else:
                self._suspects = []
                successes += 1
            # A large region in which nothing fails is asked about less often. See
            # test_a_large_healthy_region_is_solved_few_times.
            batch = min(len(region), 2**successes) // 4 + 1

    def confirm(self, check: Callable[[Collection[Member]], Failure | None]) -> None:
        """Record failures until ``check``, given each region's active members, finds none."""
        self.run()
        known, passed = self._region_cache.later_failures, set[Member]()
        while not self._is_over and (unchecked := self._active - passed):
            region = self._regions.around([self._regions.earliest(unchecked)])
            if (key := self._situation(region)) not in known:
                known[key] = check(self._active.intersection(region))
            if failure := known[key]:
                self.record(failure)
                self.run()
            else:
                passed.update(region)

    def record(self, failure: Failure) -> None:
        self.failures.append(failure)
        self._is_over |= any(member.ref in self._until for member in failure.members)
        self.fail(failure.members)

    def fail(self, members: Sequence[Member]) -> None:
        """Mark members as failed. Their bundles stay, with the rules they break today waived."""
        self.failed.update(members)
        self._active.difference_update(members)
        self._regions.admit(members)
        self._regions.fix(members)
        region = self._regions.around(members)
        for waiver in self._new_waivers(region):
            self.waivers.append(waiver)
            self._waived[waiver.entry] += (waiver,)
        self._suspects = [m for m in (*self._suspects, *region) if m in self._active]

    def _admit(self, most: int) -> bool:
        while self._waiting and len(self._suspects) < most:
            if (member := self._waiting.popleft()) not in self.failed:
                self._suspects.append(member)
        self._active.update(self._suspects)
        self._regions.admit(self._suspects)
        return bool(self._suspects)

    def _first_failure(self, region: Sequence[Member]) -> Failure | None:
        known, key = self._region_cache.failures, self._situation(region)
        if key not in known:
            active = [member for member in region if member in self._active]
            stays = stays_of(region, self.failed)
            rules = self._rules()
            known[key] = first_failure(rules, self._problem(rules), active, stays)
        return known[key]

    def _new_waivers(self, region: Sequence[Member]) -> Sequence[Waiver]:
        known, key = self._region_cache.waivers, self._situation(region)
        if key not in known:
            rules = self._rules()
            wider = with_waivers_for(rules, stays_of(region, self.failed), self._deadline)
            known[key] = [waiver for waiver in wider.waivers if waiver not in rules.waivers]
        return known[key]

    def _situation(self, region: Sequence[Member]) -> Hashable:
        """The cache key: all that an answer about the region depends on."""
        is_active, has_failed = self._active.__contains__, self.failed.__contains__
        waivers = [self._waived[member.installed] for member in region]
        return (*region, *map(is_active, region), *map(has_failed, region), *waivers)

    def _rules(self) -> Rules:
        return self._waiving(self._rules_for(self.failed), tuple(self.waivers))


def first_failure(
    rules: Rules, problem: LazyProblem, members: Sequence[Member], stays: Sequence[Installed]
) -> Failure | None:
    """The earliest minimal set of members that fails. ``problem`` is ``rules.problem()``."""
    failing = problem.minimal_anchors(members, given=stays)
    assert failing != [], "the bundles that stay conflict with one another"
    return Failure(failing, stays, rules, problem.deadline) if failing else None


def with_waivers_for(rules: Rules, stays: Sequence[Installed], deadline: Deadline) -> Rules:
    """The rules, with enough waived that the bundles that stay can all be selected.

    What is installed obeys every rule, except those that are broken today. So a clash among the
    bundles that stay involves such a rule, and each round waives at least one.
    """
    if not stays:
        return rules
    rules = rules.waiving(rules.failing_today(stays))
    while clashing := (problem := rules.problem(deadline)).minimal_anchors(stays):
        broken = rules.broken_today(rules.relied_on(stays))
        wider = rules.waiving(among(broken, problem.minimal_rules(clashing)))
        assert wider is not rules, "a rule that cannot be waived is broken today"
        rules = wider
    return rules


def stays_of(members: Iterable[Member], failed: Collection[Member]) -> list[Installed]:
    return list(dict.fromkeys(m.installed for m in members if m.installed and m in failed))


def anchors_of(members: Sequence[Member]) -> list[Id]:
    """An orphan's entry is an anchor too, so that its dependencies choose before a request's."""
    return [*members, *[member.installed for member in members if type(member) is Orphan]]
