"""The rules that exclude a bundle by itself: its defects, a policy, a failed request."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator

from constraints import Claim, Constraint, Prohibited
from variables.model.bundles import Entry, Given, Installed
from variables.model.facts import BundleFact
from variables.model.moves import Moves
from variables.model.policy import Policy
from variables.model.refs import Ref
from variables.model.requests import Request
from variables.sources.source import Source


class BadBundle(BundleFact, frozen=True, tag="bad-bundle"):
    problem: str


class Forbidden(BundleFact, frozen=True, tag="forbidden"):
    """The bundle has the property ``olm.deprecated``."""


class Defects(Source):
    def setting(self, has_requirements: bool) -> bool:
        return self.scope.namespace is None

    def for_entry(self, entry: Entry) -> Iterable[Constraint]:
        bundle, found = entry.bundle, []
        if bundle.defect:
            found.append(Prohibited(reason=BadBundle(bundle.defect)))
        if bundle.forbidden and self.scope.namespace is not None:  # OLM v1 ignores the property
            found.append(Prohibited(reason=Forbidden()))
        if isinstance(entry, Given) and entry.veto:
            found.append(Prohibited(reason=entry.veto))
        return found


class Policies(Source):
    """The caller's Forbid and Exclusive rules. Only a scope with a policy has this source."""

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


class Approvals(Source):
    """Rules out what a request's OperatorPolicy would not approve, on the way too."""

    waivable = False

    def __init__(self, moves: Moves) -> None:
        super().__init__(moves)
        self._limits = {r.package: r.approved for r in self.scope.requests if r.approved}

    def for_entry(self, entry: Entry) -> Iterable[Constraint]:
        limit = self._limits.get(entry.bundle.package)
        if limit and entry.bundle.name not in limit.bundles and not isinstance(entry, Installed):
            return [Prohibited(reason=limit)]
        return ()


class Withdrawn(BundleFact, frozen=True, tag="withdrawn"):
    request: Ref


class Withdrawals(Source):
    """Rules out the entries that failed requests brought along."""

    waivable = False

    def __init__(self, moves: Moves, failed: Iterable[Request]) -> None:
        super().__init__(moves)
        self._owners: dict[Entry, Ref] = {e: r.ref for r in failed for e in r.candidates.given}

    def for_entry(self, entry: Entry) -> Iterable[Constraint]:
        owner = self._owners.get(entry)
        return [Prohibited(reason=Withdrawn(owner))] if owner else ()
