"""What a run says before its first write, and after its last."""

from __future__ import annotations

from collections.abc import Iterator

from resolver.api.inputs.cluster import Cluster
from resolver.api.upgrade.survey import Survey, Way
from resolver.api.upgrade.tracks import Action, Locked, Refusal, Writing
from resolver.common.phrases import count, escape_controls
from resolver.common.results import PlatformPlan, Selection, UpgradeEvent, UpgradePlan, Write
from resolver.common.warnings import warning_fields
from resolver.kube.objects.kubectl import awaiting_gates
from resolver.kube.objects.resources import LEASE, UPGRADE_LEASE
from variables.solving.keep_reasons import HELD_BACK


class Preview:
    """A survey with the next step of each track rehearsed, and cut off if it is refused."""

    def __init__(self, survey: Survey) -> None:
        self.held: dict[Way, str] = {}
        """What each held way waits for."""
        self.locks: list[UpgradeEvent] = []
        """The guards and pins that stay as they are."""
        self._notes = list(survey.notes)
        self._is_failing = False
        self._deadline = survey.deadline
        self._busy = [way for way in survey.ways if self._gets_a_write(way)]
        self.moves = survey.moves
        self.plan = UpgradePlan(
            resolved=not (survey.conflicts or survey.skipped or self._is_failing),
            steps=[list(step.moves) for way in survey.ways for step in way.steps if step.moves],
            kept=list(filter(_falls_short, survey.ends)),
            notes=list(map(escape_controls, self._notes)),
            skipped=survey.skipped,
            writes=list(self._writes()),
            conflicts=list(survey.conflicts),
            **warning_fields(survey.warnings),
        )

    @property
    def has_only_holds(self) -> bool:
        """Whether there is nothing to do until a hold ends."""
        return all(
            way in self.held and (way.track.is_held() or not way.track.moves_by_itself())
            for way in self._busy
        )

    def event(self, start: str = "") -> UpgradeEvent:
        steps = self.plan.steps
        moves = f"{count(sum(map(len, steps)), 'move')} in {count(len(steps), 'step')}."
        message = f"{start} {moves if steps else 'No new step.'}".strip()
        return UpgradeEvent(type="planned", message=message, plan=self.plan)

    def _gets_a_write(self, way: Way) -> bool:
        self._deadline.check()
        track = way.track
        if begun := track.begun():
            self._note(way, f"an earlier run has begun {begun}, which has to prove healthy first")
            if why := track.failing(begun.bundles):
                self._is_failing = True
                self._note(way, why)
            return True
        obstacle = track.obstacle(way.steps[0]) if way.steps else None
        if isinstance(obstacle, Refusal):
            way.cut(0, obstacle)
        elif obstacle:
            self.held[way] = obstacle.why
            self._note(way, f"has to wait, because {obstacle.why}")
        for step in (step for step in way.steps if not step.moves):
            self._note(way, f"it changes {step}")
        action = None if way.steps else next(track.end(way.has_more_ahead), None)
        if isinstance(action, Locked):
            message, command = escape_controls(action.message), action.command
            event = UpgradeEvent(
                type="locked", subject=track.subject, message=message, command=command
            )
            self.locks.append(event)
        elif action:
            self._note(way, f"nothing moves, but {_change_at_rest(way, action)}")
        return bool(way.steps) or (action is not None and not isinstance(action, Locked))

    def _note(self, way: Way, text: str) -> None:
        self._notes.append(f"{way.track.subject}: {text}")

    def _writes(self) -> Iterator[Write]:
        yield from (write for way in self._busy for write in way.track.writes(way.steps))
        purpose = f"{UPGRADE_LEASE.name}, which keeps a second run out"
        for verb in ("create", "patch", "delete") if self._busy else ():
            place = UPGRADE_LEASE.namespace
            yield Write(verb=verb, resource=LEASE.qualified_name, namespace=place, purpose=purpose)


def _change_at_rest(way: Way, action: Action) -> str:
    if not way.track.is_held():
        return "it gets a guard or a pin, so that OLM does not go past the plan"
    if isinstance(action, Writing) and action.edit.op == "delete":
        return "the guard is deleted, since OLM has no further hop to take by itself"
    return "the guard or pin is changed or removed"


def _falls_short(end: Selection) -> bool:
    has_a_remark = end.from_ and end.note and end.risk == "none" and not end.edits
    return end.reason in (*HELD_BACK, "Pinned") or bool(has_a_remark)


def conclusion(survey: Survey, steps: int, cluster: Cluster) -> UpgradeEvent:
    """The last event of a run that nothing has stopped, and that has taken so many steps."""
    counts = {
        "conflict": len(survey.conflicts),
        "skipped step": len(survey.skipped),
        "planned step": sum(len(way.steps) for way in survey.ways),
    }
    left = " and ".join(count(number, noun) for noun, number in counts.items() if number)
    message = f"Took {count(steps, 'step')}" if steps else "Nothing was moved"
    message += f"; still open: {left}." if left else "."
    plan, command = survey.plan, ""
    if isinstance(plan, PlatformPlan) and plan.stages[1:]:
        following, codes = plan.stages[1], {one.code for one in plan.warning_details}
        to = f"be upgraded to {following.openshift_version}"
        if left:
            message += f" OpenShift cannot {to} yet."
        elif plan.namespace:
            message += f" Run it for the whole cluster to learn whether OpenShift can {to}."
        elif "upgrade-unfinished" in codes:
            message += " An upgrade of OpenShift is still under way; run it again after that."
        else:
            message += f" OpenShift can {to} now, once this succeeds:"
            command = awaiting_gates(cluster.invocation.connection, following.gates)
    has_failed = survey.conflicts or survey.skipped
    return UpgradeEvent(type="failed" if has_failed else "done", message=message, command=command)
