"""Reading what a caller names: a catalog, some objects, a range."""

from __future__ import annotations

import logging
import os
import re
from collections.abc import Callable, Iterable, Mapping
from copy import deepcopy
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypedDict, TypeVar, cast

from resolver.common import limits
from resolver.common.errors import InputError
from resolver.common.fields import Json
from resolver.common.progress import reporter, timed
from resolver.common.warnings import warning_fields
from resolver.kube.kinds.registry import RESOURCES
from resolver.kube.objects.manifests import Manifests, Prune
from resolver.kube.objects.pruning import pruned
from resolver.kube.objects.resources import Resources
from resolver.readers.catalogs.known_bundles import KnownBundles
from resolver.readers.catalogs.loading import Origin, StoredCatalog, catalog_of
from resolver.readers.catalogs.origins import openshift_version, origin_of, stored_at
from resolver.readers.transport.locate import STDIN, locate
from resolver.readers.transport.location import Access, Location, Patience
from variables.model.catalog import Catalog
from variables.sources.platform import minor_order
from variables.versions import ranges
from variables.versions.ranges import Dialect, Range

VERSION = "{version}"
"""In the source or the name of a catalog, it stands for a minor version of OpenShift."""

T = TypeVar("T")
PathOrUrl = str | os.PathLike[str]
ObjectSource = PathOrUrl | Mapping[str, Any] | Iterable[Mapping[str, Any]]
BundleSources = Catalog | PathOrUrl | Iterable[Catalog | PathOrUrl] | KnownBundles
_NAMED = re.compile(r"([A-Za-z0-9](?:[\w.-]|\{version\})*)=(.*)", re.DOTALL)


class ReadingOptions(TypedDict, total=False):
    max_size: int
    cache: bool
    ca_file: PathOrUrl | None
    token_file: PathOrUrl | None
    bundles: BundleSources
    fetch: bool | None
    jobs: int
    shared: dict[Named, Catalog]
    """What the clusters of one fleet have read, so that each source is read once."""
    lender: Callable[[Any], Iterable[Catalog]]
    """Gives a Cluster of a fleet the catalogs that others have brought, in place of its own."""


class Named(NamedTuple):
    name: str | None
    source: str

    @classmethod
    def parse(cls, text: PathOrUrl) -> Named:
        """``[NAME=]SOURCE``. A file that exists has no name, whatever it is called."""
        is_plain = not isinstance(text, str) or os.path.lexists(text)
        if is_plain or not (named := _NAMED.fullmatch(os.fspath(text))):
            return cls(None, os.fspath(text))
        # The shell expands a tilde only at the start of a word.
        return cls(named[1], os.path.expanduser(named[2]))  # noqa: PTH111

    @property
    def is_versioned(self) -> bool:
        return VERSION in f"{self.name}{self.source}"


CatalogSources = (
    Catalog | PathOrUrl | Iterable[Catalog | PathOrUrl | Named] | Mapping[str, PathOrUrl]
)
"""Text is ``[NAME=]SOURCE``, and a mapping has each source by its name."""


def as_list(given: Iterable[T]) -> list[T]:
    """One name or path stands for a list of it."""
    return [cast(T, given)] if isinstance(given, str | os.PathLike) else list(given)


def listed(catalogs: CatalogSources) -> list[Catalog | Named]:
    if isinstance(catalogs, Mapping):
        return [Named(name, os.fspath(source)) for name, source in catalogs.items()]
    each = [catalogs] if isinstance(catalogs, Catalog | str | os.PathLike) else catalogs
    return [one if isinstance(one, Catalog | Named) else Named.parse(one) for one in each]


class SourceReader:
    """Reads sources within the caller's limits. The timeout also bounds stalls and retries."""

    def __init__(self, options: ReadingOptions, timeout: float | None = None) -> None:
        if unknown := sorted(options.keys() - ReadingOptions.__optional_keys__):
            raise TypeError(f"there is no option {unknown[0]!r}")
        stall_timeout = min(limits.STALL_TIMEOUT, max(1.0, timeout or limits.STALL_TIMEOUT))
        files = options.get("ca_file"), options.get("token_file")
        max_size = options.get("max_size", limits.MAX_SIZE)
        self.access = Access(max_size, *files, stall_timeout, Patience(timeout))
        self._shared = options.get("shared")
        self._jobs = options.get("jobs", 1)
        if not isinstance(self._jobs, int) or self._jobs < 1:
            raise InputError(f"jobs: {self._jobs!r} is not a positive number")
        self.cached = options.get("cache", True)
        self.used = {os.fspath(file) for file in files if file}
        """Every source that has been named, so that none is overwritten."""
        self.bundles = KnownBundles()
        self.bundles = self.known_bundles(options.get("bundles") or (), options.get("fetch"))

    def known_bundles(self, sources: BundleSources, fetch: bool | None) -> KnownBundles:
        """Those that it has, and those of these sources. With ``fetch``, images are pulled."""
        if isinstance(sources, KnownBundles):  # the clusters of a fleet share what is pulled
            return sources
        each = [sources] if isinstance(sources, Catalog | str | os.PathLike) else sources
        new = (s if isinstance(s, Catalog) else self.read(Named(None, os.fspath(s))) for s in each)
        return KnownBundles([*new, *self.bundles.given], self._pull if fetch else self.bundles.pull)

    def origin(self, named: Named) -> Origin:
        origin = origin_of(self._once(named.source), named.name, self.access, self.cached)
        if isinstance(origin, StoredCatalog):
            return origin._replace(bundles=self.bundles, jobs=self._jobs)
        return origin

    def read(self, named: Named) -> Catalog:
        return load(self.origin(named))

    def shared_or_loaded(self, named: Named, origin: Origin) -> Catalog:
        if self._shared is None:
            return load(origin)
        return self._shared.get(named) or self._shared.setdefault(named, load(origin))

    def files(self, source: PathOrUrl) -> Location:
        """The files of a catalog or a bundle, which may be in an image."""
        return stored_at(self._once(os.fspath(source)), self.access)

    def manifests(
        self,
        sources: Iterable[ObjectSource],
        resources: Resources = RESOURCES,
        prune: Prune = pruned,
        *,
        keeps_documents: bool = False,
    ) -> Manifests:
        def located(source: ObjectSource) -> Location | list[Json]:
            if isinstance(source, str | os.PathLike):
                self._once(os.fspath(source))
                return locate(source, self.access)
            each = [source] if isinstance(source, Mapping) else source
            return deepcopy([dict(one) if isinstance(one, Mapping) else one for one in each])

        with timed("reading", "the files of objects"):
            found = list(map(located, sources))
            return Manifests(found, resources, prune, keeps_documents=keeps_documents)

    def _pull(self, image: str) -> Catalog:
        return load(origin_of(f"docker://{image}", None, self.access, self.cached))

    def _once(self, source: str) -> str:
        require_stdin_once([source, *self.used & {STDIN}])
        self.used.add(source)
        return source


def require_stdin_once(sources: Iterable[object]) -> None:
    if list(sources).count(STDIN) > 1:
        raise InputError("standard input (-) can be read only once")


def load(origin: Origin, name: str = "") -> Catalog:
    place = f"{name} from {origin.place}" if name else origin.place
    with timed("reading", place):
        return origin.load(partial(reporter(), f"Reading {place}"))


def catalogs_by_version(text: str, load: Callable[[str], Catalog]) -> dict[str, str]:
    """The folders in this one, the lowest version first, or the ``catalog`` in each.

    Empty if they only hold parts of one catalog, such as the bundles of an operator's 4.1 and 4.2.
    """
    root = Path(text)
    folders = {
        version: str(path / "catalog" if (path / "catalog").is_dir() else path)
        for path in (root.glob("*/") if text else ())
        if (version := openshift_version(path.name)) and not (path / "manifests").is_dir()
    }
    if not any(p.default_channel for one in folders.values() for p in load(one).packages.values()):
        return {}
    return dict(sorted(folders.items(), key=lambda item: minor_order(item[0])))


def load_catalog(
    source: PathOrUrl | Iterable[Mapping[str, Any]],
    name: str | None = None,
    *,
    max_size: int = limits.MAX_SIZE,
    cache: bool = True,
    ca_file: PathOrUrl | None = None,
    token_file: PathOrUrl | None = None,
    bundles: BundleSources = (),
    fetch: bool = False,
    jobs: int = 1,
) -> Catalog:
    """Read a catalog from a path, ``-``, a URL, an image, ``grpc://HOST:PORT`` or parsed FBC blobs.

    An image is ``docker://NAME``, ``oci:DIR``, ``oci-archive:TAR`` or ``docker-archive:TAR``.
    ``name`` is that of its CatalogSource or ClusterCatalog. A lone catalog without a name serves
    every request. ``max_size`` bounds each document, in bytes. ``cache`` keeps what was parsed
    under ``XDG_CACHE_HOME``. ``ca_file`` holds the certificates to trust for a URL or a registry,
    and ``token_file`` a bearer token to send to a URL. A template takes its bundles from
    ``bundles``, or with ``fetch`` from their images. ``jobs`` above 1 forks so many processes to
    parse its files. Raises InputError.
    """
    if not isinstance(source, str | os.PathLike):
        return catalog_of([source] if isinstance(source, Mapping) else source, name)
    options = ReadingOptions(max_size=max_size, cache=cache, bundles=bundles, fetch=fetch)
    options |= {"ca_file": ca_file, "token_file": token_file, "jobs": jobs}
    return SourceReader(options).read(Named(name, os.fspath(source)))


def load_objects(*paths: PathOrUrl, max_size: int = limits.MAX_SIZE) -> list[dict[str, Any]]:
    """Read Kubernetes objects from files, folders, archives, URLs or ``-`` (standard input).

    Lists are unwrapped, kinds that play no part are left out, and an exact repeat is returned
    once. A copied CSV is left out too or, if its original is absent, cut down to what it shows
    of that. ``max_size`` bounds one document, in bytes. What was skipped is logged. Raises
    InputError.
    """
    found = SourceReader({"max_size": max_size}).manifests(paths, prune=dict)
    for message in warning_fields(found.warnings)["warnings"]:
        logging.getLogger("resolver").warning("warning: %s", message)
    return found.objects


def split_package(text: str, what: str = "RANGE") -> tuple[str, str]:
    package, at, versions = text.partition("@")
    if not package or (at and not versions):
        raise InputError(f"{text!r} is not PKG or PKG@{what}")
    return package, versions


def parse_range(text: str, dialect: Dialect = "catalog") -> Range:
    """Parse a version range. The result has ``contains(version)``. Raises InputError.

    ``catalog`` is the dialect of skipRange and versionRange (blang/semver), and ``request`` that
    of the version which a user asks for (Masterminds/semver).
    """
    try:
        return ranges.parse_range(text, dialect)
    except ValueError as error:
        raise InputError(f"{text!r} is not a {dialect} range: {error}") from None
