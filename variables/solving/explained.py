"""The selected entries of a solution: whom each serves, who needs it, and why it stays."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from variables.model.bundles import Entry, Installed
from variables.model.requests import Member, Request
from variables.solving.keep_reasons import KEEP_ORDER, KeepReason, keep_reason
from variables.solving.passed_over import BetterEntries, PassedOver
from variables.solving.rules import Need, Rules
from variables.solving.solution import Obstacles, Solution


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
        self._named = {e: m[0] if len(m) == 1 else self._one_of(m) for e, m in self.members.items()}
        self._better = BetterEntries(self.obstacles, self.needs)
        self._passed_over: dict[Entry, PassedOver | None] = {}

    def explain(self) -> None:
        """Run every search that the messages need, so that none can time out during wording."""
        self.solution.find_causes()
        self._passed_over = {entry: self.passed_over(entry) for entry in self.entries}

    @property
    def arrivals(self) -> list[Entry]:
        """The entries that are not installed yet."""
        return [entry for entry in self.entries if not isinstance(entry, Installed)]

    def member_of(self, entry: Entry) -> Member | None:
        """The member that the entry's selection names."""
        return self._named.get(entry)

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
        member = self._named.get(entry)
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
    places = {entry: index for index, entry in enumerate(entries)}
    found = defaultdict(list)
    for entry in entries:
        if entry.bundle.requirements or rules.scope.policy:
            for need in rules.needs(entry):
                met_by = places.keys() & need.candidates
                provider = min(met_by, key=places.__getitem__) if met_by else entry
                if provider is not entry:
                    found[provider].append(need)
    return found
