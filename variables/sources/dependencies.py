"""Dependencies: each requirement of a bundle needs one selected entry that satisfies it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable
from functools import cached_property

from constraints.model import Constraint, Prohibited
from variables.bundles import Entry
from variables.requirements import Requirement
from variables.scope import Scope
from variables.sources import uniqueness


class Dependencies:
    """Finds and orders the candidates for requirements in one scope.

    A bundle may be listed in fifty channels. After its first entry, only one that a request can
    pick makes a difference, so the others are left out. With ``whole_channels``, they are kept
    for packages that nothing requests, which may then be found in any channel.
    """

    def __init__(self, scope: Scope, whole_channels: bool) -> None:
        self._scope = scope
        self._whole_channels = whole_channels
        self._known: dict[tuple[Requirement, str], Constraint] = {}

    def constraint(self, requirement: Requirement, home: str) -> Constraint:
        """The constraint on a bundle from the catalog ``home`` that has this requirement."""
        known = self._known.get((requirement, home))
        if known is None:
            known = self._known[requirement, home] = self._constraint(requirement, home)
        return known

    def _constraint(self, requirement: Requirement, home: str) -> Constraint:
        if defect := requirement.defect():
            return Prohibited(reason=defect)
        sources = self._scope.sources
        if len(sources) == 1 and requirement.target() not in self._in_cluster:
            every, distinct, dependency = sources[0].catalog.matching(requirement)
            if every is distinct:
                return dependency
        return requirement.among(self.candidates(requirement, home))

    def candidates(self, requirement: Requirement, home: str = "") -> list[Entry]:
        """What is in the cluster comes first, then the home catalog, then the others in order."""
        nearby = self._in_cluster.get(requirement.target(), ())
        found = [entry for entry in nearby if requirement.matches(entry.bundle)]
        sources = self._scope.sources
        if len(sources) > 1:
            sources = tuple(sorted(sources, key=lambda source: source.catalog.name != home))
        for source in sources:
            every, distinct, _ = source.catalog.matching(requirement)
            if every is distinct:
                found += every
            else:
                first = set(distinct)
                found += (entry for entry in every if entry in first or self._may_be_picked(entry))
        return found

    def _may_be_picked(self, entry: Entry) -> bool:
        channels = self._requested.get(entry.bundle.package)
        if channels is None:
            return self._whole_channels
        return None in channels or entry.channel in channels

    @cached_property
    def _requested(self) -> dict[str, set[str | None]]:
        """The requested channels of each package. None stands for all of them."""
        found: dict[str, set[str | None]] = {}
        for request in self._scope.requests:
            found.setdefault(request.package, set()).update(request.channels or [None])
        return found

    @cached_property
    def _in_cluster(self) -> dict[Hashable, list[Entry]]:
        """Installed entries, then rukpak Bundles, by package and API. None lists them all."""
        requests = self._scope.requests
        installed = dict.fromkeys(request.installed for request in requests if request.installed)
        entries = sorted(installed, key=lambda entry: (entry.bundle.package, entry.bundle.name))
        entries += (entry for request in requests for entry in request.given)
        index: defaultdict[Hashable, list[Entry]] = defaultdict(list, {None: entries})
        for entry in entries:
            for resource in uniqueness.resources(entry):
                index[resource].append(entry)
        return index
