"""The group that a proposal touches, as its edits leave it. Only what they change is read again."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from resolver.fixes.proposals import Proposal
from resolver.kinds import registry
from resolver.kinds.context import Context
from variables.model.refs import Ref
from variables.model.requests import Member, Orphan
from variables.model.scope import Scope
from variables.solving.regions import is_plain
from variables.solving.rules import Rules


class EditedGroup(NamedTuple):
    scope: Scope
    """The members that no edit touches are the same objects as before."""
    refs: set[Ref]
    """The objects of the group before the edits."""
    is_plain: bool
    """Whether it differs only in plain members."""


def edited_group(
    edited: Context, rules: Rules, proposal: Proposal, members: Sequence[Member]
) -> EditedGroup | None:
    """None if the edits can reach beyond the group of the members."""
    group = rules.groups.around(*members, *filter(None, [proposal.package]))
    refs, inventory = _objects_of(group), edited.inventory
    changed = {inventory.ref_of(edit): edit for edit in proposal.edits}
    for ref, edit in changed.items():
        is_member = inventory.resources[edit.kind] in registry.MEMBER_RESOURCES
        if ref not in refs and not (is_member and edit.op == "create"):
            return None
    old = _read_together(group, members, changed, proposal.package)
    part = inventory.only([*_objects_of(old), *changed], registry.MEMBER_RESOURCES)
    scopes = registry.read(edited.with_inventory(part)).scopes
    if any(_setting(scope) != _setting(rules.scope) for scope in scopes):
        return None
    new = [member for scope in scopes for member in scope.members]
    scope = rules.scope.with_members([*(m for m in group if m not in old), *new])
    return EditedGroup(scope, refs, all(map(is_plain, [*old, *new])))


def _read_together(
    group: Sequence[Member], members: Sequence[Member], changed: Collection[Ref], package: str
) -> set[Member]:
    """The members that are edited, and those that may claim the same CSVs."""
    if not all(map(is_plain, group)):
        return set(group)
    edited = (m for m in group if any(ref in changed for ref in _objects_of([m])))
    adoptable = (m for m in members if isinstance(m, Orphan))
    packages = {package, *(member.package for member in (*edited, *adoptable))}
    return {member for member in group if member.package in packages}


def _objects_of(members: Iterable[Member]) -> set[Ref]:
    return {ref for m in members for ref in (m.ref, *(m.installed.objects if m.installed else ()))}


def _setting(scope: Scope) -> object:
    return scope.namespace, scope.machine, scope.catalogs, scope.platform
