"""``opresolve graph``."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from functools import partial

import resolver
from resolver.cli.commands import Audience, Command
from resolver.cli.flags import arguments


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("subject", metavar="PKG", help="the package to draw")
    about = "draw only this channel; repeatable"
    add("--channel", action="append", default=[], metavar="NAME", help=about)
    add("--all", action="store_true", help="draw every release of a long channel")
    arguments.cluster(parser, (*arguments.PAGE, "mermaid", "dot"))
    arguments.least(parser)


def run(args: Namespace) -> int:
    from resolver.cli.flags.running import overridden, read_cluster, shown, status

    cluster = overridden(args, read_cluster(args))
    draw = partial(resolver.graph, channels=args.channel, condensed=not args.all)
    return status(args, shown(args, "Planning", lambda: draw(cluster, args.subject)))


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
    common_flags="--cluster -f -c -o",
)
