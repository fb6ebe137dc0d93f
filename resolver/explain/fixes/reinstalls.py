"""Proposals that install an operator afresh, where no upgrade edge leads on."""

from __future__ import annotations

from collections.abc import Iterator

from resolver.common.phrases import join_names, title, version_of
from resolver.common.results import Edit
from resolver.explain.fixes.proposals import Harm, Proposal, name_of
from resolver.kube.kinds.context import Context
from resolver.kube.kinds.registry import KINDS
from resolver.kube.objects import edits, guards
from resolver.kube.objects.objects import KubeObject
from resolver.kube.objects.subscriptions import START
from variables.model.requests import Request


def leap(context: Context, request: Request) -> Iterator[Proposal]:
    """Leave the installed bundle along no edge: by force if that is obeyed, else by a reinstall."""
    if KINDS[request.ref.kind].reads_annotations(context.inventory[request.ref]):
        return _force(context, request)
    return reinstall(context, request) if request.range is None else iter(())


def _force(context: Context, request: Request) -> Iterator[Proposal]:
    installed, obj = request.installed, context.inventory[request.ref]
    if installed and not request.force and not installed.holds:
        summary = (
            f"force {name_of(request)} to leave {version_of(installed.bundle)} along no "
            "upgrade edge; this can skip migrations or downgrade, so remove the force afterwards"
        )
        change = KINDS[request.ref.kind].set_force(context.inventory, obj)
        yield Proposal(Harm.FORCE, summary, [edits.patch(obj, change)])


def reinstall(context: Context, request: Request) -> Iterator[Proposal]:
    if request.installed and not request.installed.holds:
        yield from _reinstall(context, request, context.inventory[request.ref], "reinstall")


def retry(context: Context, request: Request, name: str) -> Iterator[Proposal]:
    """Install the same bundle again, after an install of it that did not finish."""
    return _reinstall(context, request, context.inventory[request.ref], f"reinstall {name}", name)


def resubscribe(context: Context, request: Request, start: str) -> Iterator[Proposal]:
    """Recreate a Subscription whose CSV is gone. Starting at that CSV skips no migration."""
    obj = context.inventory[request.ref]
    if new := KINDS[request.ref.kind].recreate(obj, START.patch(start or None)):
        how = f"starting at {start}" if start else "which may skip the migrations of an upgrade"
        summary = f"delete {name_of(request)} and create it again, {how}"
        yield _unguarded(context, request, summary, [edits.delete(obj), edits.create(new)])


def along_with(
    proposal: Proposal, context: Context, edited: Context, request: Request
) -> Iterator[Proposal]:
    """The proposal, combined with a reinstall. ``request`` is as the proposal has left it."""
    if not request.installed or request.installed.holds or not context.inventory.get(request.ref):
        return
    others = [edit for edit in proposal.edits if context.inventory.ref_of(edit) != request.ref]
    wanted = edited.inventory[request.ref]
    for afresh in _reinstall(context, request, wanted, "make that change, and reinstall"):
        yield afresh._replace(edits=[*others, *afresh.edits], package=proposal.package)


def _reinstall(
    context: Context, request: Request, wanted: KubeObject, verb: str, start: str = ""
) -> Iterator[Proposal]:
    """Proposes nothing unless the CSV is among the objects, because that has to be deleted."""
    installed = request.installed
    new = KINDS[request.ref.kind].recreate(wanted, START.patch(start or None))
    if installed and installed.objects and new:
        summary = (
            f"{verb}: delete {name_of(request)} and {title(installed.bundle)}, and create the "
            f"{request.ref.kind} again; the operator is down meanwhile, and skips the migrations "
            "of an upgrade, but its CRDs and their objects stay"
        )
        deletions = [edits.delete(context.inventory[r]) for r in (request.ref, *installed.objects)]
        yield _unguarded(context, request, summary, [*deletions, edits.create(new)])


def _unguarded(context: Context, request: Request, summary: str, changes: list[Edit]) -> Proposal:
    """While the Subscription is gone, OLM would give a package that a guard names another."""
    releases = guards.releasing(context.inventory, request.ref.namespace, [request.package])
    if releases:
        summary += f"; {join_names(edit.name for edit in releases)} no longer holds it afterwards"
    return Proposal(Harm.FORCE, summary, [*releases, *changes], reinstalls=request)
