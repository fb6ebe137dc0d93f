"""From a cause to facts: a tree that leads from each request down to what defeats it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

from constraints.model import AtMost, Claim, Conflict, Constraint, Dependency, Id, Prohibited
from resolver.explain import alternatives, phrases
from resolver.explain.sentences import Fact
from variables import reasons
from variables.bundles import Api, Entry
from variables.reasons import Reason
from variables.requests import Ranking, Request
from variables.requirements import Requirement, flatten
from variables.rules import Cause
from variables.sources import uniqueness

_MOST_RANGES_APART = 3  # more ranges of one package than this are told in one line
_DEEPEST_DETOUR = 6

Group = list[tuple[Entry, Constraint]]


def facts_of(cause: Cause, depth: int = 0) -> list[Fact]:
    return _Narrator(cause, depth).facts


class _Narrator:
    def __init__(self, cause: Cause, depth: int) -> None:
        self.facts: list[Fact] = []
        self._rules = cause.under
        self._wanted = cause.wanted.entries if cause.wanted else ()
        self._involved: dict[Entry, None] = {}
        self._untold: defaultdict[Id, list[Constraint]] = defaultdict(list)
        for variable, rule in cause.rules:
            if not isinstance(rule, Claim | AtMost):
                self._untold[variable.id].append(rule)
        self._entries(self._wanted, depth)
        for request in cause.requests:
            self._request(request, depth)
        for entry in cause.fixed:
            self._add("stays" if entry.installed else "chosen", depth, phrases.title(entry.bundle))
            self._entries([entry], depth + 1)
        for _, rule in cause.rules:
            if isinstance(rule, Claim):
                self._claim(rule.resources[0], depth)
            elif isinstance(rule, AtMost):
                self._add(rule.reason.kind, depth, "", **rule.reason.details)

    def _add(self, kind: str, depth: int, subject: str, /, **details: Any) -> None:
        self.facts.append(Fact(kind, depth, subject, details))

    def _request(self, request: Request, depth: int) -> None:
        installed = request.installed
        if request.ranking is Ranking.ORPHAN and installed:
            self._add(
                "orphan",
                depth,
                str(request.ref),
                package=request.package,
                bundle=installed.bundle.name,
            )
            self._entries([installed], depth + 1)
            return
        offer, own = self._rules.offer(request), self._untold.pop(request, [])
        barred = {id for rule in own if isinstance(rule, Conflict) for id in rule.ids}
        left = [entry for entry in offer.ranked if entry not in barred]
        fault = next((rule.reason for rule in own if isinstance(rule, Prohibited)), None)
        self._add(
            "request",
            depth,
            str(request.ref),
            package=request.package,
            channels=list(request.channels),
            range=None if request.range is None else str(request.range),
            start=request.start if not installed else "",
            installed=phrases.version_of(installed.bundle) if installed else None,
            versions=[] if installed or fault else phrases.spans_of(entry.bundle for entry in left),
            catalog=request.source_name if len(self._rules.scope.sources) > 1 else "",
        )
        because = {rule.reason for rule in own}
        if fault:
            found = alternatives.for_fault(self._rules, request, fault.kind)
            self._add(fault.kind, depth + 1, str(request.ref), **fault.details, **found)
        elif reasons.CHANNEL_CLASH in because:
            self._add("channel-clash", depth + 1, request.package)
        elif own:
            self._limits(request, because, left, depth + 1)
            self._entries(left, depth + 1)

    def _limits(
        self, request: Request, because: set[Reason], left: list[Entry], depth: int
    ) -> None:
        """What narrows the request's candidates down to those that are left."""
        installed, offer = request.installed, self._rules.offer(request)
        admitted = [entry for entry in offer.ranked if request.admits(entry.bundle)]
        subject = phrases.title(installed.bundle) if installed else request.package
        must_move = installed is not None and installed not in left
        if not admitted:
            self._add(
                "no-version", depth, request.package, **alternatives.for_range(self._rules, request)
            )
        elif must_move and installed in admitted:
            self._add("not-in-channel", depth, subject, **alternatives.contents(offer.channels))
        if (hold := self._rules.hold(request)) and (must_move or reasons.HELD in because):
            self._add(
                "held", depth, subject, hold=hold.kind, evidence=hold.evidence, message=hold.message
            )
        aims = [entry for entry in admitted if entry in self._wanted] or (
            admitted if must_move else []
        )
        aims = [entry for entry in aims if entry not in left and not entry.installed]
        if because & {reasons.DOWNGRADE, reasons.NO_EDGE}:
            if aims:
                self._out_of_reach(request, subject, aims, depth)
            if not aims or (must_move and left):
                self._reach(request, subject, admitted, not must_move, depth)
        elif installed and not must_move and not aims and reasons.OUT_OF_RANGE in because:
            self._add("pinned", depth, subject, range=str(request.range))

    def _reach(
        self, request: Request, subject: str, admitted: list[Entry], stay: bool, depth: int
    ) -> None:
        """How far the request can go and, in a plan, what keeps it from going further."""
        rules = self._rules
        reach = set(rules.within_reach(request) or ())
        beyond = [entry for entry in rules.connected(request) or () if entry not in reach][:1]
        onward = (entry.bundle for entry in admitted if entry in reach and not entry.installed)
        spans = phrases.spans_of(onward, (entry.bundle for entry in rules.offer(request).ranked))
        limit = phrases.version_of(beyond[0].bundle) if beyond else None
        self._add("reach", depth, subject, versions=spans, stay=stay, blockedAt=limit)
        if depth < _DEEPEST_DETOUR and (blocked := rules.roadblock(request, beyond)):
            self.facts += facts_of(blocked, depth + 1)

    def _out_of_reach(self, request: Request, subject: str, aims: list[Entry], depth: int) -> None:
        current = request.installed
        higher = [e for e in aims if not current or request.compare(e.bundle, current.bundle) >= 0]
        spans = phrases.spans_of(entry.bundle for entry in higher or aims)
        hops = self._rules.route(request, higher or aims)
        if not higher and not hops:
            self._add("downgrade", depth, subject, versions=spans)
            return
        blocked = self._rules.roadblock(request, hops)
        rule = self._rules.scope.successors
        self._add(
            "roadblock" if blocked else "no-edge",
            depth,
            subject,
            versions=spans,
            channels=list(request.channels),
            route=[phrases.version_of(entry.bundle) for entry in hops],
            successors=rule if isinstance(rule, str) else "custom",
        )
        if blocked:
            self.facts += facts_of(blocked, depth + 1)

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
        groups: defaultdict[Hashable, Group] = defaultdict(list)
        for entry in entries:
            for rule in self._untold.pop(entry, ()):
                needs = rule.reason.details.get("requirement")
                what = (
                    (needs.target() or needs, not rule.mentions()) if needs else repr(rule.reason)
                )
                groups[entry.bundle.package or entry.bundle.name, what].append((entry, rule))
        for group in groups.values():
            if not isinstance(group[0][1], Dependency):
                self._about(
                    group, entries, group[0][1].reason.kind, depth, **group[0][1].reason.details
                )
                continue
            apart: defaultdict[Requirement, Group] = defaultdict(list)
            for entry, rule in group:
                apart[rule.reason.details["requirement"]].append((entry, rule))
            for part in apart.values() if len(apart) <= _MOST_RANGES_APART else [group]:
                self._requires(part, entries, depth)
            if needed := list(dict.fromkeys(e for _, rule in group for e in rule.mentions())):
                yield needed
            else:
                instead = alternatives.for_requirements(self._rules.scope, list(apart))
                self._add("unsatisfied", depth + 1, "", **instead)

    def _about(
        self, group: Group, among: Sequence[Entry], kind: str, depth: int, /, **details: Any
    ) -> None:
        bundles = [entry.bundle for entry, _ in group]
        package = bundles[0].package
        kin = (entry.bundle for entry in among if entry.bundle.package == package)
        self._add(
            kind,
            depth,
            package or bundles[0].name,
            bundles=sorted({bundle.name for bundle in bundles}),
            versions=phrases.spans_of(bundles, kin) if package else [],
            **details,
        )

    def _requires(self, group: Group, among: Sequence[Entry], depth: int) -> None:
        needs = list(dict.fromkeys(rule.reason.details["requirement"] for _, rule in group))
        notes = (part.failure_message for requirement in needs for part in flatten(requirement))
        candidates = [entry for _, rule in group for entry in rule.mentions()]
        by_name = isinstance(needs[0].target(), str)
        self._about(
            group,
            among,
            "requires",
            depth,
            needs=[phrases.needs(requirement) for requirement in needs],
            providers={} if by_name else alternatives.by_package(candidates),
            failureMessages=list(dict.fromkeys(filter(None, notes))),
        )

    def _claim(self, resource: Hashable, depth: int) -> None:
        if isinstance(resource, Api):
            takers = (entry for entry in self._involved if resource in uniqueness.resources(entry))
            self._add(
                "one-provider", depth, str(resource), providers=alternatives.by_package(takers)
            )
        else:
            self._add("one-version", depth, resource if isinstance(resource, str) else "Bundle")
