"""``opresolve platform``."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator
from functools import partial

import resolver
from resolver.cli.commands import Command
from resolver.cli.flags import arguments
from resolver.common.errors import without_secrets


def add_arguments(parser: ArgumentParser) -> None:
    about = "the minor version of OpenShift to get to; {version} in -c stands for each on the way"
    parser.add_argument("--to", required=True, metavar="VERSION", help=about)
    arguments.cluster(parser, arguments.EVERY_FORM)
    arguments.switch_channels(parser, default="any")


def run(args: Namespace) -> int:
    from resolver.cli.flags.running import cluster_to_judge, shown, status

    cluster = cluster_to_judge(args)
    try:
        work = partial(resolver.plan_platform, cluster, to=args.to)
        plan = shown(args, "Planning", work, upgrade_flags=list(_for_the_same_plan(args)))
    except resolver.InputError:  # the blockers are known without the later catalogs
        if not args.output and (known := resolver.blockers(cluster, args.to)):
            from resolver.render.page import Page
            from resolver.render.runbook import blockers
            from resolver.render.terminal import Terminal

            Terminal().print(Page([blockers(known, f"to OpenShift {args.to}")], ""))
        raise
    return status(args, plan)


def _for_the_same_plan(args: Namespace) -> Iterator[str]:
    """The flags that ``upgrade`` needs too. The cluster itself tells its versions."""
    given: dict[str, Iterable[str | None]] = {
        "-c": [without_secrets(source) for source in args.catalog],
        "-n": [] if args.all_namespaces else [args.namespace],
        "--policy": map(without_secrets, args.policy or ()),
        "--image-set": [args.image_set and without_secrets(args.image_set)],
        "--pin": map("=".join, args.pin),
        "--switch-channels": [args.switch_channels and ",".join(args.switch_channels)],
        "--successors": [args.successors],
        "--global-namespace": args.global_namespace or (),
        "--ca-file": [args.ca_file],
        "--token-file": [args.token_file],
    }
    yield from (word for flag, values in given.items() for v in values if v for word in (flag, v))
    yield from ["--switch-channels="] if args.switch_channels == [] else ()


COMMAND = Command(
    position=45,
    summary="plan an upgrade of OpenShift: what blocks it, and what to move first",
    examples=[
        "opresolve platform --to 4.18 --cluster",
        "opresolve platform --to 4.18 -c 'catalogs/v{version}' -f cluster.yaml -o markdown",
    ],
    add_arguments=add_arguments,
    run=run,
    common_flags="--cluster -f -c -o",
    fails_on="there is no way to that version",
)
