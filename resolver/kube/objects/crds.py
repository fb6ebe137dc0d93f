"""What the CustomResourceDefinitions of a cluster say."""

from __future__ import annotations

from resolver.kube.objects import objects
from resolver.kube.objects.inventory import Inventory, owners_of
from resolver.kube.objects.objects import KubeObject
from resolver.kube.objects.resources import CRD
from variables.model.bundles import Crd
from variables.model.refs import Ref

STORED_VERSIONS = objects.texts("status", "storedVersions")

_GROUP = objects.text("spec", "group")
_KIND = objects.text("spec", "names", "kind")


def crds_in(inventory: Inventory) -> dict[Crd, KubeObject]:
    return {_crd(obj): obj for obj in inventory.all(CRD)}


def crds_installed_for(inventory: Inventory, owner: Ref) -> tuple[Crd, ...]:
    """Those that OLM v1 has installed for a request."""
    return tuple(
        _crd(obj)
        for obj in inventory.all(CRD)
        if any(one.ref == owner for one in owners_of(obj.data, "", inventory.resources))
    )


def _crd(obj: KubeObject) -> Crd:
    return Crd(_GROUP.or_default(obj.data), _KIND.or_default(obj.data))
