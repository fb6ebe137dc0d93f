"""A platform plan as numbered tasks, each with its commands."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from resolver.kinds import cluster_extension
from resolver.kinds.context import Context
from resolver.kube.kubectl import shell_line
from resolver.kube.resources import CSV, INSTALL_PLAN
from resolver.kube.subscriptions import SUBSCRIPTION
from resolver.platform.cautions import manual_namespaces
from resolver.results.models import Edit, PlatformPlan, Selection, Stage
from variables.model.refs import Ref

_PATIENCE = "--timeout=15m"
_APPROVE = ("--type=merge", "-p", '{"spec":{"approved":true}}')


class Task(NamedTuple):
    lines: Sequence[str]
    """What happens. Several things may have to happen together."""
    commands: Sequence[str] = ()


class Section(NamedTuple):
    title: str
    tasks: Sequence[Task]


def runbook(plan: PlatformPlan, context: Context) -> list[Section]:
    writer = _Writer(plan, context)
    first = [Task([fix.summary], [fix.command]) for fix in plan.precautions]
    sections = [Section("Before you start", first)] if first else []
    for number, stage in enumerate(plan.stages):
        tasks = list(writer.tasks(stage))
        tasks += (writer.upgrade(following) for following in plan.stages[number + 1 :][:1])
        sections.append(Section(f"On OpenShift {stage.openshift_version}", tasks))
    return sections


def name_of(selection: Selection) -> str:
    return selection.package or selection.bundle


def hop_of(move: Selection) -> str:
    new = move.version or move.bundle
    return f"{move.from_version or move.from_} -> {new}" if move.from_ else f"install {new}"


class _Writer:
    def __init__(self, plan: PlatformPlan, context: Context) -> None:
        self._plan = plan
        self._context = context
        held = (edit for fix in plan.precautions for edit in fix.edits)
        self._manual = manual_namespaces(context) | {edit.namespace for edit in held}

    def tasks(self, stage: Stage) -> Iterator[Task]:
        if stage.edits:
            text = f"give the cluster the catalogs of {stage.openshift_version}"
            yield Task([text], self._commands(stage.edits))
        for number, moves in enumerate(stage.steps):
            later = [move for step in stage.steps[number + 1 :] for move in step]
            lines = [f"{_subject(move)}: {hop_of(move)} ({move.message})" for move in moves]
            edits = [edit for move in moves for edit in move.edits]
            waits = [line for move in moves for line in self._wait(move, later)]
            yield Task(lines, [*self._commands(edits), *self._approvals(moves), *waits])
        for one in (one for one in stage.selections if one.edits):
            where = f"channel {one.channel} of catalog {one.catalog}"
            text = f"{_subject(one)}: stay at {one.version or one.bundle}, in {where}"
            yield Task([text], self._commands(one.edits))

    def upgrade(self, to: Stage) -> Task:
        text = f"upgrade OpenShift to {to.openshift_version}"
        if not self._plan.resolved:
            return Task([f"STOP: mend what is in conflict and plan again, before you {text}"])
        ready = "--for=condition=Upgradeable", "clusteroperator/operator-lifecycle-manager"
        return Task(
            [f"{text}, once this succeeds"], [self._kubectl(None, "wait", *ready, _PATIENCE)]
        )

    def _commands(self, edits: Sequence[Edit]) -> list[str]:
        return list(map(self._context.command_for, edits))

    def _approvals(self, moves: Sequence[Selection]) -> Iterator[str]:
        """One InstallPlan serves a namespace. It is approved only once it is for this step."""
        for namespace in sorted({move.namespace or "" for move in moves} & self._manual - {""}):
            own = [move for move in moves if move.namespace == namespace]
            names = [(Ref.parse(m.request).name, m.bundle) for m in own if m.request]
            waits = [
                self._kubectl(namespace, *_until("status.currentCSV", bundle, _subscription(name)))
                for name, bundle in names
            ]
            if names:
                path = "--output=jsonpath={.status.installPlanRef.name}"
                plan = self._kubectl(namespace, "get", _subscription(names[0][0]), path)
                patch = self._kubectl(namespace, "patch", INSTALL_PLAN.qualified_name)
                yield from _chained([*waits, f'{patch} "$({plan})" {shell_line(_APPROVE)}'])

    def _wait(self, move: Selection, later: Sequence[Selection]) -> Iterator[str]:
        """A hop that OLM leaves again by itself may be over before anyone looks."""
        following = next((m for m in later if m.from_ == move.bundle and _is_same(m, move)), None)
        if following and not following.edits and move.namespace not in self._manual - {None}:
            return
        ref = Ref.parse(move.request) if move.request else None
        if ref and ref.kind == cluster_extension.RESOURCE.kind:
            extension = f"{cluster_extension.RESOURCE.qualified_name}/{ref.name}"
            yield self._kubectl(None, *_until("status.install.bundle.name", move.bundle, extension))
        elif ref and ref.kind == SUBSCRIPTION.kind:
            named = _until("status.installedCSV", move.bundle, _subscription(ref.name))
            up = _until("status.phase", "Succeeded", f"{CSV.qualified_name}/{move.bundle}")
            yield from _chained([self._kubectl(ref.namespace, *words) for words in (named, up)])

    def _kubectl(self, namespace: str | None, *words: str) -> str:
        where = ["-n", namespace] if namespace else []
        return shell_line(["kubectl", *self._context.invocation.connection, *where, *words])


def _chained(lines: Sequence[str]) -> list[str]:
    """Each runs only if the one before it has succeeded."""
    return [*(f"{line} &&" for line in lines[:-1]), lines[-1]]


def _until(path: str, value: str, what: str) -> list[str]:
    return ["wait", f"--for=jsonpath={{.{path}}}={value}", what, _PATIENCE]


def _subscription(name: str) -> str:
    return f"{SUBSCRIPTION.qualified_name}/{name}"


def _subject(selection: Selection) -> str:
    return name_of(selection) + (f" in {selection.namespace}" if selection.namespace else "")


def _is_same(one: Selection, other: Selection) -> bool:
    return (one.namespace, one.package) == (other.namespace, other.package)
