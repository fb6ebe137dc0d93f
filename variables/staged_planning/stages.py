"""A platform upgrade: one stage for each minor version, with its own catalogs."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import NamedTuple

from msgspec.structs import replace

from constraints import Deadline
from variables.model.bundles import Installed
from variables.model.candidates import FromCatalogs, InChannelOrder
from variables.model.moves import OneStep
from variables.model.refs import Ref
from variables.model.requests import ImplicitSubscription, Member, Request
from variables.model.scope import Scope
from variables.solving.failures import Failure, stays_of, with_waivers_for
from variables.solving.rules import Rules
from variables.solving.solution import Solution, in_scope_order
from variables.sources.source import Source
from variables.staged_planning import cheapest, stage_conflicts
from variables.staged_planning.cheapest import Ways
from variables.staged_planning.member_graphs import (
    Following,
    MemberGraph,
    Newcomer,
    Staying,
    can_end,
    leading_to_an_end,
)
from variables.staged_planning.stage_conflicts import StageConflict


class Stages(NamedTuple):
    """One scope, as it is on each version. The members differ only in their candidates."""

    scopes: Sequence[Scope]
    families: Mapping[str, str]
    """For a catalog whose name changes with the version, the name that it has at first."""
    switch: tuple[str, ...]
    """The patterns of the channels that a new dependency may change to."""

    def with_members(self, members: Collection[Member]) -> Stages:
        refs = {member.ref for member in members}
        scopes = [s.with_members(m for m in s.members if m.ref in refs) for s in self.scopes]
        return self._replace(scopes=scopes)

    def rules(self) -> Rules:
        """The rules over the catalogs of all stages. The member graphs check the platform."""
        first = self.scopes[0]
        catalogs = {one.catalog: one for scope in self.scopes for one in scope.catalogs}
        platform = replace(first.platform, kube=None, openshift=None)
        return Rules.of(OneStep(replace(first, catalogs=(*catalogs.values(),), platform=platform)))

    def with_failed(self, failed: Collection[Member], deadline: Deadline) -> Solution:
        """A solution with these failed members and no picks, under the rules of the first stage."""
        first = self.scopes[0]
        rules = Rules.of(OneStep(first), _LaterLinks(first, self.rules()))
        rules = with_waivers_for(rules, stays_of(first.members, failed), deadline)
        return Solution(rules, deadline, {}, failed, ())


@dataclass(frozen=True, eq=False)
class StagedPlan:
    """The plan for one group of members."""

    stages: Stages
    ways: Ways
    outcome: Solution
    """The failed members and their failures."""
    rules: Rules
    """The rules that the ways keep to."""


def plan_stages(
    stages: Stages, deadline: Deadline, until: Collection[Ref] = ()
) -> list[StagedPlan]:
    """A group is given up at the first failure of a member that is named in ``until``."""
    groups = stages.rules().groups.all()
    return [_StagePlanner(stages.with_members(group), deadline).plan(until) for group in groups]


class _LaterLinks(Source):
    """Puts members in one group even if only the catalog of a later stage links them."""

    def __init__(self, scope: Scope, every_stage: Rules) -> None:
        super().__init__(OneStep(scope))
        self._every_stage = every_stage

    def links(self, node: Hashable) -> list[Hashable]:
        return self._every_stage.groups.links(node)


class _StagePlanner:
    """A member that fails stays where it is, and is no longer asked to get through any stage."""

    def __init__(self, stages: Stages, deadline: Deadline) -> None:
        self._stages = stages
        self._scope = stages.scopes[0]
        self._deadline = deadline
        self._rules = self._in_force = stages.rules()
        self._own = {member: self._graph_of(member) for member in self._scope.members}
        self._newcomer = cache(self._newcomer_graph)
        self._failed: list[Member] = [r for r in self._scope.terminating if self._own[r].best_way]
        self._failures: list[Failure] = []
        self._first = stages.with_failed((), deadline).rules

    def plan(self, until: Collection[Ref]) -> StagedPlan:
        ways: Ways = {}
        alone = self._alone()
        while not any(member.ref in until for f in self._failures for member in f.members):
            outcome = next(alone, None) or self._attempt()
            if isinstance(outcome, StageConflict):
                self._record(outcome)
            elif outcome is not None:
                ways = outcome
                break
        failures = in_scope_order(self._failures, self._scope)
        solution = Solution(self._first, self._deadline, {}, self._failed, failures)
        return StagedPlan(self._stages, ways, solution, self._in_force)

    @property
    def _stays(self) -> list[Installed]:
        return stays_of(self._scope.members, self._failed)

    def _attempt(self) -> Ways | StageConflict | None:
        """The ways, or the next conflict. None if more rules had to be waived."""
        if not (members := self._of_members()):
            return {}
        rules = self._in_force = with_waivers_for(self._rules, self._stays, self._deadline)
        if ways := cheapest.each_by_itself(rules, members, self._deadline):
            return ways
        solve = partial(cheapest.in_any_number_of_steps, rules, deadline=self._deadline)
        if ways := cheapest.fewest_switches_first(partial(self._with_newcomers, members), solve):
            return cheapest.with_late_installs(rules, ways)
        subgraphs = cheapest.every_way(self._with_newcomers(members, False))
        active = [graph for member, graph in self._own.items() if member not in self._failed]
        scopes = self._stages.scopes
        conflict = stage_conflicts.together(scopes, rules, subgraphs, active, self._deadline)
        if conflict is None:  # what stays is broken today, and nothing fixes it on every version
            self._rules = self._rules.waiving(self._rules.broken_today(self._scope.installed))
            assert self._rules.waivers != rules.waivers, "the bundles that stay conflict"
        return conflict

    def _alone(self) -> Iterator[StageConflict]:
        yield from stage_conflicts.of_today(self._stages.scopes, self._failed)
        for member, graph in self._own.items():
            if member not in self._failed and not graph.best_way:
                yield stage_conflicts.alone(self._stages.scopes, graph)

    def _record(self, conflict: StageConflict) -> None:
        members = [member for member in self._scope.members if member.ref in conflict.refs]
        failure = Failure(members, self._stays, self._first, self._deadline, conflict.cause)
        self._failures.append(failure)
        self._failed += members

    def _of_members(self) -> list[MemberGraph]:
        count = len(self._stages.scopes)
        return [
            MemberGraph(member, count) if member in self._failed else graph
            for member, graph in self._own.items()
            if member.installed or member not in self._failed
        ]

    def _with_newcomers(
        self, graphs: list[MemberGraph], fewest_switches: bool
    ) -> list[MemberGraph]:
        """The graphs, and a ``Newcomer`` for each package that one of their bundles may need."""
        found, taken = [*graphs], {one.member.package for one in self._of_members()}
        seen: set[object] = set()
        for graph in found:
            edges = leading_to_an_end(graph.explore(fewest_switches=fewest_switches)[0])
            for bundle in dict.fromkeys(node.bundle for node in edges if node.bundle):
                for need in self._rules.needs(graph.entries[bundle]):
                    for entry in () if need.requirement in seen else need.candidates:
                        key = entry.bundle.package, self._family(entry.catalog)
                        if key[0] not in taken and key not in seen and entry.channel:
                            seen.add(key)
                            found.append(self._newcomer(*key))
                    seen.add(need.requirement)
        return found

    def _graph_of(self, member: Member) -> MemberGraph:
        scopes = self._stages.scopes
        if not isinstance(member, Request) or member.terminating:  # a CSV outlives its request
            return Staying(member, scopes)
        if not (isinstance(member.candidates, FromCatalogs) or member.fault):
            return Staying(member, scopes)
        requests = [r for scope in scopes for r in scope.requests if r.ref == member.ref]
        return Following(requests, scopes, partial(can_end, scopes))

    def _newcomer_graph(self, package: str, family: str) -> Newcomer:
        scopes, requests = self._stages.scopes, []
        for scope in scopes:
            catalogs = tuple(c for c in scope.catalogs if self._family(c.catalog.name) == family)
            candidates = InChannelOrder(catalogs, switch=self._stages.switch)
            requests.append(ImplicitSubscription.to(package, candidates))
        return Newcomer(requests, scopes, partial(can_end, scopes))

    def _family(self, name: str) -> str:
        return self._stages.families.get(name, name)
