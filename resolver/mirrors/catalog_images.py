"""Which image an ImageSetConfiguration names for a catalog. Another version's is never named."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from typing import NamedTuple

from resolver.formats.targets import Target, openshift_version
from resolver.kinds.context import Context
from resolver.kube.catalog_objects import catalog_images, image_field
from variables.model.catalog import Catalog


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
        image = _for_files(catalog, named, users[0])
    return CatalogImage(image, [other for other in named if other != image])


def _for_files(catalog: Catalog, named: list[str], context: Context) -> str:
    """The path of the files, or the version given for the run, may tell which they are."""
    given = context.settings.platform.openshift
    asked = ".".join(map(str, given.version.key[:2])) if given else ""
    if version := _version_in_path(catalog):
        named = sorted({_retagged(image, version) for image in named})
    elif asked:
        named = [image for image in named if _version_in_tag(image) in ("", asked)]
    tags = {image.rpartition("/")[2].partition(":")[2] for image in named}
    return named[0] if len(tags) == 1 else ""


def _version_in_path(catalog: Catalog) -> str:
    files = {place.file for place in catalog.places.values()}
    return Target.of(os.path.commonpath(files)).openshift if files else ""


def _version_in_tag(image: str) -> str:
    return openshift_version(image.rpartition("/")[2].partition(":")[2])


def _retagged(image: str, version: str) -> str:
    if not _version_in_tag(image):
        return image
    return re.sub(r"\d+([.-])\d+$", lambda old: version.replace(".", old[1]), image)
