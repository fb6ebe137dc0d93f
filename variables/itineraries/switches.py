"""The fewest channel changes with which a plan gets to its end, in as many steps as it has."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from variables.itineraries.cheapest import hops_of, in_so_many_steps, thriftily
from variables.itineraries.following import Following, Newcomer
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

    itineraries = [Itinerary(orphan, 1) for orphan in scope.orphans]
    for request in goals:
        if request not in scope.requests:
            itineraries.append(Newcomer([request], [scope], at_goal))
        elif request not in end.failed and request.candidates.catalogs:
            itineraries.append(Following([request], [scope], at_goal))
        elif request.installed:
            itineraries.append(Itinerary(request, 1))
    steps = len(plan.states) - 1
    solve = partial(in_so_many_steps, end.rules.on_the_way(), steps=steps, deadline=end.deadline)
    ways = thriftily(lambda _: itineraries, solve)
    if ways is None or not _has_every_mover(plan, itineraries):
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


def _has_every_mover(plan: GroupPlan, itineraries: list[Itinerary]) -> bool:
    """A request that brings its own candidates follows no channel, so it has no itinerary."""
    followed = {one.member for one in itineraries if isinstance(one, Following)}
    first, last = plan.places[0], plan.places[-1]
    return all(request in followed for request in last if last[request] is not first.get(request))
