"""Proposals that pin a request of OLM v1, which waits for nothing else, or that let it go on."""

from __future__ import annotations

from resolver.explain.fixes.proposals import Harm, Proposal, name_of
from resolver.kube.kinds.registry import KINDS
from resolver.kube.objects import edits, extensions
from resolver.kube.objects.inventory import Inventory
from resolver.kube.objects.objects import KubeObject
from variables.model.bundles import Bundle
from variables.model.requests import Request


def pin(inventory: Inventory, request: Request, bundle: Bundle, purpose: str) -> list[Proposal]:
    """``purpose`` ends the summary. Empty if the bundle has no version, or is pinned already."""
    version = str(bundle.version)
    change = KINDS[request.ref.kind].set_range(version)
    if not (version and change) or is_pinned(request, bundle):
        return []
    summary = f"pin {name_of(request)} to {version}{purpose}"
    if not request.in_range(bundle):
        summary += f"; that is outside its range {request.range}"
    return [Proposal(Harm.RETARGET, summary, [edits.patch(inventory[request.ref], change)])]


def is_pinned(request: Request, bundle: Bundle) -> bool:
    return request.range is not None and str(request.range).lstrip("=v ") == bundle.version


def without_crd_check(obj: KubeObject, request: Request, crds: str) -> Proposal:
    summary = (
        f"back up the objects of {crds}, and switch the CRD check of {name_of(request)} "
        "off; fields that the new CRD lacks are then lost, so switch it on again afterwards"
    )
    change = edits.patch(obj, extensions.CRD_CHECK.patch("None"))
    return Proposal(Harm.FORCE, summary, [change], may_lose_data=True)
