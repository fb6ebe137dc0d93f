"""The verdict on a waiting InstallPlan: a headline, and then the reasons."""

from __future__ import annotations

from collections.abc import Iterator
from typing import assert_never, cast

from resolver.common.phrases import join_names, placed, short, title
from resolver.explain.conflicts.fact_sentences import AnyBundleFact, about_bundles
from resolver.explain.conflicts.holds import held
from resolver.explain.problems import objections as o
from resolver.explain.problems.diagnoses import ApprovalNeeded, ApprovalUnsafe
from resolver.explain.problems.hazard_wording import drops_stored_version, owned_elsewhere
from resolver.kube.objects.hazards import DropsStoredVersion


def needed(one: ApprovalNeeded) -> Iterator[str]:
    yield f"{placed(one.plan.obj.ref)} waits for approval, and is safe to approve."
    yield f"it installs {join_names(one.plan.bundles, most=12)}, which is just the next safe step"
    own = {member.ref for member in one.members}
    if not one.manual:
        yield "no Subscription here is Manual now, but a plan that was made earlier keeps waiting"
    elif not own.issubset(one.manual):
        names = join_names(map(short, one.manual))
        verb = "is" if len(one.manual) == 1 else "are"
        yield f"{names} {verb} Manual, which makes every plan of the namespace wait"
    yield from (f"a full check needs {unchecked.missing}" for unchecked in one.caveats)


def unsafe(one: ApprovalUnsafe) -> Iterator[str]:
    verdict = "should not be approved" if one.is_checked else "cannot be checked"
    yield f"{placed(one.plan.obj.ref)} waits for approval, but {verdict}."
    text = f"it would install {join_names(one.plan.bundles, most=12) or 'what it does not name'}"
    if not one.is_checked:
        yield text
    elif one.ours == one.plan.bundles:
        yield f"{text}, as resolving now does"
    else:
        yield f"{text}; the next safe step installs {join_names(one.ours, most=12) or 'nothing'}"
    yield from dict.fromkeys(map(_objection, one.objections))


def _objection(objection: o.Objection) -> str:
    match objection:
        case o.Unchecked(missing):
            return f"checking it needs {missing}"
        case o.Superseded(later):
            return f"{short(later)} has taken its place"
        case o.OtherSource(bundle, planned, now):
            return f"it is out of date: it takes {title(bundle)} from {planned}, and not from {now}"
        case o.NeedsForce(request):
            return f"only force would move {short(request)} there, and OLM obeys no force"
        case o.NeedsGoing(needed):
            return f"it needs {title(needed)}, which is being deleted"
        case o.OutOfDate():
            return "it is out of date: OLM never revises a plan that waits"
        case o.MovesHeld(installed, hold):
            return held(title(installed), hold)
        case o.MovesBlocked(installed, why):
            return f"{title(installed)} {why}"
        case o.MovesFailed(request, terminating):
            return f"{short(request)} is {'being deleted' if terminating else 'in a conflict'}"
        case o.Misfit(bundle, fact):
            return about_bundles(title(bundle), cast(AnyBundleFact, fact))
        case o.OutsideRange(bundle, request, wanted):
            return f"{title(bundle)} is outside the range {wanted} of {short(request)}"
        case o.Endangered(bundle, hazard):
            if isinstance(hazard, DropsStoredVersion):
                return f"{title(bundle)} {drops_stored_version(hazard)}"
            return f"{title(bundle)} {owned_elsewhere(hazard)}"
        case o.MeetsError(code, ref):
            return f"mend the error {code} of {short(ref)} first"
        case _:
            assert_never(objection)
