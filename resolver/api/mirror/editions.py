"""The catalogs of a fleet's mirror: one of each name for each version of OpenShift."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from resolver.api.inputs.versions import minor_in, path_of
from resolver.api.platform.supplies import later_image
from resolver.kube.kinds.context import Context
from resolver.kube.objects.catalog_objects import catalog_objects, image_of
from resolver.kube.objects.cluster_version import openshift_version as version_of_cluster
from resolver.kube.objects.resources import CLUSTER_VERSION
from resolver.readers.catalogs.loading import Origin
from resolver.readers.catalogs.origins import Target, openshift_version
from variables.model.catalog import Catalog
from variables.sources.platform import minor_name, minor_order


class Use(NamedTuple):
    """A cluster has a catalog on one version of OpenShift."""

    context: Context
    name: str
    """What the cluster calls the catalog today."""
    minor: str
    """Empty if the cluster's version is not known."""
    is_later: bool = False
    """Whether the catalog takes the place of today's."""

    @property
    def image(self) -> str:
        """That of the cluster's object by then. Empty if it is not known."""
        own = (o for o in catalog_objects(self.context.inventory) if o.ref.name == self.name)
        present = self.context.platform.openshift
        if self.is_later and present:
            return next((later_image(obj, minor_name(present), self.minor) for obj in own), "")
        return next(filter(None, map(image_of, own)), "")


@dataclass(eq=False)
class Edition:
    catalog: Catalog
    origin: Origin | None = None
    is_versioned: bool = False
    """Whether it was given for one version, with ``{version}``."""
    uses: list[Use] = field(default_factory=list)

    @property
    def minor(self) -> str | None:
        """None if it serves several versions, or none that is known."""
        minors = {use.minor for use in self.uses} - {""}
        return minors.pop() if len(minors) == 1 else None


class Editions:
    """Of catalogs with one name, the first serves each version, and whoever has the same."""

    def __init__(self) -> None:
        self._known: dict[Hashable, Edition] = {}

    def __iter__(self) -> Iterator[Edition]:
        """By version, and then by name."""
        every = dict.fromkeys(self._known.values())
        return iter(sorted(every, key=lambda one: (minor_order(one.minor or ""), one.catalog.name)))

    def serving(self, offered: Edition, use: Use, sameness: str) -> Edition:
        """``sameness`` is the source or the image by which the catalog is known to be another's."""
        name = offered.catalog.name
        keys: list[Hashable] = [("minor", name, use.minor)] if use.minor else []
        keys += [offered.catalog, *([("same", name, sameness)] if sameness else [])]
        asked = [*keys, name] if not use.minor else keys
        edition = next(filter(None, map(self._known.get, asked)), offered)
        for key in (*keys, name):
            self._known.setdefault(key, edition)
        edition.origin = edition.origin or offered.origin
        edition.uses.append(use)
        return edition


class CatalogImage(NamedTuple):
    image: str
    """The image or, if that is not known, what stands in for it."""
    is_known: bool
    others: list[str]
    """The other images that clusters have under the catalog's name."""


def images_of(editions: Iterable[Edition]) -> dict[Edition, CatalogImage]:
    """oc-mirror refuses an image that is listed twice."""
    images = {edition: _image(edition) for edition in editions}
    names, tally = Counter(e.catalog.name for e in images), Counter(images.values())
    found = {}
    for edition, image in images.items():
        name, minor = edition.catalog.name, edition.minor
        is_known = bool(image) and not (minor and tally[image] > 1 and names[name] > 1)
        stand_in = f"{name}:v{minor}" if minor and names[name] > 1 else name
        theirs = {use.image for use in edition.uses if not use.is_later} - {""}
        theirs -= {image} if is_known else set()
        is_settled = edition.catalog.image and not edition.catalog.source
        others = [] if is_settled else sorted(theirs)
        found[edition] = CatalogImage(image if is_known else stand_in, is_known, others)
    return found


def _image(edition: Edition) -> str:
    catalog, first = edition.catalog, edition.uses[0]
    if catalog.source:  # the catalog was fetched from, or for, the first cluster
        return first.image
    return catalog.image or _for_files(edition)


def _for_files(edition: Edition) -> str:
    """The image of a catalog read from files, if their path or the given version tells it."""
    uses: Sequence[Use] = edition.uses
    stated = (edition.is_versioned and edition.minor) or Target.of(
        path_of(edition.catalog)
    ).openshift
    version = stated or minor_name(uses[0].context.settings.platform.openshift)
    images = set()
    for use in uses:
        image = use.image
        if stated and openshift_version(_tag(image)):
            image = re.sub(r"\d+([.-])\d+$", lambda old: stated.replace(".", old[1]), image)
        if image and (not version or _version_of(image, use) in ("", version)):
            images.add(image)
    return min(images) if len(set(map(_tag, images))) == 1 else ""


def _version_of(image: str, use: Use) -> str:
    """The OpenShift version in the image's name or tag, or else the cluster's version."""
    version = version_of_cluster(use.context.inventory.all(CLUSTER_VERSION))
    own = use.minor if use.is_later else minor_name(version)
    return minor_in(image) or own


def _tag(image: str) -> str:
    """The tag, with any digest."""
    return image.rpartition("/")[2].partition(":")[2]
