"""The plan that takes an operator, under OLM v0, past what OLM v1 would refuse."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from resolver.api.inputs.cluster import Cluster
from resolver.api.migration import bundles
from resolver.api.migration.operators import Operator
from resolver.api.plan.result import plan_result
from resolver.common.migrations import MigrationReason, reason
from resolver.common.options import Options
from resolver.common.phrases import count, join_names, on_one_line, title, version_of
from resolver.common.results import Move, Plan
from resolver.common.schedule import raise_if_partial
from resolver.explain.report.assessment import Assessment
from resolver.kube.objects.kubectl import shell_line
from variables.model.bundles import Bundle

_OF_A_VERSION = ("v1-refuses", "not-listed", "crd-unsafe", "data-loss")
_HAZARDS = ("stored-version", "api-owned-elsewhere")
_MOST_TRIED = 4


class FirstUpgrade(NamedTuple):
    reasons: Sequence[MigrationReason] = ()
    steps: Sequence[list[Move]] = ()
    command: str = ""


def first_upgrade(
    cluster: Cluster,
    options: Options,
    today: Assessment,
    operator: Operator,
    reasons: Sequence[MigrationReason],
) -> FirstUpgrade:
    verdicts = {one.verdict for one in reasons if one.code in _OF_A_VERSION} - {"ready"}
    if not (verdicts and operator.request and operator.package):
        return FirstUpgrade()
    is_blocked = "blocked" in verdicts
    goals = _accepted(operator) if is_blocked else _with_a_clear_way(operator, today)
    failed: list[tuple[Bundle, Plan]] = []
    for goal in islice(goals, _MOST_TRIED):
        plan = _plan_to(cluster, options, today, operator, goal)
        if any(move.bundle == goal.name for step in plan.steps for move in step):
            return _found(operator, goal, plan, is_blocked)
        failed.append((goal, plan))
    if failed:
        goal, plan = failed[0]
        own = (c for c in plan.conflicts if str(operator.request.ref) in c.requests)
        why = next((f" {on_one_line(conflict.message)}" for conflict in own), "")
        text = f"{_promise(operator, goal, is_blocked)}, but OLM v0 cannot get there.{why}"
    elif is_blocked:
        text = _without_a_goal(operator)
    else:
        return FirstUpgrade()
    return FirstUpgrade([reason("ready", "upgrade-first", text)])


def _accepted(operator: Operator) -> Iterator[Bundle]:
    """The lowest first, but those from which OLM v1 gets stuck come last."""
    later = [one for one in _higher(operator) if not any(bundles.at_the_start(operator, one))]
    stuck = []
    for bundle in later:
        if _gets_stuck(operator, bundle):
            stuck.append(bundle)
        else:
            yield bundle
    yield from stuck


def _with_a_clear_way(operator: Operator, today: Assessment) -> Iterator[Bundle]:
    """OLM v0 makes no such CRD check, and deletes no CRD. It does keep to stored versions."""
    hazards = today.trials.hazards
    for bundle in _higher(operator):
        today.context.settings.deadline.check()
        is_refused = any(bundles.at_the_start(operator, bundle)) or _gets_stuck(operator, bundle)
        if not (is_refused or any(bundles.on_the_hops(operator, bundle, hazards))):
            yield bundle


def _higher(operator: Operator) -> list[Bundle]:
    return [one for one in operator.later if operator.bundle and one.rank > operator.bundle.rank]


def _gets_stuck(operator: Operator, start: Bundle) -> bool:
    return any(operator.refusals(entry.bundle, start) for entry in operator.way_from(start))


def _plan_to(
    cluster: Cluster, options: Options, today: Assessment, operator: Operator, goal: Bundle
) -> Plan:
    """As ``upgrade PKG@VERSION`` plans: others move only as far as that needs."""
    pinned = cluster.within(operator.namespace).pin(operator.name, goal.version)
    context = pinned.context(options)
    invocation = context.invocation._replace(moving=[operator.name], is_steered=True)
    context = context._replace(settings=today.context.settings, invocation=invocation)
    return raise_if_partial(plan_result(context, lambda: today), context.settings.deadline)


def _found(operator: Operator, goal: Bundle, plan: Plan, is_blocked: bool) -> FirstUpgrade:
    hazard = next((one for one in plan.warning_details if one.code in _HAZARDS), None)
    if hazard and hazard.code == "stored-version" and not is_blocked:
        text = f"An upgrade under OLM v0 would get stuck too: {hazard.message}"
        return FirstUpgrade([reason("ready", "upgrade-first", text)])
    moves = [move for step in plan.steps for move in step]
    own = [str(move.version) for move in moves if move.package == operator.name]
    text = f"{_promise(operator, goal, is_blocked)}. Upgrade under OLM v0 first, in "
    text += count(len(own), "hop") + (f", through {join_names(own[:-1])}" if own[1:] else "")
    if others := dict.fromkeys(m.package or m.bundle for m in moves if m.package != operator.name):
        text += f"; that also moves {join_names(others)}"
    text = f"{text}. {hazard.message}" if hazard else f"{text}."
    where = ["--cluster", "-n", operator.namespace, *operator.context.invocation.connection]
    command = shell_line(["opresolve", "upgrade", f"{operator.name}@{goal.version}", *where])
    return FirstUpgrade([reason("ready", "upgrade-first", text)], plan.steps, command)


def _promise(operator: Operator, goal: Bundle, is_blocked: bool) -> str:
    is_seen = all(map(operator.is_seen, (goal, *(e.bundle for e in operator.way_from(goal)))))
    start = "" if is_seen else "As far as was checked, "
    if is_blocked:
        return f"{start}OLM v1 would accept {version_of(goal)}"
    return f"{start}OLM v1 has a clear way from {version_of(goal)} on"


def _without_a_goal(operator: Operator) -> str:
    text = f"No later version in channel {operator.channel} would do"
    if not _higher(operator):
        text = f"Channel {operator.channel} has no later version"
    channels = operator.package.channels.values() if operator.package else ()
    for channel in (one for one in channels if one.name != operator.channel):
        head = channel.entries[channel.head].bundle if channel.head else None
        is_later = head and operator.bundle and head.version >= operator.bundle.version
        if head and is_later and not operator.refusals(head, head):
            return f"{text}, but {title(head)}, the head of channel {channel.name}, may."
    return f"{text}."
