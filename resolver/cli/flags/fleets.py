"""From the arguments that name several clusters to a Cluster for each."""

from __future__ import annotations

from argparse import Namespace
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import Unpack

from resolver.api.inputs.cluster import Cluster
from resolver.api.inputs.loading import ClusterOptions, load_cluster
from resolver.api.inputs.sources import Named, require_stdin_once, split_package
from resolver.cli.flags.running import cluster_options
from resolver.common.errors import InputError, place_of
from resolver.readers.transport.locate import locate
from resolver.readers.transport.location import Access


def read_fleet(args: Namespace) -> dict[str, Cluster]:
    """A catalog that one cluster brings along serves the later ones too. New sites come last."""
    require_stdin_once(Named.parse(text).source for text in (*args.filename, *args.catalog))
    shared = cluster_options(args)
    fleet: dict[str, Cluster] = {}

    def add(name: str, load: Callable[..., Cluster], **own: Unpack[ClusterOptions]) -> None:
        if name in fleet:
            raise InputError(f"two clusters are called {name}; name a file with -f NAME=SOURCE")
        catalogs = next(reversed(fleet.values())).catalogs if fleet else args.catalog
        fleet[name] = load(catalogs=catalogs, **(shared | own))

    for name, files in _files_by_cluster(args.filename).items():
        add(name, partial(load_cluster, *files))
    for context in args.contexts or ():
        add(context, partial(load_cluster, context=context, kubeconfig=args.kubeconfig))
    if args.cluster:
        add("the current cluster", partial(load_cluster, live=True, kubeconfig=args.kubeconfig))
    for name, packages in _new_sites(args.packages).items():
        add(name, partial(load_cluster, live=False), fetch=False)
        for package, versions in packages:
            fleet[name] = fleet[name].subscribe(package, versions)
    return fleet


def _files_by_cluster(texts: Sequence[str]) -> dict[str, list[str]]:
    """A file without a name is called by its stem, or by its whole path if that is not enough."""
    given = list(map(Named.parse, texts))
    stems = [locate(source, Access()).default_name for _, source in given]
    files = defaultdict(list)
    for (name, source), stem in zip(given, stems, strict=True):
        is_unique = stem and stems.count(stem) == 1
        files[name or (stem if is_unique else _long_name(source, given))].append(source)
    return files


def _long_name(source: str, given: Sequence[Named]) -> str:
    """URLs that differ only in their secrets are numbered."""
    alike = list(dict.fromkeys(other for _, other in given if place_of(other) == place_of(source)))
    return place_of(source) + (f" ({alike.index(source) + 1})" if len(alike) > 1 else "")


def _new_sites(texts: Sequence[str]) -> dict[str, list[tuple[str, str]]]:
    """A package is installed once in a site, so each repeat of it goes to another."""
    sites, seen = defaultdict(list), Counter[str]()
    for package, versions in map(split_package, dict.fromkeys(texts)):
        seen[package] += 1
        name = "the new site" if seen[package] == 1 else f"new site {seen[package]}"
        sites[name].append((package, versions))
    return sites
