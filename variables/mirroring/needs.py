"""What a plan needs of a mirror."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Container, Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import ClassVar, NamedTuple

from constraints import Deadline
from variables.model.bundles import Bundle, Entry, Installed
from variables.model.catalog import Channel, Package, packages_named
from variables.model.requests import Request
from variables.model.scope import Scope
from variables.planning.group_plan import GroupPlan
from variables.planning.step_rules import StepRules
from variables.solving.solution import Solution
from variables.sources.platform import misfits
from variables.staged_planning.cheapest import every_way, longest, member_graphs_of
from variables.staged_planning.encodings import Subgraphs, UntimedEncoding
from variables.staged_planning.member_graphs import (
    Channels,
    Following,
    Kind,
    MemberGraph,
    Newcomer,
    Node,
)


class Encoded(NamedTuple):
    rules: StepRules
    listed_at: Callable[[Node], list[Entry] | None]
    """The entries of which a node needs one in the mirror. None if it needs none."""


class Needs(ABC):
    """What the plan of one group needs of a mirror."""

    is_strictness_exact: ClassVar[bool] = True
    """Whether the strict encoding allows every mirror on which the plan holds."""

    def __init__(
        self, scopes: Sequence[Scope], outcome: Solution, identified: Collection[Installed]
    ) -> None:
        """There is a scope for each stage. Only a catalog tells what ``identified`` entries are."""
        self.scope = scopes[0]
        self.outcome = outcome
        """The failed members and their failures."""
        self._scopes = scopes
        self._identified = identified

    @cached_property
    def packages(self) -> list[Package]:
        """The packages of the members, and of all that the plan installs."""
        entries = (entry for stage in self.states for state in stage for entry in state)
        names = {*(e.bundle.package for e in entries), *(m.package for m in self.scope.members)}
        copies = (packages_named(n, s.catalogs) for s in self._scopes for n in sorted(names))
        return list(dict.fromkeys(package for some in copies for package in some))

    @abstractmethod
    def ways(self, through: Container[Bundle] | None = None) -> Subgraphs | None:
        """All ways to the plan's end, or those through some bundles. None if none can be told."""

    @property
    @abstractmethod
    def states(self) -> Sequence[Sequence[Sequence[Entry]]]:
        """For each stage: what is installed as it begins, and after each step."""

    @property
    @abstractmethod
    def ends(self) -> set[Hashable]:
        """What a plan on the mirror has to agree in."""

    @abstractmethod
    def encoding(self, ways: Subgraphs, deadline: Deadline, *, is_strict: bool) -> Encoded:
        """Unless it is strict, it allows some mirrors on which the plan fails."""

    @abstractmethod
    def always(self) -> Iterator[list[Entry]]:
        """Lists of entries: the mirror needs one of each list, whichever way is taken."""

    @abstractmethod
    def on_its_way(self) -> Iterator[Entry]:
        """The entries that this very plan uses."""

    def implied(self) -> Iterator[list[Entry]]:
        """As ``always``, for what every way calls for by itself."""
        return iter(())

    def preferred(self) -> Iterable[Bundle]:
        """Of equally small mirrors, the one with the fewest other bundles than these is taken."""
        return ()


def channels_of(needs: Iterable[Needs]) -> dict[Entry, Channel]:
    """Each entry of the plans' packages, with its channel."""
    packages = dict.fromkeys(package for one in needs for package in one.packages)
    return {e: c for p in packages for c in p.channels.values() for e in c.entries.values()}


def listings(entry: Entry, scope: Scope) -> list[Entry]:
    """The entries of its bundle in its catalog, its own channel's first."""
    packages = packages_named(entry.bundle.package, scope.catalogs)
    channels = [c for p in packages if p.catalog == entry.catalog for c in p.channels.values()]
    channels.sort(key=lambda channel: channel.name != entry.channel)
    return [e for channel in channels if (e := channel.entries.get(entry.bundle.name))]


class _ByChannel(Following):
    """Each node names the one channel through which it has arrived."""

    def settings(self, node: Node) -> Sequence[Channels]:
        return [(channel.name,) for channel in self.requests[0].offer().channels]

    def candidates(self, node: Node, channels: Channels) -> Sequence[Entry]:
        return [e for e in super().candidates(node, channels) if (e.channel,) == channels]

    def _next(self, node: Node) -> Iterator[Node]:
        return (other for other in super()._next(node) if other.kind is not Kind.SWITCHING)


class PlanNeeds(Needs):
    """The needs of a ``plan``."""

    def __init__(self, plan: GroupPlan, identified: Collection[Installed]) -> None:
        super().__init__([plan.routes.scope], plan.end, identified)
        self.plan = plan

    @property
    def states(self) -> Sequence[Sequence[Sequence[Entry]]]:
        return [self.plan.states]

    @property
    def ends(self) -> set[Hashable]:
        return {(self.scope.namespace, entry.bundle.name) for entry in self.plan.end.entries}

    def encoding(self, ways: Subgraphs, deadline: Deadline, *, is_strict: bool) -> Encoded:
        encode = longest if is_strict else UntimedEncoding
        return Encoded(encode(self.plan.end.rules.on_the_way(), ways, deadline), self._at)

    def ways(self, through: Container[Bundle] | None = None) -> Subgraphs | None:
        if self._graphs is None:
            return None
        found = every_way(self._graphs, through)
        return found if all(found.values()) else None

    @cached_property
    def _graphs(self) -> list[MemberGraph] | None:
        """None if a request that follows no channel moves."""
        goals = self.plan.places[-1]

        def is_there(graph: Following, node: Node) -> bool:
            goal = goals[graph.requests[0]]
            is_goal = goal is not None and node.bundle is goal.bundle
            return is_goal and (graph.lists(node) or not self._own_listings(graph, goal))

        return member_graphs_of(self.plan, is_there, _ByChannel)

    def always(self) -> Iterator[list[Entry]]:
        for entry in (*self.plan.states[-1], *self._identified):
            if listed := listings(entry, self.scope):
                yield listed
        yield from self._installable()

    def _at(self, node: Node) -> list[Entry] | None:
        graph = node.owner
        if not isinstance(graph, Following) or not node.bundle or node == graph.start:
            return None
        channels = graph.offer(0, node.channels).channels
        named = [e for channel in channels if (e := channel.entries.get(node.bundle.name))]
        own = [entry for entry in named if entry.bundle is node.bundle]
        return own or named or [entry for channel in channels for entry in channel.chain]

    def on_its_way(self) -> Iterator[Entry]:
        """With the entries that keep its order of dependencies."""
        for entry in dict.fromkeys(e for state in self.plan.states for e in state):
            yield from listings(entry, self.scope)[:1]
        for request in (r for r in self.scope.requests if r not in self.plan.end.failed):
            yield from (e for channel in request.offer().channels[:1] for e in channel.chain[:1])
        yield from (fitting[0] for fitting in self._installable())

    def _installable(self) -> Iterator[list[Entry]]:
        """Where a request stays, its channels keep an entry that the platform allows."""
        for request, end in self.plan.places[-1].items():
            if isinstance(end, Installed):
                chains = [e for channel in request.offer().channels for e in channel.chain]
                fitting = [e for e in chains if not any(misfits(e.bundle, self.scope.platform))]
                is_kept = any(entry.bundle.name == end.bundle.name for entry in fitting)
                if 0 < len(fitting) < len(chains) and not is_kept:
                    yield fitting

    def _own_listings(self, graph: MemberGraph, goal: Entry | None) -> bool:
        request = graph.member
        if goal is None or isinstance(graph, Newcomer) or not isinstance(request, Request):
            return True
        return any(goal.bundle.name in channel.entries for channel in request.offer().channels)
