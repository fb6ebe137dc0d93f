"""From arguments to catalogs, objects and options."""

from __future__ import annotations

import os
import re
from argparse import Namespace
from collections.abc import Sequence
from typing import NamedTuple, cast

from resolver.api.load_objects import load_objects
from resolver.cli.inputs.extras import require_extra
from resolver.cli.inputs.overrides import Overrides
from resolver.formats.catalogs import StoredCatalog
from resolver.input.errors import InputError
from resolver.input.fields import Json
from resolver.input.options import Options, Settings
from resolver.kinds.registry import RESOURCES
from resolver.kube.catalog_objects import checked
from resolver.locations.locate import STDIN, locate
from resolver.locations.location import Access
from resolver.render.progress import progress
from variables.model.catalog import Catalog
from variables.model.refs import Ref

_NAMED = re.compile(r"([A-Za-z0-9][\w.-]*)=(.*)", re.DOTALL)


class Inputs(NamedTuple):
    catalogs: list[Catalog]
    objects: list[Json]
    options: Options
    invented: set[Ref]
    """The Subscriptions that exist only on this command line."""


def read_inputs(args: Namespace, packages: Sequence[str] | None = None) -> Inputs:
    """``packages`` are to be subscribed to. A command that takes them needs them or objects."""
    if packages == [] and not (args.filename or args.cluster):
        raise InputError("nothing to resolve: give a package, -f FILE or --cluster")
    if args.context and not args.cluster:
        raise InputError("--context needs --cluster")
    chosen = options(args)
    stored = stored_catalogs(args, args.catalog, other_sources=args.filename)
    objects = load_objects(*args.filename, max_size=args.max_size)
    if args.cluster:
        require_extra("kubernetes")
        from resolver.kube.client import Cluster

        cluster = Cluster(args.context, RESOURCES)
        objects += cluster.snapshot(args.namespace, Settings(chosen).global_namespaces)
    catalogs = checked(map(load, stored))
    overrides = Overrides(objects, args.namespace)
    for text in packages or ():
        overrides.subscribe(text, catalogs, chosen)
    for package, versions in args.pin:
        overrides.pin(package, versions)
    for package in args.force:
        overrides.force(package)
    return Inputs(catalogs, overrides.objects, chosen, overrides.invented)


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
