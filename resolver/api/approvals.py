"""From an assessment to a verdict on each InstallPlan that waits."""

from __future__ import annotations

from collections.abc import Sequence

from resolver.common.phrases import escape_controls
from resolver.common.results import Approval, Approvals, Fix, Verdict
from resolver.common.warnings import NoInstallPlans
from resolver.explain.conflicts.warnings import worded
from resolver.explain.problems import approval_wording
from resolver.explain.problems.diagnoses import ApprovalNeeded, ApprovalUnsafe
from resolver.explain.report.assessment import Assessment
from resolver.kube.objects.resources import INSTALL_PLAN


def approvals_of(assessment: Assessment) -> Approvals:
    waiting = [d for d in assessment.diagnoses if isinstance(d, ApprovalNeeded | ApprovalUnsafe)]
    waiting.sort(key=lambda one: one.plan.obj.ref)
    warnings = list(assessment.warnings)
    context = assessment.context
    if INSTALL_PLAN.kind not in context.inventory.kinds and not context.settings.complete:
        warnings.append(NoInstallPlans())
    rows = [_approval(one, assessment.fixes(one)) for one in waiting]
    return Approvals(
        approvals=rows, warnings=worded(warnings), unfinished=assessment.schedule.unfinished
    )


def _approval(one: ApprovalNeeded | ApprovalUnsafe, fixes: Sequence[Fix]) -> Approval:
    verdict: Verdict
    if isinstance(one, ApprovalNeeded):
        verdict, lines = "safe", approval_wording.needed(one)
    else:
        verdict, lines = "unsafe" if one.is_checked else "unchecked", approval_wording.unsafe(one)
    _headline, *reasons = lines
    return Approval(
        namespace=one.plan.obj.ref.namespace,
        name=one.plan.obj.ref.name,
        bundles=list(one.plan.bundles),
        verdict=verdict,
        reason=escape_controls("; ".join(reasons)),
        command=fixes[0].command if fixes else None,
    )
