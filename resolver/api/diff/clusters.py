"""What one cluster would notice of a new catalog."""

from __future__ import annotations

from resolver.api.diff.answers import changes_in
from resolver.api.plan.result import plan_result
from resolver.common.results import Difference
from resolver.explain.conflicts.warnings import worded
from resolver.explain.report.assessment import Assessment
from resolver.explain.report.step import step_result
from resolver.kube.kinds.context import Context


def noticed(old: Context, new: Context) -> Difference:
    """A new release may leave the next step as it is, so the ends of the plans count too."""
    steps = [step_result(Assessment(context)) for context in (old, new)]
    plans = [plan_result(context) for context in (old, new)]
    unfinished = list(dict.fromkeys(u for one in (*steps, *plans) for u in one.unfinished))
    changes = changes_in(*steps)
    told = {(change.namespace, change.subject, change.after) for change in changes}
    changes += (c for c in changes_in(*plans) if (c.namespace, c.subject, c.after) not in told)
    changes.sort(key=lambda change: (change.namespace or "", change.subject))
    known = {tuple(conflict.requests) for conflict in steps[0].conflicts}
    conflicts = [c for c in steps[1].conflicts if tuple(c.requests) not in known]
    fresh = (one for one in steps[1].warnings if one not in steps[0].warnings)
    warnings = [*worded(new.invocation.warnings), *fresh]
    return Difference(
        answers=changes, conflicts=conflicts, warnings=warnings, unfinished=unfinished
    )
