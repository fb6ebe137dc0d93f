"""From an assessment to a verdict on each InstallPlan that waits."""

from __future__ import annotations

from resolver.explain.warnings import worded
from resolver.kube.resources import INSTALL_PLAN
from resolver.problems.diagnoses import ApprovalNeeded, ApprovalUnsafe
from resolver.report.assessment import Assessment
from resolver.results.models import Approval, Approvals, Problem
from resolver.results.warnings import NoInstallPlans


def approvals_of(assessment: Assessment) -> Approvals:
    waiting = [d for d in assessment.diagnoses if isinstance(d, ApprovalNeeded | ApprovalUnsafe)]
    waiting.sort(key=lambda one: one.plan.obj.ref)
    warnings = list(assessment.warnings)
    context = assessment.context
    if INSTALL_PLAN.kind not in context.inventory.kinds and not context.settings.complete:
        warnings.append(NoInstallPlans())
    rows = map(_approval, waiting, assessment.problems(waiting))
    return Approvals(approvals=list(rows), warnings=worded(warnings))


def _approval(one: ApprovalNeeded | ApprovalUnsafe, problem: Problem) -> Approval:
    _, *reasons = problem.message.split("\n  ")
    is_checked = isinstance(one, ApprovalNeeded) or one.ours is not None
    return Approval(
        namespace=one.plan.obj.ref.namespace,
        name=one.plan.obj.ref.name,
        bundles=list(one.plan.bundles),
        verdict="safe"
        if isinstance(one, ApprovalNeeded)
        else "unsafe"
        if is_checked
        else "unchecked",
        reason="; ".join(reasons),
        command=problem.fixes[0].command if problem.fixes else None,
    )
