"""From arguments to the clusters of a mirror, and to where its catalogs are stored."""

from __future__ import annotations

from argparse import Namespace
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from resolver.api.mirror.fleet import with_common_catalogs
from resolver.cli.inputs import sources
from resolver.cli.inputs.overrides import split_package
from resolver.cli.inputs.reading import Inputs
from resolver.common.errors import InputError, place_of
from resolver.kube.objects.catalog_objects import catalog_images, checked
from resolver.readers.catalogs.loading import StoredCatalog
from resolver.readers.catalogs.origins import origin_of
from resolver.readers.transport.locate import StandardInput, locate
from resolver.readers.transport.location import Location


class Fleet:
    """A catalog that one cluster brings along serves the later ones too."""

    def __init__(self, args: Namespace) -> None:
        self._args = args
        files = [sources.name_and_source(text)[1] for text in args.filename]
        origins = sources.origins(args, args.catalog, other_sources=files)
        self._origins = {sources.load(origin): origin for origin in origins}
        self._images: dict[str, str] = {}
        """Those of the catalogs that the user has asked to fetch."""
        catalogs, contexts = checked(self._origins), {}
        new_sites = _new_sites(args.packages)
        for name, own in _clusters(args, new_sites):
            if name in contexts:
                raise InputError(f"two clusters are called {name}; name a file with -f NAME=SOURCE")
            inputs = Inputs(Namespace(**vars(args) | {"catalog": []} | own))
            inputs.add_catalogs(catalogs)
            inputs.fetch_catalogs()
            if inputs.fetches:
                self._images = catalog_images(inputs.context().inventory) | self._images
            for text in new_sites.get(name, ()):
                inputs.overrides.subscribe(text)
            contexts[name], catalogs = inputs.context(), list(inputs.overrides.catalogs)
        self.contexts = with_common_catalogs(contexts)

    def location_of(self, name: str) -> Location:
        """Where the catalog's whole objects can be read."""
        origin = next((o for catalog, o in self._origins.items() if catalog.name == name), None)
        if origin is None and (image := self._images.get(name)):
            origin = origin_of(f"docker://{image}", name, sources.access(self._args), cached=False)
        if isinstance(origin, StoredCatalog) and not isinstance(origin.location, StandardInput):
            return origin.location
        raise InputError(
            f"the whole objects of catalog {name} can be read only from files or an image; give "
            f"those with -c {name}=SOURCE"
        )


def _new_sites(texts: Sequence[str]) -> dict[str, list[str]]:
    """A package is installed once in a site, so each repeat of it goes to another."""
    sites, seen = defaultdict(list), Counter[str]()
    for text in dict.fromkeys(texts):
        seen[package := split_package(text)[0]] += 1
        sites["the new site" if seen[package] == 1 else f"new site {seen[package]}"].append(text)
    return sites


def _long_name(source: str, given: Sequence[tuple[str | None, str]]) -> str:
    """URLs that differ only in their secrets are numbered."""
    alike = list(dict.fromkeys(other for _, other in given if place_of(other) == place_of(source)))
    return place_of(source) + (f" ({alike.index(source) + 1})" if len(alike) > 1 else "")


def _clusters(args: Namespace, new: Iterable[str]) -> Iterator[tuple[str, dict[str, object]]]:
    """Each with the arguments that read it alone. New sites come last, to see every catalog."""
    nothing = {"filename": [], "cluster": False, "context": None, "kubeconfig": None}
    given = list(map(sources.name_and_source, args.filename))
    short = [locate(source, sources.access(args)).default_name for _, source in given]
    files = defaultdict(list)
    for (name, source), stem in zip(given, short, strict=True):
        is_unique = stem and short.count(stem) == 1
        files[name or (stem if is_unique else _long_name(source, given))].append(source)
    yield from ((name, nothing | {"filename": found}) for name, found in files.items())
    for context in args.contexts or ():
        yield context, nothing | {"context": context, "kubeconfig": args.kubeconfig}
    if args.cluster:
        yield "the current cluster", nothing | {"cluster": True, "kubeconfig": args.kubeconfig}
    yield from ((name, nothing | {"fetch": False}) for name in new)
