"""The fewest bundles that serve the plans that share packages."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache

from constraints import Claim, Conflict, Constraint, Deadline, Dependency, Id, LazyProblem, Variable
from variables.mirroring.listings import KeptBundle, KeptEntry, PrunedChannel, Shared
from variables.mirroring.needs import Needs
from variables.mirroring.pruning import Choice
from variables.model.bundles import Entry
from variables.model.catalog import Channel, Package
from variables.staged_planning.member_graphs import Node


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
    if any(one.subgraphs is None for one in needs):
        return None
    needs = [one for one in needs if one.subgraphs]  # the others have nothing installed
    joint = _Joint(needs, strict, deadline, as_written)
    objectives = [lambda id: isinstance(id, KeptBundle), lambda id: isinstance(id, KeptEntry)]
    if usual := {bundle for one in needs for bundle in one.preferred()}:
        objectives.insert(1, lambda id: isinstance(id, KeptBundle) and id.bundle not in usual)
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
        found.setdefault(channels[entry], {})[entry] = None
    return found


def _channels(needs: Sequence[Needs]) -> dict[Entry, Channel]:
    packages = {package for one in needs for package in one.packages}
    return {e: c for p in packages for c in p.channels.values() for e in c.entries.values()}


class _Joint:
    """One problem for all plans. A plan's variables are (needs, id); the mirror's are shared."""

    def __init__(
        self,
        needs: Sequence[Needs],
        strict: Collection[Needs],
        deadline: Deadline,
        as_written: bool,
    ) -> None:
        self._encodings = {one: one.encoding(deadline, is_strict=one in strict) for one in needs}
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
