"""``opresolve resolve``."""

from argparse import ArgumentParser, Namespace

import resolver
from resolver.cli.commands import Command
from resolver.cli.flags import arguments


def add_arguments(parser: ArgumentParser) -> None:
    arguments.new_packages(parser)
    arguments.gate(parser)


def run(args: Namespace) -> int:
    from resolver.cli.flags.running import cluster_to_judge, status
    from resolver.cli.flags.summaries import shown_with_summary

    cluster = cluster_to_judge(args, resolver.Cluster.subscribe)
    return status(args, shown_with_summary(args, "Resolving", lambda: resolver.resolve(cluster)))


COMMAND = Command(
    position=10,
    summary="decide the next safe step",
    examples=[
        "opresolve resolve etcd -c catalog/",
        "opresolve resolve 'etcd@>=0.9' -c community=catalog.jsonl.gz -o json",
        "opresolve resolve --cluster --apply manifests/ -o markdown",
        "kubectl get subscriptions.operators.coreos.com,csv,operatorconditions -A -o yaml |\n"
        "    opresolve resolve -c catalog/ -f -",
    ],
    add_arguments=add_arguments,
    run=run,
    only_prints=True,
    fails_on="a conflict (with --apply, what is new or worse)",
)
