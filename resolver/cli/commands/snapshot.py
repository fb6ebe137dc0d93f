"""``opresolve snapshot``."""

import sys
from argparse import ArgumentParser, Namespace

from resolver.cli.commands import Command
from resolver.cli.inputs import arguments


def add_arguments(parser: ArgumentParser) -> None:
    about = "where to save it, or - for standard output; it is gzipped unless FILE ends in .json"
    parser.add_argument("--write", required=True, metavar="FILE", help=about)
    arguments.inputs(parser)


def run(args: Namespace) -> int:
    from resolver.api.inputs import snapshots
    from resolver.cli.inputs.reading import Inputs, require_objects
    from resolver.cli.inputs.sources import name_and_source
    from resolver.common.phrases import count, escape_controls
    from resolver.common.warnings import SourceNotSupplied
    from resolver.explain.conflicts.warnings import worded
    from resolver.render.data import print_warnings

    require_objects(args)
    catalog_files = (name_and_source(text)[1] for text in args.catalog)
    settings = filter(None, (args.token_file, args.ca_file))
    snapshots.require_replaceable(args.write, [*args.filename, *catalog_files, *settings])
    inputs = Inputs(args)
    inputs.fetch_catalogs()
    context = inputs.context()
    size = snapshots.write(args.write, context, inputs.objects, inputs.namespace)
    missed = (SourceNotSupplied(ref, miss) for ref, miss in context.invocation.misses.items())
    print_warnings(worded([*context.invocation.warnings, *missed]))
    catalogs = count(len(context.catalogs.all), "catalog")
    print(
        escape_controls(
            f"Saved the objects and {catalogs} in {args.write} ({size // 1000 + 1} kB)."
        ),
        file=sys.stderr,
    )
    return 0


COMMAND = Command(
    position=65,
    summary="save the objects, catalogs and versions of a cluster, for -f to read anywhere",
    examples=[
        "opresolve snapshot --cluster --write prod.snapshot",
        "opresolve explain -f prod.snapshot",
    ],
    add_arguments=add_arguments,
    run=run,
)
