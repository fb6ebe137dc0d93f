"""From a cause to statements: a tree that leads from each request down to what defeats it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Sequence

from msgspec.structs import replace

from constraints import AtMost, Claim, Conflict, Constraint, Dependency, Id, Prohibited
from resolver.common import phrases
from resolver.explain.conflicts import alternatives, statements
from resolver.explain.conflicts.statements import Line, Statement
from variables.model.bundles import Api, Entry, Guard, Installed, Requirement
from variables.model.candidates import InChannelOrder
from variables.model.facts import BundleFact, EndsAt, RequestFact, WithinReach
from variables.model.moves import Cause, Limit
from variables.model.policy import Exclusive, RequiredByPolicy, fact_of
from variables.model.requests import Orphan, Request
from variables.model.requirements import flatten
from variables.solving.waivers import whole_resource
from variables.sources import uniqueness

_MOST_RANGES_APART = 3  # more ranges of one package than this are told in one line
_DEEPEST_DETOUR = 6

_EntryRules = list[tuple[Entry, Constraint]]


def narrate(cause: Cause, depth: int = 0) -> list[Line]:
    return _Narrator(cause).tell(depth)


class _Narrator:
    def __init__(self, cause: Cause) -> None:
        self._cause = cause
        self._moves = cause.moves
        self._wanted = cause.wanted.entries if cause.wanted else ()
        self._lines: list[Line] = []
        self._involved: dict[Entry, None] = {}
        self._untold: defaultdict[Id, list[Constraint]] = defaultdict(list)
        for variable, constraint in cause.rules:
            if not isinstance(constraint, Claim | AtMost):
                self._untold[variable.id].append(constraint)

    def tell(self, depth: int) -> list[Line]:
        if self._cause.stage:
            self._say(depth, statements.OnStage(self._cause.stage))
        self._entries(self._wanted, depth)
        for member in self._cause.members:
            if isinstance(member, Orphan):
                self._say(depth, _orphaned(member))
                self._entries([member.installed], depth + 1)
            else:
                self._request(member, depth)
        for entry in self._cause.fixed:
            self._say(depth, self._fixed(entry))
            self._entries([entry], depth + 1)
        claims: set[Hashable] = set()
        for _, constraint in self._cause.rules:
            if isinstance(constraint, AtMost):
                self._say(depth, constraint.reason)
            elif isinstance(constraint, Claim):
                resource = whole_resource(constraint.resources[0])
                if resource not in claims:
                    claims.add(resource)
                    self._say(depth, self._claim(resource))
        return self._lines

    def _say(self, depth: int, statement: Statement) -> None:
        self._lines.append(Line(depth, statement))

    def _fixed(self, entry: Entry) -> Statement:
        if isinstance(entry, Guard):
            return statements.Guarded(entry.objects[0], entry.is_lock)
        if not isinstance(entry, Installed):
            return statements.ChosenFirst(phrases.title(entry.bundle))
        is_going = any(request.installed is entry for request in self._moves.scope.terminating)
        is_orphan = any(orphan.installed is entry for orphan in self._moves.scope.orphans)
        return statements.Stays(phrases.title(entry.bundle), is_going, is_orphan)

    def _request(self, request: Request, depth: int) -> None:
        own = self._untold.pop(request, [])
        barred = {id for rule in own if isinstance(rule, Conflict) for id in rule.ids}
        left = [entry for entry in self._moves.offer(request).ranked if entry not in barred]
        is_ruled_out = any(isinstance(rule, Prohibited) for rule in own)
        self._say(depth, self._requested(request, () if is_ruled_out else left))
        for rule in own:
            if isinstance(rule.reason, RequestFact):
                fact = alternatives.completed(self._moves, request, rule.reason)
                if isinstance(fact, WithinReach | EndsAt):
                    among = (e.bundle for e in self._moves.offer(request).ranked)
                    spans = phrases.spans_of((e.bundle for e in rule.mentions()), among)
                    fact = replace(fact, versions=spans)
                self._say(depth + 1, statements.AboutRequest(request.ref, fact))
                self._entries(rule.mentions(), depth + 2)
        limits = [rule.reason for rule in own if isinstance(rule.reason, Limit)]
        if Limit.SAME_CHANNEL in limits:
            self._say(depth + 1, statements.ChannelClash(request.package))
        elif limits:
            self._limits(request, limits, left, depth + 1)
            self._entries(left, depth + 1)

    def _requested(self, request: Request, left: Sequence[Entry]) -> statements.Requested:
        installed, candidates = request.installed, request.candidates
        source = candidates.source if isinstance(candidates, InChannelOrder) else ""
        return statements.Requested(
            request.ref,
            request.package,
            candidates.channels,
            range=None if request.range is None else str(request.range),
            start=request.start,
            installed=phrases.version_of(installed.bundle) if installed else None,
            versions=() if installed else phrases.spans_of(entry.bundle for entry in left),
            catalog=source if len(self._moves.scope.catalogs) > 1 else "",
        )

    def _limits(
        self, request: Request, limits: Collection[Limit], left: list[Entry], depth: int
    ) -> None:
        """Tell what narrows the request's candidates down to those that are left."""
        installed, offer = request.installed, self._moves.offer(request)
        admitted = [entry for entry in offer.ranked if request.admits(entry.bundle)]
        subject = phrases.title(installed.bundle) if installed else request.package
        must_move = installed is not None and installed not in left
        for target in request.targets if Limit.RANGE in limits else ():
            self._say(depth, statements.Targeted(request.package, target.range, target.because))
        if not admitted:
            self._say(depth, alternatives.no_version(request, offer))
        elif must_move and installed in admitted:
            listed = alternatives.contents(offer.channels)
            self._say(depth, statements.NotInChannel(subject, *listed))
        if (hold := self._moves.hold(request)) and (must_move or Limit.HOLD in limits):
            self._say(depth, statements.Held(subject, hold))
        aims = [entry for entry in admitted if entry in self._wanted]
        if must_move and not aims:
            aims = admitted
        aims = [entry for entry in aims if entry not in left and entry is not installed]
        if Limit.DOWNGRADE in limits or Limit.EDGES in limits:
            if aims:
                self._out_of_reach(request, subject, aims, depth)
            if not aims or (must_move and left):
                self._reach(request, subject, admitted, not must_move, depth)
        elif installed and not must_move and not aims and Limit.RANGE in limits and request.range:
            self._say(depth, statements.Pinned(subject, str(request.range)))

    def _reach(
        self, request: Request, subject: str, admitted: list[Entry], stay: bool, depth: int
    ) -> None:
        """Tell how far the request can go and, in a plan, what keeps it from going further."""
        moves = self._moves
        reach = set(moves.reachable(request) or ())
        beyond = [entry for entry in moves.connected(request) if entry not in reach][:1]
        onward = (e.bundle for e in admitted if e in reach and e is not request.installed)
        spans = phrases.spans_of(onward, (entry.bundle for entry in moves.offer(request).ranked))
        limit = phrases.version_of(beyond[0].bundle) if beyond else None
        self._say(depth, statements.Reach(subject, spans, stay, limit))
        if depth < _DEEPEST_DETOUR and (blocked := moves.roadblock(request, beyond)):
            self._lines += narrate(blocked, depth + 1)

    def _out_of_reach(self, request: Request, subject: str, aims: list[Entry], depth: int) -> None:
        current = request.installed
        higher = [e for e in aims if not current or request.compare(e.bundle, current.bundle) >= 0]
        spans = phrases.spans_of(entry.bundle for entry in higher or aims)
        hops = self._moves.route(request, higher or aims)
        if not higher and not hops:
            self._say(depth, statements.Downgrade(subject, spans))
            return
        blocked = self._moves.roadblock(request, hops)
        rule = self._moves.scope.successors
        route = tuple(phrases.version_of(entry.bundle) for entry in hops)
        kind = statements.Roadblock if blocked else statements.NoEdge
        successors = rule if isinstance(rule, str) else "custom"
        self._say(depth, kind(subject, spans, request.candidates.channels, route, successors))
        if blocked:
            self._lines += narrate(blocked, depth + 1)

    def _entries(self, entries: Sequence[Entry], depth: int) -> None:
        """Tell the rules of these entries, and of what they need, depth first."""
        levels = [self._level(entries, depth)]  # a chain may be longer than Python's stack
        while levels:
            if (needed := next(levels[-1], None)) is None:
                levels.pop()
            else:
                levels.append(self._level(needed, depth + len(levels)))

    def _level(self, entries: Sequence[Entry], depth: int) -> Iterator[list[Entry]]:
        """Tell these entries, merging those that fail alike. Yields what each group needs."""
        self._involved.update(dict.fromkeys(entries))
        groups: defaultdict[Hashable, _EntryRules] = defaultdict(list)
        for entry in entries:
            for rule in self._untold.pop(entry, ()):
                subject = entry.bundle.package or entry.bundle.name
                groups[subject, _likeness(rule)].append((entry, rule))
        for group in groups.values():
            first = group[0][1]
            needed = list(dict.fromkeys(e for _, rule in group for e in rule.mentions()))
            if isinstance(first.reason, Requirement):
                self._requirements(group, entries, depth)
            else:
                self._say(depth, _about(group, entries, first.reason))
            if needed and isinstance(first, Dependency):
                yield needed

    def _requirements(self, group: _EntryRules, among: Sequence[Entry], depth: int) -> None:
        apart: defaultdict[Requirement, _EntryRules] = defaultdict(list)
        for entry, rule in group:
            apart[rule.reason].append((entry, rule))
        for part in apart.values() if len(apart) <= _MOST_RANGES_APART else [group]:
            self._say(depth, _about(part, among, _requires(part)))
        if not group[0][1].mentions():
            self._say(depth + 1, alternatives.unsatisfied(self._moves.scope, list(apart)))

    def _claim(self, resource: Hashable) -> Statement:
        if isinstance(resource, Api):
            takers = (entry for entry in self._involved if resource in uniqueness.resources(entry))
            return statements.OneProvider(resource, alternatives.by_package(takers))
        if isinstance(resource, Exclusive):
            return statements.AboutBundles(resource.packages[0], (), (), fact_of(resource))
        return statements.OneVersion(resource if isinstance(resource, str) else "Bundle")


def _orphaned(member: Orphan) -> Statement:
    entry = member.installed
    if isinstance(entry, Guard):
        return statements.Guarded(member.ref, entry.is_lock)
    return statements.Orphaned(member.ref, member.package, entry.bundle.name, entry.terminating)


def _likeness(rule: Constraint) -> Hashable:
    """Requirements of one package or API are told together, unless only some can be met."""
    if isinstance(rule.reason, Requirement) and not isinstance(rule.reason, RequiredByPolicy):
        return rule.reason.target() or rule.reason, bool(rule.mentions())
    return (rule.reason,)


def _about(group: _EntryRules, among: Sequence[Entry], fact: BundleFact) -> statements.AboutBundles:
    bundles = [entry.bundle for entry, _ in group]
    package = bundles[0].package
    kin = (entry.bundle for entry in among if entry.bundle.package == package)
    names = tuple(sorted({bundle.name for bundle in bundles}))
    spans = phrases.spans_of(bundles, kin) if package else ()
    return statements.AboutBundles(package or bundles[0].name, names, spans, fact)


def _requires(group: _EntryRules) -> BundleFact:
    if isinstance(first := group[0][1].reason, RequiredByPolicy):
        return first.fact
    needs: tuple[Requirement, ...] = tuple(dict.fromkeys(rule.reason for _, rule in group))
    notes = (part.failure_message for requirement in needs for part in flatten(requirement))
    candidates = (entry for _, rule in group for entry in rule.mentions())
    providers = {} if isinstance(needs[0].target(), str) else alternatives.by_package(candidates)
    return statements.Requires(needs, providers, tuple(dict.fromkeys(filter(None, notes))))
