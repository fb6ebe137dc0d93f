"""What a namespace's OperatorGroup says about resolution."""

from __future__ import annotations

from typing import NamedTuple

from resolver import fields
from resolver.fields import Json
from resolver.kinds.faults import Fault, blaming
from variables.requests import Ref

_EXCLUDE_GLOBAL = "olm.operatorframework.io/exclude-global-namespace-resolution"


class Policy(NamedTuple):
    install_modes: tuple[str, ...] = ()
    fail_forward: bool = False
    global_catalogs: bool = True
    fault: Fault | None = None


def policy(groups: list[tuple[Ref, Json]]) -> Policy:
    if not groups:
        return Policy()
    if len(groups) > 1:
        return Policy(fault=Fault("operator-groups", names=[ref.name for ref, _ in groups]))
    ref, group = groups[0]
    try:
        with blaming(ref):
            return Policy(
                _install_modes(ref.namespace, group),
                fields.get(group, "spec", "upgradeStrategy") == "TechPreviewUnsafeFailForward",
                fields.get(group, "metadata", "annotations", _EXCLUDE_GLOBAL) != "true",
            )
    except Fault as fault:
        return Policy(fault=fault)


def _install_modes(own: str, group: Json) -> tuple[str, ...]:
    targets = set(fields.texts(group, "spec", "targetNamespaces"))
    if not targets and any(fields.mapping(group, "spec", "selector").values()):
        targets = set(fields.texts(group, "status", "namespaces"))
        if not targets:  # only the cluster knows what the selector matches
            return ()
    if targets <= {""}:
        return ("AllNamespaces",)
    if len(targets) == 1:
        return ("OwnNamespace",) if own in targets else ("SingleNamespace",)
    return ("MultiNamespace", "OwnNamespace") if own in targets else ("MultiNamespace",)
