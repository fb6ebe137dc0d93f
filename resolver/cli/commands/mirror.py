"""``opresolve mirror``."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from resolver.cli.commands import Command
from resolver.cli.inputs import arguments
from resolver.common.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("packages", nargs="*", metavar="PKG[@RANGE]", help="what a new site will install")
    about = "the objects or the snapshot of one cluster; repeatable"
    add("-f", "--filename", action="append", default=[], metavar="[NAME=]SOURCE", help=about)
    about = "read the cluster of this kubeconfig context; repeatable"
    add("--context", dest="contexts", action="append", metavar="CONTEXT", help=about)
    add("--cluster", action="store_true", help="read the cluster of the current context")
    add("--kubeconfig", action=arguments.Once, metavar="FILE", help="the kubeconfig to use")
    arguments.catalogs(parser)
    arguments.fetch(parser)
    add("--write", type=Path, metavar="DIR", help="write the pruned catalog to this new folder")
    about = "list only what this earlier mirror lacks: a catalog, or -o json; repeatable"
    add("--have", action="append", default=[], metavar="OLD", help=about)
    arguments.output(parser, (*arguments.DATA, "imageset", "images"))
    arguments.switch_channels(parser, default="none")
    arguments.resolution(parser)
    arguments.reading(parser)
    parser.set_defaults(namespace=None, all_namespaces=True)


def run(args: Namespace) -> int:
    from constraints import Deadline, Timeout
    from resolver.api.mirror import content
    from resolver.api.mirror.result import mirror_result
    from resolver.cli.inputs import sources
    from resolver.cli.inputs.earlier_mirrors import ExistingMirror
    from resolver.cli.inputs.fleets import Fleet
    from resolver.common.phrases import escape_controls
    from resolver.common.progress import activity
    from resolver.render import data
    from resolver.render.mirrors import show_mirror

    if not (args.packages or args.filename or args.contexts or args.cluster):
        raise InputError("nothing to mirror: give a package, -f SOURCE or --context")
    if args.have and args.output == "imageset":
        raise InputError("--have cannot narrow an imageSet, which has to describe the whole mirror")
    if args.write:
        content.require_free(args.write)
    sources.options(args)
    had, fleet = ExistingMirror.read(args.have, sources.access(args)), Fleet(args)
    with activity("Minimising"):
        mirror = mirror_result(fleet.contexts, Deadline(args.timeout))
        names = sorted({package.catalog for package in mirror.packages})
        names = names if args.write or args.output == "images" else []
        blobs = {name: content.blobs_for(mirror, name, fleet.location_of(name)) for name in names}
    if args.write and blobs:
        given = {c.name for context in fleet.contexts.values() for c in context.catalogs.all}
        content.write(args.write, blobs if len(given) > 1 else {"": blobs[names[0]]})
    if args.output == "images":
        images = content.images_in(blob for some in blobs.values() for blob in some) - had.images
        sys.stdout.writelines(f"{escape_controls(image)}\n" for image in sorted(images))
    elif args.output == "imageset":
        data.print_yaml(mirror.image_set)
    elif args.output:
        data.print_data(had.lacking(mirror), args.output)
    else:
        show_mirror(mirror, had.lacking(mirror).bundles if args.have else None, fleet.contexts)
    if args.output in ("images", "imageset"):
        data.print_warnings(f"left out: {c.message.splitlines()[0]}" for c in mirror.conflicts)
    if args.output not in arguments.DATA:
        data.print_warnings(mirror.warnings)
    if args.write:
        done = f"Wrote the catalog to {args.write}." if blobs else "There is nothing to write."
        print(escape_controls(done), file=sys.stderr)
    if not (mirror.resolved or mirror.conflicts):
        raise Timeout("the time ran out before every cluster was planned; raise --timeout")
    return int(not mirror.resolved)


COMMAND = Command(
    position=47,
    summary="find the fewest bundles that keep a fleet installable and upgradable",
    examples=[
        "opresolve mirror -c catalog/ -f east=east.snapshot -f west=west.snapshot",
        "opresolve mirror etcd -c docker://example.com/index:v4.19 -o imageset",
        "opresolve mirror --context east --context west --write mirror/",
    ],
    add_arguments=add_arguments,
    run=run,
)
