"""What has changed in a catalog or in an answer, for a person and as Markdown."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby

from resolver.common.phrases import count
from resolver.common.results import AnswerChange, CatalogChange
from resolver.render import markdown
from resolver.render.screen import Cell, Screen
from resolver.render.tables import Table

_STYLES = {"added": "green", "removed": "red", "changed": "bold red", "deprecation": "yellow"}
_NOTHING = "nothing"


def show_answer_changes(changes: Sequence[AnswerChange]) -> None:
    screen = Screen()
    screen.line((_title(changes), "bold"))
    for subject, some in groupby(changes, _subject):
        screen.line((subject, "bold"), indent=2)
        rows: list[list[Cell]] = []
        for one in some:
            rows += [[("before", "dim"), (one.before, "")]] if one.before else []
            style = "red" if one.fails else "green"
            rows.append([("after" if one.before else "new", "dim"), (one.after or "gone", style)])
        Table([], rows).show(screen, indent=4)
    screen.blank()


def answer_changes_as_markdown(changes: Sequence[AnswerChange]) -> str:
    rows = [(_subject(one), one.before or _NOTHING, one.after or _NOTHING) for one in changes]
    table = markdown.table(("Operator", "Before", "After"), rows) if rows else ""
    return f"**{_title(changes)}**\n\n{table}".strip()


def show_catalog_changes(changes: Sequence[CatalogChange]) -> None:
    screen = Screen()
    for package, some in groupby(changes, lambda change: change.package):
        screen.line((package, "bold"))
        for one in some:
            style = _STYLES.get(one.kind.rpartition("-")[2], "")
            screen.line((one.message, style), indent=2)
        screen.blank()
    screen.line((_catalog_tally(changes), "bold"))


def catalog_changes_as_markdown(changes: Sequence[CatalogChange]) -> str:
    parts = [f"**{_catalog_tally(changes)}**"]
    for package, some in groupby(changes, lambda change: change.package):
        parts += [f"#### {markdown.text(package)}", markdown.bullets(one.message for one in some)]
    return "\n\n".join(parts)


def _subject(change: AnswerChange) -> str:
    return change.subject + (f" in {change.namespace}" if change.namespace else "")


def _title(changes: Sequence[AnswerChange]) -> str:
    return "What changes in the answer:" if changes else "No answer changes."


def _catalog_tally(changes: Sequence[CatalogChange]) -> str:
    packages = count(len({change.package for change in changes}), "package")
    return f"{count(len(changes), 'change')} in {packages}." if changes else "No changes."
