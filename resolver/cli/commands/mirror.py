"""``opresolve mirror``."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path

import resolver
from resolver.cli.commands import Command
from resolver.cli.flags import arguments
from resolver.common.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("packages", nargs="*", metavar="PKG[@RANGE]", help="what a new site will install")
    about = "keep what an upgrade to this minor of OpenShift needs; {version} in -c stands for each"
    add("--to", metavar="VERSION", help=about)
    add("--write", type=Path, metavar="DIR", help="write the pruned catalog to this new folder")
    about = "list only what this earlier mirror lacks: a catalog, or -o json; repeatable"
    add("--have", action="append", default=[], metavar="SOURCE", help=about)
    arguments.fleet(parser)
    arguments.plans(parser, switches_to="none; with --to, any")
    arguments.judging(parser)
    arguments.output(parser, (*arguments.EVERY_FORM, "imageset", "images"))


def run(args: Namespace) -> int:
    from constraints import Timeout
    from resolver.cli.flags.fleets import read_fleet
    from resolver.cli.flags.running import shown, status
    from resolver.common.phrases import escape_controls

    clusters = args.filename, args.folders, args.contexts, args.cluster, args.kubeconfig
    if not (args.packages or any(clusters)):
        raise InputError("nothing to mirror: give a package, -f SOURCE, --fleet DIR or --context")
    if args.have and args.output == "imageset":
        raise InputError("--have cannot narrow an imageSet, which has to describe the whole mirror")
    work = partial(
        resolver.mirror,
        to=args.to,
        have=args.have,
        images=args.output == "images",
        write=args.write,
    )
    mirror = shown(args, "Minimising", lambda: work(read_fleet(args)))
    if args.write:
        done = (
            f"Wrote the catalog to {args.write}."
            if mirror.packages
            else "There is nothing to write."
        )
        print(escape_controls(done), file=sys.stderr)
    if not (mirror.resolved or mirror.conflicts):
        raise Timeout("the time ran out before every cluster was planned; raise --timeout")
    return status(args, mirror)


COMMAND = Command(
    position=47,
    summary="find the fewest bundles that keep a fleet installable and upgradable",
    examples=[
        "opresolve mirror -c catalog/ -f east=east.snapshot -f west=west.snapshot",
        "opresolve mirror etcd -c docker://example.com/index:v4.19 -o imageset",
        "opresolve mirror --to 4.18 --fleet snapshots/ -c 'main=catalogs/v{version}' -o imageset",
        "opresolve mirror --context east --context west --write mirror/",
    ],
    add_arguments=add_arguments,
    run=run,
    common_flags="--cluster -f --fleet -c -o",
    fails_on="a conflict, or an image that oc-mirror cannot copy",
)
