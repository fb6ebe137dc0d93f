"""``opresolve plan``."""

from argparse import ArgumentParser, Namespace

import resolver
from resolver.cli.commands import Command
from resolver.cli.flags import arguments


def add_arguments(parser: ArgumentParser) -> None:
    arguments.new_packages(parser)
    arguments.gate(parser, (*arguments.EVERY_FORM, "lock"))
    arguments.plans(parser)


def run(args: Namespace) -> int:
    from resolver.cli.flags.running import cluster_to_judge, status
    from resolver.cli.flags.summaries import shown_with_summary

    cluster = cluster_to_judge(args, resolver.Cluster.subscribe)
    if args.output == "lock":
        cluster = cluster.unlocked()
    return status(args, shown_with_summary(args, "Planning", lambda: resolver.plan(cluster)))


COMMAND = Command(
    position=40,
    summary="find the fewest safe steps to the best state, or to a pinned version",
    examples=[
        "opresolve plan -c catalog/ -f cluster.yaml",
        "opresolve plan -c catalog/ -f cluster.yaml --pin etcd=0.9.4",
        "opresolve plan --cluster --switch-channels 'stable*'",
        "opresolve plan --cluster --policy targets.yaml --least -o lock > lock.yaml",
    ],
    add_arguments=add_arguments,
    run=run,
    only_prints=True,
    common_flags="--cluster -f -c -n --pin -o",
    fails_on="a conflict (with --apply, what is new or worse)",
)
