"""The plan for one group of members: where it ends, and the states on the way."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise

from variables.model.bundles import Entry, Installed
from variables.model.refs import Ref
from variables.model.requests import ImplicitSubscription, Request
from variables.planning.routes import GroupRoutes
from variables.solving.rules import Rules
from variables.solving.solution import Solution

State = Sequence[Entry]
"""The entries that are installed at one time."""

Places = Mapping[Request, Entry | None]
"""The entry of each request, and of the implicit Subscription of each dependency."""


@dataclass(frozen=True, eq=False)
class GroupPlan:
    routes: GroupRoutes
    end: Solution
    states: Sequence[State]
    """Today's state, and the state after each step."""
    last_channels: Mapping[Ref, tuple[str, ...]] = field(default_factory=dict)
    """In a plan that may change channels: the channels that each request follows in the end."""

    @cached_property
    def places(self) -> list[Places]:
        """The places of the requests in each state."""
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


def install_steps(
    rules: Rules,
    states: Sequence[State],
    new: Collection[Entry],
    is_on_offer: Callable[[str, int], bool] = lambda package, step: True,
) -> dict[str, int]:
    """For the package of each ``new`` dependency: the first step in which a bundle needs it.

    OLM installs a dependency with the bundle that needs it, and leaving it out until then breaks
    no rule. It never has to take hops first, since a fresh install can start at any entry. Only
    if it is not on offer in that step does it come earlier, in the last step in which it is.
    A package that no state needs is left out.
    """
    found: dict[str, int] = {}

    def missing(step: int) -> Entry | None:
        state = states[step]
        absent = [e for e in state if e in new and found.get(e.bundle.package, step + 1) > step]
        present = [entry for entry in state if entry not in absent]
        for entry in present if absent else ():
            for need in (*rules.needs(entry), *rules.waived_needs(entry)):
                providers = {candidate.bundle for candidate in need.candidates}
                is_met = any(other.bundle in providers for other in present)
                if not is_met and (meeting := [e for e in absent if e.bundle in providers]):
                    return meeting[0]
        return None

    step = 1
    while step < len(states):
        if entry := missing(step):
            while not is_on_offer(entry.bundle.package, step):
                step -= 1
            found[entry.bundle.package] = step
        else:
            step += 1
    return found


def without_early_installs(plan: GroupPlan) -> GroupPlan:
    """The plan with each new dependency from its ``install_steps`` on, and none that is unused."""
    places = (place for state in plan.places for place in state.items())
    new = {e for request, e in places if e and isinstance(request, ImplicitSubscription)}
    if not new:
        return plan
    first = install_steps(plan.end.rules, plan.states, new)
    states = [plan.states[0]]
    for step, state in enumerate(plan.states[1:], 1):
        kept = [e for e in state if e not in new or first.get(e.bundle.package, step + 1) <= step]
        if set(kept) != set(states[-1]):
            states.append(kept)
    packages = {entry.bundle.package for entry in new} - first.keys()
    unused = {entry for entry in plan.end.entries if entry.bundle.package in packages}
    picks = {
        pick: (None if owner in unused else owner, candidates)
        for pick, (owner, candidates) in plan.end.picks.items()
        if pick not in unused
    }
    return replace(plan, end=plan.end.with_picks(picks), states=states)
