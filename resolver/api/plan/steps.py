"""The steps of ``plan`` and of ``plan_platform``: their commands, approvals, waits and warnings."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any

from resolver.common import fields
from resolver.common.codes import WarningCode
from resolver.common.phrases import headline, short, title
from resolver.common.results import Edit, Fix, Move, Selection, StepApproval, Wait
from resolver.common.schedule import ran_out
from resolver.common.warnings import CodedWarning, warning
from resolver.explain.conflicts.holds import held
from resolver.explain.fixes.proposals import change_of_source
from resolver.explain.report.assessment import Assessment
from resolver.explain.report.hops import Hops, check_hops, managed
from resolver.kube.kinds.context import Context
from resolver.kube.kinds.olm_v1 import CLUSTER_EXTENSION, pinned_by_upgrade
from resolver.kube.kinds.registry import KINDS
from resolver.kube.objects.edits import patch
from resolver.kube.objects.guards import role_of
from resolver.kube.objects.kubectl import commented_out
from resolver.kube.objects.objects import Field, is_from_a_cluster
from resolver.kube.objects.resources import CATALOG_SOURCE, CSV
from resolver.kube.objects.subscriptions import APPROVAL, SUBSCRIPTION, is_manual
from variables.model.refs import Ref
from variables.model.scope import Scope

# The advice of these warnings is to edit their objects.
_ASKING_FOR_EDITS: Collection[WarningCode] = ("olm-differs", "runs-past", "avoided", "data-loss")


class Steps:
    """Completes the moves of one plan, which have to be given in their order."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._manual = manual_namespaces(context)
        self._losing: set[Ref] = set()
        self._edits: list[Edit] = []

    def step(self, moves: Sequence[Selection]) -> list[Move]:
        self.record(edit for move in moves for edit in move.edits)
        bundles = defaultdict(list)
        for move in moves:
            if move.namespace in self._manual and not move.machine:
                bundles[move.namespace].append(move.bundle)
        approvals: dict[str | None, StepApproval] = {
            name: StepApproval(namespace=name, bundles=sorted(some))
            for name, some in bundles.items()
        }
        for move in moves:
            if move.request and move.risk == "data-loss":
                self._losing.add(Ref.parse(move.request))
        return [self._move(one, approvals.get(one.namespace), [*_waits(one)]) for one in moves]

    def end(self, selections: Sequence[Selection]) -> list[Move]:
        """What stands once the steps so far are taken."""
        self.record(edit for one in selections for edit in one.edits)
        return [self._move(one, None, []) for one in selections]

    def record(self, edits: Iterable[Edit]) -> None:
        """Edits that are made from now on."""
        for edit in edits:
            self._edits.append(edit)
            if APPROVAL.or_default(edit.patch) == "Manual":
                self._manual.add(edit.namespace or "")

    def command(self, edits: Iterable[Edit]) -> str:
        """From a move that loses data on, its request's lines are comments: any may set it off."""
        context, lines = self._context, []
        for edit in edits:
            if (ref := context.inventory.ref_of(edit)) not in context.invocation.invented:
                source = change_of_source(edit, context)
                if source and ref in self._losing:
                    lines.append("# STOP: the next change loses data")
                line = [source or context.kubectl.line(edit)]
                lines += commented_out(line) if ref in self._losing else line
        return "\n".join(lines)

    def undoing(self, kept: Collection[str]) -> Fix | None:
        """What puts back each approval and range that was edited, but those of ``kept``."""
        inventory, undone = self._context.inventory, dict[object, Edit]()
        for edit in self._edits:
            obj = inventory.get(inventory.ref_of(edit))
            kind = KINDS.get(edit.kind)
            settings: list[Field[Any] | None] = [APPROVAL, kind.range if kind else None]
            for field in filter(None, settings):
                if obj and str(obj.ref) not in kept and fields.get(edit.patch, *field.path):
                    was = field.patch(fields.get(obj.data, *field.path))
                    undone[obj.ref, field.path] = patch(obj, was)
        if not (edits := list(undone.values())):
            return None
        is_lossy = any(inventory.ref_of(edit) in self._losing for edit in edits)
        return Fix(
            summary="restore the approvals and ranges; OLM then goes on upgrading by itself",
            edits=edits,
            command=self.command(edits),
            proven=False,
            risk="data-loss" if is_lossy else "none",
        )

    def warnings(
        self,
        scopes: Iterable[Scope],
        ways: Sequence[Hops],
        own: Iterable[CodedWarning],
        advised: Iterable[Ref] = (),
    ) -> list[CodedWarning]:
        """The checks of every hop, beside the planner's ``own`` warnings.

        ``advised`` are the requests that a message says to change.
        """
        context = self._context
        found = [*own, *check_hops(context, scopes, ways)]
        edited = {*advised, *map(context.inventory.ref_of, self._edits)}
        edited.update(ref for one in found if one.code in _ASKING_FOR_EDITS for ref in one.objects)
        return [*found, *managed(context, edited)]

    def _move(self, one: Selection, approval: StepApproval | None, waits: list[Wait]) -> Move:
        command = self.command(one.edits) if one.edits else ""
        return Move(**vars(one) | {"command": command, "approval": approval, "waits": waits})


def manual_namespaces(context: Context) -> set[str]:
    """One Subscription with manual approval makes every InstallPlan of its namespace wait."""
    return {obj.ref.namespace for obj in context.inventory.all(SUBSCRIPTION) if is_manual(obj)}


def assumptions(
    today: Callable[[], Assessment],
    context: Context,
    scopes: Iterable[Scope],
    told: Sequence[CodedWarning],
) -> Iterator[CodedWarning]:
    """A plan assumes that the holds of its scopes end, and that today's errors get fixed.

    An error that one of the ``told`` warnings has found in a hop is not told again.
    """
    members = {member.ref: member for scope in scopes for member in scope.members}
    for member in members.values():
        if member.installed and member.hold:
            what = held(title(member.installed.bundle), member.hold)
            text = f"The plan assumes that this hold ends: {what}."
            if member.ref.kind == CLUSTER_EXTENSION.kind:
                version = member.installed.bundle.version
                text += (
                    f" OLM v1 ignores a hold, so keep {short(member.ref)} pinned to {version} "
                    "until then."
                )
            yield warning("hold", text, member.ref, package=member.package)
    if not _can_show_errors(context):
        return
    assessment, of_hops = today(), {(one.code, ref) for one in told for ref in one.objects}
    for one in assessment.diagnoses:
        is_told = (one.code, one.objects[0]) in of_hops
        is_hold = one.code in ("unhealthy", "v1-ignores") and any(
            member.hold for member in one.members
        )
        if (one.severity == "error" or one.code == "v1-ignores") and not (is_told or is_hold):
            rest = (
                "The plan assumes that this gets fixed;"
                if one.severity == "error"
                else "For a pin that prevents this,"
            )
            text = f"{headline(one.message)} {rest} see `opresolve explain`."
            refs = (*one.objects, *(member.ref for member in one.members))
            yield warning(one.code, text, *dict.fromkeys(refs))
    planned = {ref.namespace or None for ref in members}
    unassessed = (one for one in assessment.schedule.unfinished if one.phase != "fixing")
    if late := [one for one in unassessed if one.namespace in planned]:
        yield warning("timed-out", f"While checking for current errors: {ran_out(late)}")


def left_by_upgrade(context: Context) -> Iterator[CodedWarning]:
    """A plan goes past the guards and the pins of ``upgrade``, as that command does."""
    inventory, then = context.inventory, "which `opresolve upgrade` has left and would move"
    for csv in (csv for csv in inventory.all(CSV) if role_of(csv) == "guard"):
        text = f"The plan goes past the guard {csv.ref.name}, {then}."
        yield warning(
            "guarded", f"{text} Until then it holds namespace {csv.ref.namespace}.", csv.ref
        )
    for obj in inventory.all(CLUSTER_EXTENSION):
        if (pin := pinned_by_upgrade(obj)) and obj.ref not in context.invocation.pinned:
            text = f"The plan goes past the pin of {obj.ref} to {pin}, {then}."
            yield warning("guarded", text, obj.ref)


def _can_show_errors(context: Context) -> bool:
    """Mere manifests of Subscriptions and catalogs have no error but those of a hop."""
    inventory = context.inventory
    has_others = not inventory.kinds <= {SUBSCRIPTION.kind, CATALOG_SOURCE.kind}
    return (
        context.settings.complete or has_others or any(map(is_from_a_cluster, inventory.objects()))
    )


def _waits(move: Selection) -> Iterator[Wait]:
    ref = Ref.parse(move.request) if move.request else None
    if ref and (field := KINDS[ref.kind].installed_at):
        yield Wait(ref.kind, ref.namespace or None, ref.name, field, move.bundle)
    if move.namespace and (ref is None or ref.kind == SUBSCRIPTION.kind):
        yield Wait(CSV.kind, move.namespace, move.bundle, "status.phase", "Succeeded")
