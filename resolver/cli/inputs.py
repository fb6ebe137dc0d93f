"""From arguments to catalogs, objects and options."""

from __future__ import annotations

import os
import re
from argparse import Namespace
from typing import NamedTuple, cast

from resolver.cli.overrides import Overrides
from resolver.cli.progress import progress
from resolver.errors import InputError
from resolver.fields import Json
from resolver.kinds.catalog_objects import checked
from resolver.options import Options, Settings
from resolver.readers.files import STDIN
from resolver.readers.objects import load_objects
from resolver.readers.origins import Origin
from variables.catalog import Catalog
from variables.requests import Ref

_NAMED = re.compile(r"([A-Za-z0-9][\w.-]*)=(.*)", re.DOTALL)


class Inputs(NamedTuple):
    catalogs: list[Catalog]
    objects: list[Json]
    options: Options
    invented: set[Ref]
    """The Subscriptions that exist only on this command line."""


def read(args: Namespace, need_objects: bool = True) -> Inputs:
    packages = getattr(args, "packages", [])
    if need_objects and not (packages or args.filename or args.cluster):
        extra = "a package, " if hasattr(args, "packages") else ""
        raise InputError(f"nothing to resolve: give {extra}-f FILE or --cluster")
    if args.context and not args.cluster:
        raise InputError("--context needs --cluster")
    chosen = options(args)
    origins = [origin(args, text) for text in args.catalog]
    refuse_two_stdins([*(one.source for one in origins), *args.filename])
    objects = load_objects(*args.filename, max_size=args.max_size)
    if args.cluster:
        from resolver.cluster import require_extra

        require_extra("kubernetes")
        from resolver.cluster.api import Cluster

        objects += Cluster(args.context).snapshot(
            args.namespace, Settings(chosen).global_namespaces
        )
    catalogs = checked(map(load, origins))
    overrides = Overrides(objects, args.namespace)
    for text in packages:
        overrides.subscribe(text, catalogs, Settings(chosen))
    for package, versions in args.pin:
        overrides.pin(package, versions)
    for package in args.force:
        overrides.force(package)
    return Inputs(catalogs, overrides.objects, chosen, overrides.invented)


def options(args: Namespace) -> Options:
    chosen = cast(Options, {name: getattr(args, name, None) for name in Options.__optional_keys__})
    Settings(chosen)  # refuse a bad value before the slow work of reading
    return chosen


def origin(args: Namespace, text: str) -> Origin:
    named = None if os.path.lexists(text) else _NAMED.fullmatch(text)
    name, source = named.groups() if named else (None, text)
    if named and source.startswith("~"):  # the shell expands it only at the start of a word
        source = os.path.expanduser(source)  # noqa: PTH111
    return Origin(source, name, args.max_size, not args.no_cache, args.ca_file, args.token_file)


def load(one: Origin) -> Catalog:
    with progress(f"Reading {one.name or one.place}") as report:
        return one.load(report)


def refuse_two_stdins(sources: list[str]) -> None:
    if sources.count(STDIN) > 1:
        raise InputError("standard input (-) can be read only once")
