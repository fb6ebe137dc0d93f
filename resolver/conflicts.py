"""From the causes of a run's failures to conflicts, as the fields of a Conflict."""

from __future__ import annotations

from resolver.explain.facts import facts_of
from resolver.explain.messages import conflict_message
from resolver.fields import Json
from resolver.run import Run


def conflicts_of(run: Run) -> list[Json]:
    found: dict[tuple[str, ...], Json] = {}
    for settlement in run.settlements:
        for cause in settlement.conflicts:
            from resolver.fixes.search import fixes_for  # most runs have no conflict

            requests = tuple(str(request.ref) for request in cause.requests)
            if requests not in found:  # the machines of one OS image fail alike
                facts = facts_of(cause)
                found[requests] = {
                    "requests": list(requests),
                    "message": conflict_message(facts),
                    "facts": [fact._asdict() for fact in facts],
                    "fixes": fixes_for(run, settlement, cause),
                }
    return list(found.values())
