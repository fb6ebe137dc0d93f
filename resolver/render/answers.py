"""The Pages of ``resolve``, ``explain``, ``plan`` and ``approvals``."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from resolver.common.codes import SEVERITIES
from resolver.common.phrases import count, join_names
from resolver.common.results import (
    AnswerChange,
    Approvals,
    Conflict,
    Gate,
    ManifestFinding,
    Move,
    Plan,
    Result,
    Selection,
)
from resolver.render import conflicts, operators
from resolver.render.operators import Row, operator_of, worth_showing
from resolver.render.page import (
    Commands,
    Heading,
    Page,
    Paragraph,
    Section,
    Span,
    Table,
    Tree,
    line,
    table_of,
)
from variables.solving.keep_reasons import HELD_BACK

_TOLD_AS = {"Unhealthy": "unhealthy", "Stranded": "stranded"}
_VERDICTS = {"safe": "green", "unsafe": "bold red", "unchecked": "yellow"}


def step(result: Result, is_wide: bool) -> Page:
    selections = worth_showing(result.selections)
    marks = operators.marks_of(selections, result.problems)
    rows = [Row(s, note=s.note, mark=marks.get((s.namespace, s.bundle), "")) for s in selections]
    retired = [
        line(f"The replaced CSV {edit.name} in namespace {edit.namespace} is now safe to delete.")
        for edit in result.retirements
    ]
    sections = [
        answer_changes(result.changes),
        [operators.table(rows, is_wide)] if rows else [],
        *_troubles(result, is_wide),
        retired,
    ]
    return Page(sections, _step_summary(result))


def explanation(result: Result, is_wide: bool) -> Page:
    selections, sections = worth_showing(result.selections), _troubles(result, is_wide)
    if selections and not (result.conflicts or result.problems or result.unfinished):
        codes = {one.code for one in result.warning_details}
        is_in_doubt = result.ignored or codes & {"plan-absent", "undated-dump"}
        sections.append([line("Nothing is in conflict.", "bold" if is_in_doubt else "bold green")])
    return Page([*sections, *_held(result)], _step_summary(result))


def _troubles(result: Result, is_wide: bool) -> list[Section]:
    return [*conflicts.conflicts(result.conflicts), *conflicts.problems(result.problems, is_wide)]


def _held(result: Result) -> Iterator[Section]:
    selections = worth_showing(result.selections)
    told = {(problem.code, request) for problem in result.problems for request in problem.requests}
    has_namespaces = len({one.namespace for one in selections}) > 1
    for one in selections:
        if one.reason and one.reason in (*HELD_BACK, "Pinned"):
            name = f"{one.package} {one.version or one.bundle}"
            name += f" on {one.machine}" if one.machine else ""
            name += f" in {one.namespace}" if has_namespaces and one.namespace else ""
            spans = [
                Span(f"{name} stays: ", "bold"),
                Span(one.reason, operators.STYLES[one.reason]),
            ]
            is_told = (_TOLD_AS.get(one.reason), one.request) in told
            yield [Paragraph(spans), *([] if is_told else [line(one.message, indent=2)])]


def plan(result: Plan, is_wide: bool) -> Page:
    sections: list[Section] = [answer_changes(result.changes)]
    if is_wide:
        hops = [Row(m, steps=str(n)) for n, moves in enumerate(result.steps, 1) for m in moves]
        ends = list(map(Row, worth_showing(result.selections)))
        sections.append([operators.table(hops, is_wide)] if hops else [])
        sections.append([Heading("In the end"), operators.table(ends, is_wide)] if ends else [])
    elif rows := _journeys(result):
        sections.append([operators.table(rows, is_wide)])
    titled = [(f"For step {number}", moves) for number, moves in enumerate(result.steps, 1)]
    for title, moves in (*titled, ("Afterwards", result.selections)):
        if lines := [one for move in moves for one in move.command.splitlines()]:
            lossy = join_names(m.package or m.bundle for m in moves if m.risk == "data-loss")
            stop = line(f"STOP: {operators.loss_notice(lossy)}.", "bold red")
            sections.append([Heading(title), *[stop] * bool(lossy), Commands(lines)])
    sections += conflicts.conflicts(result.conflicts)
    has_answer = result.selections or result.conflicts or not result.unfinished
    return Page(sections, moves_summary(result.steps, result.conflicts) if has_answer else "")


def gated(result: Result | Plan, is_wide: bool, *, overview: bool) -> Page:
    """Unless it is wide, only what the manifests change. All else that is wrong is one line."""
    gate = result.gate
    assert gate
    shown = result if is_wide else _only_news(result, gate)
    if isinstance(shown, Plan):
        sections = [*plan(shown, is_wide).sections, *conflicts.problems(gate.problems, is_wide)]
    elif overview:
        sections = list(step(shown, is_wide).sections)
    else:
        sections = [answer_changes(result.changes), *_troubles(shown, is_wide), *_held(shown)]
    sections[1:1] = map(_objection, gate.failing_warnings())
    if gate.already_wrong:
        where = "" if is_wide else " -o wide has it all."
        sections.append([line(f"Already wrong: {gate.already_wrong}.{where}", "dim")])
    tally = Counter(one.severity for one in gate.findings)
    found = join_names(count(tally[one], one) for one in SEVERITIES if tally[one])
    verdict = f"bring {found}" if found else "make nothing worse"
    return Page(sections, "" if result.unfinished and not found else f"The manifests {verdict}.")


def _objection(one: ManifestFinding) -> Section:
    """A warning that fails the gate."""
    place = [line(f"at {one.file}:{one.line or 1}", "dim", 2)] if one.file else []
    if one.code not in ("apply-refused", "acm-invalid"):
        place.append(line(f"to accept this, pass --ignore {one.code}", "dim", 2))
    return [Tree(f"Error ({one.code}): {one.message}", "bold red"), *place]


def _only_news(result: Result | Plan, gate: Gate) -> Result | Plan:
    news = {"selections": gate.selections, "conflicts": gate.conflicts}
    if isinstance(result, Result):
        return result.model_copy(update=news | {"problems": gate.problems, "retirements": []})
    changed = set(map(operator_of, gate.selections))
    steps = [[move for move in moves if operator_of(move) in changed] for moves in result.steps]
    return result.model_copy(update=news | {"steps": steps})


def approvals(result: Approvals, is_wide: bool) -> Page:
    waiting = result.approvals
    if not waiting:
        other = "other " if result.ignored else ""
        return Page([], f"No {other}InstallPlan waits for approval.")
    columns = {
        "NAMESPACE": [Span(one.namespace) for one in waiting],
        "PLAN": [Span(one.name, "bold") for one in waiting],
        "VERDICT": [Span(one.verdict, _VERDICTS[one.verdict]) for one in waiting],
        "BUNDLES": [Span(", ".join(one.bundles)) for one in waiting],
        "REASON": [Span(one.reason if is_wide else one.note) for one in waiting],
    }
    labels = [] if is_wide else [f"{one.namespace}/{one.name}" for one in waiting]
    sections: list[Section] = [[table_of(columns, labels, [] if is_wide else ["BUNDLES"])]]
    for title, verdict in (
        ("To approve what is safe", "safe"),
        ("To delete what is stale", "unsafe"),
    ):
        if lines := [one.command for one in waiting if one.command and one.verdict == verdict]:
            sections.append([Heading(title), Commands(lines)])
    tally = Counter[str](one.verdict for one in waiting)
    verdicts = ", ".join(f"{tally[verdict]} {verdict}" for verdict in _VERDICTS if tally[verdict])
    return Page(sections, f"{count(len(waiting), 'plan waits', 'plans wait')}: {verdicts}.")


def answer_changes(changes: Sequence[AnswerChange] | None) -> Section:
    if not changes:
        return [] if changes is None else [line("No answer changes.", "bold")]
    rows = []
    for one in changes:
        subject = Span(one.subject + (f" in {one.namespace}" if one.namespace else ""), "bold")
        after = Span(one.after or "gone", "red" if one.fails else "green")
        if one.before:
            rows.append([subject, Span("before", "dim"), Span(one.before)])
        when = Span("after" if one.before else "new", "dim")
        rows.append([Span("") if one.before else subject, when, after])
    return [
        Heading("What changes in the answer"),
        Table(["OPERATOR", "WHEN", "ANSWER"], rows, indent=2),
    ]


def moves_summary(
    steps: Sequence[Sequence[Move]], found: Sequence[Conflict], more: str = ""
) -> str:
    moves = f"{count(sum(map(len, steps)), 'move')} in {count(len(steps), 'step')}"
    failing = f", and {count(len(found), 'conflict')}" if found else ""
    return f"{moves if steps else 'Nothing moves'}{more}{failing}."


def _journeys(result: Plan) -> list[Row]:
    """One row for each operator, from where it is to where the plan ends."""
    hops = defaultdict(list)
    for number, moves in enumerate(result.steps, 1):
        for move in moves:
            hops[operator_of(move)].append((number, move))
    is_in_lockstep = all(some[-1][0] == len(some) for some in hops.values())
    rows = []
    for end in worth_showing(result.selections):
        own = hops[operator_of(end)]
        numbers = dict.fromkeys(str(number) for number, _ in (*own[:1], *own[-1:]))
        rows.append(
            Row(
                end,
                hops=len(own),
                note=_notes(own, end),
                mark="loses data" if any(move.risk == "data-loss" for _, move in own) else "",
                steps="" if is_in_lockstep else "-".join(numbers),
            )
        )
    return rows


def _notes(hops: Sequence[tuple[int, Move]], end: Move) -> str:
    """The notes of the first hop that has one, of each hop that loses data, and of the end."""
    noted = [(number, move) for number, move in hops if move.note not in ("", end.note)]
    notes = [f"step {n}: {m.note}" for n, m in noted if n == noted[0][0] or m.risk != "none"]
    if more := len(noted) - len(notes):
        notes.append(f"-o wide has the notes of {count(more, 'later step')}")
    return "; ".join(filter(None, [*notes, end.note]))


def _step_summary(result: Result) -> str:
    states = Counter(map(_state, worth_showing(result.selections)))
    order = sorted(states, key=lambda state: (not state.startswith("to "), state))
    parts = [f"{states[state]} {state}" for state in order]
    if result.conflicts:
        parts.append(count(len(result.conflicts), "conflict"))
    severities = Counter(problem.severity for problem in result.problems)
    parts += (count(severities[one], one) for one in SEVERITIES if severities[one])
    nothing = "" if result.unfinished else "There are no requests, and nothing is installed."
    return f"{', '.join(parts)}." if parts else nothing


def _state(selection: Selection) -> str:
    if not selection.reason:
        return f"to {selection.action}"
    return "held back" if selection.reason in HELD_BACK else "unchanged"
