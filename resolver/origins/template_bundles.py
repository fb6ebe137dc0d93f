"""The bundles behind the images of a template."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from resolver.input.errors import InputError
from variables.model.bundles import Bundle
from variables.model.catalog import Catalog


class TemplateBundles:
    """From the catalogs that are given, or else from what ``pull`` makes of the image."""

    def __init__(self, given: Sequence[Catalog], pull: Callable[[str], Catalog] | None) -> None:
        self._given = given
        self._pull = pull

    def of_image(self, image: str) -> Bundle | None:
        known = (bundle for catalog in self._given for bundle in catalog.with_image(image))
        found = next(known, None) or self._by_tag(image) or self._pulled(image)
        return found and replace(found, image=image, deprecated=False)

    def _by_tag(self, image: str) -> Bundle | None:
        """A bundle directory has no image, so the tag has to be its version."""
        repository, _, tag = image.partition("@")[0].rpartition(":")
        version = tag.removeprefix("v").replace("_", "+")
        alike = [
            bundle
            for catalog in self._given
            for bundle in _bundles(catalog)
            if not bundle.image and bundle.version and bundle.version == version
        ]
        if len({bundle.package for bundle in alike}) > 1:
            name = repository.rpartition("/")[2].removesuffix("-bundle")
            alike = [bundle for bundle in alike if bundle.package == name]
        return next(iter(alike), None)

    def _pulled(self, image: str) -> Bundle | None:
        if self._pull is None:
            return None
        bundles = _bundles(self._pull(image))
        if len(bundles) != 1:
            raise InputError(f"{image} is not the image of one bundle")
        return bundles[0]


def _bundles(catalog: Catalog) -> list[Bundle]:
    return [bundle for package in catalog.packages.values() for bundle in package.bundles.values()]
