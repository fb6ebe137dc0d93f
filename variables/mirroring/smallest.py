"""The fewest bundles that serve the plans that share packages."""

from __future__ import annotations

from collections.abc import Collection, Container, Iterable, Iterator, Mapping, Sequence
from functools import cache

from constraints import (
    Claim,
    Conflict,
    Constraint,
    Deadline,
    Dependency,
    Id,
    LazyProblem,
    Prohibited,
    Variable,
)
from variables.mirroring.listings import KeptBundle, KeptEntry, OfAnEntry, PrunedChannel
from variables.mirroring.lower_bound import fewest_bundles
from variables.mirroring.needs import Needs, channels_of
from variables.mirroring.pruning import Choice
from variables.model.bundles import Bundle, Entry
from variables.model.catalog import Channel, Package
from variables.staged_planning.encodings import Subgraphs
from variables.staged_planning.member_graphs import Node

Ways = Mapping[Needs, Subgraphs]
"""For each plan, the ways of which a mirror has to keep one."""

_MANY_RELEASES = 20  # with fewer, a search of every way is as quick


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
    needs: Sequence[Needs], strict: Collection[Needs], deadline: Deadline, *, as_written: bool
) -> Choice | None:
    """The smallest mirror. A plan that is not ``strict`` may fail on it, so it needs a proof."""
    sizes = (len(package.bundles) for one in needs for package in one.packages)
    is_large = not strict and any(size >= _MANY_RELEASES for size in sizes)
    if is_large and (choice := _along_the_plans(needs, deadline, as_written=as_written)):
        return choice
    ways = _ways(needs, None)
    return _Joint(ways, strict, deadline, as_written).smallest() if ways else None


def _along_the_plans(
    needs: Sequence[Needs], deadline: Deadline, *, as_written: bool
) -> Choice | None:
    """The smallest mirror on the ways that the plans take, if no other can be smaller.

    A skipRange on each release gives millions of other ways. This exists for the benchmark rows
    "mirror, 1,000 releases with a skipRange each".
    """
    options = ({entry.bundle for entry in some} for one in needs for some in one.always())
    certain = {bundles.pop() for bundles in options if len(bundles) == 1}
    usual = certain.union(entry.bundle for one in needs for entry in one.on_its_way())
    if not (ways := _ways(needs, usual)):
        return None
    # Edges as they are written call for the entries between, whichever way is taken.
    found = _Joint(ways, (), deadline, as_written).smallest(within=None if as_written else usual)
    size = len({entry.bundle for entries in (found or {}).values() for entry in entries})
    return found if found and size == fewest_bundles(ways, certain, deadline, as_written) else None


def _ways(needs: Sequence[Needs], through: Container[Bundle] | None) -> Ways | None:
    """Those of the plans that have something installed. None if one of them has no way."""
    found = {}
    for one in needs:
        if (ways := one.ways(through)) is None:
            return None
        if ways:
            found[one] = ways
    return found


def spanning(needs: Sequence[Needs]) -> Choice:
    """A mirror without any search: the entries that the plans use, and those between."""
    wanted = by_channel(needs, (entry for one in needs for entry in one.on_its_way()))
    return {c: PrunedChannel(c).spanning(entries) for c, entries in wanted.items()}


def is_as_written(choice: Choice) -> bool:
    return all(len(PrunedChannel(c).spanning(kept)) == len(kept) for c, kept in choice.items())


def whole(packages: Iterable[Package]) -> Choice:
    return {c: c.entries.values() for package in packages for c in package.channels.values()}


def by_channel(needs: Sequence[Needs], entries: Iterable[Entry]) -> Choice:
    channels = channels_of(needs)
    found: dict[Channel, dict[Entry, None]] = {}
    for entry in entries:
        found.setdefault(channels[entry], {})[entry] = None
    return found


class _Joint:
    """One problem for all plans. A plan's variables are (needs, id); the mirror's are shared."""

    def __init__(
        self, ways: Ways, strict: Collection[Needs], deadline: Deadline, as_written: bool
    ) -> None:
        self._ways = ways
        self._deadline = deadline
        self._encodings = {
            one: one.encoding(own, deadline, is_strict=one in strict) for one, own in ways.items()
        }
        self._channels = channels_of(ways)
        self._listing = cache(lambda channel: PrunedChannel(channel, as_written=as_written))

    def smallest(self, within: Container[Bundle] | None = None) -> Choice | None:
        """With ``within``, the mirror has no other bundles."""

        @cache
        def variable(id: Id) -> Variable:
            is_barred = (
                within is not None and isinstance(id, OfAnEntry) and id.entry.bundle not in within
            )
            return Variable(id, [Prohibited()] if is_barred else self._constraints(id))

        needs = list(self._ways)
        objectives = [lambda id: isinstance(id, KeptBundle), lambda id: isinstance(id, KeptEntry)]
        if usual := {bundle for one in needs for bundle in one.preferred()}:
            objectives.insert(1, lambda id: isinstance(id, KeptBundle) and id.bundle not in usual)
        picks = LazyProblem(variable, self._deadline).prefer_fewest(needs, objectives)
        kept = (id.entry for id in picks or () if isinstance(id, KeptEntry))
        return by_channel(needs, kept) if picks else None

    def _constraints(self, id: Id) -> Iterator[Constraint]:
        match id:
            case Needs():
                yield from (Dependency((id, graph)) for graph in self._ways[id])
                yield from (Dependency(*map(KeptEntry, entries)) for entries in id.always())
            case KeptBundle():
                return
            case OfAnEntry(entry):
                yield from self._listing(self._channels[entry]).constraints(id)
            case (needs, inner):
                rules, listed_at = self._encodings[needs]
                yield from (_own(rule, needs) for rule in rules.constraints(inner))
                node = inner[0] if type(inner) is tuple else inner
                if isinstance(node, Node) and (entries := listed_at(node)) is not None:
                    yield Dependency(*map(KeptEntry, entries))


def _own(rule: Constraint, needs: Needs) -> Constraint:
    if isinstance(rule, Claim):
        return Claim(*((needs, resource) for resource in rule.resources))
    if isinstance(rule, Dependency | Conflict):
        return type(rule)(*((needs, id) for id in rule.ids))
    return rule
