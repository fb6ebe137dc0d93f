"""From the solution of each scope to the Result of one step."""

from __future__ import annotations

from constraints import Deadline, Problem
from resolver.explain.warnings import worded
from resolver.kinds.context import Context, Reading
from resolver.kube import edits
from resolver.kube.alongside import is_copy
from resolver.kube.resources import CSV
from resolver.report import status, warnings
from resolver.report.conflicts import conflicts_of
from resolver.report.selections import Standing, in_order
from resolver.results.models import Result, Selection
from variables.model.moves import OneStep
from variables.model.refs import Ref
from variables.model.requests import Request
from variables.model.scope import Scope
from variables.solving.rules import Rules
from variables.solving.solution import Solution, solve


def next_step(scope: Scope, deadline: Deadline) -> Solution:
    return solve(Rules.of(OneStep(scope)), deadline)


def step_result(context: Context, reading: Reading) -> Result:
    solutions = [next_step(scope, context.settings.deadline) for scope in reading.scopes]
    selections: list[Selection] = []
    by_request: dict[Ref, list[Selection]] = {r.ref: [] for s in reading.scopes for r in s.requests}
    found = list(reading.warnings)
    for standing in map(Standing, solutions):
        found += warnings.about_step(standing)
        for entry in standing.entries:
            selections.append(standing.after_one_step(entry))
            for member in standing.members.get(entry, ()):
                if isinstance(member, Request):
                    by_request[member.ref].append(selections[-1])
    conflicts = conflicts_of(context, solutions, _any_step)
    return Result(
        resolved=not conflicts,
        selections=in_order(selections),
        conflicts=conflicts,
        updates=list(status.updates(context, by_request, conflicts)),
        retire=_safe_everywhere(context, reading),
        retirements=[edits.delete(csv) for csv in sorted(reading.retired)],
        warnings=worded(found),
    )


def _any_step(scope: Scope, deadline: Deadline) -> list[Solution]:
    return [solve(Rules.of(OneStep(scope)), deadline, choose=Problem.find)]


def _safe_everywhere(context: Context, reading: Reading) -> list[str]:
    """A bare name is safe to delete only if no namespace still needs a CSV of that name."""
    if not reading.retired:
        return []
    safe = {csv.ref for csv in reading.retired}
    needed = (csv for csv in context.inventory.all(CSV) if csv.ref not in safe and not is_copy(csv))
    installed = {entry.bundle.name for scope in reading.scopes for entry in scope.installed}
    return sorted({ref.name for ref in safe} - {csv.ref.name for csv in needed} - installed)
