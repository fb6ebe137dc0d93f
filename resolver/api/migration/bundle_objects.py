"""The objects that an installed bundle has in the cluster, by the names that kubectl takes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from resolver.kube.objects.objects import is_subdomain
from resolver.kube.objects.resources import CRD, DEPLOYMENT
from resolver.kube.olm_v1.refusals import SUPPORTED_KINDS
from variables.model.bundles import Bundle, Crd
from variables.model.manifests import BundleManifests
from variables.model.refs import Ref


class BundleObjects(NamedTuple):
    bundle: Bundle
    manifests: BundleManifests
    live_crds: Mapping[Crd, str]
    """The names of the CRDs among the cluster's objects."""

    @property
    def deployments(self) -> list[str]:
        return [DEPLOYMENT.named(name) for name in self.manifests.deployments]

    @property
    def crds(self) -> list[str]:
        """Those whose names are known. A CSV may own fewer than its bundle ships."""
        names = [crd.name for crd in self.manifests.crds]
        if not self.manifests.is_whole:
            names += self.manifests.owned
            names += (self.live_crds.get(api.crd, "") for api in self.bundle.apis)
        return sorted(set(filter(is_subdomain, names)))

    @property
    def custom_resources(self) -> list[str]:
        """kubectl also takes a kind with its group, for a CRD whose name is not known."""
        crds = {api.crd for api in self.bundle.apis}
        are_named = self.manifests.is_whole or len(self.crds) >= len(crds)
        kinds = (f"{crd.kind.lower()}.{crd.group}" for crd in crds - self.live_crds.keys())
        return sorted({*self.crds, *(() if are_named else filter(is_subdomain, kinds))})

    @property
    def webhook_services(self) -> list[str]:
        """Both OLMs name the Service of a webhook after its Deployment."""
        deployments = {one.deployment_name.replace(".", "-") for one in self.manifests.webhooks}
        return [f"{name}-service" for name in sorted(deployments)]

    @property
    def certificates(self) -> list[str]:
        return [f"secret/{name}-cert" for name in self.webhook_services]

    @property
    def to_hand_over(self) -> list[str]:
        """What OLM v1 creates under the same name as OLM v0. Their generated roles differ."""
        accounts = (name for name in self.manifests.service_accounts if name not in ("", "default"))
        named = [
            *map(CRD.named, self.crds),
            *self.deployments,
            *(f"serviceaccount/{name}" for name in accounts),
            *(f"service/{name}" for name in self.webhook_services),
            *map(_with_its_group, self.manifests.others),
        ]
        return list(dict.fromkeys(named))


def _with_its_group(ref: Ref) -> str:
    """Another group may have the same kind, as that of AKS has ServiceMonitor."""
    kind = f"{ref.kind.lower()}.{SUPPORTED_KINDS.get(ref.kind, '')}"
    return f"{kind.rstrip('.')}/{ref.name}"
