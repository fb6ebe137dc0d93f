"""The plan for one group of members: where it ends, and the states on the way."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

from variables.model.bundles import Entry, Installed
from variables.model.refs import Ref
from variables.model.requests import Request
from variables.planning.routes import Routes
from variables.planning.timeline import State
from variables.solving.solution import Solution

Places = Mapping[Request, Entry | None]
"""Where each request stands, and the implicit Subscription of each dependency."""


@dataclass(frozen=True, eq=False)
class GroupPlan:
    routes: Routes
    end: Solution
    states: Sequence[State]
    """Today's, and the one after each step."""
    last_channels: Mapping[Ref, tuple[str, ...]] = field(default_factory=dict)
    """Where channels may be changed: those that each request follows in the end."""

    @cached_property
    def places(self) -> list[Places]:
        """One for each state."""
        homes = {request: self._homes(request) for request in self.routes.scope.requests}
        return [self._locate(state, homes) for state in self.states]

    @cached_property
    def channels(self) -> list[Mapping[Request, tuple[str, ...]]]:
        """For each state: the channels of the requests that have changed theirs."""
        found: list[Mapping[Request, tuple[str, ...]]] = [{}]
        for before, after in pairwise(self.places):
            now = dict(found[-1])
            for request, entry in after.items():
                own = now.get(request, request.candidates.channels)
                has_moved = entry is not before.get(request) and request.candidates.switch
                if entry and has_moved and own and entry.channel not in own:
                    now[request] = (entry.channel,)
            found.append(now)
        return found

    def _homes(self, request: Request) -> set[Entry | None]:
        if request in self.end.failed:
            return {request.installed}
        return {request.installed, *self.routes.offer(request).ranked}

    def _locate(self, state: State, homes: Mapping[Request, set[Entry | None]]) -> Places:
        found = {r: next(filter(home.__contains__, state), None) for r, home in homes.items()}
        taken = set(found.values())
        others = (e for e in state if e not in taken and not isinstance(e, Installed))
        return found | {self.routes.implicit_subscription(entry): entry for entry in others}
