"""A platform upgrade for a person: on a terminal, and as Markdown for a change ticket."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import count as counter

from resolver.api.platform.runbook import Section, hop_of, name_of
from resolver.common.phrases import count
from resolver.common.results import Blocker, Edit, PlatformPlan
from resolver.common.schedule import ran_out
from resolver.kube.kinds.registry import KINDS
from resolver.render import markdown as md
from resolver.render.comments import fixes
from resolver.render.diagram_markup import mermaid_text
from resolver.render.screen import Screen
from resolver.render.tables import Table
from resolver.render.troubles import Troubles, show_unfinished

_BLOCKER_COLUMNS = ("Namespace", "Package", "Version", "Max OpenShift", "Blocks")
_MOST_IN_A_BOX = 12


def show_blockers(blockers: Sequence[Blocker], versions: Sequence[str]) -> None:
    screen = Screen()
    screen.line((_about_blockers(blockers, versions), "bold"))
    if blockers:
        rows = [[(cell, "") for cell in _row(blocker)] for blocker in blockers]
        Table(list(map(str.upper, _BLOCKER_COLUMNS)), rows, heading="NAMESPACE").show(
            screen, indent=2
        )
    screen.blank()


def show_runbook(plan: PlatformPlan, sections: Sequence[Section]) -> None:
    show_blockers(plan.blockers, [stage.openshift_version for stage in plan.stages])
    screen, numbers = Screen(), counter(1)
    Troubles(screen).conflicts(plan.conflicts)
    for section in sections:
        screen.line((f"{section.title}:", "bold"))
        for task in section.tasks:
            lead = f"{next(numbers)}. ".rjust(5)
            for line in task.lines:
                style = "bold red" if line.startswith("STOP") else ""
                screen.line((lead, "bold"), (line, style), hanging=len(lead) + 2)
                lead = " " * len(lead)
            for command in task.commands:
                screen.verbatim(command, "cyan", indent=len(lead) + 2)
        if not section.tasks and plan.resolved:
            screen.line(("nothing to do", "dim"), indent=2)
        screen.blank()
    screen.line((_summary(plan), "bold"))
    show_unfinished(screen, plan.unfinished)


def markdown(plan: PlatformPlan, sections: Sequence[Section]) -> str:
    return "\n\n".join(_paragraphs(plan, sections))


def _paragraphs(plan: PlatformPlan, sections: Sequence[Section]) -> Iterator[str]:
    versions = [stage.openshift_version for stage in plan.stages]
    yield f"# Upgrade of OpenShift from {versions[0]} to {versions[-1]}"
    yield _summary(plan)
    if plan.unfinished:
        yield f"**{md.text(ran_out(plan.unfinished))}**"
    yield md.block(_picture(plan), "mermaid")
    yield f"## Blockers\n\n{_about_blockers(plan.blockers, versions)}"
    if plan.blockers:
        yield md.table(_BLOCKER_COLUMNS, map(_row, plan.blockers))
    if plan.conflicts:
        yield "## Conflicts"
    for conflict in plan.conflicts:
        yield md.block(conflict.message.split("\n"))
        yield from fixes(conflict.fixes)
    if plan.warnings:
        yield f"## Warnings\n\n{md.bullets(plan.warnings)}"
    numbers = counter(1)
    for section in sections:
        yield f"## {section.title}"
        for task in section.tasks:
            lead = f"{next(numbers)}. "
            yield lead + f"\\\n{' ' * len(lead)}".join(map(md.text, task.lines))
            if task.commands:
                yield md.block(task.commands, "sh", indent=len(lead))
        if not section.tasks and plan.resolved:
            yield "Nothing to do."


def _picture(plan: PlatformPlan) -> Iterator[str]:
    yield "flowchart LR"
    for number, stage in enumerate(plan.stages):
        lines = [f"{name_of(s)}: {hop_of(s)}" for s in stage.selections if not s.reason]
        if len(lines) > _MOST_IN_A_BOX:
            lines[_MOST_IN_A_BOX - 1 :] = [f"and {len(lines) - _MOST_IN_A_BOX + 1} more"]
        lines = [f"OpenShift {stage.openshift_version}", *(lines or ["nothing moves"])]
        yield f'  s{number}["{"<br/>".join(map(mermaid_text, lines))}"]'
        if number:
            yield f"  s{number - 1} {'-->' if plan.resolved else '-.->|blocked|'} s{number}"


def _about_blockers(blockers: Sequence[Blocker], versions: Sequence[str]) -> str:
    way = f"from OpenShift {versions[0]} to {versions[-1]}"
    if not blockers:
        return f"No operator is known to have a maxOpenShiftVersion that blocks the way {way}."
    return f"{count(len(blockers), 'operator blocks', 'operators block')} the way {way}:"


def _row(one: Blocker) -> list[str]:
    names = one.namespace or "(cluster)", one.package or "(unknown)", one.version or one.bundle
    return [*names, one.max_openshift_version, one.blocks]


def _changes_channel(edit: Edit) -> bool:
    field = KINDS[edit.kind].channel
    return bool(edit.op == "patch" and field and field.or_default(edit.patch))


def _summary(plan: PlatformPlan) -> str:
    steps = [step for stage in plan.stages for step in stage.steps]
    moves = [move for step in steps for move in step]
    every = (*moves, *(one for stage in plan.stages for one in stage.selections))
    changes = sum(map(_changes_channel, (edit for one in every for edit in one.edits)))
    text = (
        f"{count(len(moves), 'move')} in {count(len(steps), 'step')}" if moves else "Nothing moves"
    )
    text += f", with {count(changes, 'channel change')}" if changes else ""
    return text + (f", and {count(len(plan.conflicts), 'conflict')}." if plan.conflicts else ".")
