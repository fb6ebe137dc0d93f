"""What one cluster would notice of a new catalog."""

from __future__ import annotations

from resolver.differences.answers import changes_in
from resolver.kinds.context import Context
from resolver.report.assessment import Assessment
from resolver.report.plans import plan_result
from resolver.report.step import step_result
from resolver.results.models import Difference


def noticed(old: Context, new: Context) -> Difference:
    """A new release may leave the next step as it is, so the ends of the plans count too."""
    steps = [step_result(Assessment(context)) for context in (old, new)]
    plans = [plan_result(context) for context in (old, new)]
    unfinished = list(dict.fromkeys(u for one in (*steps, *plans) for u in one.unfinished))
    changes = changes_in(*steps)
    changes += (change for change in changes_in(*plans) if change not in changes)
    changes.sort(key=lambda change: (change.namespace or "", change.subject))
    known = {tuple(conflict.requests) for conflict in steps[0].conflicts}
    conflicts = [c for c in steps[1].conflicts if tuple(c.requests) not in known]
    warnings = [one for one in steps[1].warnings if one not in steps[0].warnings]
    return Difference(
        answers=changes, conflicts=conflicts, warnings=warnings, unfinished=unfinished
    )
