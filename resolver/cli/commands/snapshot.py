"""``opresolve snapshot``."""

import sys
from argparse import ArgumentParser, Namespace

import resolver
from resolver.cli.commands import Command
from resolver.cli.flags import arguments


def add_arguments(parser: ArgumentParser) -> None:
    about = "where to save it, or - for standard output; it is gzipped unless FILE ends in .json"
    parser.add_argument("--write", required=True, metavar="FILE", help=about)
    arguments.inputs(parser)
    arguments.judging(parser)
    arguments.output(parser, arguments.DATA)


def run(args: Namespace) -> int:
    from resolver.cli.flags.running import has_objects, read_cluster, status
    from resolver.common.phrases import count, escape_controls
    from resolver.render.output import print_result, print_warnings

    if not has_objects(args):
        raise resolver.InputError("nothing to save: give -f FILE or --cluster")
    if args.output and args.write == "-":
        raise resolver.InputError("-o and --write - would both print; give --write a file")
    saved = resolver.snapshot(read_cluster(args), args.write)
    if args.output:
        print_result(saved, args.output)
    else:
        print_warnings(saved.warnings)
    what = f"the objects and {count(len(saved.catalogs), 'catalog')}"
    text = f"Saved {what} in {args.write} ({saved.size // 1000 + 1} kB)."
    print(escape_controls(text), file=sys.stderr)
    return status(args, saved)


COMMAND = Command(
    position=65,
    summary="save the objects, catalogs and versions of a cluster, for -f to read anywhere",
    examples=[
        "opresolve snapshot --cluster --write prod.snapshot",
        "opresolve explain -f prod.snapshot",
    ],
    add_arguments=add_arguments,
    run=run,
    common_flags="--cluster --context -n",
)
