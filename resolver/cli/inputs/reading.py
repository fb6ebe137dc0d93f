"""From arguments to catalogs, objects and options."""

from __future__ import annotations

import os
import re
from argparse import Namespace
from collections.abc import Sequence
from typing import cast

from resolver.cli.inputs.extras import require_extra
from resolver.cli.inputs.overrides import Overrides
from resolver.formats.catalogs import StoredCatalog
from resolver.input.errors import InputError
from resolver.input.fields import Json
from resolver.input.options import Options, Settings
from resolver.kinds.context import Context, Invocation
from resolver.kinds.registry import KINDS, RESOURCES, needed_for
from resolver.kube.catalog_objects import checked
from resolver.kube.connection import Connection
from resolver.kube.manifests import Manifests
from resolver.locations.locate import STDIN, locate
from resolver.locations.location import Access
from resolver.render.progress import progress
from resolver.results.warnings import NotPermitted
from variables.model.catalog import Catalog

_NAMED = re.compile(r"([A-Za-z0-9][\w.-]*)=(.*)", re.DOTALL)


def read_context(
    args: Namespace, subscribe: Sequence[str] | None = None, look_at: Sequence[str] | None = None
) -> Context:
    """``subscribe`` and ``look_at`` are PKG[@RANGE]. A command that takes them needs some input."""
    args.cluster = args.cluster or bool(connection(args).flags)
    if [] in (subscribe, look_at) and not (args.filename or args.cluster):
        raise InputError("nothing to resolve: give a package, -f FILE or --cluster")
    chosen = options(args)
    chosen["complete"] = args.complete or args.cluster
    stored = stored_catalogs(args, args.catalog, other_sources=args.filename)
    files = Manifests((locate(path, Access(args.max_size)) for path in args.filename), RESOURCES)
    objects, warnings = files.objects, files.warnings
    if args.cluster:
        live, forbidden = _live_objects(args, chosen)
        objects += live
        warnings += [NotPermitted(forbidden)] if forbidden else []
    overrides = Overrides(checked(map(load, stored)), objects, chosen, args.namespace)
    if args.filename or args.cluster:
        warnings += overrides.unknown_namespace()
    for text in subscribe or ():
        overrides.subscribe(text)
    for text in look_at or ():
        overrides.look_at(text)
    for package, versions in args.pin:
        overrides.pin(package, versions)
    for package in args.force:
        overrides.force(package)
    flags = connection(args).flags
    return overrides.context(Invocation(flags, ignored=files.ignored, warnings=warnings))


def require_objects(args: Namespace) -> None:
    if not (args.filename or args.cluster or connection(args).flags):
        raise InputError("nothing to resolve: give -f FILE or --cluster")


def connection(args: Namespace) -> Connection:
    return Connection(args.kubeconfig, args.context)


def _live_objects(args: Namespace, chosen: Options) -> tuple[list[Json], list[str]]:
    require_extra("kubernetes")
    from resolver.kube.client import Cluster
    from resolver.kube.live import Listing

    cluster = Cluster(connection(args), RESOURCES)
    listing = Listing(cluster, list(RESOURCES.values()), needed_for(KINDS.values()))
    if not args.namespace:
        return listing.everywhere(), listing.forbidden
    return listing.within(args.namespace, Settings(chosen).global_namespaces), listing.forbidden


def options(args: Namespace) -> Options:
    chosen = cast(Options, {name: getattr(args, name, None) for name in Options.__optional_keys__})
    Settings(chosen)  # refuse a bad value before the slow work of reading
    return chosen


def stored_catalogs(
    args: Namespace, texts: Sequence[str], other_sources: Sequence[str] = ()
) -> list[StoredCatalog]:
    """Each text is ``[NAME=]SOURCE``."""
    named = list(map(_name_and_source, texts))
    if [*(source for _, source in named), *other_sources].count(STDIN) > 1:
        raise InputError("standard input (-) can be read only once")
    access = Access(args.max_size, args.ca_file, args.token_file)
    return [
        StoredCatalog(locate(source, access), name, not args.no_cache) for name, source in named
    ]


def load(stored: StoredCatalog) -> Catalog:
    with progress(f"Reading {stored.name or stored.location.place}") as report:
        return stored.load(report)


def _name_and_source(text: str) -> tuple[str | None, str]:
    named = None if os.path.lexists(text) else _NAMED.fullmatch(text)
    if not named:
        return None, text
    # The shell expands a tilde only at the start of a word.
    return named[1], os.path.expanduser(named[2])  # noqa: PTH111
