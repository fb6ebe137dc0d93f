"""Setting aside the rules that a cluster already breaks, and no others.

A bundle whose request has failed stays, so the other requests have to be solved around it. If it
breaks a rule today, that rule cannot be held against them. Every rule that it meets today still is.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence, Set
from functools import cached_property
from typing import NamedTuple

from constraints import Claim, Conflict, Constraint, Dependency, Prohibited, Rule, Variable
from variables.model.bundles import Entry


class BrokenConstraint(NamedTuple):
    """An installed entry breaks the constraint that has this reason."""

    entry: Entry
    reason: Hashable


class Overlap(NamedTuple):
    """An installed entry claims a resource that another installed entry claims too.

    A waived overlap is itself a resource: this entry's share of the contested one.
    """

    entry: Entry
    resource: Hashable


Waiver = BrokenConstraint | Overlap


def broken_today(installed: Mapping[Entry, Sequence[Constraint]]) -> dict[Entry, list[Waiver]]:
    """Which constraints of the installed entries fail if just they are selected."""
    claims = (c for constraints in installed.values() for c in constraints if isinstance(c, Claim))
    takers = Counter(resource for claim in claims for resource in claim.resources)
    found: defaultdict[Entry, list[Waiver]] = defaultdict(list)
    for entry, constraints in installed.items():
        for constraint in constraints:
            if isinstance(constraint, Claim):
                found[entry] += (Overlap(entry, r) for r in constraint.resources if takers[r] > 1)
            elif _fails(constraint, installed.keys()):
                found[entry].append(BrokenConstraint(entry, constraint.reason))
    return found


def failing(
    entry: Entry, constraints: Iterable[Constraint], installed: Set[Entry]
) -> list[BrokenConstraint]:
    return [BrokenConstraint(entry, one.reason) for one in constraints if _fails(one, installed)]


def among(waivers: Iterable[Waiver], rules: Sequence[Rule]) -> Iterator[Waiver]:
    """The waivers that would set aside one of the rules."""
    reasons = [(variable.id, constraint.reason) for variable, constraint in rules]
    contested = [r for _, claim in rules if isinstance(claim, Claim) for r in claim.resources]
    resources = set(map(whole_resource, contested))
    for waiver in waivers:
        if waiver.resource in resources if isinstance(waiver, Overlap) else waiver in reasons:
            yield waiver


def whole_resource(resource: Hashable) -> Hashable:
    """The resource itself, or the one that it is a share of."""
    return resource.resource if isinstance(resource, Overlap) else resource


class Waivers(dict[Waiver, None]):
    """An immutable ordered set of waivers."""

    def __init__(self, waivers: Iterable[Waiver] = ()) -> None:
        super().__init__(dict.fromkeys(waivers))

    def apply(self, variable: Variable) -> Variable:
        """The variable without its waived constraints."""
        is_waived = variable.id in self._entries
        if not (is_waived or self._shares):
            return variable
        kept = []
        for constraint in variable.constraints:
            if isinstance(constraint, Claim):
                kept.append(self._shared(variable.id, constraint))
            elif not (is_waived and BrokenConstraint(variable.id, constraint.reason) in self):
                kept.append(constraint)
        return Variable(variable.id, kept)

    def _shared(self, taker: Hashable, claim: Claim) -> Constraint:
        """Each entry of an overlap claims its own share, and every other taker all the shares.

        If a and b both provide X today, a claims (a, X), b claims (b, X), and a newcomer both. So
        the overlap may go on, and no other entry can join it.
        """
        if self._shares.keys().isdisjoint(claim.resources):
            return claim
        resources: list[Hashable] = []
        for resource in claim.resources:
            shares = self._shares.get(resource, ())
            own = [share for share in shares if share.entry is taker]
            resources += own or shares or [resource]
        return Claim(*resources, reason=claim.reason)

    @cached_property
    def _entries(self) -> set[Entry]:
        return {waiver.entry for waiver in self}

    @cached_property
    def _shares(self) -> dict[Hashable, list[Overlap]]:
        shares = defaultdict(list)
        for waiver in self:
            if isinstance(waiver, Overlap):
                shares[waiver.resource].append(waiver)
        return shares


def _fails(constraint: Constraint, selected: Set[Entry]) -> bool:
    if isinstance(constraint, Dependency):
        return selected.isdisjoint(constraint.ids)
    if isinstance(constraint, Conflict):
        return not selected.isdisjoint(constraint.ids)
    return isinstance(constraint, Prohibited)
