"""From the Kubernetes objects of a bundle to what is kept of them."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import msgspec

from resolver.common import fields
from resolver.common.errors import FieldError, Path
from resolver.common.fields import Json, Record
from resolver.readers.catalogs.crd_definitions import definition_of, packed
from variables.model.manifests import ApiRule, BundleManifests, ShippedCrd, Webhook
from variables.model.refs import Ref

CSV, CRD = "ClusterServiceVersion", "CustomResourceDefinition"
TRUE = (True, "true")

MANIFESTS = "opresolve.manifests"
"""In the cache and in a snapshot, the property that holds a BundleManifests."""


class _Named(Record):
    name: str = ""


class _Permission(Record):
    service_account_name: str = ""
    rules: tuple[ApiRule, ...] = ()


class _Strategy(Record):
    deployments: tuple[_Named, ...] = ()
    permissions: tuple[_Permission, ...] = ()
    cluster_permissions: tuple[_Permission, ...] = ()


class _Install(Record):
    spec: _Strategy = msgspec.field(default_factory=_Strategy)


class _Crds(Record):
    owned: tuple[_Named, ...] = ()


class _ApiService(Record):
    group: str = ""
    version: str = ""


class _ApiServices(Record):
    owned: tuple[_ApiService, ...] = ()


class _InstallMode(Record):
    type: str = ""
    supported: Any = False


class _CsvSpec(Record):
    install: _Install = msgspec.field(default_factory=_Install)
    install_modes: tuple[_InstallMode, ...] = ()
    apiservicedefinitions: _ApiServices = msgspec.field(default_factory=_ApiServices)
    webhookdefinitions: tuple[Webhook, ...] = ()
    customresourcedefinitions: _Crds = msgspec.field(default_factory=_Crds)


def of_csv(csv: Json) -> BundleManifests:
    """Raises FieldError."""
    spec = fields.convert(csv.get("spec"), _CsvSpec, ("spec",))
    strategy = spec.install.spec
    permissions = [*strategy.permissions, *strategy.cluster_permissions]
    rules = (rule for one in permissions for rule in one.rules)
    services = (f"{one.version}.{one.group}" for one in spec.apiservicedefinitions.owned)
    return BundleManifests(
        install_modes=tuple(one.type for one in spec.install_modes if one.supported in TRUE),
        api_services=tuple(dict.fromkeys(services)),
        deployments=tuple(one.name for one in strategy.deployments),
        service_accounts=tuple(sorted({one.service_account_name for one in permissions})),
        api_groups=tuple(sorted({group for rule in rules for group in rule.api_groups})),
        webhooks=spec.webhookdefinitions,
        owned=tuple(dict.fromkeys(one.name for one in spec.customresourcedefinitions.owned)),
    )


def of_object(obj: Any) -> BundleManifests | None:
    """The part that one document gives. None if OLM v1 could not read it as an object."""
    with suppress(FieldError):
        kind = fields.text(obj, "kind", required=True)
        if kind == CSV:
            return of_csv(obj)
        if kind.endswith("List") and "items" in obj:
            parts = list(map(of_object, fields.items(obj, "items")))
            return joined(filter(None, parts)) if all(parts) else None
        name = fields.text(obj, "metadata", "name")
        if kind == CRD:
            return BundleManifests(crds=(ShippedCrd(name, packed(definition_of(obj))),))
        return BundleManifests(others=(Ref(kind, "", name),))
    return None


def unreadable(name: str) -> BundleManifests:
    return BundleManifests(unreadable=(name,))


def joined(parts: Iterable[BundleManifests]) -> BundleManifests:
    """The whole manifests, from the parts of all their objects."""
    lists = (msgspec.structs.astuple(part)[:-1] for part in (BundleManifests(), *parts))
    values: Any = (sum(column, ()) for column in zip(*lists, strict=True))
    return msgspec.structs.replace(BundleManifests(*values), is_whole=True)


def as_property(manifests: BundleManifests) -> Json:
    return {"type": MANIFESTS, "value": msgspec.json.decode(msgspec.json.encode(manifests))}


def from_property(value: Any, at: Path = ()) -> BundleManifests:
    """Raises FieldError."""
    try:
        return msgspec.convert(value, BundleManifests)
    except msgspec.ValidationError as error:
        raise FieldError(at, f"is wrong: {error}") from None
