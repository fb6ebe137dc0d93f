"""The bundles that ``--bundles`` gives and ``--fetch`` pulls, for templates and for manifests."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import copy

from msgspec.structs import replace

from resolver.common.errors import InputError
from variables.model.bundles import Bundle
from variables.model.catalog import Catalog
from variables.model.manifests import BundleManifests

HOW_TO_SUPPLY = "give them with --bundles SOURCE, or pull them with --fetch"

_MOST_FAILURES = 3
"""A registry is given up once so many pulls in a row have failed."""


class KnownBundles:
    """Looks a bundle up in the ``given`` catalogs, and otherwise loads its image with ``pull``."""

    def __init__(
        self, given: Sequence[Catalog] = (), pull: Callable[[str], Catalog] | None = None
    ) -> None:
        self.given = given
        self.pull = pull
        self._live: Mapping[str, BundleManifests] = {}
        self._pulled: dict[str, Bundle] = {}
        self._failures: defaultdict[str, list[InputError]] = defaultdict(list)

    def __bool__(self) -> bool:
        return bool(self.given or self.pull)

    def of_image(self, image: str) -> Bundle | None:
        """The bundle for an image of a template. Raises InputError."""
        known = (bundle for catalog in self.given for bundle in catalog.with_image(image))
        found = next(known, None) or self._by_tag(image) or self._from_registry(image)
        return found and replace(found, image=image, deprecated=False)

    def at_hand(self, bundle: Bundle) -> BundleManifests | None:
        """The most that is known of a bundle's manifests without pulling anything."""
        same = (one for one in self._namesakes(bundle) if self._is_same_build(bundle, one))
        copies = (bundle, *same, self._pulled.get(bundle.image))
        seen = (one.manifests for one in copies if one and one.manifests)
        return max(seen, key=lambda one: one.is_whole, default=None)

    def whole(self, bundle: Bundle) -> BundleManifests | None:
        """Those at hand, unless they are only a part."""
        found = self.at_hand(bundle)
        return found if found and found.is_whole else None

    def running(self, csvs: Mapping[str, BundleManifests]) -> KnownBundles:
        """For a cluster whose CSVs, by their names, show that much. The pulls are shared."""
        known = copy(self)
        known._live = csvs
        return known

    def how_to_supply(self, bundles: Iterable[Bundle]) -> str:
        """For bundles whose manifests are not at hand."""
        for bundle in bundles:
            if any(not self._is_same_build(bundle, one) for one in self._namesakes(bundle)):
                return (
                    f"the {bundle.name} of --bundles is another build, with another CSV, so pull "
                    "them with --fetch"
                )
        return HOW_TO_SUPPLY

    def fetch(self, bundle: Bundle) -> None:
        """With ``pull``, get the manifests that are not at hand. Raises InputError."""
        if bundle.image and not self.whole(bundle):
            self._from_registry(bundle.image)

    def _namesakes(self, bundle: Bundle) -> Iterator[Bundle]:
        packages = filter(None, (catalog.packages.get(bundle.package) for catalog in self.given))
        named = filter(None, (package.bundles.get(bundle.name) for package in packages))
        return (one for one in named if one.version == bundle.version)

    def _is_same_build(self, bundle: Bundle, namesake: Bundle) -> bool:
        """A vendor may ship another bundle under the name and version of a community one."""
        live, given = self._live.get(bundle.name), namesake.manifests
        if live and given and not given.has_all_of(live):
            return False
        ours, theirs = bundle.install_modes, namesake.install_modes
        return not (ours and theirs) or set(ours) == set(theirs)

    def _by_tag(self, image: str) -> Bundle | None:
        """A bundle directory has no image, so the tag has to be its version."""
        repository, _, tag = image.partition("@")[0].rpartition(":")
        version = tag.removeprefix("v").replace("_", "+")
        given = (bundle for catalog in self.given for bundle in _bundles(catalog))
        alike = [one for one in given if not one.image and one.version and one.version == version]
        if len({bundle.package for bundle in alike}) > 1:
            name = repository.rpartition("/")[2].removesuffix("-bundle")
            alike = [bundle for bundle in alike if bundle.package == name]
        return next(iter(alike), None)

    def _from_registry(self, image: str) -> Bundle | None:
        if self.pull is None or image in self._pulled:
            return self._pulled.get(image)
        failures = self._failures[image.rpartition("/")[0]]
        if len(failures) >= _MOST_FAILURES:
            raise InputError(str(failures[0]))
        try:
            bundles = list(_bundles(self.pull(image)))
        except InputError as error:
            failures.append(error)
            raise
        failures.clear()
        if len(bundles) != 1:
            raise InputError(f"{image} is not the image of one bundle")
        return self._pulled.setdefault(image, bundles[0])


def _bundles(catalog: Catalog) -> Iterator[Bundle]:
    return (bundle for package in catalog.packages.values() for bundle in package.bundles.values())
