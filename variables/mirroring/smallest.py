"""The fewest bundles that serve the plans that share packages, and catalogs with only those."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property

from constraints import Claim, Conflict, Constraint, Deadline, Dependency, Id, LazyProblem, Variable
from variables.mirroring.listings import KeptBundle, KeptEntry, PrunedChannel, Shared
from variables.model.bundles import Entry, Installed
from variables.model.catalog import Catalog, Channel, Package, packages_named
from variables.model.requests import Request
from variables.planning.group_plan import GroupPlan
from variables.planning.step_rules import StepRules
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


class _ByChannel(Following):
    """Each node names the one channel through which it has arrived."""

    def settings(self, node: Node) -> Sequence[Channels]:
        return [(channel.name,) for channel in self.requests[0].offer().channels]

    def candidates(self, node: Node, channels: Channels) -> Sequence[Entry]:
        return [e for e in super().candidates(node, channels) if (e.channel,) == channels]

    def _next(self, node: Node) -> Iterator[Node]:
        return (other for other in super()._next(node) if other.kind is not Kind.SWITCHING)


class Needs:
    """What one plan needs of a mirror. Only a catalog tells what ``identified`` entries are."""

    def __init__(self, plan: GroupPlan, identified: Collection[Installed]) -> None:
        self.plan = plan
        self.scope = plan.routes.scope
        self._identified = identified

    @cached_property
    def subgraphs(self) -> Subgraphs | None:
        """All ways to the plan's end. None if a request that follows no channel moves."""
        goals = self.plan.places[-1]

        def is_there(graph: Following, node: Node) -> bool:
            goal = goals[graph.requests[0]]
            is_goal = goal is not None and node.bundle is goal.bundle
            return is_goal and (graph.lists(node) or not self._own_listings(graph, goal))

        found = member_graphs_of(self.plan, is_there, _ByChannel)
        if found is None:
            return None
        subgraphs = every_way(found) if found else {}
        return subgraphs if all(subgraphs.values()) else None

    @cached_property
    def packages(self) -> list[Package]:
        """The packages of the members, and of all that the plan installs."""
        entries = (entry for state in self.plan.states for entry in state)
        names = {*(e.bundle.package for e in entries), *(m.package for m in self.scope.members)}
        return [p for name in sorted(names) for p in packages_named(name, self.scope.catalogs)]

    def always(self) -> Iterator[list[Entry]]:
        """Lists of entries: the mirror needs one of each list, whichever way is taken."""
        for entry in (*self.plan.states[-1], *self._identified):
            if listings := self._listings(entry):
                yield listings
        yield from self._installable()

    def at(self, node: Node) -> list[Entry] | None:
        """The entries of which the node needs one in the mirror. None if it needs none."""
        graph = node.owner
        if not isinstance(graph, Following) or not node.bundle or node == graph.start:
            return None
        channels = graph.offer(0, node.channels).channels
        named = [e for channel in channels if (e := channel.entries.get(node.bundle.name))]
        own = [entry for entry in named if entry.bundle is node.bundle]
        return own or named or [entry for channel in channels for entry in channel.chain]

    def on_its_way(self) -> Iterator[Entry]:
        """The entries that this very plan uses, and those that keep its order of dependencies."""
        for entry in dict.fromkeys(e for state in self.plan.states for e in state):
            yield from self._listings(entry)[:1]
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

    def _listings(self, entry: Entry) -> list[Entry]:
        """The entries of its bundle in its catalog, its own channel's first."""
        packages = packages_named(entry.bundle.package, self.scope.catalogs)
        channels = [c for p in packages if p.catalog == entry.catalog for c in p.channels.values()]
        channels.sort(key=lambda channel: channel.name != entry.channel)
        return [e for channel in channels if (e := channel.entries.get(entry.bundle.name))]

    def _own_listings(self, graph: MemberGraph, goal: Entry | None) -> bool:
        request = graph.member
        if goal is None or isinstance(graph, Newcomer) or not isinstance(request, Request):
            return True
        return any(goal.bundle.name in channel.entries for channel in request.offer().channels)


Choice = Mapping[Channel, Collection[Entry]]
"""The entries that a mirror lists of each channel."""


def components(needs: Iterable[Needs]) -> list[list[Needs]]:
    """The plans in groups that share no package, which can be minimised apart."""
    found: list[tuple[set[Package], list[Needs]]] = []
    for one in needs:
        packages, members = set(one.packages), []
        for other in [other for other in found if not other[0].isdisjoint(packages)]:
            found.remove(other)
            packages |= other[0]
            members += other[1]
        found.append((packages, [*members, one]))
    return [members for _, members in found]


def smallest(
    needs: Sequence[Needs], timed: Collection[Needs], deadline: Deadline, *, as_written: bool
) -> Choice | None:
    """The smallest mirror. A plan that is not ``timed`` may fail on it, so it needs a proof."""
    if any(one.subgraphs is None for one in needs):
        return None
    needs = [one for one in needs if one.subgraphs]  # the others have nothing installed
    joint = _Joint(needs, timed, deadline, as_written)
    objectives = [lambda id: isinstance(id, KeptBundle), lambda id: isinstance(id, KeptEntry)]
    picks = LazyProblem(cache(joint.variable), deadline).prefer_fewest(needs, objectives)
    kept = (id.entry for id in picks or () if isinstance(id, KeptEntry))
    return by_channel(needs, kept) if picks else None


def spanning(needs: Sequence[Needs]) -> Choice:
    """A mirror without any search: the entries that the plans use, and those between."""
    wanted = by_channel(needs, (entry for one in needs for entry in one.on_its_way()))
    return {c: PrunedChannel(c).spanning(entries) for c, entries in wanted.items()}


def is_as_written(choice: Choice) -> bool:
    return all(len(PrunedChannel(c).spanning(kept)) == len(kept) for c, kept in choice.items())


def whole(packages: Iterable[Package]) -> Choice:
    return {c: c.entries.values() for package in packages for c in package.channels.values()}


def by_channel(needs: Sequence[Needs], entries: Iterable[Entry]) -> Choice:
    channels = _channels(needs)
    found: dict[Channel, dict[Entry, None]] = {}
    for entry in entries:
        channel = channels[entry.catalog, entry.bundle.package, entry.channel]
        found.setdefault(channel, {})[entry] = None
    return found


def _channels(needs: Sequence[Needs]) -> dict[tuple[str, str, str], Channel]:
    packages = {package for one in needs for package in one.packages}
    return {(p.catalog, p.name, name): c for p in packages for name, c in p.channels.items()}


class _Joint:
    """One problem for all plans. A plan's variables are (needs, id); the mirror's are shared."""

    def __init__(
        self, needs: Sequence[Needs], timed: Collection[Needs], deadline: Deadline, as_written: bool
    ) -> None:
        self._encodings: dict[Needs, StepRules] = {}
        for one in needs:
            assert one.subgraphs
            encode = longest if one in timed else UntimedEncoding
            self._encodings[one] = encode(one.plan.end.rules.on_the_way(), one.subgraphs, deadline)
        self._channels = _channels(needs)
        self._listing = cache(lambda channel: PrunedChannel(channel, as_written=as_written))

    def variable(self, id: Id) -> Variable:
        return Variable(id, self._constraints(id))

    def _constraints(self, id: Id) -> Iterator[Constraint]:
        match id:
            case Needs():
                yield from (Dependency((id, graph)) for graph in id.subgraphs or ())
                yield from (Dependency(*map(KeptEntry, entries)) for entries in id.always())
            case KeptBundle():
                return
            case Shared():
                entry = id.entry  # type: ignore[attr-defined]
                channel = self._channels[entry.catalog, entry.bundle.package, entry.channel]
                yield from self._listing(channel).constraints(id)
            case (needs, inner):
                yield from (_own(rule, needs) for rule in self._encodings[needs].constraints(inner))
                node = inner[0] if type(inner) is tuple else inner
                if isinstance(node, Node) and (entries := needs.at(node)) is not None:
                    yield Dependency(*map(KeptEntry, entries))


def _own(rule: Constraint, needs: Needs) -> Constraint:
    if isinstance(rule, Claim):
        return Claim(*((needs, resource) for resource in rule.resources))
    if isinstance(rule, Dependency | Conflict):
        return type(rule)(*((needs, id) for id in rule.ids))
    return rule


def mirrored(catalog: Catalog, choice: Choice) -> Catalog:
    """The catalog with only the chosen entries. The next channel replaces a lost default."""
    packages = []
    for package in catalog.packages.values():
        channels = (channel for channel in package.channels.values() if channel in choice)
        if entries := {c.name: PrunedChannel(c).spelt(choice[c]) for c in channels}:
            names = {entry.bundle.name for some in entries.values() for entry in some}
            packages.append(pruned(package, entries, next(iter(entries)), names, entries))
    return with_packages(catalog, packages)


def pruned(
    package: Package,
    entries: Mapping[str, Iterable[Entry]],
    default: str,
    bundles: Collection[str],
    noted_channels: Collection[str],
) -> Package:
    """The package with these entries and bundles, their deprecations and the noted channels'."""
    channels = {
        name: Channel(name, package.name, {entry.bundle.name: entry for entry in entries[name]})
        for name in sorted(entries, key=lambda name: (name != default, name))
    }
    kept = {"olm.bundle": bundles, "olm.channel": noted_channels}
    notes = {
        (schema, name): text
        for (schema, name), text in package.deprecations.items()
        if name in kept.get(schema, [name])
    }
    left = {name: bundle for name, bundle in package.bundles.items() if name in bundles}
    return replace(
        package, default_channel=default, channels=channels, bundles=left, deprecations=notes
    )


def with_packages(catalog: Catalog, packages: Iterable[Package]) -> Catalog:
    kept = {package.name: package for package in packages}
    flaws = tuple(
        flaw
        for flaw in catalog.flaws
        if (package := kept.get(flaw.package))
        and flaw.channel in (None, *package.channels)
        and flaw.bundle in (None, *package.bundles)
    )
    return replace(catalog, packages=kept, flaws=flaws, image="")
