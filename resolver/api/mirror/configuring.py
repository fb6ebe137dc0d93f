"""The ImageSetConfiguration whose ranges take in the entries of a mirror."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from resolver.api.inputs.image_sets import (
    API_VERSION,
    KIND,
    CatalogFilter,
    Refused,
    filtered,
    new_faults,
)
from resolver.common.fields import Json
from resolver.common.phrases import join_names
from resolver.common.warnings import CodedWarning, warning
from resolver.kube.kinds.context import Context
from resolver.kube.objects.catalog_objects import catalog_images, image_of
from resolver.kube.objects.cluster_version import openshift_version as version_of_cluster
from resolver.kube.objects.resources import CLUSTER_VERSION
from resolver.readers.catalogs.origins import Target, openshift_version
from variables.mirroring.smallest import Choice, with_packages
from variables.model.bundles import Entry
from variables.model.catalog import Catalog, Channel, Package
from variables.sources.platform import minor_name

_MINOR = re.compile(r"(?<![\d.])([45])[.-](\d{1,2})(?!\d)")


class CatalogImage(NamedTuple):
    image: str
    """Empty if the catalog's image is not known."""
    others: list[str]
    """The other images that clusters have under the catalog's name."""


def catalog_image(catalog: Catalog, contexts: Iterable[Context]) -> CatalogImage:
    """The image to name for a catalog. ``contexts`` are in the order in which they were read."""
    users = [c for c in contexts if any(one.name == catalog.name for one in c.catalogs.all)]
    named = sorted({catalog_images(c.inventory).get(catalog.name, "") for c in users} - {""})
    if catalog.source:  # the catalog was fetched from the first cluster
        obj = users[0].inventory.get(catalog.source)
        image = image_of(obj) if obj else ""
    elif catalog.image:
        return CatalogImage(catalog.image, [])
    else:
        image = _for_files(catalog, users)
    return CatalogImage(image, [other for other in named if other != image])


def _for_files(catalog: Catalog, clusters: Sequence[Context]) -> str:
    """The image of a catalog read from files, if their path or the given version tells it."""
    version = in_path = _version_in_path(catalog)
    if not in_path and (given := clusters[0].settings.platform.openshift):
        version = minor_name(given)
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
    """The OpenShift version in the image's name or tag, or else the cluster's version."""
    if found := _MINOR.findall(image.partition("@")[0].partition("/")[2]):
        return ".".join(found[-1])
    version = version_of_cluster(cluster.inventory.all(CLUSTER_VERSION))
    return minor_name(version) if version else ""


def _tag(image: str) -> str:
    """The tag, with any digest."""
    return image.rpartition("/")[2].partition(":")[2]


class ImageSetBuilder:
    """``images`` has the image, or else the name, to write for each catalog."""

    def __init__(self, catalogs: Mapping[str, Catalog], images: Mapping[str, str]) -> None:
        self._catalogs = catalogs
        self._images = images

    def image_set(self, choice: Choice) -> Json:
        operators = [self._operator(catalog, choice) for catalog in self._catalogs.values()]
        listed = [operator for operator in operators if operator["packages"]]
        return {"kind": KIND, "apiVersion": API_VERSION, "mirror": {"operators": listed}}

    def realise(self, choice: Choice) -> tuple[dict[str, Catalog], set[str]]:
        """What oc-mirror would make, and the packages that it would refuse or spoil."""
        made, faulty = {}, set()
        for name, catalog in self._catalogs.items():
            operator, made[name] = self._operator(catalog, choice), with_packages(catalog, ())
            while operator["packages"]:
                try:
                    made[name] = filtered(catalog, CatalogFilter.model_validate(operator))
                    break
                except Refused as error:
                    faulty.add(error.package)
                    others = [p for p in operator["packages"] if p["name"] != error.package]
                    operator["packages"] = others if error.package else []
            faulty.update(package for package, _ in new_faults(catalog, made[name]))
        return made, faulty

    def unbounded(self, choice: Choice) -> Iterator[CodedWarning]:
        for name, catalog in self._catalogs.items():
            channels = (c for p in catalog.packages.values() for c in p.channels.values())
            if broken := sorted({c.package for c in channels if c in choice and c.defect}):
                yield warning(
                    "image-set",
                    f"The imageSet takes whole channels of catalog {name}, because oc-mirror "
                    f"copies the broken channels of {join_names(broken)} only with full: true.",
                )

    def _operator(self, catalog: Catalog, choice: Choice) -> Json:
        """Only ``full`` takes a broken channel, and then no channel can have bounds."""
        kept = {
            package: channels
            for package in catalog.packages.values()
            if (channels := [c for c in package.channels.values() if c in choice])
        }
        is_full = any(channel.defect for channels in kept.values() for channel in channels)
        packages = [
            _package(package, channels, choice, is_full) for package, channels in kept.items()
        ]
        operator: Json = {"catalog": self._images[catalog.name]}
        return operator | ({"full": True} if is_full else {}) | {"packages": packages}


def _package(package: Package, channels: list[Channel], choice: Choice, is_full: bool) -> Json:
    listed = [{"name": c.name} | ({} if is_full else _bounds(c, choice[c])) for c in channels]
    return {"name": package.name, "defaultChannel": channels[0].name, "channels": listed}


def _bounds(channel: Channel, entries: Collection[Entry]) -> dict[str, str]:
    """A pre-release is in range only if a bound has one.

    Without bounds, oc-mirror takes whatever is the head when it runs. With equal bounds, from
    4.19 on, it takes only one of several rebuilds.
    """
    versions = sorted(entry.bundle.version for entry in entries if entry.bundle.version)
    cores = [str(version).partition("+")[0] for version in versions] or ["0.0.0"]
    low, high = cores[0], cores[-1]
    if "-" not in low + high and any("-" in core for core in cores):
        low += "-0"
    if [entry.bundle.name for entry in entries] == [channel.head]:
        return {"minVersion": low}
    return {"minVersion": low, "maxVersion": _just_above(high) if high == low else high}


def _just_above(version: str) -> str:
    """The lowest of all higher versions."""
    if "-" in version:
        return f"{version}.0"
    release, _, patch = version.rpartition(".")
    return f"{release}.{int(patch) + 1}-0"
