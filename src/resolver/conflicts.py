"""From the causes of a run's failures to conflicts, with their messages and fixes."""

from __future__ import annotations

from resolver.explain.facts import facts_of
from resolver.explain.messages import conflict_message
from resolver.fixes.search import fixes_for
from resolver.results import Conflict
from resolver.run import Run


def conflicts_of(run: Run, with_fixes: bool = True) -> list[Conflict]:
    found: dict[tuple[str, ...], Conflict] = {}
    for settlement in run.settlements:
        for cause in settlement.conflicts:
            requests = tuple(str(request.ref) for request in cause.requests)
            if requests not in found:  # the machines of one OS image fail alike
                facts = facts_of(settlement.rules, cause)
                found[requests] = Conflict(
                    requests=list(requests),
                    message=conflict_message(facts),
                    facts=facts,
                    fixes=fixes_for(run, settlement, cause) if with_fixes else [],
                )
    return list(found.values())
