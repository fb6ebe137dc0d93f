"""Whole messages: a headline and a tree of sentences, within a length that people read."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from resolver.common.phrases import LONGEST_MESSAGE, clip, count, escape_controls, join_names, short
from resolver.explain.conflicts.sentences import sentence
from resolver.explain.conflicts.statements import (
    AboutRequest,
    Line,
    OneVersion,
    OnStage,
    Orphaned,
    Requested,
)
from variables.model.facts import RequestFact
from variables.model.faults import CatalogNotSupplied, CatalogUnknown, PackageUnknown

_LONGEST_LINE = 1100


def conflict_message(lines: Sequence[Line]) -> str:
    outermost = (line.statement for line in lines if not line.depth)
    members = [s for s in outermost if isinstance(s, Requested | Orphaned)]
    last = lines[-1].statement
    fault = last.fact if isinstance(last, AboutRequest) and len(members) == 1 else None
    if isinstance(stage := lines[0].statement, OnStage):
        names = join_names(dict.fromkeys(map(_name, members)))
        if _is_unchecked(fault):
            return tree(f"{names} cannot be checked on OpenShift {stage.subject}.", lines[1:])
        together = " together" if len(members) > 1 else ""
        return tree(f"{names} cannot get through OpenShift {stage.subject}{together}.", lines[1:])
    return tree(_headline(members, fault), lines)


def tree(headline: str, facts: Sequence[Line]) -> str:
    """If all does not fit, repeated branches go first, and then the middle of long chains."""
    headline = clip(escape_controls(headline), 300)
    lines = {
        i: "  " * min(f.depth + 1, 8) + clip(sentence(f.statement), _LONGEST_LINE)
        for i, f in enumerate(facts)
    }
    room = LONGEST_MESSAGE - len(headline)
    if sum(len(line) + 1 for line in lines.values()) > room:
        room -= 60
        kept = {}
        for index in _by_importance(facts):
            if len(lines[index]) < room:
                kept[index] = lines[index]
                room -= len(lines[index]) + 1
        rest = f"  ... and {count(len(lines) - len(kept), 'more fact')}; -o json has them all"
        lines = {**dict(sorted(kept.items())), len(facts): rest}
    return "\n".join([headline, *lines.values()])


def paragraph(headline: str, *details: str) -> str:
    """A headline, and indented lines below it."""
    lines = [clip(escape_controls(headline), 400), *(f"  {escape_controls(d)}" for d in details)]
    return clip("\n".join(lines))


def with_remarks(message: str, remarks: Iterable[str]) -> str:
    """The message, and each remark once below it."""
    lines = dict.fromkeys(clip(escape_controls(remark), 500) for remark in remarks)
    added = "".join(f"\n  {line}" for line in lines)
    return clip(message, LONGEST_MESSAGE - len(added)) + added


def one_line(facts: Sequence[Line]) -> str:
    """The facts in a row, without those that a selection's own columns make plain."""
    statements = [fact.statement for fact in facts]
    told = [
        statement
        for statement in statements
        if not isinstance(statement, OneVersion)
        and not (isinstance(statement, Requested) and statement.installed)
    ]
    return clip("; ".join(map(sentence, told or statements)), LONGEST_MESSAGE - 300)


def _by_importance(facts: Sequence[Line]) -> list[int]:
    """Earlier siblings before later ones; within that, the ends of a chain before its middle."""
    ranks: list[tuple[int, int]] = []
    siblings: list[int] = []
    for index, fact in enumerate(facts):
        del siblings[fact.depth + 1 :]
        siblings += [-1] * (fact.depth + 1 - len(siblings))
        siblings[-1] += 1
        depths = [later.depth for later in facts[index : index + 3]]
        near_end = depths != list(range(fact.depth, fact.depth + 3))
        branch = sum(siblings[1:]) + siblings[0] // 4
        ranks.append((branch, min(fact.depth, 2) if near_end else fact.depth))
    return sorted(range(len(facts)), key=ranks.__getitem__)


def _name(member: Requested | Orphaned) -> str:
    return member.package or (
        member.bundle if isinstance(member, Orphaned) else short(member.subject)
    )


def _is_unchecked(fault: RequestFact | None) -> bool:
    is_slip = isinstance(fault, CatalogUnknown) and bool(fault.slip_for)
    return is_slip or isinstance(fault, CatalogNotSupplied)


def _headline(members: Sequence[Requested | Orphaned], fault: RequestFact | None) -> str:
    """``fault`` is what makes a single request fail by itself, if anything does."""
    names = list(map(_name, members))
    if len(set(names)) > 1:
        return f"{join_names(dict.fromkeys(names))} cannot be installed together."
    if len(names) > 1:
        return f"{join_names(short(m.subject) for m in members)} cannot both have {names[0]}."
    member = members[0]
    if isinstance(member, Orphaned):
        return f"{member.bundle} is installed, but cannot work as it is."
    if _is_unchecked(fault):
        return f"{names[0]} cannot be checked."
    if member.installed and isinstance(fault, PackageUnknown):
        return f"{names[0]} keeps running at {member.installed}, but cannot be resolved."
    if member.installed:
        return f"{names[0]} cannot be resolved, and stays at {member.installed}."
    return f"{names[0]} cannot be installed."
