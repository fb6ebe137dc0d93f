"""``opresolve approvals``."""

from argparse import ArgumentParser, Namespace

import resolver
from resolver.cli.commands import Command
from resolver.cli.flags import arguments


def add_arguments(parser: ArgumentParser) -> None:
    arguments.cluster(parser, arguments.EVERY_FORM)
    arguments.channel(parser)


def run(args: Namespace) -> int:
    from resolver.cli.flags.running import cluster_to_judge, shown, status

    cluster = cluster_to_judge(args)
    return status(args, shown(args, "Resolving", lambda: resolver.approvals(cluster)))


COMMAND = Command(
    position=25,
    summary="say whether each InstallPlan that waits is safe to approve",
    examples=["opresolve approvals --cluster"],
    add_arguments=add_arguments,
    run=run,
    only_prints=True,
    common_flags="--cluster -f -c -n --fail-on -o",
)
