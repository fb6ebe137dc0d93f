"""``opresolve explain``."""

from argparse import ArgumentParser, Namespace
from functools import partial

import resolver
from resolver.cli.commands import Command
from resolver.cli.flags import arguments


def add_arguments(parser: ArgumentParser) -> None:
    about = "show only this package, request or CSV; if there is none, add a Subscription"
    parser.add_argument("packages", nargs="*", metavar="PKG[@RANGE]", help=about)
    arguments.gate(parser)


def run(args: Namespace) -> int:
    from resolver.api.inputs.sources import split_package
    from resolver.cli.flags.running import cluster_to_judge, status
    from resolver.cli.flags.summaries import shown_with_summary

    cluster = cluster_to_judge(args, resolver.Cluster.including)
    names = [split_package(text)[0] for text in args.packages]
    work = partial(resolver.resolve, cluster, only=names)
    return status(args, shown_with_summary(args, "Resolving", work, overview=False), "error")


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
    only_prints=True,
    common_flags="--cluster -f -c -n --apply -o",
    fails_on="a conflict or an error (with --apply, what is new or worse)",
)
