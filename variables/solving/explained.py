"""The selected entries of a solution: whom each serves, who needs it, and why it is that one.

A busy scope passes over hundreds of better entries, and a minimal cause takes a search for each.
One rule and one other selected bundle explain most of them, so that is looked for first.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property

from msgspec import Struct

from constraints import Id
from variables.model.bundles import Entry, Guard, Installed, Requirement
from variables.model.moves import Cause
from variables.model.requests import Member, Request
from variables.solving.keep_reasons import KEEP_ORDER, KeepReason, keep_reason
from variables.solving.rules import Need, Rules
from variables.solving.solution import Obstacles, Solution
from variables.solving.waivers import whole_resource

_MOST_PICKS_TO_SEARCH = 60


class NeedsOtherVersion(Struct, frozen=True):
    """The better entry has a requirement that only another version of ``selected`` would meet."""

    requirement: Requirement
    selected: Entry


class NeededAsItIs(Struct, frozen=True):
    """A selected bundle has a requirement that the better entry does not meet."""

    need: Need


class Taken(Struct, frozen=True):
    """A selected bundle has a resource that the better entry claims."""

    resource: Hashable
    selected: Entry


class Outranked(Struct, frozen=True):
    """The request itself ranks a higher version below the one that it chose."""

    request: Request


class PassedOver(Struct, frozen=True):
    best: Entry
    why: NeedsOtherVersion | NeededAsItIs | Taken | Outranked | Cause | None
    """None if the search for a cause would take too long."""


class BetterEntries:
    """Finds, for the choices of one solution, the best entry that was passed over."""

    def __init__(
        self, obstacles: Obstacles, entries: Sequence[Entry], needs: Mapping[Entry, Sequence[Need]]
    ) -> None:
        """``needs`` has, for each selected entry, the requirements that it meets."""
        self._entries = entries
        self._needs = needs
        self._obstacles = obstacles
        self._picks = obstacles.solution.picks
        self._rules = obstacles.solution.rules

    def of_request(self, request: Request, chosen: Entry) -> PassedOver | None:
        """The best entry passed over, of those that the request's range and edges allow."""
        moves = self._rules.moves
        avoids = request.policy and request.policy.avoids
        by_version = request.candidates.ranks_by_version or avoids
        if moves.offer(request).ranked[0] is chosen and not by_version:
            return None
        offered = moves.connected(request) if request.installed else moves.offer(request).ranked
        if request.is_limited:
            offered = [entry for entry in offered if request.admits(entry.bundle)]
        best = offered[0] if offered else chosen
        if best.bundle is not chosen.bundle:
            return self._explain(best, chosen, request)
        if by_version:
            highest = max(offered, key=lambda entry: entry.bundle.version.key, default=chosen)
            if highest.bundle.version > chosen.bundle.version:
                return PassedOver(highest, Outranked(request))
        return None

    def of_dependency(self, chosen: Entry) -> PassedOver | None:
        """The best entry of the same package that also meets the requirement behind ``chosen``."""
        package = chosen.bundle.package
        for entry in self._picks[chosen][1]:
            if entry is chosen:
                break
            if entry.bundle.package == package and not isinstance(entry, Installed):
                return self._explain(entry, chosen, package)
        return None

    def _explain(self, best: Entry, chosen: Entry, near: Request | str) -> PassedOver | None:
        if best.bundle is chosen.bundle:
            return None
        why = self._direct(best, chosen) or self._obstacles.beside((), [best])
        if why is None and len(self._picks) <= _MOST_PICKS_TO_SEARCH:
            why = self._obstacles.to_choice([best], near, before=chosen)
        return PassedOver(best, why)

    def _direct(
        self, best: Entry, chosen: Entry
    ) -> NeedsOtherVersion | NeededAsItIs | Taken | None:
        variable = self._rules.variable(best)
        if not variable.effects.is_possible:
            return None  # ``best`` is impossible by itself, which is the clearer reason
        for need in self._rules.needs(best):
            package = _sole_package(need)
            rival = self._takers.get(package) if package else None
            if rival and rival not in need.candidates and self._is_wanted(rival, need, chosen):
                return NeedsOtherVersion(need.requirement, rival)
        for resource in variable.effects.claims:
            rival = self._takers.get(resource)
            if rival and rival is not chosen and self._is_independent(rival, chosen):
                return Taken(whole_resource(resource), rival)
        for need in self._needs.get(chosen, ()):
            is_bound = not need.requirement.matches(best.bundle) and _sole_package(need)
            if is_bound and self._is_independent(need.owner, chosen):
                return NeededAsItIs(need)
        return None

    def _is_wanted(self, rival: Entry, need: Need, chosen: Entry) -> bool:
        """Whether another request or dependency requires the selected version, ``rival``."""
        return self._is_independent(rival, chosen) or any(
            self._is_independent(other.owner, chosen)
            and set(need.candidates).isdisjoint(other.candidates)
            for other in self._needs.get(rival, ())
        )

    def _is_independent(self, pick: Id, chosen: Entry) -> bool:
        """Whether the pick was made for another reason than to serve ``chosen``."""
        while pick is not None and pick is not chosen:
            pick = self._picks[pick][0]
        return pick is None

    @cached_property
    def _takers(self) -> dict[Hashable, Entry]:
        variable = self._rules.variable
        return {one: entry for entry in self._entries for one in variable(entry).effects.claims}


def _sole_package(need: Need) -> str | None:
    """The package that all the candidates belong to, if there is one."""
    target = need.requirement.target()
    if isinstance(target, str):
        return target
    packages = {entry.bundle.package for entry in need.candidates}
    return packages.pop() if len(packages) == 1 else None


class ExplainedSolution:
    def __init__(self, solution: Solution) -> None:
        self.solution = solution
        self.moves = solution.rules.moves
        self.scope = solution.rules.scope
        self.obstacles = Obstacles(solution)
        self.entries = solution.entries
        self.needs = needs_among(solution.rules, self.entries)
        self.members: dict[Entry, list[Member]] = {}
        self.kept: dict[Member, KeepReason] = {}
        for member in self.scope.members:
            if entry := solution.chosen(member):
                self.members.setdefault(entry, []).append(member)
                if isinstance(entry, Installed):
                    self.kept[member] = keep_reason(self.obstacles, member, entry)
        self.named = {e: m[0] if len(m) == 1 else self._one_of(m) for e, m in self.members.items()}
        """The member that each entry's selection names."""
        self._better = BetterEntries(self.obstacles, self.entries, self.needs)
        self._passed_over: dict[Entry, PassedOver | None] = {}

    def explain(self) -> None:
        """Run every search that the messages need, so that none can time out during wording."""
        self.solution.find_causes()
        # In a namespace without a policy, nothing is better than a member's own first candidate.
        is_in_order = self.scope.namespace and not self.scope.policy
        picks, named = self.solution.picks, self.named.get
        for entry in self.entries:
            chooser, candidates = picks[entry]
            is_first = candidates[0] is entry and named(entry, chooser) is chooser
            self._passed_over[entry] = None if is_in_order and is_first else self.passed_over(entry)

    @property
    def operators(self) -> list[Entry]:
        """The entries without our guards."""
        return [entry for entry in self.entries if type(entry) is not Guard]

    def served_by(self, entry: Entry) -> list[Member]:
        """The entry's members or, for a new dependency, the members that it is installed for."""
        found = [entry]
        for one in found:
            if one not in self.members:
                found += (need.owner for need in self.needs.get(one, ()) if need.owner not in found)
        return [member for one in found for member in self.members.get(one, ())]

    def passed_over(self, entry: Entry) -> PassedOver | None:
        """The better entry that a new entry was selected in place of, if there is one."""
        if entry in self._passed_over or isinstance(entry, Installed):
            return self._passed_over.get(entry)
        member = self.named.get(entry)
        if isinstance(member, Request):
            return self._better.of_request(member, entry)
        return self._better.of_dependency(entry)

    def _one_of(self, members: Sequence[Member]) -> Member:
        """The member to name for a shared entry: by ``KEEP_ORDER``, or else one that upgrades."""
        if members[0] in self.kept:
            return min(members, key=lambda member: KEEP_ORDER.index(self.kept[member].code))
        return next((member for member in members if member.installed), members[0])


def needs_among(rules: Rules, entries: Sequence[Entry]) -> dict[Entry, list[Need]]:
    """Who needs each entry. A requirement is put down to the earliest entry that meets it."""
    selected, found = set(entries), defaultdict(list)
    for entry in entries:
        if entry.bundle.requirements or rules.scope.policy:
            for need in rules.needs(entry):
                met_by = selected.intersection(need.candidates)
                if len(met_by) > 1:
                    met_by = {min(met_by, key=entries.index)}
                if met_by and entry not in met_by:
                    found[met_by.pop()].append(need)
    return found
