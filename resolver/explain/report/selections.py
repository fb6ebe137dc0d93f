"""From the entries that stand to Selections."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from resolver.common.phrases import clip, crds_with_objects, escape_controls
from resolver.common.results import Action, Edit, Selection
from resolver.explain.conflicts import outcomes
from variables.model.bundles import Bundle, Entry
from variables.model.dropped_crds import losses
from variables.model.moves import Moves
from variables.model.requests import Member, Request
from variables.planning.routes import ImplicitSubscription
from variables.solving.explained import ExplainedSolution
from variables.solving.keep_reasons import KeepReason
from variables.solving.rules import Need


def selection_of(explained: ExplainedSolution, entry: Entry, message: str) -> Selection:
    member = explained.member_of(entry)
    before = member.installed if member else None
    kept = explained.kept.get(member) if member else None
    needs = explained.needs.get(entry, ())
    return selection(explained.moves, member, before, entry, needs, message, kept)


def why_stands(explained: ExplainedSolution, entry: Entry) -> str:
    member = explained.member_of(entry)
    if member in explained.kept:
        return outcomes.why_kept(explained.moves, member, entry, explained.kept[member])
    request = member if isinstance(member, Request) else None
    before = request.installed if request else None
    return why_arrives(explained.moves, request, before, entry, explained.needs.get(entry, ()))


def why_not_better(explained: ExplainedSolution, entry: Entry) -> str | None:
    passed = explained.passed_over(entry)
    return outcomes.why_passed_over(passed) if passed else None


def why_it_and_no_better(explained: ExplainedSolution, entry: Entry) -> str:
    message, more = why_stands(explained, entry), why_not_better(explained, entry)
    return f"{message}; {more}" if more else message


def why_arrives(
    moves: Moves, request: Request | None, before: Entry | None, entry: Entry, needs: Sequence[Need]
) -> str:
    if request:
        return outcomes.why_moved(moves, request, before.bundle if before else None, entry)
    return outcomes.why_needed(needs[0]) if needs else "an earlier step needs it"


def selection(
    moves: Moves,
    member: Member | None,
    before: Entry | None,
    entry: Entry,
    needs: Sequence[Need],
    message: str,
    kept: KeepReason | None = None,
    edits: Sequence[Edit] = (),
) -> Selection:
    bundle, scope = entry.bundle, moves.scope
    replaced = before.bundle if before and not kept else None
    is_requested = isinstance(member, Request) and not isinstance(member, ImplicitSubscription)
    loss = next(losses(scope, (before, entry)), None) if before and replaced else None
    if loss:
        message = f"OLM v1 deletes {crds_with_objects(loss.crds)}; {message}"
    data = {
        "namespace": scope.namespace,
        "package": bundle.package or (member.package if member else "") or None,
        "bundle": bundle.name,
        "version": bundle.version or bundle.tag or None,
        "catalog": entry.catalog or None,
        "channel": entry.channel or None,
        "image": bundle.image or None,
        "format": bundle.format or None,
        "action": "keep" if kept else _action(member, replaced, bundle) if replaced else "install",
        "reason": kept.code if kept else None,
        "from": replaced.name if replaced else None,
        "fromVersion": (replaced.version or replaced.tag or None) if replaced else None,
        "request": str(member.ref) if member and is_requested else None,
        "requiredBy": sorted({need.owner.bundle.name for need in needs}) if needs else [],
        "message": clip(escape_controls(message)),
        "machine": scope.machine or None,
        "edits": edits,
        "risk": "data-loss" if loss else "none",
    }
    # Calling the class would take half as long again, and a warm resolve does little else.
    return Selection.__pydantic_validator__.validate_python(data)  # type: ignore[no-any-return]


def in_order(selections: Iterable[Selection]) -> list[Selection]:
    return sorted(
        selections, key=lambda s: (s.namespace or "", s.package or "", s.machine or "", s.bundle)
    )


def _action(member: Member | None, before: Bundle, after: Bundle) -> Action:
    if not isinstance(member, Request):
        return "install"
    if member.compare(after, before) < 0:
        return "downgrade"
    return "reinstall" if member.reinstalls(before, after) else "upgrade"
