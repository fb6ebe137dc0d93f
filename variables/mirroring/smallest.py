"""One problem for the plans that share packages: the fewest bundles that serve them all."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache

from constraints import Claim, Conflict, Constraint, Deadline, Dependency, Id, Problem, Variable
from variables.itineraries.cheapest import longest
from variables.itineraries.courses import Sketch
from variables.itineraries.stops import Stop
from variables.mirroring.listings import Kept, Listed, Listing, Shared
from variables.mirroring.needs import Needs
from variables.model.bundles import Entry
from variables.model.catalog import Channel, Package
from variables.planning.step_rules import StepRules

Choice = Mapping[Channel, Collection[Entry]]
"""The entries that a mirror lists of each channel."""


def components(needs: Iterable[Needs]) -> list[list[Needs]]:
    """Those that share no package can be minimised apart."""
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
    """The ways of those that are not ``timed`` are only sketched, so the choice needs a proof."""
    if any(one.graphs is None for one in needs):
        return None
    needs = [one for one in needs if one.graphs]  # of the others, nothing stands
    joint = _Joint(needs, timed, deadline, as_written)
    objectives = [lambda id: isinstance(id, Kept), lambda id: isinstance(id, Listed)]
    picks = Problem(cache(joint.variable), deadline).prefer_fewest(needs, objectives)
    return (
        by_channel(needs, (id.entry for id in picks if isinstance(id, Listed))) if picks else None
    )


def spanning(needs: Sequence[Needs]) -> Choice:
    """All that their own plans pass through, and what lies between. It takes no search."""
    wanted = by_channel(needs, (entry for one in needs for entry in one.on_its_way()))
    return {channel: Listing(channel).spanning(entries) for channel, entries in wanted.items()}


def is_as_written(choice: Choice) -> bool:
    return all(len(Listing(c).spanning(entries)) == len(entries) for c, entries in choice.items())


def whole(packages: Iterable[Package]) -> Choice:
    return {c: c.entries.values() for package in packages for c in package.channels.values()}


def by_channel(needs: Sequence[Needs], entries: Iterable[Entry]) -> Choice:
    channels = _channels(needs)
    found: dict[Channel, dict[Entry, None]] = {}
    for entry in entries:
        found.setdefault(channels[entry.catalog, entry.bundle.package, entry.channel], {})[
            entry
        ] = None
    return found


def _channels(needs: Sequence[Needs]) -> dict[tuple[str, str, str], Channel]:
    packages = {package for one in needs for package in one.packages}
    return {(p.catalog, p.name, name): c for p in packages for name, c in p.channels.items()}


class _Joint:
    """The variables of each plan's course are its own, as (needs, id). The mirror's are shared."""

    def __init__(
        self, needs: Sequence[Needs], timed: Collection[Needs], deadline: Deadline, as_written: bool
    ) -> None:
        self._courses: dict[Needs, StepRules] = {}
        for one in needs:
            assert one.graphs
            course = longest if one in timed else Sketch
            self._courses[one] = course(one.plan.end.rules.on_the_way(), one.graphs, deadline)
        self._channels = _channels(needs)
        self._listing = cache(lambda channel: Listing(channel, as_written=as_written))

    def variable(self, id: Id) -> Variable:
        return Variable(id, self._constraints(id))

    def _constraints(self, id: Id) -> Iterator[Constraint]:
        match id:
            case Needs():
                yield from (Dependency((id, itinerary)) for itinerary in id.graphs or ())
                yield from (Dependency(*map(Listed, entries)) for entries in id.always())
            case Kept():
                return
            case Shared():
                entry = id.entry  # type: ignore[attr-defined]
                channel = self._channels[entry.catalog, entry.bundle.package, entry.channel]
                yield from self._listing(channel).constraints(id)
            case (needs, inner):
                yield from (_own(rule, needs) for rule in self._courses[needs].constraints(inner))
                stop = inner[0] if type(inner) is tuple else inner
                if isinstance(stop, Stop) and (entries := needs.at(stop)) is not None:
                    yield Dependency(*map(Listed, entries))


def _own(rule: Constraint, needs: Needs) -> Constraint:
    if isinstance(rule, Claim):
        return Claim(*((needs, resource) for resource in rule.resources))
    if isinstance(rule, Dependency | Conflict):
        return type(rule)(*((needs, id) for id in rule.ids))
    return rule
