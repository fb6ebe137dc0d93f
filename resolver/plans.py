"""``plan``: the whole way to the best state that can be reached."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Unpack

from resolver import cautions
from resolver.conflicts import conflicts_of
from resolver.explain import phrases
from resolver.explain.facts import facts_of
from resolver.explain.messages import one_line
from resolver.explain.sentences import held
from resolver.fields import Json
from resolver.options import Options
from resolver.results import Plan
from resolver.run import Objects, start
from resolver.selections import Selections, in_order, needs_among, row
from variables.catalog import Catalog
from variables.planning import moves
from variables.planning.graph import FOLLOWER
from variables.planning.moves import Pin, Places
from variables.planning.planner import Journey, journeys
from variables.stays import ahead_of


def plan(catalogs: Iterable[Catalog], objects: Objects, **options: Unpack[Options]) -> Plan:
    """Find the fewest safe steps to the best state that can be reached.

    A range constrains the end state only. Present holds become warnings. Raises InputError, and
    Timeout if the search does not end in time: a plan that is returned is the shortest.
    """
    run = start(catalogs, objects, options, journeys)
    steps: defaultdict[int, list[Json]] = defaultdict(list)
    end: list[Json] = []
    warnings = set(run.context.warnings)
    for journey in run.settlements:
        assert isinstance(journey, Journey)
        places = moves.places(journey)
        for number, (before, after) in enumerate(pairwise(places)):
            steps[number] += _step(journey, number + 1, before, after, warnings)
        end += _end_state(journey, places, warnings)
    conflicts = conflicts_of(run)
    return Plan.model_validate(
        {
            "resolved": not conflicts,
            "steps": [in_order(steps[number]) for number in range(len(steps))],
            "selections": in_order(end),
            "conflicts": conflicts,
            "warnings": sorted(map(phrases.plain, warnings)),
        }
    )


def _step(
    journey: Journey, number: int, before: Places, after: Places, warnings: set[str]
) -> list[Json]:
    state = dict.fromkeys(journey.states[number])
    needs = needs_among(journey.rules, state, state)
    rows = {}
    for request, entry in reversed(list(after.items())):  # of two that share it, the first is named
        old = before.get(request)
        if entry and entry is not old:
            is_new_dependency = request.ref.kind == FOLLOWER and old is None
            owner = None if is_new_dependency else request
            rows[entry] = row(
                journey.rules, owner, entry, old.bundle if old else None, needs.get(entry, ())
            )
            if request.ref.kind == FOLLOWER:
                rows[entry]["request"] = None
            if old:
                warnings.update(cautions.named_downgrade(request, old, entry))
    for pin in moves.pins(journey, before, after):
        # A pin that makes an operator wait is told beside the moves that it makes room for.
        for moved in [rows[pin.entry]] if pin.entry in rows else list(rows.values())[-1:]:
            moved["message"] = phrases.clip(
                f"{moved['message']}; {phrases.plain(_advice(pin, before))}"
            )
    return list(rows.values())


def _advice(pin: Pin, before: Places) -> str:
    package = pin.request.package
    if pin.entry is None:
        return f"do not request {package} before this step is done"
    version = pin.entry.bundle.version
    is_new_dependency = pin.request.ref.kind == FOLLOWER and not before.get(pin.request)
    flag = f"the request {package}@{version}" if is_new_dependency else f"--pin {package}={version}"
    if pin.unaided is None:
        return f"needs {flag}, or resolve would {'not install it' if is_new_dependency else 'fail'}"
    verb = "keep" if pin.unaided.installed else "take"
    return f"needs {flag}, or resolve would {verb} {phrases.version_of(pin.unaided.bundle)}"


def _end_state(journey: Journey, places: list[Places], warnings: set[str]) -> Iterator[Json]:
    selections, rules = Selections(journey), journey.rules
    for request in rules.scope.requests:
        if request.installed and (hold := request.hold):
            state = held(phrases.title(request.installed.bundle), *hold)
            warnings.add(f"The plan assumes that this hold ends: {state}.")
    for entry, found in selections.rows.items():
        warnings.update(cautions.deprecations(rules, entry))
        for request in selections.requests.get(entry, ())[:1] if not entry.installed else ():
            hops = sum(old[request] is not new[request] for old, new in pairwise(places))
            if request.installed and hops > 1:
                found["message"] = (
                    f"{hops} hops from {phrases.version_of(request.installed.bundle)}"
                )
            better = [e for e in ahead_of(rules, request, entry) if request.admits(e.bundle)]
            if better and (cause := journey.obstacle(better, request, before=entry)):
                further = phrases.versions(phrases.spans_of(e.bundle for e in better))
                why = one_line(facts_of(cause))
                found["message"] = phrases.clip(
                    f"{found['message']}; cannot go on to {further}: {why}"
                )
        yield found
