"""Fixes for objects that Argo CD or a policy manages, where a patch would be undone."""

from __future__ import annotations

import json
from collections.abc import Iterable

from resolver.explain.phrases import escape_controls, short
from resolver.kinds.context import Context
from resolver.kube.management import Manager, manager_of
from resolver.results.models import Edit


def line_for(edit: Edit, context: Context) -> str:
    """A patch becomes a comment. A deletion stays, because the other lines may depend on it."""
    manager = _manager(edit, context)
    if not (manager and manager.is_certain and edit.op == "patch"):
        return context.command_for(edit)
    change = json.dumps(edit.patch, sort_keys=True, default=str)
    what = short(context.inventory.ref_of(edit))
    return escape_controls(f"# in {manager.source}, merge into the {what}: {change}")


def caveat(edits: Iterable[Edit], context: Context) -> str:
    """The end of a fix's summary. Empty if nothing that it edits is managed."""
    managers = dict.fromkeys(filter(None, (_manager(edit, context) for edit in edits)))
    return "".join(
        f"; change it at its source, {manager.source}, or this will be undone"
        if manager.is_certain
        else f"; if its source is {manager.source}, change it there, or this will be undone"
        for manager in managers
    )


def _manager(edit: Edit, context: Context) -> Manager | None:
    obj = context.inventory.get(context.inventory.ref_of(edit))
    is_status = edit.op == "patch" and "status" in (edit.patch or {})
    return manager_of(obj.data) if obj and not is_status else None
