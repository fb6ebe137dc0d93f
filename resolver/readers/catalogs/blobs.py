"""From a Catalog back to blobs, which load as a catalog that gives the same answers."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from resolver.common.fields import Json
from resolver.readers.catalogs.bundle_manifests import as_property
from resolver.readers.catalogs.lifecycles import lifecycle_blobs
from resolver.readers.catalogs.properties import (
    DEFECT,
    REQUIREMENT_TYPES,
    identity_property,
    platform_property,
    related_images,
)
from variables.model.bundles import Bundle, Entry
from variables.model.catalog import Catalog
from variables.model.manifests import BundleManifests
from variables.model.requirements import NeedsApi, NeedsPackage


def blobs_of(
    catalog: Catalog, manifests_of: Callable[[Bundle], BundleManifests | None] = lambda _: None
) -> Iterator[Json]:
    for name, package in catalog.packages.items():
        yield package_blob(name, package.default_channel)
        for channel in package.channels.values():
            yield channel_blob(name, channel.name, list(map(entry_blob, channel.entries.values())))
        yield from (bundle_blob(one, manifests_of(one)) for one in package.bundles.values())
        if package.deprecations:
            yield deprecations_blob(name, package.deprecations)
        yield from lifecycle_blobs(name, package.lifecycle)


def package_blob(name: str, default_channel: str) -> Json:
    return {"schema": "olm.package", "name": name, "defaultChannel": default_channel}


def channel_blob(package: str, name: str, entries: Sequence[Json]) -> Json:
    return {"schema": "olm.channel", "package": package, "name": name, "entries": entries}


def deprecations_blob(package: str, messages: Mapping[tuple[str, str], str]) -> Json:
    entries = [
        {"reference": {"schema": schema, "name": name}, "message": message}
        for (schema, name), message in messages.items()
    ]
    return {"schema": "olm.deprecations", "package": package, "entries": entries}


def bundle_blob(bundle: Bundle, manifests: BundleManifests | None = None) -> Json:
    blob: Json = {"schema": "olm.bundle", "package": bundle.package, "name": bundle.name}
    properties = [{"type": kind, "value": value} for kind, value in _properties(bundle)]
    properties += [as_property(manifests)] if manifests else []
    return blob | {"image": bundle.image, "properties": properties} | related_images(bundle)


def entry_blob(entry: Entry) -> Json:
    edges = {"replaces": entry.replaces, "skips": list(entry.skips), "skipRange": entry.skip_range}
    return {"name": entry.bundle.name} | {key: value for key, value in edges.items() if value}


def _properties(bundle: Bundle) -> Iterator[tuple[str, Any]]:
    identity = identity_property(bundle.package, str(bundle.version), bundle.release)
    yield "olm.package", identity["value"]
    yield from (("olm.gvk", api._asdict()) for api in bundle.apis)
    others = [(kind, value) for kind, value in map(json.loads, bundle.other_properties)]
    unusual = (other for other in others if other[0] in REQUIREMENT_TYPES)
    for needs in bundle.requirements:  # earlier requirements choose first
        if isinstance(needs, NeedsApi):
            yield "olm.gvk.required", needs.api._asdict()
        elif isinstance(needs, NeedsPackage):
            wanted = {"packageName": needs.package, "versionRange": needs.range}
            yield "olm.package.required", wanted
        else:
            yield next(unusual)
    yield from (other for other in others if other[0] not in REQUIREMENT_TYPES)
    if any((metadata := platform_property(bundle)).values()):
        yield "olm.csv.metadata", metadata
    if bundle.defect:
        yield DEFECT, bundle.defect
