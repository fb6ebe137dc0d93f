"""OLM v1's requests: ClusterExtension, and its forerunner Operator."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec.structs import replace

from resolver import fields
from resolver.errors import FieldError
from resolver.fields import Json
from resolver.kinds import faults, health, installed, registry
from resolver.kinds.context import Context
from variables.bundles import Bundle, Entry
from variables.labels import Selector
from variables.requests import Ref, Source
from variables.versions import version_or_unknown

CATALOG = ("spec", "source", "catalog")

_FORCES = {
    "": False,
    "CatalogProvided": False,
    "Enforce": False,
    "SelfCertified": True,
    "Ignore": True,
}


def cluster_extension(context: Context, visible: Sequence[Source], ref: Ref, parts: Json) -> None:
    inventory, obj = context.inventory, context.inventory[ref]
    package = parts["package"] = fields.text(obj, *CATALOG, "packageName")
    if name := fields.text(obj, "status", "install", "bundle", "name"):
        parts["installed"] = _reported(context, obj, package, name)
        condition = Ref("OperatorCondition", fields.text(obj, "spec", "namespace"), name)
        parts["holds"] = (
            *health.extension(inventory, ref),
            *health.migration(inventory, [condition]),
        )
    fields.text(obj, *CATALOG, "packageName", required=True)
    parts["channels"] = tuple(sorted(set(fields.texts(obj, *CATALOG, "channels"))))
    parts["force"] = _forces(obj, *CATALOG, "upgradeConstraintPolicy")
    parts["range"] = faults.range_at(obj, *CATALOG, "version")
    _select_catalogs(context, visible, faults.selector_at(obj, *CATALOG, "selector"), parts)


def operator(context: Context, visible: Sequence[Source], ref: Ref, parts: Json) -> None:
    inventory, obj = context.inventory, context.inventory[ref]
    package = parts["package"] = fields.text(obj, "spec", "packageName")
    deployment = ref._replace(kind=registry.BUNDLE_DEPLOYMENT)
    listed = None
    if image := _deployed_image(context, deployment):
        catalogs = [*(source.catalog for source in visible), *context.catalogs.all]
        name = installed.name_where(catalogs, package, lambda bundle: bundle.image == image)
        with_image = [catalog for catalog in catalogs if catalog.with_image(image)]
        listed = (
            installed.listing(with_image, package, name, [str(obj["spec"].get("channel"))])
            if name
            else None
        )
        parts["installed"] = listed or Entry(Bundle(image, package, image=image), installed=True)
        parts["owns"] = (deployment,)
        parts["holds"] = (
            *health.bundle_deployment(inventory, deployment, ref),
            *health.migration_anywhere(inventory, [name]),
        )
    fields.text(obj, "spec", "packageName", required=True)
    parts["channels"] = tuple(filter(None, [fields.text(obj, "spec", "channel")]))
    parts["force"] = _forces(obj, "spec", "upgradeConstraintPolicy")
    parts["range"] = faults.range_at(obj, "spec", "version")
    _select_catalogs(context, visible, Selector(None), parts)
    if image and not listed and not parts["force"]:
        raise faults.Fault("installed-unknown", image=image)


def _reported(context: Context, obj: Json, package: str, name: str) -> Entry:
    """The installed bundle as the status names it, with what a catalog knows of it."""
    at = ("status", "install", "bundle")
    version = version_or_unknown(fields.text(obj, *at, "version"))
    catalogs = context.catalogs.all
    asked = fields.get(obj, *CATALOG, "channels")
    channels = sorted(map(str, asked)) if isinstance(asked, list) else []
    listed = installed.listing(catalogs, package, name, channels)
    if listed is None and version:
        twin = installed.name_where(catalogs, package, lambda bundle: bundle.version == version)
        listed = installed.listing(catalogs, package, twin, channels)
    entry = listed or Entry(Bundle(name, package), installed=True)
    release = fields.text(obj, *at, "release") or entry.bundle.release
    bundle = replace(
        entry.bundle, name=name, version=version or entry.bundle.version, release=release
    )
    return replace(entry, bundle=bundle)


def _deployed_image(context: Context, ref: Ref) -> str:
    obj = context.inventory.get(ref)
    with faults.blaming(ref):
        in_template = fields.text(obj, "spec", "template", "spec", "source", "image", "ref")
        return in_template or fields.text(obj, "spec", "source", "image", "ref")  # v1alpha2


def _forces(obj: Json, *path: str) -> bool:
    policy = fields.text(obj, *path)
    if policy not in _FORCES:
        raise FieldError(
            path, f"is {policy!r}, which is none of {', '.join(filter(None, _FORCES))}"
        )
    return _FORCES[policy]


def _select_catalogs(
    context: Context, visible: Sequence[Source], selector: Selector, parts: Json
) -> None:
    parts["sources"] = context.catalogs.selected(selector, visible)
    if parts["sources"]:
        return
    entry, wanted = parts.get("installed"), parts["range"]
    if not entry or (wanted is not None and str(wanted) != entry.bundle.version):
        known = [catalog.name for catalog in context.catalogs.all]
        raise faults.Fault("no-catalog-selected", selector=str(selector), known=known)
    context.warnings.add(f"No catalog is selected for {parts['package']}, so it stays as it is.")
