"""``opresolve graph``."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from functools import partial

import resolver
from resolver.cli.commands import Audience, Command
from resolver.cli.flags import arguments


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("subject", metavar="PKG")
    add("--channel", action="append", default=[], help="draw only this channel; repeatable")
    add("--all", action="store_true", help="draw every release of a long channel")
    arguments.cluster(parser, outputs=("mermaid", "dot"))


def run(args: Namespace) -> int:
    from resolver.cli.flags.running import overridden, read_cluster, shown

    cluster = overridden(args, read_cluster(args))
    draw = partial(resolver.graph, channels=args.channel, condensed=not args.all)
    shown(args, "Planning", lambda: draw(cluster, args.subject))
    return 0


COMMAND = Command(
    audience=Audience.AUTHOR,
    position=60,
    summary="draw a package's channels and upgrade edges",
    examples=[
        "opresolve graph etcd -c catalog/ -f cluster.yaml",
        "opresolve graph etcd -c catalog/ -o dot | dot -Tsvg > etcd.svg",
    ],
    add_arguments=add_arguments,
    run=run,
)
