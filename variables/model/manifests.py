"""What only a bundle's manifests show. A catalog's properties have none of it."""

from __future__ import annotations

from msgspec import Struct, field

from variables.model.refs import Ref


class _Part(Struct, frozen=True, gc=False, omit_defaults=True, rename="camel"):
    """The cache and snapshots hold these as JSON."""


class ApiRule(_Part, frozen=True):
    """The resources that a webhook or a permission is for."""

    api_groups: tuple[str, ...] = ()
    resources: tuple[str, ...] = ()


class Webhook(_Part, frozen=True):
    """One of a CSV's ``webhookdefinitions``."""

    type: str = ""
    generate_name: str = ""
    deployment_name: str = ""
    rules: tuple[ApiRule, ...] = ()
    converted: tuple[str, ...] = field(default=(), name="conversionCRDs")
    """The names of the CRDs that it converts."""

    @property
    def is_conversion(self) -> bool:
        return self.type == "ConversionWebhook"


class ShippedCrd(_Part, frozen=True):
    name: str
    definition: str
    """Its scope, versions and schemas, packed."""


class BundleManifests(_Part, frozen=True):
    """The fields before ``crds`` come from the CSV."""

    install_modes: tuple[str, ...] = ()
    api_services: tuple[str, ...] = ()
    """The names of the APIServices that it owns."""
    deployments: tuple[str, ...] = ()
    service_accounts: tuple[str, ...] = ()
    api_groups: tuple[str, ...] = ()
    """The groups that its permissions name."""
    webhooks: tuple[Webhook, ...] = ()
    owned: tuple[str, ...] = ()
    """The names of the CRDs that the CSV owns."""
    crds: tuple[ShippedCrd, ...] = ()
    others: tuple[Ref, ...] = ()
    """The objects besides the CSV and the CRDs. They have no namespace."""
    unreadable: tuple[str, ...] = ()
    """What lies in manifests/ and is no Kubernetes object."""
    is_whole: bool = False
    """False if only the CSV was seen."""

    @property
    def converted(self) -> set[str]:
        """The names of the CRDs that have a conversion webhook."""
        return {name for one in self.webhooks if one.is_conversion for name in one.converted}

    def has_all_of(self, csv: BundleManifests) -> bool:
        """Whether it has each Deployment, webhook and APIService that a CSV shows."""
        ours, theirs = ({*m.deployments, *m.webhooks, *m.api_services} for m in (self, csv))
        return ours >= theirs
