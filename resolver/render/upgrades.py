"""The plan of ``upgrade`` as a Page, and its events as they come."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from resolver.common.phrases import clock, join_names
from resolver.common.results import EventType, UpgradeEvent, UpgradePlan
from resolver.render import answers, conflicts, operators
from resolver.render.operators import Row
from resolver.render.page import Commands, Heading, Page, Paragraph, Section, Span, line, table_of
from resolver.render.terminal import Terminal

_STYLES: dict[EventType, str] = {
    "started": "bold",
    "wrote": "dim",
    "waiting": "dim",
    "healthy": "green",
    "skipped": "yellow",
    "locked": "yellow",
    "done": "bold green",
    "failed": "bold red",
    "timed-out": "bold red",
}


def plan_page(plan: UpgradePlan) -> Page:
    rows = [
        Row(move, note=move.note, steps=str(number))
        for number, moves in enumerate(plan.steps, 1)
        for move in moves
    ]
    skipped: list[Section] = [
        [_said(one.namespace or "", one.message, "yellow"), Commands(one.command.splitlines())]
        for one in plan.skipped
    ]
    kept = [_said(f"{s.package} {s.version or s.bundle}", s.note) for s in plan.kept]
    sections: list[Section] = [
        [operators.table(rows, is_wide=False)] if rows else [],
        [*map(line, plan.notes)],
        [Heading("These stop short of their channel's head"), *kept] if kept else [],
        *skipped,
        *conflicts.conflicts(plan.conflicts),
        _writes(plan),
    ]
    return Page(sections, answers.moves_summary(plan.steps, plan.conflicts))


def _said(subject: str, text: str, style: str = "") -> Paragraph:
    return Paragraph([Span(f"{subject}: " if subject else "", "bold"), Span(text, style)])


def _writes(plan: UpgradePlan) -> Section:
    verbs: defaultdict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    places: defaultdict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for one in plan.writes:
        key = one.resource.partition(".")[0], one.purpose
        verbs[key][one.verb] = places[key][one.namespace or "(cluster)"] = None
    columns = {
        "RESOURCE": [Span(resource) for resource, _ in verbs],
        "VERBS": [Span(", ".join(some)) for some in verbs.values()],
        "WHAT": [Span(f"{key[1]}; in {join_names(places[key], most=3)}") for key in verbs],
    }
    return [Heading("It may write"), table_of(columns)._replace(indent=2)] if verbs else []


class EventPrinter:
    """A line for each event. On a terminal, what is being waited for is a live line instead."""

    def __init__(self) -> None:
        self._terminal = Terminal()
        self._now: dict[str, tuple[str, float]] = {}
        """For each track at work: what it waits for, and since when."""

    def print(self, event: UpgradeEvent) -> None:
        is_last = event.type in ("done", "failed", "timed-out")
        self._now = (
            {} if is_last else {k: v for k, v in self._now.items() if k not in ("", event.subject)}
        )
        if event.type in ("started", "wrote", "waiting", "finished"):
            doing = "reading the cluster" if event.type == "wrote" else event.message
            self._now = self._now | {event.subject: (doing, time.monotonic())}
        if event.plan:
            self._terminal.print(plan_page(event.plan)._replace(summary=event.message))
            return
        if event.explanation:
            self._terminal.print(answers.explanation(event.explanation, False), after_a_gap=True)
        if event.type != "waiting" or not self._terminal.is_live:
            said = _said(event.subject, event.message, _STYLES.get(event.type, ""))
            stamp = [] if is_last else [Span(f"{event.time.astimezone():%H:%M:%S} ", "dim")]
            blocks: Section = [
                Paragraph([*stamp, *said.spans], 0, 2 if is_last else 9),
                Commands(event.command.splitlines()),
            ]
            self._terminal.print(Page([blocks], ""), after_a_gap=is_last)

    @contextmanager
    def live(self) -> Iterator[None]:
        with self._terminal.live(self._status):
            yield

    def _status(self) -> Iterator[str]:
        for subject, (doing, since) in self._now.items():
            start = f"{subject}: " if subject else ""
            yield f"{clock(round(time.monotonic() - since))} {start}{doing}"
