"""``opresolve migrate``."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

import resolver
from resolver.cli.commands import Command
from resolver.cli.flags import arguments


def add_arguments(parser: ArgumentParser) -> None:
    about = "look only at these packages"
    parser.add_argument("packages", nargs="*", metavar="GLOB", help=about)
    arguments.fleet(parser)
    arguments.judging(parser, "verdicts")
    arguments.output(parser, (*arguments.EVERY_FORM, "manifests"))


def run(args: Namespace) -> int:
    from resolver.cli.flags.fleets import fleet_to_load
    from resolver.cli.flags.running import jobs, shown, status
    from resolver.common.migrations import require_one_cluster

    def work() -> resolver.Migration:
        fleet = fleet_to_load(args)
        if args.output == "manifests":
            require_one_cluster(fleet)
        return resolver.migration(
            fleet,
            packages=args.packages,
            jobs=jobs(args),
            now=args.now,
            timeout=args.timeout,
            ignore=args.ignore,
        )

    return status(args, shown(args, "Reading", work, overview=not args.packages))


COMMAND = Command(
    position=48,
    summary="say which operators can move from OLM v0 to OLM v1, and how",
    examples=[
        "opresolve migrate --cluster --fetch",
        "opresolve migrate --fleet snapshots/ --bundles operators/",
        "opresolve migrate etcd --cluster --fetch -o markdown > runbook.md",
        "opresolve migrate etcd --cluster --v1-features DeploymentConfig -o manifests",
    ],
    add_arguments=add_arguments,
    run=run,
    common_flags="--cluster -f --fleet --fetch --bundles -o",
    fails_on="an operator is blocked or unchecked, or a cluster cannot be read or times out",
    times_out=False,
)
