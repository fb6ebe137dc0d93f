"""What a namespace's OperatorGroup says about resolution."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from resolver.kube import objects
from resolver.kube.inventory import Inventory
from resolver.kube.objects import ANNOTATIONS, KubeObject
from resolver.kube.reading import Reader
from variables.model.facts import RequestFact
from variables.model.faults import SeveralOperatorGroups

_TARGETS = objects.texts("spec", "targetNamespaces")
_SELECTOR = objects.mapping("spec", "selector")
_SELECTED = objects.texts("status", "namespaces")
_STRATEGY = objects.anything("spec", "upgradeStrategy")
_EXCLUDE_GLOBAL = objects.anything(
    *ANNOTATIONS, "olm.operatorframework.io/exclude-global-namespace-resolution"
)


class Policy(NamedTuple):
    install_modes: tuple[str, ...] = ()
    fail_forward: bool = False
    global_catalogs: bool = True
    fault: RequestFact | None = None
    """It fails every Subscription of the namespace."""


def policy(inventory: Inventory, groups: Sequence[KubeObject]) -> Policy:
    if not groups:
        return Policy()
    if len(groups) > 1:
        return Policy(fault=SeveralOperatorGroups(tuple(group.ref.name for group in groups)))
    reader, group = Reader(inventory), groups[0]
    found = Policy(
        _install_modes(reader, group),
        reader.get(group, _STRATEGY) == "TechPreviewUnsafeFailForward",
        reader.get(group, _EXCLUDE_GLOBAL) != "true",
    )
    return Policy(fault=reader.fault) if reader.fault else found


def _install_modes(reader: Reader, group: KubeObject) -> tuple[str, ...]:
    own, targets = group.ref.namespace, set(reader.get(group, _TARGETS))
    if not targets and any(reader.get(group, _SELECTOR).values()):
        targets = set(reader.get(group, _SELECTED))
        if not targets:  # only the cluster knows what the selector matches
            return ()
    if targets <= {""}:
        return ("AllNamespaces",)
    if len(targets) == 1:
        return ("OwnNamespace",) if own in targets else ("SingleNamespace",)
    return ("MultiNamespace", "OwnNamespace") if own in targets else ("MultiNamespace",)
