"""The Page of a platform upgrade: numbered tasks, each with its commands."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import count as counter
from itertools import zip_longest

from resolver.common.phrases import bracketed, count, join_names, placed
from resolver.common.results import Blocker, Edit, Move, PlatformPlan, Selection, Stage
from resolver.kube.kinds.registry import KINDS, RESOURCES
from resolver.kube.objects.kubectl import chained, kubectl_line, shell_line
from resolver.kube.objects.resources import INSTALL_PLAN
from resolver.render import conflicts
from resolver.render.answers import moves_summary
from resolver.render.diagrams import mermaid_text
from resolver.render.operators import loss_notice, operator_of, versions
from resolver.render.page import (
    Block,
    Heading,
    Page,
    Picture,
    Section,
    Span,
    Task,
    Warnings,
    line,
    table_of,
)
from variables.model.refs import Ref

_TIMEOUT = "--timeout=15m"
_APPROVE = ("--type=merge", "-p", '{"spec":{"approved":true}}')
_MOST_IN_A_BOX = 12


class Runbook:
    """``kubectl`` are the flags that choose the cluster."""

    def __init__(self, plan: PlatformPlan, is_wide: bool, kubectl: Sequence[str]) -> None:
        self._plan = plan
        self._is_wide = is_wide
        self._flags = kubectl
        self._numbers = counter(1)

    def page(self) -> Page:
        plan, minors = self._plan, [stage.openshift_version for stage in self._plan.stages]
        way = f"from OpenShift {minors[0]} to {minors[-1]}"
        sections: list[Section] = [
            [Picture(list(_picture(plan)))],
            blockers(plan.blockers, way, self._is_wide),
        ]
        sections += (*conflicts.conflicts(plan.conflicts), [Warnings()])
        if first := plan.precautions:
            lines = [fix.summary for fix in first]
            if len(first) > 1 and not self._is_wide:
                lines = [f"hold {len(first)} operators, so that OLM does not run past the plan"]
            task = self._task(lines, [fix.command for fix in first])
            sections.append([Heading("Before you start"), task])
        for stage, following in zip_longest(plan.stages, plan.stages[1:]):
            tasks: list[Block] = [
                *self._tasks(stage),
                *([self._upgrade(following)] if following else ()),
            ]
            tasks = tasks or [line("nothing to do", "dim", indent=2)] * plan.resolved
            sections.append([Heading(f"On OpenShift {stage.openshift_version}"), *tasks])
        last = [self._task([fix.summary], [fix.command]) for fix in filter(None, [plan.afterwards])]
        if kept := join_names(placed(Ref.parse(ref)) for ref in plan.keep_pinned):
            text = f"leave {kept} pinned: a later hop loses data, as the warnings say"
            last.append(self._task([text]))
        sections.append([Heading("Afterwards"), *last] if last else [])
        title = f"Upgrade of OpenShift from {minors[0]} to {minors[-1]}"
        return Page(sections, _summary(plan), title=title)

    def _task(self, lines: Iterable[str], commands: Iterable[str] = (), stop: str = "") -> Task:
        spans = [*([Span(f"STOP: {stop}", "bold red")] if stop else ()), *map(Span, lines)]
        return Task(next(self._numbers), spans, [one for c in commands for one in c.splitlines()])

    def _tasks(self, stage: Stage) -> Iterator[Task]:
        if stage.catalogs:
            what = f"catalog {join_names(stage.catalogs)} to its {stage.openshift_version} image"
            yield self._task([f"switch {what}"], [stage.command])
        passing, runs = _passing(stage), defaultdict(list)
        for moves in stage.steps:
            lines = []
            for move in moves:
                runs[operator_of(move)].append(move)
                if self._is_wide or id(move) not in passing or move.command or move.note:
                    lines.append(self._run(runs.pop(operator_of(move))))
            lines += _approvals_by_hand(moves)
            waits = (self._waiting(move) for move in moves if id(move) not in passing)
            commands = [*(move.command for move in moves), *self._approvals(moves), *waits]
            lossy = join_names(_subject(move) for move in moves if move.risk == "data-loss")
            if lines:
                yield self._task(lines, commands, lossy and loss_notice(lossy))
        for one in (one for one in stage.selections if one.edits):
            where = f"channel {one.channel} of catalog {one.catalog}"
            text = f"{_subject(one)}: stay at {one.version or one.bundle}, in {where}"
            yield self._task([text], [one.command])

    def _run(self, hops: Sequence[Move]) -> str:
        first, last = hops[0], hops[-1]
        way = versions(last, first, len(hops))
        if not first.from_:
            way = f"install {versions(first)}" + (f", then {versions(last)}" if hops[1:] else "")
        return f"{_subject(last)}: {way}{bracketed(last.message if self._is_wide else last.note)}"

    def _upgrade(self, to: Stage) -> Task:
        text, plan = f"upgrade OpenShift to {to.openshift_version}", self._plan
        if plan.conflicts:
            return self._task([], stop=f"fix what is in conflict and plan again, before you {text}")
        if plan.namespace or not plan.resolved:
            return self._task([], stop=f"plan the whole cluster, before you {text}")
        gates = [f"clusteroperator/{gate}" for gate in to.gates]
        ready = self._kubectl(None, "wait", "--for=condition=Upgradeable", *gates, _TIMEOUT)
        return self._task([f"{text}, once this succeeds"], [ready])

    def _approvals(self, moves: Sequence[Move]) -> Iterator[str]:
        """One InstallPlan serves a namespace. It is approved only once it is for this step."""
        asking = [(Ref.parse(m.request), m.bundle) for m in moves if m.approval and m.request]
        for namespace in sorted({ref.namespace for ref, _ in asking}):
            own = [(ref, bundle) for ref, bundle in asking if ref.namespace == namespace]
            waits = [self._until(ref, "status.currentCSV", bundle) for ref, bundle in own]
            path = "--output=jsonpath={.status.installPlanRef.name}"
            plan = self._kubectl(namespace, "get", _qualified(own[0][0]), path)
            start = self._kubectl(namespace, "patch", INSTALL_PLAN.qualified_name)
            yield from chained([*waits, f'{start} "$({plan})" {shell_line(_APPROVE)}'])

    def _waiting(self, move: Move) -> str:
        """The CSV of a new dependency has no Subscription to announce it."""
        lines = []
        for wait in move.waits:
            ref = Ref(wait.kind, wait.namespace or "", wait.name)
            if not move.request:
                lines.append(
                    self._kubectl(ref.namespace, "wait", "--for=create", _qualified(ref), _TIMEOUT)
                )
            lines.append(self._until(ref, wait.field, wait.value))
        return "\n".join(chained(lines))

    def _until(self, ref: Ref, path: str, value: str) -> str:
        condition = f"--for=jsonpath={{.{path}}}={value}"
        return self._kubectl(ref.namespace, "wait", condition, _qualified(ref), _TIMEOUT)

    def _kubectl(self, namespace: str | None, *words: str) -> str:
        return kubectl_line(self._flags, namespace, *words)


def blockers(found: Sequence[Blocker], where: str, is_wide: bool = False) -> Section:
    way = f"the way {where}"
    if not found:
        return [
            line(f"No operator is known to have a maxOpenShiftVersion that blocks {way}.", "bold")
        ]
    columns = {
        "NAMESPACE": [Span(one.namespace or "(cluster)") for one in found],
        "PACKAGE": [Span(one.package or "(unknown)") for one in found],
        "VERSION": [Span(one.version or one.bundle) for one in found],
        "MAX OPENSHIFT": [Span(one.max_openshift_version) for one in found],
        "BLOCKS": [Span(one.blocks) for one in found],
    }
    optional = ["NAMESPACE"] * (len({one.package for one in found}) == len(found) and not is_wide)
    heading = Heading(f"{count(len(found), 'operator blocks', 'operators block')} {way}")
    return [heading, table_of(columns, optional=optional)._replace(indent=2)]


def _passing(stage: Stage) -> set[int]:
    """The ids of the hops that OLM leaves again by itself, so that a wait for one may miss it."""
    found, following = set(), dict[object, Move]()
    for move in (move for step in reversed(stage.steps) for move in step):
        later = following.get(operator_of(move))
        if later and not (later.edits or later.approval):
            found.add(id(move))
        following[operator_of(move)] = move
    return found


def _approvals_by_hand(moves: Sequence[Move]) -> Iterator[str]:
    """Where only dependencies come, no Subscription of the step refers to the InstallPlan."""
    asked = {move.namespace for move in moves if move.request}
    for name, one in {m.namespace: m.approval for m in moves if m.approval}.items():
        if name not in asked:
            what = f"the InstallPlan for {join_names(one.bundles)} in {name}"
            yield f"first approve {what}; `opresolve approvals` has the command"


def _qualified(ref: Ref) -> str:
    return f"{RESOURCES[ref.kind].qualified_name}/{ref.name}"


def _subject(one: Selection) -> str:
    name = one.package or one.bundle
    return name if one.namespace in (None, name) else f"{name} in {one.namespace}"


def _picture(plan: PlatformPlan) -> Iterator[str]:
    yield "flowchart LR"
    for number, stage in enumerate(plan.stages):
        lines = [
            f"{s.package or s.bundle}: {versions(s)}" for s in stage.selections if not s.reason
        ]
        if len(lines) > _MOST_IN_A_BOX:
            lines[_MOST_IN_A_BOX - 1 :] = [f"and {len(lines) - _MOST_IN_A_BOX + 1} more"]
        lines = [f"OpenShift {stage.openshift_version}", *(lines or ["nothing moves"])]
        yield f'  s{number}["{"<br/>".join(map(mermaid_text, lines))}"]'
        if number:
            yield f"  s{number - 1} {'-->' if plan.resolved else '-.->|blocked|'} s{number}"


def _changes_channel(edit: Edit) -> bool:
    field = KINDS[edit.kind].channel
    return bool(edit.op == "patch" and field and field.or_default(edit.patch))


def _summary(plan: PlatformPlan) -> str:
    steps = [step for stage in plan.stages for step in stage.steps]
    every = (
        one for stage in plan.stages for some in (*stage.steps, stage.selections) for one in some
    )
    changes = sum(_changes_channel(edit) for one in every for edit in one.edits)
    more = f", with {count(changes, 'channel change')}" if changes else ""
    return moves_summary(steps, plan.conflicts, more)
