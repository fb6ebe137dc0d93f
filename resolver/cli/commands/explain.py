"""``opresolve explain``."""

from argparse import ArgumentParser, Namespace

import resolver
from resolver.cli.commands import Command
from resolver.cli.flags import arguments


def add_arguments(parser: ArgumentParser) -> None:
    about = "show only this package, request or CSV; if there is none, add a Subscription"
    parser.add_argument("packages", nargs="*", metavar="PKG[@RANGE]", help=about)
    arguments.cluster_with_changes(parser, (*arguments.EVERY_FORM, "imageset"))
    arguments.image_set(parser)


def run(args: Namespace) -> int:
    from resolver.api.inputs.sources import split_package
    from resolver.cli.flags.running import cluster_to_judge, shown, status

    cluster = cluster_to_judge(args, resolver.Cluster.including)
    names = [split_package(text)[0] for text in args.packages]
    result = shown(args, "Resolving", lambda: resolver.resolve(cluster, only=names), overview=False)
    return status(args, result, "error")


COMMAND = Command(
    position=20,
    summary="explain each conflict and problem with its fixes, and whatever is held back",
    examples=[
        "opresolve explain --cluster",
        "opresolve explain etcd --context prod -n operators --fail-on warning",
        "opresolve explain --cluster --apply manifests/ --apply-base main/manifests/",
        "opresolve explain -c catalog/ -f cluster.yaml",
    ],
    add_arguments=add_arguments,
    run=run,
)
