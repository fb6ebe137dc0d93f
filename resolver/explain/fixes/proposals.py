"""Proposals, which are edits that might clear a conflict or a problem, and the Fix for each."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import IntEnum, auto
from typing import NamedTuple

from resolver.common.phrases import crds_with_objects, data_loss, escape_controls, short
from resolver.common.results import Edit, Fix, Risk
from resolver.kube.kinds.context import Context
from resolver.kube.kinds.kind import ClusterKind
from resolver.kube.kinds.registry import KINDS
from resolver.kube.objects import kubectl
from resolver.kube.objects.conditions import timestamp
from resolver.kube.objects.edits import patch
from resolver.kube.objects.inventory import crds_installed_for
from resolver.kube.objects.management import LACKS_ANNOTATIONS, Manager, manager_of
from resolver.kube.objects.pruning import has_marker, may_hold_secret
from resolver.kube.objects.resources import CRD, CSV, DEPLOYMENT, NAMESPACE
from resolver.kube.objects.subscriptions import NUDGE
from variables.model.dropped_crds import DataLoss, crds_of
from variables.model.requests import Member, Request


class Harm(IntEnum):
    REPAIR = auto()
    RETARGET = auto()
    STRAND = auto()
    REMOVE = auto()
    FORCE = auto()
    UNINSTALL = auto()
    UNINSTALL_SEVERAL = auto()
    UNINSTALL_HELD = auto()


class Proposal(NamedTuple):
    harm: Harm
    summary: str
    edits: list[Edit]
    package: str = ""
    """A package that the edits bring into play."""
    removes: Sequence[Member] = ()
    reinstalls: Request | None = None
    proven: bool = False
    losses: Sequence[DataLoss] = ()
    """The data losses of the upgrades that the edits set off."""
    may_lose_data: bool = False
    """Whether the edits take a safeguard of the data away. The summary says which."""
    lifts_a_guard: bool = False
    """Whether the only CSV that the edits delete is a guard, which runs nothing."""


class Withheld(NamedTuple):
    """A proposal that would work, but is not safe yet."""

    why: str


Safeguard = Callable[[Proposal, Sequence[Member]], Proposal | Withheld]
"""Makes a proposal safe for the rest of its members' namespace, or withholds it."""


def name_of(member: Member) -> str:
    return f"the {member.ref.kind} {member.ref.name}"


def nudge(context: Context, request: Request) -> Proposal:
    change = NUDGE.patch(timestamp(context.settings.now))
    summary = f"annotate {name_of(request)}, which makes OLM resolve its namespace again"
    return Proposal(Harm.REPAIR, summary, [patch(context.inventory[request.ref], change)])


def change_of_source(edit: Edit, context: Context) -> str:
    """A comment to print in place of an edit's command, or empty.

    A deletion keeps its command, unless the object exists only in the manifests of ``--apply``.
    """
    manager, ref = _manager(edit, context), context.inventory.ref_of(edit)
    if manager and manager.is_certain and edit.op == "patch":
        patch = edit.patch or {}
        if may_hold_secret(patch, context.inventory.resources[edit.kind]):
            return escape_controls(f"# in {manager.source}, make that change to the {short(ref)}")
        if manager.spec_is and "spec" in patch:
            patch = {"spec": {manager.spec_is: patch["spec"]}}
        target = "it" if manager.spec_is else f"the {short(ref)}"
        change = json.dumps(patch, sort_keys=True, default=str)
        return escape_controls(f"# in {manager.source}, merge into {target}: {change}")
    if context.invocation.applied.get(ref) and edit.op == "delete":
        return escape_controls(f"# leave the {short(ref)} out of the manifests")
    return ""


def _caveat(edits: Iterable[Edit], context: Context) -> str:
    """The end of a fix's summary. Empty if none of the edited objects is managed."""
    managers = dict.fromkeys(filter(None, (_manager(edit, context) for edit in edits)))
    return "".join(
        f"; change the source ({manager.source}), or this will be undone"
        if manager.is_certain
        else f"; if its source is {manager.source}, change it there, or this will be undone"
        for manager in managers
    )


def _manager(edit: Edit, context: Context) -> Manager | None:
    obj = context.inventory.get(context.inventory.ref_of(edit))
    change = (edit.patch or {}) if edit.op == "patch" else {}
    needs_no_source = "status" in change or NUDGE.or_default(change)
    return manager_of(obj.data) if obj and not needs_no_source else None


def fix_for(proposal: Proposal, context: Context) -> Fix:
    risk, edits = risk_of(proposal), proposal.edits
    summary = "; ".join([proposal.summary, *_what_is_lost(proposal, context)])
    summary += _caveat(edits, context)
    if is_partial := any(_is_partial(edit, context) for edit in edits):
        summary += "; its edits lack what the snapshot has left out, so use only its command"
    lines = _script(edits, context)
    return Fix(
        summary=escape_controls(summary),
        edits=edits,
        command="\n".join(kubectl.commented_out(lines) if risk == "data-loss" else lines),
        proven=proposal.proven and not is_partial,
        risk=risk,
    )


def risk_of(proposal: Proposal) -> Risk:
    deleted = [edit for edit in proposal.edits if edit.op == "delete"]
    if proposal.losses or proposal.may_lose_data or any(map(_loses_data, deleted)):
        return "data-loss"
    stops_one = any(edit.kind in (CSV.kind, DEPLOYMENT.kind) for edit in deleted)
    return "downtime" if stops_one and not proposal.lifts_a_guard else "none"


def safest_first(fixes: Iterable[Fix], context: Context) -> list[Fix]:
    """A fix that loses data comes last. With --apply, a fix to the manifests comes first."""
    applied, ref_of = context.invocation.applied, context.inventory.ref_of
    return sorted(
        fixes,
        key=lambda fix: (fix.risk == "data-loss", any(ref_of(e) not in applied for e in fix.edits)),
    )


def _loses_data(deletion: Edit) -> bool:
    """A request of the cluster scope owns its CRDs, even if its status shows no install."""
    is_owner = isinstance(KINDS.get(deletion.kind), ClusterKind)
    return is_owner or deletion.kind in (CRD.kind, NAMESPACE.kind)


def _what_is_lost(proposal: Proposal, context: Context) -> Iterator[str]:
    yield from map(data_loss, proposal.losses)
    installed = {member.ref: member.installed for member in proposal.removes}
    deleted = [e for e in proposal.edits if e.op == "delete" and _loses_data(e)]
    refs = list(map(context.inventory.ref_of, deleted))
    parts = {ref for entry in installed.values() if entry for ref in entry.objects}
    for ref in (ref for ref in refs if ref not in parts):
        entry = installed.get(ref)
        owned = {*crds_installed_for(context.inventory, ref), *(crds_of(entry) if entry else ())}
        doubt = "" if entry or owned else ", if it has ever installed any"
        yield f"deleting the {short(ref)} also deletes {crds_with_objects(owned)}{doubt}"


def _is_partial(edit: Edit, context: Context) -> bool:
    """Whether the edit would write back an object that a snapshot has pruned."""
    old = context.inventory.get(context.inventory.ref_of(edit)) if edit.op == "create" else None
    return has_marker(edit.patch) or bool(old and LACKS_ANNOTATIONS.or_default(old.data))


def _script(edits: Sequence[Edit], context: Context) -> list[str]:
    """An object that is created again is saved first, so that nothing of it is lost.

    Around a deletion the order matters, so each line then runs only if the others have. With
    ``--apply`` every line is a comment, because the state that it fixes does not exist yet.
    """
    ref_of, invocation = context.inventory.ref_of, context.invocation
    edits = [edit for edit in edits if ref_of(edit) not in invocation.invented]
    deleted = {ref_of(edit) for edit in edits if edit.op == "delete"}
    again = [edit for edit in edits if edit.op == "create" and ref_of(edit) in deleted]
    files = {ref_of(edit): f"saved{number or ''}" for number, edit in enumerate(again)}
    lines = [line for edit in again for line in context.kubectl.saving(edit, files[ref_of(edit)])]
    for edit in edits:
        if edit in again:
            lines.append(context.kubectl.restoring(edit, files[ref_of(edit)]))
        elif again and edit.op == "delete" and ref_of(edit) not in files:
            # An old dump may have a CSV that is gone, and stopping here would leave nothing.
            lines.append(context.kubectl.line(edit, "--ignore-not-found"))
        else:
            lines.append(change_of_source(edit, context) or context.kubectl.line(edit))
    is_ordered = deleted and any(edit.op != "delete" for edit in edits)
    lines = kubectl.chained(lines) if is_ordered else lines
    if invocation.applied:
        prefix = "# only once the manifests are applied: "
        return [line if kubectl.is_comment(line) else prefix + line for line in lines]
    if is_ordered and any(map(kubectl.is_comment, lines)):
        comments = list(filter(kubectl.is_comment, lines))
        rest = [line for line in lines if line not in comments]
        return [*comments, "# only once that is in effect:", *kubectl.commented_out(rest)]
    return lines
