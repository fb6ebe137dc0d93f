"""The InstallPlans that wait, for a person."""

from __future__ import annotations

from collections import Counter

from resolver.common.phrases import count
from resolver.common.results import Approval, Approvals
from resolver.render.screen import Cell, Screen
from resolver.render.tables import Table

_STYLES = {"safe": "green", "unsafe": "bold red", "unchecked": "yellow"}


def show_approvals(result: Approvals) -> None:
    screen, waiting = Screen(), result.approvals
    if not waiting:
        screen.line(("No InstallPlan waits for approval.", "bold"))
        return
    headers = ["NAMESPACE", "PLAN", "VERDICT", "BUNDLES", "REASON"]
    table = Table(headers, list(map(_row, waiting)), heading="NAMESPACE", minor=["BUNDLES"])
    table.show(screen, commands=[approval.command for approval in waiting])
    screen.blank()
    tally: Counter[str] = Counter(approval.verdict for approval in waiting)
    verdicts = ", ".join(f"{tally[verdict]} {verdict}" for verdict in _STYLES if tally[verdict])
    screen.line((f"{count(len(waiting), 'plan waits', 'plans wait')}: {verdicts}.", "bold"))


def _row(approval: Approval) -> list[Cell]:
    return [
        (approval.namespace, ""),
        (approval.name, "bold"),
        (approval.verdict, _STYLES[approval.verdict]),
        (", ".join(approval.bundles), ""),
        (approval.reason, ""),
    ]
