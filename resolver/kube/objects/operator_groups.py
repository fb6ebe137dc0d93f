"""What a namespace's OperatorGroup says about resolution, and how to change its targets."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from resolver.common.fields import Json
from resolver.kube.objects import edits, objects
from resolver.kube.objects.inventory import Inventory
from resolver.kube.objects.management import HAS_DEFAULTS
from resolver.kube.objects.objects import ANNOTATIONS, KubeObject
from resolver.kube.objects.reading import Reader
from resolver.kube.objects.resources import OPERATOR_GROUP
from variables.model.facts import RequestFact
from variables.model.faults import SeveralOperatorGroups

ALL_NAMESPACES = frozenset({""})
SETTABLE_MODES = ("OwnNamespace", "AllNamespaces")
"""The install modes that need no choice of other namespaces, the narrower first."""

_TARGETS = objects.texts("spec", "targetNamespaces")
_SELECTOR = objects.mapping("spec", "selector")
_SELECTED = objects.texts("status", "namespaces")
_STRATEGY = objects.anything("spec", "upgradeStrategy")
_EXCLUDE_GLOBAL = objects.anything(
    *ANNOTATIONS, "olm.operatorframework.io/exclude-global-namespace-resolution"
)


class GroupPolicy(NamedTuple):
    install_modes: tuple[str, ...] = ()
    fail_forward: bool = False
    global_catalogs: bool = True
    fault: RequestFact | None = None
    """A fault that fails every Subscription of the namespace."""


def standing(groups: list[KubeObject]) -> list[KubeObject]:
    """Of a namespace's groups. An OperatorPolicy creates its own only where there is no other."""
    if len(groups) < 2:
        return groups
    return [one for one in groups if not HAS_DEFAULTS.or_default(one.data)] or groups[:1]


def policy(inventory: Inventory, groups: Sequence[KubeObject]) -> GroupPolicy:
    if not groups:
        return GroupPolicy()
    if len(groups) > 1:
        return GroupPolicy(fault=SeveralOperatorGroups(tuple(group.ref.name for group in groups)))
    reader, group = Reader(inventory), groups[0]
    found = GroupPolicy(
        install_modes(reader, group),
        reader.get(group, _STRATEGY) == "TechPreviewUnsafeFailForward",
        reader.get(group, _EXCLUDE_GLOBAL) != "true",
    )
    return GroupPolicy(fault=reader.fault) if reader.fault else found


def targets(reader: Reader, group: KubeObject) -> frozenset[str]:
    """The group's target namespaces. Empty if they come from a selector with no status yet."""
    named = reader.get(group, _TARGETS)
    if not named and any(reader.get(group, _SELECTOR).values()):
        return frozenset(reader.get(group, _SELECTED))
    return frozenset(named) or ALL_NAMESPACES


def has_selector(group: KubeObject) -> bool:
    """Whether a selector chooses the targets. Named ones come before it."""
    return not _TARGETS.or_default(group.data) and any(_SELECTOR.or_default(group.data).values())


def install_modes(reader: Reader, group: KubeObject) -> tuple[str, ...]:
    """The install modes that an operator must support to run under the group."""
    own, found = group.ref.namespace, targets(reader, group)
    if not found:
        return ()
    if found == ALL_NAMESPACES:
        return ("AllNamespaces",)
    if len(found) == 1:
        return ("OwnNamespace",) if own in found else ("SingleNamespace",)
    return ("MultiNamespace", "OwnNamespace") if own in found else ("MultiNamespace",)


def set_mode(namespace: str, mode: str) -> Json:
    """The patch for one of ``SETTABLE_MODES``."""
    names = [namespace] if mode == "OwnNamespace" else None
    return edits.combined(_TARGETS.patch(names), _SELECTOR.patch(None))


def new_group(namespace: str, mode: str) -> KubeObject:
    data: Json = OPERATOR_GROUP.type_meta
    data["metadata"] = {"name": namespace, "namespace": namespace}
    return OPERATOR_GROUP.identify(edits.merge(data, set_mode(namespace, mode)))
