"""Fixes for objects that have a source, such as Git or a policy, which would undo a patch."""

from __future__ import annotations

import json
from collections.abc import Iterable

from resolver.explain.phrases import escape_controls, short
from resolver.kinds.context import Context
from resolver.kube.management import Manager, manager_of
from resolver.kube.redaction import may_hold_secret
from resolver.results.models import Edit


def change_of_source(edit: Edit, context: Context) -> str:
    """The comment that takes the place of an edit's command, if any does.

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


def caveat(edits: Iterable[Edit], context: Context) -> str:
    """The end of a fix's summary. Empty if nothing that it edits is managed."""
    managers = dict.fromkeys(filter(None, (_manager(edit, context) for edit in edits)))
    return "".join(
        f"; change the source ({manager.source}), or this will be undone"
        if manager.is_certain
        else f"; if its source is {manager.source}, change it there, or this will be undone"
        for manager in managers
    )


def _manager(edit: Edit, context: Context) -> Manager | None:
    obj = context.inventory.get(context.inventory.ref_of(edit))
    is_status = edit.op == "patch" and "status" in (edit.patch or {})
    return manager_of(obj.data) if obj and not is_status else None
