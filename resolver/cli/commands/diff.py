"""``opresolve diff``."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from functools import partial

import resolver
from resolver.cli.commands import Audience, Command
from resolver.cli.flags import arguments


def add_arguments(parser: ArgumentParser) -> None:
    about = "a catalog; NAME is that of its CatalogSource or ClusterCatalog, for -f and --cluster"
    parser.add_argument("old", metavar="[NAME=]OLD", help=about)
    parser.add_argument("new", metavar="NEW", help="the catalog that is to take its place")
    arguments.inputs(parser)
    arguments.plans(parser)
    arguments.judging(parser)
    arguments.output(parser, arguments.PAGE)


def run(args: Namespace) -> int:
    from resolver.api.diff import two_catalogs
    from resolver.api.inputs.sources import Named, SourceReader, require_stdin_once
    from resolver.cli.flags.running import (
        has_objects,
        options,
        read_cluster,
        reading,
        shown,
        status,
    )

    texts = (args.old, args.new, *args.filename, *args.catalog)
    require_stdin_once(Named.parse(text).source for text in texts)
    old, new = two_catalogs(args.old, args.new, SourceReader(reading(args), args.timeout))
    if not has_objects(args):
        compare = partial(resolver.diff, old, new, **options(args))
    elif args.catalog and not old.named:
        raise resolver.InputError("beside -c, say which catalog changes: NAME=OLD")
    else:
        others = [text for text in args.catalog if Named.parse(text).name != old.name]
        compare = partial(resolver.diff, old, new, read_cluster(args, [old, *others]))
    return status(args, shown(args, "Resolving", compare))


COMMAND = Command(
    audience=Audience.AUTHOR,
    position=55,
    summary="say what a new catalog changes, or what one cluster would notice of that",
    examples=[
        "opresolve diff released/ catalog/",
        "opresolve diff community=released/ catalog/ --cluster",
    ],
    add_arguments=add_arguments,
    run=run,
    common_flags="--cluster -f -o",
    fails_on="the cluster gets a new conflict or error, or is stranded",
)
