"""From a Catalog back to blobs, which load as a catalog that gives the same answers."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

from resolver.common.fields import Json
from resolver.readers.catalogs.properties import DEFECT, REQUIREMENT_TYPES, platform_property
from variables.model.bundles import Bundle, Entry
from variables.model.catalog import Catalog, Package
from variables.model.requirements import NeedsApi, NeedsPackage


def blobs_of(catalog: Catalog) -> Iterator[Json]:
    for package in catalog.packages.values():
        yield from package_blobs(package)


def package_blobs(package: Package) -> Iterator[Json]:
    name = package.name
    yield {"schema": "olm.package", "name": name, "defaultChannel": package.default_channel}
    for channel in package.channels.values():
        entries = list(map(entry_blob, channel.entries.values()))
        yield {"schema": "olm.channel", "package": name, "name": channel.name, "entries": entries}
    yield from map(bundle_blob, package.bundles.values())
    if package.deprecations:
        notes = [
            {"reference": {"schema": schema, "name": target}, "message": message}
            for (schema, target), message in package.deprecations.items()
        ]
        yield {"schema": "olm.deprecations", "package": name, "entries": notes}


def bundle_blob(bundle: Bundle) -> Json:
    blob: Json = {"schema": "olm.bundle", "package": bundle.package, "name": bundle.name}
    properties = [{"type": kind, "value": value} for kind, value in _properties(bundle)]
    return blob | {"image": bundle.image, "properties": properties}


def entry_blob(entry: Entry) -> Json:
    edges = {"replaces": entry.replaces, "skips": list(entry.skips), "skipRange": entry.skip_range}
    return {"name": entry.bundle.name} | {key: value for key, value in edges.items() if value}


def _properties(bundle: Bundle) -> Iterator[tuple[str, Any]]:
    identity = {"packageName": bundle.package, "version": str(bundle.version)}
    yield "olm.package", identity | ({"release": bundle.release} if bundle.release else {})
    yield from (("olm.gvk", api._asdict()) for api in bundle.apis)
    others = [(kind, value) for kind, value in map(json.loads, bundle.other_properties)]
    unusual = (other for other in others if other[0] in REQUIREMENT_TYPES)
    for needs in bundle.requirements:  # their order is the order in which they choose
        if isinstance(needs, NeedsApi):
            yield "olm.gvk.required", needs.api._asdict()
        elif isinstance(needs, NeedsPackage):
            yield (
                "olm.package.required",
                {"packageName": needs.package, "versionRange": needs.range},
            )
        else:
            yield next(unusual)
    yield from (other for other in others if other[0] not in REQUIREMENT_TYPES)
    if bundle.min_kube or bundle.install_modes is not None:
        yield "olm.csv.metadata", platform_property(bundle)
    if bundle.defect:
        yield DEFECT, bundle.defect
