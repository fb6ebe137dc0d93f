"""A catalog's findings, for a person."""

from __future__ import annotations

from resolver.render.finding_groups import Checked, Group, groups_of
from resolver.render.screen import Screen
from resolver.render.troubles import show_unfinished


def show_findings(checked: Checked) -> None:
    screen, groups = Screen(), groups_of(checked)
    for source in checked.catalogs:
        additions = [one for one in checked.report.additions if one.catalog in (None, source)]
        own = [group for group in groups if group.findings[0].catalog in (None, source)]
        if len(checked.catalogs) > 1:
            screen.line((f"{source}:", "bold underline"), ("" if own else " no findings", ""))
        for addition in additions:
            screen.line((addition.message, ""))
        if additions or (not own and len(checked.catalogs) > 1):
            screen.blank()
        for group in own:
            _show(screen, group)
    for notice in checked.report.notices:
        screen.line((notice, "dim"))
    screen.line((checked.verdict(), "bold"))
    show_unfinished(screen, checked.report.unfinished)


def _show(screen: Screen, group: Group) -> None:
    first = group.findings[0]
    style = "bold red" if first.severity == "error" else "bold yellow"
    title = (f"{first.severity} {first.code}: ", style)
    screen.line(title, (group.subject or group.place, "bold"), hanging=4)
    screen.message(first.message, "", indent=2)
    if group.subject and group.place:
        screen.verbatim(f"at {group.place}", "dim", indent=2)
    screen.blank()
