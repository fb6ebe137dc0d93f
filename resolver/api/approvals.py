"""``approvals``: a verdict on each InstallPlan that waits."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Unpack

from resolver.api.inputs.cluster import Cluster, context_for
from resolver.common.options import Options
from resolver.common.phrases import escape_controls
from resolver.common.results import Approval, Approvals, Fix
from resolver.common.schedule import raise_if_partial
from resolver.common.warnings import warning
from resolver.explain.problems.detectors.approvals import WaitingPlan
from resolver.explain.report.assessment import Assessment
from resolver.explain.report.warnings import Shown
from resolver.kube.objects.inventory import Objects
from resolver.kube.objects.resources import INSTALL_PLAN
from variables.model.catalog import Catalog


def approvals(
    catalogs: Cluster | Iterable[Catalog],
    objects: Objects | None = None,
    **options: Unpack[Options],
) -> Approvals:
    """Say whether each InstallPlan that waits is safe to approve. Raises InputError and Timeout.

    One is safe if it holds just the next step of ``resolve``, or the first step of ``plan``.
    """
    assessment = Assessment(context_for(catalogs, objects, options))
    context, warnings = assessment.context, list(assessment.warnings)
    if INSTALL_PLAN.kind not in context.inventory.kinds and not context.settings.complete:
        text = "There are no InstallPlans among the objects. Add installplans to the dump."
        warnings.append(warning("objects-missing", text))
    waiting = [one for one in assessment.diagnoses if isinstance(one, WaitingPlan)]
    shown = Shown(context, warnings, sorted(waiting, key=lambda one: one.plan.obj.ref))
    rows = [_approval(one, assessment.fixes(one)) for one in shown.diagnoses]
    result = Approvals(approvals=rows, unfinished=assessment.schedule.unfinished, **shown.fields)
    return raise_if_partial(result, context.settings.deadline)


def _approval(one: WaitingPlan, fixes: Sequence[Fix]) -> Approval:
    reason = escape_controls("; ".join([one.installs, *one.remarks]))
    return Approval(
        namespace=one.plan.obj.ref.namespace,
        name=one.plan.obj.ref.name,
        bundles=list(one.plan.bundles),
        verdict=one.verdict,
        reason=reason,
        note=escape_controls("; ".join(one.remarks)) if one.verdict == "safe" else reason,
        command=fixes[0].command if fixes else None,
    )
