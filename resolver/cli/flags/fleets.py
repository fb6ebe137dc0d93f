"""From the arguments that name several clusters to a Cluster for each."""

from __future__ import annotations

import os
from argparse import Namespace
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterator, Sequence
from concurrent.futures import Future
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from resolver.api.inputs.cluster import Cluster
from resolver.api.inputs.loading import ClusterOptions, load_cluster
from resolver.api.inputs.sources import (
    CatalogSources,
    Named,
    SourceReader,
    require_stdin_once,
    split_package,
)
from resolver.cli.flags.running import cluster_options, reading
from resolver.common.errors import InputError, place_of
from resolver.common.phrases import join_names
from resolver.kube.client.connection import require_extra
from resolver.kube.objects.catalog_objects import checked
from resolver.readers.transport.locate import STDIN, locate
from resolver.readers.transport.location import Access
from variables.model.catalog import Catalog
from variables.sources.platform import minor_order

if TYPE_CHECKING:
    from resolver.api.fleet.workers import ClusterSource

_NO_CLUSTERS = (".*", "*.md", "*.html", "readme*", "license*", "thumbs.db", "__macosx", "*~")
"""What else lies in a folder of clusters."""


class _Given(NamedTuple):
    """One cluster that the arguments name."""

    files: Sequence[str] = ()
    context: str | None = None

    def load(self, args: Namespace, catalogs: CatalogSources, options: ClusterOptions) -> Cluster:
        return load_cluster(
            *self.files,
            catalogs=catalogs,
            context=self.context,
            kubeconfig=None if self.files else args.kubeconfig,
            live=not self.files,
            namespace=None if args.all_namespaces else args.namespace,
            **options,
        )


def read_fleet(args: Namespace) -> dict[str, Cluster]:
    """A catalog that one cluster brings along serves the later ones of its version too.

    A new site comes last. It has the version of ``--to``, or else the catalogs of the highest.
    """
    options, fleet = cluster_options(args), dict[str, Cluster]()
    options["shared"], options["bundles"] = {}, SourceReader(reading(args)).bundles
    options["lender"] = lambda cluster: _lent_to(cluster, list(fleet.values()))
    for name, given in _clusters(args).items():
        fleet[name] = given.load(args, args.catalog, options)
    is_versioned = any(Named.parse(source).is_versioned for source in args.catalog)
    highest = max((one.minor for one in fleet.values()), key=minor_order, default="")
    options["fetch"] = False
    if version := args.openshift_version or args.to or (highest if is_versioned else ""):
        options["openshift_version"] = version
    options["lender"] = lambda _: [
        c for o in fleet.values() if o.minor == highest for c in o.catalogs
    ]
    for name, packages in _new_sites(args.packages).items():
        _require_new(name, fleet)
        site = load_cluster(catalogs=args.catalog, live=False, **options)
        for package, versions in packages:
            site = site.subscribe(package, versions)
        fleet[name] = site
    return fleet


def _lent_to(cluster: Cluster, earlier: Sequence[Cluster]) -> Iterator[Catalog]:
    """The catalogs of the same version of OpenShift, or of the same image."""
    images = cluster.images
    for other in earlier:
        is_alike = not cluster.minor or other.minor in ("", cluster.minor)
        same = {name for name, _ in images.items() & other.images.items()}
        yield from (catalog for catalog in other.catalogs if is_alike or catalog.name in same)


def fleet_to_load(args: Namespace) -> dict[str, ClusterSource]:
    """Each cluster has the catalogs of ``-c``, which are read once, and otherwise its own."""
    from resolver.api.fleet.workers import OnDisk

    if not (clusters := _clusters(args)):
        raise InputError("there is no cluster: give -f SOURCE, --fleet DIR, --context or --cluster")
    options, reader = cluster_options(args), SourceReader(reading(args), args.timeout)
    options["shared"], options["bundles"] = {}, reader.bundles
    sources = list(map(Named.parse, args.catalog))
    fixed = checked(reader.read(one) for one in sources if not one.is_versioned)
    catalogs: list[Catalog | Named] = [*fixed, *(one for one in sources if one.is_versioned)]
    fleet: dict[str, ClusterSource] = {}
    for name, given in clusters.items():
        fleet[name] = load = partial(given.load, args, catalogs, options)
        if STDIN in given.files:  # no other process can read it
            fleet[name] = OnDisk(_settled(load))
        elif given.files and all(map(_is_on_disk, given.files)) and not args.fetch:
            fleet[name] = OnDisk(load)
    return fleet


def _settled(load: Callable[[], Cluster]) -> Callable[[], Cluster]:
    outcome: Future[Cluster] = Future()
    try:
        outcome.set_result(load())
    except InputError as error:
        outcome.set_exception(error)
    return outcome.result


def _is_on_disk(source: str) -> bool:
    return os.path.isfile(source) or os.path.isdir(source)  # noqa: PTH112, PTH113


def _clusters(args: Namespace) -> dict[str, _Given]:
    given = list(map(Named.parse, args.filename))
    require_stdin_once(one.source for one in (*given, *map(Named.parse, args.catalog)))
    given += (Named(None, path) for folder in args.folders for path in _entries_of(folder))
    found = {name: _Given(files) for name, files in _files_by_cluster(given).items()}
    contexts: list[str | None] = [one for glob in args.contexts for one in _contexts(glob, args)]
    if args.cluster or (args.kubeconfig and not (found or contexts)):
        require_extra("kubernetes")
        from resolver.kube.client.api_server import current_context

        contexts.append(current_context(args.kubeconfig))
    for context in dict.fromkeys(contexts):
        _require_new(name := context or "the current cluster", found)
        found[name] = _Given(context=context)
    return found


def _require_new(name: str, fleet: Container[str]) -> None:
    if name in fleet:
        raise InputError(f"two clusters are called {name}; name a file with -f NAME=SOURCE")


def _entries_of(folder: str) -> list[str]:
    try:
        paths = sorted(Path(folder or "\0").iterdir())
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or "the path is empty"
        raise InputError(f"--fleet {place_of(folder)}: {cause.lower()}") from None
    paths = [p for p in paths if not any(fnmatchcase(p.name.lower(), g) for g in _NO_CLUSTERS)]
    if not paths:
        raise InputError(f"--fleet {folder}: there is no cluster in it")
    return [os.path.join(folder, path.name) for path in paths]  # noqa: PTH118


def _contexts(glob: str, args: Namespace) -> list[str]:
    """A name that is no glob stands for itself, so that a missing context costs only its rows."""
    if set(glob).isdisjoint("*?["):
        return [glob]
    require_extra("kubernetes")
    from resolver.kube.client.api_server import context_names

    known = context_names(args.kubeconfig)
    if found := [glob] if glob in known else [n for n in sorted(known) if fnmatchcase(n, glob)]:
        return found
    raise InputError(
        f"--context {glob}: no context matches; there are {join_names(known) or 'none'}"
    )


def _files_by_cluster(given: Sequence[Named]) -> dict[str, list[str]]:
    """A file without a name is called by its stem, or by its whole path if that is not enough."""
    stems = [locate(source, Access()).default_name for _, source in given]
    tally, files = Counter(stems), defaultdict(list)
    for (name, source), stem in zip(given, stems, strict=True):
        is_unique = stem and tally[stem] == 1
        files[name or (stem if is_unique else _long_name(source, given))].append(source)
    return files


def _long_name(source: str, given: Sequence[Named]) -> str:
    """URLs that differ only in their secrets are numbered."""
    if (place := place_of(source)) == source and "://" not in source:
        return source.encode(errors="replace").decode()
    alike = list(dict.fromkeys(other for _, other in given if place_of(other) == place))
    return place + (f" ({alike.index(source) + 1})" if len(alike) > 1 else "")


def _new_sites(texts: Sequence[str]) -> dict[str, list[tuple[str, str]]]:
    """A package is installed once in a site, so each repeat of it goes to another."""
    sites, seen = defaultdict(list), Counter[str]()
    for package, versions in map(split_package, dict.fromkeys(texts)):
        seen[package] += 1
        name = "the new site" if seen[package] == 1 else f"new site {seen[package]}"
        sites[name].append((package, versions))
    return sites
