"""The caller's rules. ``Dependencies`` has the rest of ``Require``, and ``Avoid`` only ranks."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator

from constraints import Claim, Constraint, Prohibited
from variables.model.bundles import Entry, Installed
from variables.model.moves import Moves
from variables.model.policy import Policy
from variables.sources.source import Source


class Policies(Source):
    """It is added to the rules only where there is a policy."""

    def __init__(self, moves: Moves, policy: Policy) -> None:
        super().__init__(moves)
        self._policy = policy

    def for_entry(self, entry: Entry) -> Iterator[Constraint]:
        if not isinstance(entry, Installed):
            yield from (Prohibited(reason=fact) for fact in self._policy.forbidding(entry.bundle))
        yield from map(Claim, self._policy.exclusions(entry.bundle.package))

    def links(self, node: Hashable) -> Iterable[Hashable]:
        package = node.bundle.package if isinstance(node, Entry) else node
        if not isinstance(package, str):
            return ()
        return [*self._policy.exclusions(package), *self._policy.requirements(package)]
