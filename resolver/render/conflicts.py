"""Conflicts and problems with their fixes, as sections of a Page."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from resolver.common.phrases import bracketed, headline, join_names, placed
from resolver.common.results import Conflict, Fix, Problem
from resolver.render.page import Block, Commands, Paragraph, Section, Span, Tree
from variables.model.refs import Ref

_RISKS = {"none": "", "downtime": "downtime", "data-loss": "loses data"}
_STYLES = {"error": "bold red", "warning": "bold yellow", "notice": "bold cyan"}


def conflicts(found: Sequence[Conflict]) -> Iterator[Section]:
    namespaces = {_namespace(conflict) for conflict in found} - {""}
    by_catalog = defaultdict(list)
    for conflict in found:
        if catalog := _absent_catalog(conflict):
            by_catalog[catalog].append(conflict)
            continue
        name = _namespace(conflict)
        place = f"In {name}: " if name and len(namespaces) > 1 else ""
        yield [Tree(place + conflict.message, "bold red"), *_fixes(conflict.fixes)]
    for alike in by_catalog.values():
        message = alike[0].message
        if len(alike) > 1:
            names = join_names(placed(Ref.parse(conflict.requests[0])) for conflict in alike)
            why = message.rpartition("\n")[2].strip()
            message = f"{len(alike)} requests cannot be checked.\n  {why}\n  they are {names}"
        yield [Tree(message, "bold red")]


def problems(found: Sequence[Problem], is_wide: bool) -> Iterator[Section]:
    """Unless it is wide, a routine approval has only the line of its command."""
    routine = [] if is_wide else list(filter(_is_routine, found))
    for problem in (one for one in found if is_wide or not _is_routine(one)):
        tree = Tree(_label(problem) + problem.message, _STYLES[problem.severity])
        yield [tree, *_fixes(problem.fixes)]
    if routine:
        yield [_safe_to_approve(routine), Commands([one.fixes[0].command for one in routine])]


def _is_routine(problem: Problem) -> bool:
    """An approval with no remark and no caveat."""
    is_plain = problem.message == headline(problem.message) and bool(problem.fixes)
    return problem.code == "approval-needed" and is_plain


def _safe_to_approve(routine: Sequence[Problem]) -> Paragraph:
    text = routine[0].message
    if len(routine) > 1:
        text = f"{len(routine)} InstallPlans wait for approval, and are safe to approve."
    return Paragraph([Span(_label(routine[0]), _STYLES["notice"]), Span(text)])


def _fixes(fixes: Sequence[Fix]) -> Iterator[Block]:
    for number, fix in enumerate(fixes):
        style = "bold red" if fix.risk == "data-loss" else "bold green"
        lead = Span(f"{'Or' if number else 'Fix'}{bracketed(caveats_of(fix))}: ", style)
        yield Paragraph([lead, Span(fix.summary)], hanging=4 if number else 5)
        yield Commands(fix.command.splitlines())


def caveats_of(fix: Fix) -> str:
    return ", ".join(filter(None, [_RISKS[fix.risk], "" if fix.proven else "not proven"]))


def _label(problem: Problem) -> str:
    return f"{problem.severity.capitalize()} ({problem.code}): "


def _namespace(conflict: Conflict) -> str:
    return Ref.parse(conflict.requests[0]).namespace


def _absent_catalog(conflict: Conflict) -> str:
    """The name of the catalog, if all that is wrong is that it was not supplied."""
    fact = conflict.facts[-1]
    is_absent = fact.kind in ("catalog-not-supplied", "catalog-unknown") and not conflict.fixes
    return str(fact.details["catalog"]) if is_absent and fact.subject else ""
