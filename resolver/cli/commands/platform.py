"""``opresolve platform``."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

import resolver
from resolver.cli.commands import Command
from resolver.cli.flags import arguments


def add_arguments(parser: ArgumentParser) -> None:
    about = "the minor version of OpenShift to get to; {version} in -c stands for each on the way"
    parser.add_argument("--to", required=True, metavar="VERSION", help=about)
    arguments.cluster(parser, arguments.EVERY_FORM)
    arguments.judging(parser)
    arguments.switch_channels(parser, default="any")


def run(args: Namespace) -> int:
    from resolver.cli.flags.running import cluster_to_judge, shown, status

    cluster = cluster_to_judge(args)
    try:
        plan = shown(args, "Planning", lambda: resolver.plan_platform(cluster, to=args.to))
    except resolver.InputError:  # the blockers are known without the later catalogs
        if not args.output and (known := resolver.blockers(cluster, args.to)):
            from resolver.render.page import Page
            from resolver.render.runbook import blockers
            from resolver.render.terminal import Terminal

            Terminal().print(Page([blockers(known, f"to OpenShift {args.to}")], ""))
        raise
    return status(args, plan)


COMMAND = Command(
    position=45,
    summary="plan an upgrade of OpenShift: what blocks it, and what to move first",
    examples=[
        "opresolve platform --to 4.18 --cluster",
        "opresolve platform --to 4.18 -c 'catalogs/v{version}' -f cluster.yaml -o markdown",
    ],
    add_arguments=add_arguments,
    run=run,
)
