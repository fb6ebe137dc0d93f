"""What completes "it ..." for a bundle that has a hazard."""

from __future__ import annotations

from resolver.common.phrases import join_names
from resolver.kube.objects.hazards import DropsStoredVersion, OwnedElsewhere


def drops_stored_version(hazard: DropsStoredVersion) -> str:
    return (
        f"has only {join_names(hazard.served)} of the CRD {hazard.crd.name}, and the cluster "
        f"stores {join_names(hazard.dropped)}"
    )


def owned_elsewhere(hazard: OwnedElsewhere) -> str:
    owner = hazard.owner
    verb = "is about to provide" if owner.is_new else "already provides"
    return (
        f"provides the API {join_names(map(str, hazard.apis), most=3)}, which "
        f"{owner.bundle or 'an operator'} in namespace {owner.namespace} {verb} to overlapping "
        "targets"
    )
