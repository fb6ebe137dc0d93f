"""OLM v1's ClusterExtension."""

from __future__ import annotations

import re

from msgspec.structs import replace

from resolver.common.errors import Path
from resolver.common.fields import Json
from resolver.common.results import Edit
from resolver.kube.kinds import olm_v1
from resolver.kube.kinds.context import Context
from resolver.kube.kinds.kind import ClusterKind
from resolver.kube.objects import edits, health, listings, objects
from resolver.kube.objects.catalog_objects import NAME_LABEL, Catalogs
from resolver.kube.objects.crds import crds_installed_for
from resolver.kube.objects.inventory import Inventory
from resolver.kube.objects.objects import KubeObject
from resolver.kube.objects.reading import Reader
from resolver.kube.objects.resources import OLM_V1, Resource
from variables.model.bundles import Bundle, Installed
from variables.model.candidates import InVersionOrder
from variables.model.requests import Request
from variables.versions.semantic import version_or_unknown

_CATALOG = ("spec", "source", "catalog")
_PACKAGE = objects.text(*_CATALOG, "packageName")
_CHANNELS = objects.texts(*_CATALOG, "channels")
_RANGE = objects.version_range(*_CATALOG, "version")
_POLICY = objects.text(*_CATALOG, "upgradeConstraintPolicy")
_SELECTOR = objects.selector(*_CATALOG, "selector")
_NAMESPACE = objects.text("spec", "namespace")
_DNS_LABEL = r"[a-z0-9]([-a-z0-9]*[a-z0-9])?"
_CHANNEL_NAME = re.compile(rf"{_DNS_LABEL}(\.{_DNS_LABEL})*")  # the CRD refuses any other

_BUNDLE = ("status", "install", "bundle")
_INSTALLED = objects.mapping(*_BUNDLE)
_INSTALLED_NAME = objects.text(*_BUNDLE, "name")
_INSTALLED_VERSION = objects.text(*_BUNDLE, "version")
_INSTALLED_RELEASE = objects.text(*_BUNDLE, "release")


RESOURCE = Resource(
    "ClusterExtension",
    OLM_V1,
    "v1",
    "clusterextensions",
    False,
    (_CHANNELS, _RANGE),
    shown=("namespace", "serviceAccount", "source", "install", "progressDeadlineMinutes"),
)


class ClusterExtension(ClusterKind):
    resource = RESOURCE
    installed_at = "status.install.bundle.name"
    package = _PACKAGE
    channel = _CHANNELS
    range = _RANGE
    source = objects.text(*_SELECTOR.path, "matchLabels", NAME_LABEL)

    def request(
        self, context: Context, reader: Reader, obj: KubeObject, visible: Catalogs
    ) -> Request:
        package = reader.required(obj, _PACKAGE)
        channels = tuple(sorted(set(reader.get(obj, _CHANNELS))))
        installed = _installed(context, reader, obj, package, channels)
        force, versions = olm_v1.is_forced(reader, obj, _POLICY), reader.get(obj, _RANGE)
        selector = reader.get(obj, _SELECTOR)
        candidates = InVersionOrder(context.catalogs.selected(reader, selector, visible), channels)
        request = Request(obj.ref, package, candidates, installed, versions, force)
        olm_v1.check_has_catalog(context, reader, request, selector)
        return replace(request, fault=reader.fault)

    def set_channel(self, name: str) -> Json | None:
        return _CHANNELS.patch([name]) if _CHANNEL_NAME.fullmatch(name) else None

    def set_catalog(self, context: Context, obj: KubeObject, name: str) -> Json:
        return _SELECTOR.patch({"matchLabels": {NAME_LABEL: name}, "matchExpressions": None})

    def set_force(self, inventory: Inventory, obj: KubeObject) -> Json:
        return _POLICY.patch("SelfCertified")

    def change_package(self, obj: KubeObject, change: Json) -> list[Edit]:
        """packageName is immutable."""
        return [edits.delete(obj), edits.create(edits.as_written(obj, change))]

    def can_drop(self, path: Path) -> bool:
        """The bundle's name identifies what is installed, with or without these two."""
        return super().can_drop(path) or path in (_INSTALLED_VERSION.path, _INSTALLED_RELEASE.path)


def _installed(
    context: Context, reader: Reader, obj: KubeObject, package: str, channels: tuple[str, ...]
) -> Installed | None:
    """The bundle as the status names it, with what a catalog knows of it."""
    catalogs, name = context.catalogs.all, reader.known(obj, _INSTALLED_NAME)
    if name == "" and not reader.get(obj, _INSTALLED):
        return None
    if not name:
        reader.required(obj, _INSTALLED_NAME)
        return listings.unidentified(catalogs, package)
    version = version_or_unknown(reader.get(obj, _INSTALLED_VERSION))
    listed = listings.by_name(catalogs, package, name, channels)
    if listed is None and version:
        twin = listings.name_where(catalogs, package, lambda bundle: bundle.version == version)
        listed = listings.by_name(catalogs, package, twin, channels)
    if listed is None and not package:
        listed = listings.in_any_package(catalogs, name)
    entry = listed or Installed(Bundle(name, package))
    release = reader.get(obj, _INSTALLED_RELEASE) or entry.bundle.release
    bundle = replace(
        entry.bundle, name=name, version=version or entry.bundle.version, release=release
    )
    holds = (
        *health.extension(reader, obj),
        *health.migration(reader, reader.get(obj, _NAMESPACE), [name]),
    )
    slots = listings.possible_apis(catalogs, package) if reader.fault and not listed else ()
    crds = () if listed else crds_installed_for(context.inventory, obj.ref)
    return replace(entry, bundle=bundle, holds=holds, slots=slots, crds=crds)
