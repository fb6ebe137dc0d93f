"""Which image an ImageSetConfiguration names for a catalog. Another version's is never named."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from resolver.formats.targets import Target, openshift_version
from resolver.kinds.context import Context
from resolver.kube.catalog_objects import catalog_images, image_field
from resolver.kube.cluster_version import openshift_version as version_of_cluster
from resolver.kube.resources import CLUSTER_VERSION
from resolver.platform.versions import minor_of
from variables.model.catalog import Catalog

_MINOR = re.compile(r"(?<![\d.])([45])[.-](\d{1,2})(?!\d)")


class CatalogImage(NamedTuple):
    image: str
    """Empty if it is not known."""
    others: list[str]
    """Those that the clusters have for the catalog's name, and that are not this one."""


def image_of(catalog: Catalog, contexts: Iterable[Context]) -> CatalogImage:
    """``contexts`` are in the order in which they were read."""
    users = [c for c in contexts if any(one.name == catalog.name for one in c.catalogs.all)]
    named = sorted({catalog_images(c.inventory).get(catalog.name, "") for c in users} - {""})
    if catalog.source:  # the first cluster has brought it along
        obj = users[0].inventory.get(catalog.source)
        image = image_field(obj).or_default(obj.data) if obj else ""
    elif catalog.image:
        return CatalogImage(catalog.image, [])
    else:
        image = _for_files(catalog, users)
    return CatalogImage(image, [other for other in named if other != image])


def _for_files(catalog: Catalog, clusters: Sequence[Context]) -> str:
    """The path of the files, or the version given for the run, may tell which they are."""
    version = in_path = _version_in_path(catalog)
    if not in_path and (given := clusters[0].settings.platform.openshift):
        version = minor_of(given)
    images = set()
    for cluster in clusters:
        image = catalog_images(cluster.inventory).get(catalog.name, "")
        if in_path and openshift_version(_tag(image)):
            image = re.sub(r"\d+([.-])\d+$", lambda old: in_path.replace(".", old[1]), image)
        if image and (not version or _version_of(image, cluster) in ("", version)):
            images.add(image)
    return min(images) if len(set(map(_tag, images))) == 1 else ""


def _version_in_path(catalog: Catalog) -> str:
    files = {place.file.partition(": ")[0] for place in catalog.places.values()}  # or archives
    return Target.of(os.path.commonpath(files)).openshift if files else ""


def _version_of(image: str, cluster: Context) -> str:
    """The one in its name or its tag, or else that of the cluster which has it."""
    if found := _MINOR.findall(image.partition("@")[0].partition("/")[2]):
        return ".".join(found[-1])
    version = version_of_cluster(cluster.inventory.all(CLUSTER_VERSION))
    return minor_of(version) if version else ""


def _tag(image: str) -> str:
    """With any digest."""
    return image.rpartition("/")[2].partition(":")[2]
