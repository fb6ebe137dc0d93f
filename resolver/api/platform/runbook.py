"""A platform plan as numbered tasks, each with its commands."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from resolver.api.plan.request_edits import MoveCommands
from resolver.api.platform.upgrade import Upgrade
from resolver.api.platform.warnings import manual_namespaces
from resolver.common import fields
from resolver.common.phrases import join_names, placed
from resolver.common.results import Edit, PlatformPlan, Selection, Stage
from resolver.kube.kinds import cluster_extension
from resolver.kube.kinds.registry import KINDS
from resolver.kube.objects.catalog_objects import (
    catalog_objects,
    follows_the_platform,
    is_default_of_openshift,
)
from resolver.kube.objects.edits import patch
from resolver.kube.objects.kubectl import chained, shell_line
from resolver.kube.objects.objects import Field
from resolver.kube.objects.resources import CSV, INSTALL_PLAN
from resolver.kube.objects.subscriptions import APPROVAL, SUBSCRIPTION
from variables.model.refs import Ref

_PATIENCE = "--timeout=15m"
_GATES = {False: "operator-lifecycle-manager", True: "olm"}  # by whether it is OLM v1
_APPROVE = ("--type=merge", "-p", '{"spec":{"approved":true}}')


class Task(NamedTuple):
    lines: Sequence[str]
    """What happens. Several things may have to happen together."""
    commands: Sequence[str] = ()


class Section(NamedTuple):
    title: str
    tasks: Sequence[Task]


def runbook(plan: PlatformPlan, upgrade: Upgrade) -> list[Section]:
    writer, first = _Writer(plan, upgrade), plan.precautions
    held = Task([fix.summary for fix in first], [fix.command for fix in first])
    sections = [Section("Before you start", [held])] if first else []
    for number, stage in enumerate(plan.stages):
        tasks = [*writer.catalogs(number), *writer.tasks(stage)]
        tasks += (writer.upgrade(following) for following in plan.stages[number + 1 :][:1])
        sections.append(Section(f"On OpenShift {stage.openshift_version}", tasks))
    last = []
    if undone := list(writer.undoing()):
        text = "restore the approvals and ranges; OLM then goes on upgrading by itself"
        last.append(Task([text], undone))
    if kept := join_names(placed(Ref.parse(ref)) for ref in plan.keep_pinned):
        last.append(Task([f"leave {kept} pinned: a later hop loses data, as the warnings say"]))
    return [*sections, Section("Afterwards", last)] if last else sections


def name_of(selection: Selection) -> str:
    return selection.package or selection.bundle


def hop_of(move: Selection) -> str:
    new = move.version or move.bundle
    return f"{move.from_version or move.from_} -> {new}" if move.from_ else f"install {new}"


class _Writer:
    def __init__(self, plan: PlatformPlan, upgrade: Upgrade) -> None:
        self._plan = plan
        self._upgrade = upgrade
        self._context = upgrade.context
        self._manual = manual_namespaces(self._context)
        """Those in which InstallPlans wait by now."""
        self._edits: list[Edit] = []
        self._commands = MoveCommands(self._context)
        self._kubectl = self._context.kubectl.command
        self._note([edit for fix in plan.precautions for edit in fix.edits])

    def catalogs(self, number: int) -> Iterator[Task]:
        """OpenShift moves its own catalogs on. Not every other one has an image to tell from."""
        upgrade, stage = self._upgrade, self._plan.stages[number]
        own = {
            o.ref.name for o in catalog_objects(self._context.inventory) if follows_the_platform(o)
        }
        names = {s.catalog for one in self._plan.stages[:1] for s in one.selections if s.catalog}
        others = sorted(name for name in names - own if not is_default_of_openshift(name))
        replaced = (n for n in others if number and upgrade.is_replaced(number, n))
        wanted = {*(upgrade.source_at(number, n) for n in replaced), *(e.name for e in stage.edits)}
        if wanted:
            names_of = (
                "its catalogs"
                if self._context.catalogs.is_lone
                else f"catalog {join_names(sorted(wanted))}"
            )
            text = f"make sure that the cluster serves {names_of} as for {stage.openshift_version}"
            yield Task([text], self._commands.of_edits(stage.edits))

    def tasks(self, stage: Stage) -> Iterator[Task]:
        for number, moves in enumerate(stage.steps):
            later = [move for step in stage.steps[number + 1 :] for move in step]
            lines = [f"{_subject(move)}: {hop_of(move)} ({move.message})" for move in moves]
            if lossy := [_subject(move) for move in moves if move.risk == "data-loss"]:
                lines.insert(
                    0, f"STOP: this deletes objects of {join_names(lossy)}; back them up first"
                )
            self._note([edit for move in moves for edit in move.edits])
            changes = [line for move in moves for line in self._commands.of_move(move)]
            waits = [line for move in moves for line in self._wait(move, later)]
            yield Task(lines, [*changes, *self._approvals(moves), *waits])
        for one in (one for one in stage.selections if one.edits):
            where = f"channel {one.channel} of catalog {one.catalog}"
            text = f"{_subject(one)}: stay at {one.version or one.bundle}, in {where}"
            yield Task([text], self._commands.of_move(one))

    def upgrade(self, to: Stage) -> Task:
        text, plan = f"upgrade OpenShift to {to.openshift_version}", self._plan
        if not plan.resolved or self._context.invocation.namespace:
            first = (
                "mend what is in conflict and plan again"
                if plan.conflicts
                else "plan the whole cluster"
            )
            return Task([f"STOP: {first}, before you {text}"])
        scopes = {selection.namespace is None for selection in to.selections} or {False}
        gates = [f"clusteroperator/{_GATES[is_v1]}" for is_v1 in sorted(scopes)]
        ready = self._kubectl(None, "wait", "--for=condition=Upgradeable", *gates, _PATIENCE)
        return Task([f"{text}, once this succeeds"], [ready])

    def undoing(self) -> Iterator[str]:
        """For each approval and range that the runbook has set, the command that puts it back."""
        inventory, commands = self._context.inventory, dict[str, None]()
        for edit in self._edits:
            obj = inventory.get(inventory.ref_of(edit))
            settings: list[Field[Any] | None] = [APPROVAL, KINDS[edit.kind].range]
            for field in settings:
                is_free = obj and str(obj.ref) not in self._plan.keep_pinned
                if obj and is_free and field and fields.get(edit.patch, *field.path):
                    change = patch(obj, field.patch(fields.get(obj.data, *field.path)))
                    commands |= dict.fromkeys(self._commands.of_edits([change]))
        return iter(commands)

    def _note(self, edits: Sequence[Edit]) -> None:
        self._edits += edits
        self._manual.update(e.namespace or "" for e in edits if APPROVAL.or_default(e.patch))

    def _approvals(self, moves: Sequence[Selection]) -> Iterator[str]:
        """One InstallPlan serves a namespace. It is approved only once it is for this step."""
        for namespace in sorted(self._manual.intersection(move.namespace for move in moves)):
            own = [move for move in moves if move.namespace == namespace]
            names = [(Ref.parse(m.request).name, m.bundle) for m in own if m.request]
            waits = [
                self._kubectl(namespace, *_until("status.currentCSV", bundle, _subscription(name)))
                for name, bundle in names
            ]
            if names:
                path = "--output=jsonpath={.status.installPlanRef.name}"
                plan = self._kubectl(namespace, "get", _subscription(names[0][0]), path)
                start = self._kubectl(namespace, "patch", INSTALL_PLAN.qualified_name)
                yield from chained([*waits, f'{start} "$({plan})" {shell_line(_APPROVE)}'])

    def _wait(self, move: Selection, later: Sequence[Selection]) -> Iterator[str]:
        """A hop that OLM leaves again by itself may be over before anyone looks."""
        following = next((m for m in later if m.from_ == move.bundle and _is_same(m, move)), None)
        if following and not following.edits and move.namespace not in self._manual:
            return
        ref = Ref.parse(move.request) if move.request else None
        if ref and ref.kind == cluster_extension.RESOURCE.kind:
            extension = f"{cluster_extension.RESOURCE.qualified_name}/{ref.name}"
            yield self._kubectl(None, *_until("status.install.bundle.name", move.bundle, extension))
        elif ref and ref.kind == SUBSCRIPTION.kind:
            named = _until("status.installedCSV", move.bundle, _subscription(ref.name))
            up = _until("status.phase", "Succeeded", f"{CSV.qualified_name}/{move.bundle}")
            yield from chained([self._kubectl(ref.namespace, *words) for words in (named, up)])
        elif move.namespace and not ref:
            csv = f"{CSV.qualified_name}/{move.bundle}"
            there, up = (
                ["wait", "--for=create", csv, _PATIENCE],
                _until("status.phase", "Succeeded", csv),
            )
            yield from chained([self._kubectl(move.namespace, *words) for words in (there, up)])


def _until(path: str, value: str, what: str) -> list[str]:
    return ["wait", f"--for=jsonpath={{.{path}}}={value}", what, _PATIENCE]


def _subscription(name: str) -> str:
    return f"{SUBSCRIPTION.qualified_name}/{name}"


def _subject(selection: Selection) -> str:
    return name_of(selection) + (f" in {selection.namespace}" if selection.namespace else "")


def _is_same(one: Selection, other: Selection) -> bool:
    return (one.namespace, one.package) == (other.namespace, other.package)
