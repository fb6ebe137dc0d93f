"""Fixes for objects that have a source, such as Git or a policy, which would undo a patch."""

from __future__ import annotations

import json
from collections.abc import Iterable

from resolver.explain.phrases import escape_controls, short
from resolver.kinds.context import Context
from resolver.kube.management import Manager, manager_of
from resolver.results.models import Edit, Fix


def line_for(edit: Edit, context: Context) -> str:
    """A patch becomes a comment. A deletion stays, because the other lines may depend on it.

    With --apply every line is a comment, because the state that it mends does not exist yet.
    """
    manager, ref = _manager(edit, context), context.inventory.ref_of(edit)
    applied, command = context.invocation.applied, context.command_for(edit)
    if manager and manager.is_certain and edit.op == "patch":
        patch = edit.patch or {}
        if manager.spec_is and "spec" in patch:
            patch = {"spec": {manager.spec_is: patch["spec"]}}
        target = "it" if manager.spec_is else f"the {short(ref)}"
        change = json.dumps(patch, sort_keys=True, default=str)
        return escape_controls(f"# in {manager.source}, merge into {target}: {change}")
    if applied.get(ref) and edit.op == "delete":
        return escape_controls(f"# leave the {short(ref)} out of the manifests")
    return f"# only once the manifests are applied: {command}" if applied else command


def caveat(edits: Iterable[Edit], context: Context) -> str:
    """The end of a fix's summary. Empty if nothing that it edits is managed."""
    managers = dict.fromkeys(filter(None, (_manager(edit, context) for edit in edits)))
    return "".join(
        f"; change the source ({manager.source}), or this will be undone"
        if manager.is_certain
        else f"; if its source is {manager.source}, change it there, or this will be undone"
        for manager in managers
    )


def manifests_first(fixes: Iterable[Fix], context: Context) -> list[Fix]:
    """With --apply, a fix to the manifests comes before one to the cluster."""
    applied, ref_of = context.invocation.applied, context.inventory.ref_of
    return sorted(fixes, key=lambda fix: not all(ref_of(edit) in applied for edit in fix.edits))


def _manager(edit: Edit, context: Context) -> Manager | None:
    obj = context.inventory.get(context.inventory.ref_of(edit))
    is_status = edit.op == "patch" and "status" in (edit.patch or {})
    return manager_of(obj.data) if obj and not is_status else None
