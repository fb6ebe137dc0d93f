"""The Page of a platform upgrade: numbered tasks, each with its commands."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import count as counter
from itertools import pairwise, zip_longest

from resolver.common.phrases import at_most, bracketed, count, join_names, placed
from resolver.common.results import Blocker, Edit, Move, PlatformPlan, Selection, Stage
from resolver.kube.kinds.registry import KINDS
from resolver.kube.objects.kubectl import awaiting_gates, shell_line
from resolver.render import conflicts
from resolver.render.answers import moves_summary
from resolver.render.by_hand import ByHand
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

_MOST_IN_A_BOX = 12


class Runbook:
    """Each stage is one run of ``upgrade`` with the ``flags`` or, if it is wide, kubectl lines.

    ``kubectl`` are the flags that choose the cluster, which both programs take.
    """

    def __init__(
        self, plan: PlatformPlan, is_wide: bool, kubectl: Sequence[str], flags: Sequence[str]
    ) -> None:
        self._plan = plan
        self._is_wide = is_wide
        self._kubectl = kubectl
        self._flags = flags
        self._by_hand = ByHand(kubectl)
        self._numbers = counter(1)

    def page(self) -> Page:
        plan, minors = self._plan, [stage.openshift_version for stage in self._plan.stages]
        way = f"from OpenShift {minors[0]} to {minors[-1]}"
        sections: list[Section] = [
            [Picture(list(_picture(plan)))],
            blockers(plan.blockers, way, self._is_wide),
            list(_same_catalogs(plan)),
        ]
        sections += (*conflicts.conflicts(plan.conflicts), [Warnings()])
        if self._is_wide and (first := plan.precautions):
            task = self._task([fix.summary for fix in first], [fix.command for fix in first])
            sections.append([Heading("Before you start"), task])
        for stage, following in zip_longest(plan.stages, plan.stages[1:]):
            tasks: list[Block] = [
                *self._catalogs(stage),
                *(self._each_step(stage) if self._is_wide else self._one_run(stage)),
                *([self._upgrade(following)] if following else ()),
            ]
            tasks = tasks or [line("nothing to do", "dim", indent=2)] * plan.resolved
            sections.append([Heading(f"On OpenShift {stage.openshift_version}"), *tasks])
        last = list(self._afterwards())
        sections.append([Heading("Afterwards"), *last] if last else [])
        title = f"Upgrade of OpenShift from {minors[0]} to {minors[-1]}"
        return Page(sections, _summary(plan), title=title)

    def _task(self, lines: Iterable[str], commands: Iterable[str] = (), stop: str = "") -> Task:
        spans = [*([Span(f"STOP: {stop}", "bold red")] if stop else ()), *map(Span, lines)]
        return Task(next(self._numbers), spans, [one for c in commands for one in c.splitlines()])

    def _catalogs(self, stage: Stage) -> Iterator[Task]:
        if stage.catalogs:
            what = f"catalog {join_names(stage.catalogs)} to its {stage.openshift_version} image"
            yield self._task([f"switch {what}"], [stage.command])
        if stage.sources and not self._is_wide:
            yield self._task(["give each request the new name of its catalog"], [stage.sources])

    def _one_run(self, stage: Stage) -> Iterator[Task]:
        plan, runs = self._plan, defaultdict(list)
        for move in (move for moves in stage.steps for move in moves):
            runs[operator_of(move)].append(move)
        lines = list(map(_journey, runs.values()))
        lines += (
            _staying(one) for one in stage.selections if any(map(_changes_channel, one.edits))
        )
        if not lines and stage is not plan.stages[-1]:
            holding = "hold what OLM would take past the plan"
            lines = [f"nothing moves; {holding if plan.precautions else 'check that this is so'}"]
        if lines:
            to = plan.stages[-1].openshift_version
            run = ["opresolve", "upgrade", "--to", to, "--cluster", *self._kubectl, *self._flags]
            lossy = _lossy(move for moves in stage.steps for move in moves)
            stop = lossy and f"{loss_notice(lossy)}. The command stops before that; -o wide has it"
            if commits := list(_for_the_source(stage)):
                lines.append("the command stops at each change that has to be committed")
            yield self._task(lines, [shell_line(run), *commits], stop)

    def _each_step(self, stage: Stage) -> Iterator[Task]:
        for moves, commands in zip(stage.steps, self._by_hand.stage(stage), strict=True):
            lines = [f"{_way([move])}{bracketed(move.message)}" for move in moves]
            yield self._task(lines, commands, (lossy := _lossy(moves)) and loss_notice(lossy))
        for one in (one for one in stage.selections if one.edits):
            yield self._task([_staying(one)], [one.command])

    def _upgrade(self, to: Stage) -> Task:
        text, plan = f"upgrade OpenShift to {to.openshift_version}", self._plan
        if plan.conflicts:
            return self._task([], stop=f"fix what is in conflict and plan again, before you {text}")
        if plan.namespace or not plan.resolved:
            return self._task([], stop=f"plan the whole cluster, before you {text}")
        return self._task(
            [f"{text}, once this succeeds"], [awaiting_gates(self._kubectl, to.gates)]
        )

    def _afterwards(self) -> Iterator[Task]:
        plan, fix = self._plan, self._plan.afterwards
        if self._is_wide:
            ends = (one for stage in plan.stages for one in stage.selections)
            edits = [*(fix.edits if fix else ()), *(edit for one in ends for edit in one.edits)]
            lines = list(self._by_hand.letting_go(filter(None, (e.namespace for e in edits))))
            yield from [self._task([fix.summary], [fix.command])] if fix else ()
            text = "delete the guards and the InstallPlans that wait, so that OLM resolves again"
            yield from [self._task([text], lines)] if lines else ()
        elif plan.precautions or any(one.code == "runs-past" for one in plan.warning_details):
            text = "to let OLM upgrade by itself, remove each lock and pin as the last run said"
            yield self._task([text])
        if kept := join_names(placed(Ref.parse(ref)) for ref in plan.keep_pinned):
            yield self._task([f"leave {kept} pinned: a later hop loses data, as the warnings say"])


def _same_catalogs(plan: PlatformPlan) -> Iterator[Block]:
    """What such a catalog will really have on the later versions is not known."""
    minors: defaultdict[str, dict[str, None]] = defaultdict(dict)
    names = defaultdict(list)
    for earlier, stage in pairwise(plan.stages):
        for name in stage.same_catalogs:
            minors[name] |= dict.fromkeys([earlier.openshift_version, stage.openshift_version])
    for name, served in minors.items():
        names[join_names(served)].append(name)
    for listed, some in names.items():
        what = f"catalog {some[0]} is" if len(some) == 1 else f"catalogs {join_names(some)} are"
        yield line(f"This assumes that {what} the same on OpenShift {listed}.", "bold yellow")


def _way(hops: Sequence[Move]) -> str:
    first, last = hops[0], hops[-1]
    way = versions(last, first, len(hops))
    if not first.from_:
        way = f"install {versions(first)}" + (f", then {versions(last)}" if hops[1:] else "")
    return f"{_subject(last)}: {way}"


def _journey(hops: Sequence[Move]) -> str:
    notes = (move.note.removesuffix(" first") for move in hops if move.note)
    return "; ".join([_way(hops), *dict.fromkeys(notes)])


def _for_the_source(stage: Stage) -> Iterator[str]:
    moves = (move for some in (*stage.steps, stage.selections) for move in some)
    lines = (line for move in moves if move.risk == "none" for line in move.command.splitlines())
    return (line for line in lines if line.startswith("# in ") and line not in stage.sources)


def _staying(one: Selection) -> str:
    where = f"channel {one.channel} of catalog {one.catalog}"
    return f"{_subject(one)}: stay at {one.version or one.bundle}, in {where}"


def _lossy(moves: Iterable[Move]) -> str:
    return join_names(dict.fromkeys(_subject(move) for move in moves if move.risk == "data-loss"))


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


def _subject(one: Selection) -> str:
    name = one.package or one.bundle
    return name if one.namespace in (None, name) else f"{name} in {one.namespace}"


def _picture(plan: PlatformPlan) -> Iterator[str]:
    yield "flowchart LR"
    for number, stage in enumerate(plan.stages):
        lines = [
            f"{s.package or s.bundle}: {versions(s)}" for s in stage.selections if not s.reason
        ]
        lines = at_most(lines, _MOST_IN_A_BOX, "and {} more".format)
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
