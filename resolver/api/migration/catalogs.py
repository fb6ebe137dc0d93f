"""From a CatalogSource to the ClusterCatalog that takes its place."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from resolver.common.errors import InputError
from resolver.common.fields import Json
from resolver.common.migrations import MigrationReason, reason
from resolver.common.phrases import how_to_supply, join_names, placed
from resolver.kube.kinds.context import Context
from resolver.kube.kinds.olm_v1 import CLUSTER_EXTENSION, would_select
from resolver.kube.kinds.registry import KINDS
from resolver.kube.objects import catalog_objects, objects, subscriptions
from resolver.kube.objects.catalog_objects import PRIORITY, SECRETS
from resolver.kube.objects.objects import KubeObject
from resolver.kube.objects.resources import CATALOG_SOURCE, CLUSTER_CATALOG
from resolver.readers.images.references import Reference
from variables.model.catalog import Catalog
from variables.model.refs import Ref

_INTERVAL = objects.text("spec", "updateStrategy", "registryPoll", "interval")
_POLL = objects.anything(*_INTERVAL.path[:-1])
_POD = objects.mapping("spec", "grpcPodConfig")
_MINUTES = {"h": 60, "m": 1, "s": 1 / 60, "ms": 0, "us": 0, "ns": 0}
_USUAL_INTERVAL = 15  # OLM v0's, for one that it cannot read
_LOWEST, _HIGHEST = -(2**31), 2**31 - 1
_BELOW_THE_DEFAULTS = -1000


class CatalogMove(NamedTuple):
    name: str
    """That of the ClusterCatalog."""
    content: Catalog | None
    image: str = ""
    """Empty if it is not known."""
    manifest: Json | None = None
    """None if the cluster has the ClusterCatalog already, or if none can be written."""
    reasons: Sequence[MigrationReason] = ()


def source_named_by(context: Context, subscription: KubeObject) -> Ref:
    ref = subscriptions.source_of(subscription)
    home = ref.namespace or context.catalogs.home_of(ref.name, subscription.ref.namespace)
    return ref._replace(namespace=home or "")


def serving_the_same(context: Context, ref: Ref) -> KubeObject | None:
    """The ClusterCatalog that the cluster already has for a CatalogSource's image."""
    source = context.inventory.get(ref)
    every = context.inventory.all(CLUSTER_CATALOG)
    available = [one for one in every if not catalog_objects.is_unavailable(one)]
    if source is None:
        return next((one for one in available if one.ref.name == ref.name), None)
    image = _image_of(context, source)
    same = (one for one in available if image and _in_full(catalog_objects.image_of(one)) == image)
    return min(same, key=lambda one: one.ref.name != ref.name, default=None)


def catalog_move(context: Context, ref: Ref, content: Catalog | None) -> CatalogMove:
    """``content`` is what the CatalogSource serves."""
    source = context.inventory.get(ref)
    if existing := serving_the_same(context, ref):
        return _existing(context, existing, content)
    if source and (field := catalog_objects.serves_without_an_image(source)):
        text = (
            f"{placed(ref)} is served from its {field}, and a ClusterCatalog only from an image. "
            "Publish the catalog as an image, and subscribe to that first."
        )
        return CatalogMove(ref.name, content, reasons=[reason("blocked", "catalog-stays", text)])
    name = _free_name(context, ref)
    image = (source and _image_of(context, source)) or _in_full(content.image if content else "")
    reasons = list(_changes(context, source) if source else ())
    if not (source and image):
        lack = "names no image that can be read" if source else "is not among the objects"
        text = f"{placed(ref)} {lack}, so it is not known whether a ClusterCatalog can serve it."
        reasons.append(reason("unchecked", "unchecked", text))
    if not image:
        return CatalogMove(name, content, reasons=reasons)
    priority = PRIORITY.or_default(source and source.data)
    if drawn := _drawn_to(context, name, content):
        priority = min(priority, _lowest_priority(context) - 1)
        text = (
            f"The ClusterExtension {join_names(drawn)} would select the new ClusterCatalog {name} "
            f"too. It gets the priority {priority}, so that it neither ties nor wins."
        )
        reasons.append(reason("caution", "catalog-changes", text))
    return CatalogMove(name, content, image, _manifest(name, image, priority, source), reasons)


def _existing(context: Context, obj: KubeObject, fallback: Catalog | None) -> CatalogMove:
    name, image = obj.ref.name, catalog_objects.image_of(obj)
    own = (c for c in context.catalogs.all if c.name == name and c.source in (None, obj.ref))
    reasons = []
    if (miss := context.catalogs.miss(obj.ref)).tried:
        text = f"The ClusterCatalog {name} could not be read{how_to_supply(name, *miss)}."
        reasons.append(reason("unchecked", "unchecked", text))
    if catalog_objects.is_not_serving(objects.CONDITIONS.or_default(obj.data)):
        text = f"The ClusterCatalog {name} is not serving, and the move has to wait until it is."
        reasons.append(reason("caution", "catalog-changes", text))
    return CatalogMove(name, next(own, fallback), image, None, reasons)


def _manifest(name: str, image: str, priority: int, source: KubeObject | None) -> Json:
    place: Json = {"ref": image}
    if source and _POLL.or_default(source.data) is not None and "@" not in image:
        place["pollIntervalMinutes"] = _minutes(_INTERVAL.or_default(source.data))
    spec: Json = {"source": {"type": "Image", "image": place}}
    spec |= {"priority": max(_LOWEST, min(priority, _HIGHEST))} if priority else {}
    return CLUSTER_CATALOG.type_meta | {"metadata": {"name": name}, "spec": spec}


def _minutes(duration: str) -> int:
    parts = re.findall(r"(\d{1,7}(?:\.\d*)?)(ms|us|ns|h|m|s)", duration)
    if not parts or "".join(map("".join, parts)) != duration:
        return _USUAL_INTERVAL
    return max(1, math.ceil(sum(float(number) * _MINUTES[unit] for number, unit in parts)))


def _image_of(context: Context, source: KubeObject) -> str:
    if catalog_objects.serves_without_an_image(source):
        return ""
    minor = context.olm_v1.minor
    default = catalog_objects.default_index(source, minor) if minor else ""
    return _in_full(catalog_objects.image_of(source) or default)


def _in_full(image: str) -> str:
    """A ClusterCatalog's image needs a host, and a tag or a digest. Empty for no image."""
    with suppress(InputError):
        return str(Reference.parse(image))
    return ""


def _free_name(context: Context, ref: Ref) -> str:
    """CatalogSources of several namespaces may have one name. A selector needs it as a label."""
    inventory = context.inventory
    others = (one for one in inventory.all(CATALOG_SOURCE) if one.ref.name == ref.name)
    places = context.settings.global_namespaces
    first = min(
        (one.ref for one in others), key=lambda r: (r.namespace not in places, r), default=ref
    )
    name = ref.name if first == ref else f"{ref.name}-{ref.namespace}"
    taken = {one.ref.name for one in inventory.all(CLUSTER_CATALOG)}
    return objects.free_name(name or "catalog", taken, objects.LONGEST_LABEL)


def _drawn_to(context: Context, name: str, content: Catalog | None) -> list[str]:
    """The extensions that a new catalog could stop or move."""
    kind, packages = KINDS[CLUSTER_EXTENSION.kind], content.packages if content else ()
    every = context.inventory.all(CLUSTER_EXTENSION)
    return [o.ref.name for o in every if would_select(o, name) and kind.name_of(o) in packages]


def _lowest_priority(context: Context) -> int:
    every = (PRIORITY.or_default(one.data) for one in context.inventory.all(CLUSTER_CATALOG))
    return min(every, default=_BELOW_THE_DEFAULTS)


def _changes(context: Context, source: KubeObject) -> Iterator[MigrationReason]:
    name = placed(source.ref)
    if source.ref.namespace not in context.settings.global_namespaces:
        text = f"{name} serves one namespace. As a ClusterCatalog it is visible to all."
        yield reason("caution", "catalog-changes", text)
    if SECRETS.or_default(source.data):
        text = f"The pull secrets of {name} are dropped, so the global pull secret needs them."
        yield reason("caution", "catalog-changes", text)
    if catalog_objects.follows_the_platform(source, context.olm_v1.minor) and (
        catalog_objects.image_template(source) or context.olm_v1.minor
    ):
        text = f"The image of {name} follows upgrades of the cluster, and that of a copy does not."
        if not catalog_objects.image_template(source):
            text += (
                f" OpenShift's own ClusterCatalog openshift-{source.ref.name} does, and is used "
                "if it is among the objects."
            )
        yield reason("caution", "catalog-changes", text)
    if any(_POD.or_default(source.data).values()):
        text = f"The grpcPodConfig of {name} is dropped, since a ClusterCatalog has no pod."
        yield reason("ready", "catalog-changes", text)
