"""Asking the solution of one scope about one package."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from msgspec.structs import replace

from resolver.api.why import verdicts
from resolver.api.why.verdicts import Obstacle, Preference, Verdict, is_version
from resolver.common import phrases
from resolver.explain.conflicts.narrator import narrate
from resolver.explain.conflicts.statements import (
    AboutBundles,
    Held,
    Line,
    NoEdge,
    Requested,
    Requires,
)
from resolver.explain.report.selections import selection_of, why_not_better, why_stands
from variables.model.bundles import Bundle, Entry, Installed
from variables.model.catalog import packages_named
from variables.model.moves import Cause
from variables.model.requests import Request
from variables.planning.planner import nearest, plan_group
from variables.solving.explained import ExplainedSolution
from variables.solving.rules import Need
from variables.solving.solution import Solution
from variables.versions.ranges import parse_range


class Way(NamedTuple):
    hops: Sequence[Bundle] = ()
    blocked: Sequence[Line] = ()
    """Why there is no way, if there is none."""

    def retold(self, lines: Sequence[Line]) -> list[Line]:
        """The lines with this way in place of the shortest by the edges, which may be blocked."""
        route = tuple(map(phrases.version_of, self.hops))
        return [
            Line(1, replace(statement, route=route))
            if depth == 1 and isinstance(statement, NoEdge) and statement.route[-1:] == route[-1:]
            else Line(depth, statement)
            for depth, statement in lines
        ]


def way_to(solution: Solution, request: Request, bundle: Bundle) -> Way:
    """Plan the request's group, as if the request asked for just this version."""
    pinned = replace(request, range=parse_range(bundle.version or "*", "request"))
    group = [pinned if m is request else m for m in solution.rules.groups.around(request)]
    plan = plan_group(solution.rules.scope.with_members(group), solution.deadline, nearest)
    for failure in plan.end.failures:
        if pinned in failure.members:
            return Way(blocked=[_as_asked(line, request) for line in narrate(failure.cause)])
    stops = dict.fromkeys(places[pinned] for places in plan.places)
    return Way([stop.bundle for stop in stops if stop and stop is not request.installed])


def _as_asked(line: Line, request: Request) -> Line:
    if isinstance(line.statement, Requested) and line.statement.subject == request.ref:
        own = None if request.range is None else str(request.range)
        return Line(line.depth, replace(line.statement, range=own))
    return line


_MOST_CHAINS = 5
_MOST_PREFERENCES = 3


class Question:
    def __init__(self, explained: ExplainedSolution, package: str) -> None:
        self.explained = explained
        self.scope = explained.scope
        self.package = package
        self._solution = solution = explained.solution
        self._moves = explained.moves
        self.members = [member for member in self.scope.members if member.package == package]
        self._request = next((m for m in self.members if isinstance(m, Request)), None)
        picks = (entry for entry in solution.entries if entry.bundle.package == package)
        self._stands = list(
            dict.fromkeys(filter(None, (*map(solution.chosen, self.members), *picks)))
        )

    @cached_property
    def entries(self) -> list[Entry]:
        """Every entry of the package that the scope can see."""
        given = (e for m in self.members if isinstance(m, Request) for e in m.candidates.given)
        packages = packages_named(self.package, self.scope.catalogs)
        return [*given, *(entry for package in packages for entry in package.by_version)]

    def concerns_scope(self) -> bool:
        return bool(self.members or self._stands or self._could_serve(self.entries))

    def is_present(self) -> bool:
        return bool(self._stands)

    def has_failed(self) -> bool:
        return any(map(self._solution.in_conflict, self.members))

    def about_package(self) -> Iterator[Verdict]:
        yield from map(self._how_it_stands, self._stands)
        yield from self._conflicts()
        if not self._stands and not self.members:
            yield self._not_chosen(self.package, self.entries)

    def about_version(self, version: str) -> Iterator[Verdict]:
        name = f"{self.package} {version}"
        entries = [entry for entry in self.entries if is_version(entry.bundle, version)]
        if any(is_version(entry.bundle, version) for entry in self._stands):
            yield from self.about_package()
        elif any(m.installed and is_version(m.installed.bundle, version) for m in self.members):
            yield verdicts.Replaced(name)
            yield from self.about_package()
        elif not entries:
            yield verdicts.NoSuchVersion(name, phrases.inventory_of(e.bundle for e in self.entries))
        elif conflicts := list(self._conflicts()):
            yield from self._lost_to(conflicts, name, entries)
        else:
            yield self._not_chosen(name, entries)

    def _conflicts(self) -> Iterator[verdicts.InConflict]:
        for failure in self._solution.failures:
            if not set(failure.members).isdisjoint(self.members):
                yield verdicts.InConflict(self.package, narrate(failure.cause))

    def _lost_to(
        self, conflicts: Sequence[verdicts.InConflict], name: str, entries: Sequence[Entry]
    ) -> Iterator[Verdict]:
        """A conflict counts the hops to a pinned version by the edges, which may be blocked."""
        request, asked = self._request, phrases.version_of(entries[0].bundle)
        routes = (line.statement for conflict in conflicts for line in conflict.lines)
        if request and any(isinstance(s, NoEdge) and s.route[-1:] == (asked,) for s in routes):
            way = way_to(self._solution, request, entries[0].bundle)
            if way.blocked:
                yield verdicts.NotChosen(name, Obstacle.EVERY_WAY_BLOCKED, way.blocked)
                return
        yield verdicts.LostToConflict(name)
        yield from conflicts

    def _how_it_stands(self, entry: Entry) -> verdicts.Stands:
        explained = self.explained
        return verdicts.Stands(
            phrases.title(entry.bundle),
            selection_of(explained, entry, why_stands(explained, entry)),
            [member for member in explained.members.get(entry, ()) if isinstance(member, Request)],
            [self._chain(entry, need) for need in explained.needs.get(entry, [])[:_MOST_CHAINS]],
            why_not_better(explained, entry),
        )

    def _chain(self, entry: Entry, first: Need) -> verdicts.Chain:
        explained, needs, seen = self.explained, [first], {entry}
        while (entry := needs[-1].owner) not in explained.members and entry not in seen:
            seen.add(entry)
            chooser, dependents = self._solution.picks[entry][0], explained.needs[entry]
            needs.append(next((n for n in dependents if n.owner is chooser), dependents[0]))
        return verdicts.Chain(needs, next(iter(explained.members.get(entry, ())), None))

    def _not_chosen(self, name: str, entries: Sequence[Entry]) -> Verdict:
        request = self._request
        if request:
            offer = self._moves.offer(request)
            offered = [entry for entry in entries if entry in offer.ranked]
            if not offered:
                return verdicts.NotOffered(name, request, entries, offer.channels)
            entries = offered
        elif needs := self._could_serve(entries):
            entries = list(
                dict.fromkeys(e for need in needs for e in need.candidates if e in entries)
            )
        cause = self.explained.obstacles.to_choice(entries, request or self.package)
        if cause and not self._blames_a_choice(cause):
            return self._impossible(name, entries[0], narrate(cause))
        if preferences := list(self._preferences(entries, is_possible=not cause)):
            return verdicts.LessPreferred(name, preferences)
        if cause:
            return verdicts.NotChosen(name, Obstacle.EARLIER_CHOICE, narrate(cause))
        return verdicts.Unneeded(name)

    def _blames_a_choice(self, cause: Cause) -> bool:
        return any(
            not isinstance(entry, Installed) or entry in self._stands for entry in cause.fixed
        )

    def _impossible(self, name: str, entry: Entry, lines: Sequence[Line]) -> verdicts.NotChosen:
        """The rules of this step exclude it. Whether later steps can get there takes a plan."""
        own = [line.statement for line in lines if line.depth == 1]
        facts = (line.statement.fact for line in lines if isinstance(line.statement, AboutBundles))
        if self._request and any(isinstance(s, NoEdge) and s.route for s in own):
            way = way_to(self._solution, self._request, entry.bundle)
            if way.blocked:
                return verdicts.NotChosen(name, Obstacle.EVERY_WAY_BLOCKED, way.blocked)
            if not any(isinstance(s, Held) for s in own):
                return verdicts.NotChosen(name, Obstacle.HOPS, way.retold(lines), len(way.hops))
        if any(isinstance(s, Held) for s in own) and not any(
            isinstance(f, Requires) for f in facts
        ):
            return verdicts.NotChosen(name, Obstacle.HELD, lines)
        return verdicts.NotChosen(name, Obstacle.RULES, lines)

    def _preferences(self, entries: Sequence[Entry], is_possible: bool) -> Iterator[Preference]:
        if self._request:
            ranked, winner = self._moves.offer(self._request).ranked, self._stands[0]
            if winner in ranked[: ranked.index(entries[0])]:
                yield Preference(self._request, winner, entries[0], self.scope.policy)
            return
        for need in self._could_serve(entries)[:_MOST_PREFERENCES]:
            winner = next(entry for entry in need.candidates if entry in self._solution.picks)
            loser = next(entry for entry in need.candidates if entry in entries)
            if is_possible or need.candidates.index(winner) < need.candidates.index(loser):
                yield Preference(need, winner, loser, self.scope.policy)

    def _could_serve(self, entries: Sequence[Entry]) -> list[Need]:
        """The needs of selected bundles that some of these entries would meet."""
        wanted, solution = set(entries), self._solution
        needs = (need for entry in solution.entries for need in solution.rules.needs(entry))
        return [need for need in needs if not wanted.isdisjoint(need.candidates)]
