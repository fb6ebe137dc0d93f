"""Splitting a scope into groups of requests that cannot affect one another."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable

from variables.requests import Request
from variables.requirements import Requirement
from variables.rules import Rules
from variables.sources import uniqueness


class Groups:
    """Links packages that share an API or that might require one another, in any version.

    The links hold whatever channel, range or catalog a request names, so the effects of
    editing those stay within the request's group.
    """

    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._parent: dict[Hashable, Hashable] = {}
        self._explored: set[Hashable] = set()
        for request in rules.scope.requests:
            self._link(request, [request.package], ())
            for entry in filter(None, (request.installed, *request.given)):
                self._link(
                    request, [entry, *uniqueness.resources(entry)], entry.bundle.requirements
                )

    def all(self) -> list[list[Request]]:
        """Each group's requests, in the scope's order."""
        groups = defaultdict(list)
        for request in self._rules.scope.requests:
            groups[self._root(request)].append(request)
        return list(groups.values())

    def around(self, *things: Request | str) -> list[Request]:
        """The requests that can affect these requests or packages, or be affected by them."""
        for thing in things:
            if isinstance(thing, str):
                self._link(thing, [thing], ())
        roots = {self._root(thing) for thing in things}
        return [request for request in self._rules.scope.requests if self._root(request) in roots]

    def _link(self, start: Hashable, to: Iterable[Hashable], needs: Iterable[Requirement]) -> None:
        """Join ``start`` with these things, and with all that they lead to."""
        root = self._root(start)
        pending = [*to, *needs]
        while pending:
            thing = pending.pop()
            self._parent[self._root(thing)] = root
            if isinstance(thing, str | Requirement) and thing not in self._explored:
                self._explored.add(thing)
                pending += self._neighbours(thing)

    def _neighbours(self, thing: str | Requirement) -> list[Hashable]:
        if isinstance(thing, Requirement):
            entries = () if thing.defect() else self._rules.dependencies.candidates(thing)
            return list({entry.bundle.package or entry for entry in entries})
        packages = (source.catalog.packages.get(thing) for source in self._rules.scope.sources)
        return [item for p in packages if p for item in (*p.apis, *p.requirements)]

    def _root(self, thing: Hashable) -> Hashable:
        root = thing
        while (parent := self._parent.get(root, root)) != root:
            root = parent
        if root != thing:
            self._parent[thing] = root
        return root
