"""``opresolve why``."""

from argparse import ArgumentParser, Namespace

import resolver
from resolver.cli.commands import Command
from resolver.cli.flags import arguments


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("subject", metavar="PKG[@VERSION]", help="a package, a request or a CSV")
    arguments.cluster(parser, arguments.PAGE)
    arguments.channel(parser)


def run(args: Namespace) -> int:
    from resolver.api.inputs.sources import split_package
    from resolver.cli.flags.running import cluster_to_judge, shown, status

    (name, version), cluster = split_package(args.subject, "VERSION"), cluster_to_judge(args)
    answer = shown(args, "Resolving", lambda: resolver.why(cluster, name, version or None))
    return status(args, answer, "error")


COMMAND = Command(
    position=30,
    summary="say why a package is installed and not moving, or why a version was not chosen",
    examples=[
        "opresolve why etcd -c catalog/ -f cluster.yaml",
        "opresolve why etcd@0.9.4 -c catalog/ -f cluster.yaml",
    ],
    add_arguments=add_arguments,
    run=run,
    only_prints=True,
    fails_on="a conflict or an error that concerns the package, or nothing has that name",
)
