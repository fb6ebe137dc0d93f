"""Splitting a scope into groups of members that cannot affect one another."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

from variables.model.requests import Member, Request
from variables.model.scope import Scope
from variables.sources.source import Source


class Groups:
    """The connected components of the links that the sources declare.

    The links hold whatever channel, range or catalog a request names, so the effects of
    editing those stay within the request's group.
    """

    def __init__(self, scope: Scope, sources: Sequence[Source]) -> None:
        self._members = scope.members
        self._linkers = [s.links for s in sources if type(s).links is not Source.links]
        self._parent: dict[Hashable, Hashable] = {}
        for member in self._members:
            linked = [*self._walk(member)]
            roots = [self._root(node) for node in linked]
            self._parent.update(dict.fromkeys([*linked, *roots], member))
        self._group = {member: self._root(member) for member in self._members}

    def all(self) -> list[list[Member]]:
        """The members of each group, in the scope's order."""
        groups = defaultdict(list)
        for member, root in self._group.items():
            groups[root].append(member)
        return list(groups.values())

    def around(self, *nodes: Member | str) -> list[Member]:
        """The members that can affect these members or packages, or be affected by them."""
        roots = {self._root(linked) for node in nodes for linked in self._walk(node)}
        return [member for member, root in self._group.items() if root in roots]

    def links(self, node: Hashable) -> list[Hashable]:
        return [other for links in self._linkers for other in links(node)]

    def _walk(self, start: Hashable) -> Iterator[Hashable]:
        """All that links lead to. It stops at each node that already has a group."""
        seen = {start}
        pending = [start]
        for node in pending:
            yield node
            if node not in self._parent:
                for other in self._neighbours(node):
                    if other not in seen:
                        seen.add(other)
                        pending.append(other)

    def _neighbours(self, node: Hashable) -> list[Hashable]:
        if isinstance(node, Member):
            given = node.candidates.given if isinstance(node, Request) else ()
            return [*filter(None, (node.package, node.installed)), *given]
        return self.links(node)

    def _root(self, node: Hashable) -> Hashable:
        while (parent := self._parent.get(node, node)) is not node:
            node = parent
        return node
