"""Conflicts and problems with their fixes, for a person."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from resolver.common.phrases import bracketed, count, join_names, placed
from resolver.common.results import Conflict, Fix, Problem, Unfinished
from resolver.common.schedule import ran_out
from resolver.render.screen import Screen
from variables.model.refs import Ref

_RISKS = {"none": "", "downtime": "downtime", "data-loss": "loses data"}
_STYLES = {"error": "bold red", "warning": "bold yellow", "notice": "bold cyan"}


class Troubles:
    def __init__(self, screen: Screen) -> None:
        self._screen = screen

    def conflicts(self, conflicts: Sequence[Conflict], most_fixes: int | None = None) -> None:
        namespaces = {_namespace(conflict) for conflict in conflicts} - {""}
        by_catalog = defaultdict(list)
        for conflict in conflicts:
            if catalog := _absent_catalog(conflict):
                by_catalog[catalog].append(conflict)
                continue
            name = _namespace(conflict)
            place = f"In {name}: " if name and len(namespaces) > 1 else ""
            self._screen.message(place + conflict.message, "bold red")
            self._fixes(conflict.fixes[:most_fixes])
            if others := len(conflict.fixes[most_fixes:]) if most_fixes else 0:
                more = count(others, "other fix", "other fixes")
                self._screen.line((f"`opresolve explain` has {more}.", "dim"))
            self._screen.blank()
        for alike in by_catalog.values():
            self._without_catalog(alike)

    def problems(self, problems: Sequence[Problem]) -> None:
        for problem in problems:
            self._screen.message(_label(problem) + problem.message, _STYLES[problem.severity])
            self._fixes(problem.fixes)
            self._screen.blank()

    def headlines(self, problems: Sequence[Problem]) -> None:
        for problem in problems:
            headline = problem.message.partition("\n")[0]
            self._screen.line((_label(problem), _STYLES[problem.severity]), (headline, ""))
        if problems:
            self._screen.line(("`opresolve explain` has the evidence and the fixes.", "dim"))
            self._screen.blank()

    def _without_catalog(self, conflicts: Sequence[Conflict]) -> None:
        message = conflicts[0].message
        if len(conflicts) > 1:
            names = join_names(placed(Ref.parse(conflict.requests[0])) for conflict in conflicts)
            why = message.rpartition("\n")[2].strip()
            message = f"{len(conflicts)} requests cannot be checked.\n  {why}\n  they are {names}"
        self._screen.message(message, "bold red")
        self._screen.blank()

    def _fixes(self, fixes: Sequence[Fix]) -> None:
        for number, fix in enumerate(fixes):
            lead = lead_of(fix, number)
            style = "bold red" if fix.risk == "data-loss" else "bold green"
            self._screen.line((lead, style), (fix.summary, ""), hanging=4 if number else 5)
            for line in fix.command.splitlines():
                self._screen.verbatim(line, "cyan", indent=2)


def lead_of(fix: Fix, number: int) -> str:
    """What stands before its summary. ``number`` is its place among the fixes."""
    remarks = filter(None, [_RISKS[fix.risk], "" if fix.proven else "not proven"])
    return f"{'Or' if number else 'Fix'}{bracketed(', '.join(remarks))}: "


def show_unfinished(screen: Screen, unfinished: Sequence[Unfinished]) -> None:
    if unfinished:
        screen.line((ran_out(unfinished), "bold yellow"))


def _label(problem: Problem) -> str:
    return f"{problem.severity.capitalize()} ({problem.code}): "


def _namespace(conflict: Conflict) -> str:
    return Ref.parse(conflict.requests[0]).namespace


def _absent_catalog(conflict: Conflict) -> str:
    """The name of the catalog, if all that is wrong is that it was not supplied."""
    fact = conflict.facts[-1]
    is_absent = fact.kind in ("catalog-not-supplied", "catalog-unknown") and not conflict.fixes
    return str(fact.details["catalog"]) if is_absent and fact.subject else ""
