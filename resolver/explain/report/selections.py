"""From the entries that stand to Selections."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from typing import Any, TypeVar

from resolver.common.models import unvalidated
from resolver.common.phrases import LONGEST_MESSAGE, clip, crds_with_objects, escape_controls
from resolver.common.results import Action, Edit, Selection
from resolver.explain.conflicts import outcomes
from resolver.kube.objects.csvs import PACKAGE_SERVER
from variables.model.bundles import Bundle, Entry, Guard
from variables.model.dropped_crds import losses
from variables.model.moves import Moves
from variables.model.requests import ImplicitSubscription, Member, Request
from variables.solving.explained import ExplainedSolution
from variables.solving.keep_reasons import KeepCode, KeepReason
from variables.solving.rules import Need
from variables.versions.semantic import Version, sortable

NO_MOVE = "it needs no move"

S = TypeVar("S", bound=Selection)
_ROUTINE: Collection[KeepCode] = ("ResolutionFailed", "Unmanaged", "UpToDate", "Sufficient")
_INSTALL: dict[str, Any] = dict.fromkeys(Selection.__annotations__)
_INSTALL |= {"action": "install", "risk": "none"}


def selection_of(
    explained: ExplainedSolution, entry: Entry, why: str = "", remarks: Sequence[str] = ()
) -> Selection:
    """Without ``why``, the message says why the entry stands, and why no better one does."""
    member, needs = explained.named.get(entry), explained.needs.get(entry, ())
    before = member.installed if member else None
    kept = explained.kept.get(member) if member else None
    if not why:
        why, better = why_stands(explained, entry), why_not_better(explained, entry)
        remarks = [better] if better else ()
    return selection(explained.moves, member, before, entry, needs, why, remarks, kept)


def selections_of(explained: ExplainedSolution, entries: Iterable[Entry]) -> list[Selection]:
    """As ``selection_of`` for each.

    A plain first install is spelt out here, for the benchmark rows "resolve 1,000 bundles".
    """
    scope, named, needs_of = explained.scope, explained.named.get, explained.needs.get
    usual = _INSTALL | {"namespace": scope.namespace, "machine": scope.machine or None}
    rows = []
    for entry in entries:
        request, needs, bundle, values = named(entry), needs_of(entry), entry.bundle, usual.copy()
        why = note = ""
        if type(request) is Request and not (request.installed or request.force):
            why = outcomes.why_moved(explained.moves, request, None, entry)
            values["request"] = str(request.ref)
        elif needs and not request:
            why = outcomes.why_needed(needs[0])
        if why and (passed := explained.passed_over(entry)):
            why = f"{why}; {(note := outcomes.why_passed_over(passed))}"
        is_plain = 0 < len(why) <= LONGEST_MESSAGE and why.isprintable()
        if is_plain and type(entry) is Entry and bundle.version:
            values["package"] = bundle.package
            values["bundle"] = bundle.name
            values["version"] = bundle.version
            values["catalog"] = entry.catalog
            values["channel"] = entry.channel or None
            values["image"] = bundle.image or None
            values["format"] = bundle.format or None
            values["required_by"] = _dependents(needs) if needs else []
            values["message"] = why
            values["note"] = note if request else why
            values["edits"] = []
        else:
            values = vars(selection_of(explained, entry))
        rows.append(values)
    return unvalidated(Selection, rows)


def why_stands(explained: ExplainedSolution, entry: Entry) -> str:
    member = explained.named.get(entry)
    if member in explained.kept:
        return outcomes.why_kept(explained.moves, member, entry, explained.kept[member])
    request = member if isinstance(member, Request) else None
    before = request.installed if request else None
    return why_arrives(explained.moves, request, before, entry, explained.needs.get(entry, ()))


def why_not_better(explained: ExplainedSolution, entry: Entry) -> str | None:
    passed = explained.passed_over(entry)
    return outcomes.why_passed_over(passed) if passed else None


def why_arrives(
    moves: Moves, request: Request | None, before: Entry | None, entry: Entry, needs: Sequence[Need]
) -> str:
    if request:
        return outcomes.why_moved(moves, request, before.bundle if before else None, entry)
    return outcomes.why_needed(needs[0]) if needs else "a bundle on the way needs it"


def selection(
    moves: Moves,
    member: Member | None,
    before: Entry | None,
    entry: Entry,
    needs: Sequence[Need],
    why: str,
    remarks: Sequence[str] = (),
    kept: KeepReason | None = None,
    edits: Sequence[Edit] = (),
) -> Selection:
    bundle, scope = entry.bundle, moves.scope
    replaced = before.bundle if before and not kept else None
    is_requested = isinstance(member, Request) and not isinstance(member, ImplicitSubscription)
    loss = next(losses(scope, (before, entry)), None) if before and replaced else None
    note = _unusual(moves, member, before, entry, why, kept) if member else why
    if loss:
        deleted = f"OLM v1 deletes {crds_with_objects(loss.crds)}"
        why, note = (f"{deleted}; {text}" if text else deleted for text in (why, note))
    message = _told(why, remarks)
    values = {
        "namespace": scope.namespace,
        "package": bundle.package or (member.package if member else "") or None,
        "bundle": bundle.name,
        "version": bundle.version or _tag_of(bundle),
        "catalog": entry.catalog or None,
        "channel": entry.channel or None,
        "image": bundle.image or None,
        "format": bundle.format or None,
        "action": "keep" if kept else _action(member, replaced, bundle) if replaced else "install",
        "reason": kept.code if kept else None,
        "from_": replaced.name if replaced else None,
        "from_version": (replaced.version or _tag_of(replaced)) if replaced else None,
        "request": str(member.ref) if member and is_requested else None,
        "required_by": _dependents(needs) if needs else [],
        "message": message,
        "note": message if note is why else _told(note, remarks) if note or remarks else "",
        "machine": scope.machine or None,
        "edits": [*edits],
        "risk": "data-loss" if loss else "none",
    }
    return unvalidated(Selection, [values])[0]


def _told(text: str, remarks: Sequence[str]) -> str:
    return clip(escape_controls("; ".join(filter(None, [text, *remarks])) if remarks else text))


def _tag_of(bundle: Bundle) -> Version | None:
    return sortable(bundle.tag) if bundle.tag else None


def _dependents(needs: Sequence[Need]) -> list[str]:
    if len(needs) == 1:
        return [] if type(owner := needs[0].owner) is Guard else [owner.bundle.name]
    return sorted({need.owner.bundle.name for need in needs if type(need.owner) is not Guard})


def with_remark(one: Selection, remark: str) -> Selection:
    texts = {"message": one.message, "note": one.note}
    longer = {key: f"{text}; {remark}" if text else remark for key, text in texts.items()}
    return one.model_copy(update={key: clip(escape_controls(t)) for key, t in longer.items()})


def _unusual(
    moves: Moves,
    member: Member | None,
    before: Entry | None,
    entry: Entry,
    why: str,
    kept: KeepReason | None,
) -> str:
    """The part of ``why`` that the action and the reason do not tell already."""
    if not kept:
        is_asked = isinstance(member, Request) and not member.force
        return "" if is_asked and (before or not isinstance(member, ImplicitSubscription)) else why
    if kept.code not in _ROUTINE or kept.entries or kept.hold:
        return why
    if kept.code == "UpToDate" and isinstance(member, Request) and not member.candidates.switch:
        return outcomes.in_default_channel(moves, member, entry).removeprefix("; ")
    return ""


def is_part_of_olm(one: Selection) -> bool:
    return (one.bundle, one.reason) == (PACKAGE_SERVER, "Unmanaged")


def in_order(selections: Iterable[S]) -> list[S]:
    return sorted(
        selections, key=lambda s: (s.namespace or "", s.package or "", s.machine or "", s.bundle)
    )


def _action(member: Member | None, before: Bundle, after: Bundle) -> Action:
    if not isinstance(member, Request):
        return "install"
    if member.compare(after, before) < 0:
        return "downgrade"
    return "reinstall" if member.reinstalls(before, after) else "upgrade"
