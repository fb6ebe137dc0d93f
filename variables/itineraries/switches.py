"""The fewest channel changes with which a plan gets to its end, in as many steps as it has."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from variables.itineraries.cheapest import hops_of, in_so_many_steps, thriftily
from variables.itineraries.following import Following, Gate, Newcomer
from variables.itineraries.stops import Itinerary, Stop
from variables.model.bundles import Entry
from variables.model.candidates import InVersionOrder
from variables.model.requests import Request
from variables.planning.group_plan import GroupPlan


def with_fewest_switches(plan: GroupPlan) -> GroupPlan:
    scope, end = plan.routes.scope, plan.end
    if not any(
        request.candidates.switch and request not in end.failed for request in scope.requests
    ):
        return plan
    goals = plan.places[-1]

    def at_goal(itinerary: Following, stop: Stop) -> bool:
        request = itinerary.requests[0]
        goal, is_v1 = goals[request], isinstance(request.candidates, InVersionOrder)
        has_to_be_listed = is_v1 and request.candidates.switch and stop.channels
        is_there = goal is not None and stop.bundle is goal.bundle
        return is_there and (not has_to_be_listed or itinerary.lists(stop))

    itineraries = itineraries_of(plan, at_goal, Following)
    if itineraries is None:
        return plan
    steps = len(plan.states) - 1
    solve = partial(in_so_many_steps, end.rules.on_the_way(), steps=steps, deadline=end.deadline)
    ways = thriftily(lambda _: itineraries, solve)
    if ways is None:
        return plan
    states: list[list[Entry]] = [[] for _ in plan.states]
    channels = {}
    for itinerary, way in ways.items():
        hops = {hop.step: hop.entry for hop in hops_of(way)}
        entry: Entry | None = itinerary.member.installed
        for step, state in enumerate(states):
            if (entry := hops.get(step, entry)) and entry not in state:
                state.append(entry)
        if isinstance(itinerary.member, Request):
            channels[itinerary.member.ref] = way[-1][0].channels
    return replace(plan, states=states, last_channels=channels)


def itineraries_of(plan: GroupPlan, gate: Gate, kind: type[Following]) -> list[Itinerary] | None:
    """For all that stands in the end. None if a request moves that follows no channel."""
    scope, first, last = plan.routes.scope, plan.places[0], plan.places[-1]
    found = [Itinerary(orphan, 1) for orphan in scope.orphans]
    for request in last:
        if request not in scope.requests:
            found.append(Newcomer([request], [scope], gate))
        elif request not in plan.end.failed and request.candidates.catalogs:
            found.append(kind([request], [scope], gate))
        elif last[request] is not first[request]:
            return None
        elif request.installed:
            found.append(Itinerary(request, 1))
    return found
