"""``opresolve controller``."""

from __future__ import annotations

import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from typing import TYPE_CHECKING

from resolver.cli.commands import Audience, Command
from resolver.cli.flags import arguments
from resolver.common.errors import InputError
from resolver.kube.client.connection import Connection, require_extra

if TYPE_CHECKING:
    from resolver.kube.kinds.kind import RequestKind


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    arguments.catalogs(parser)
    kinds = "the kinds of request whose status is written"
    add("--kinds", required=True, type=arguments.words, metavar="KIND,...", help=kinds)
    add("--dry-run", action="store_true", help="log the decisions, and write nothing")
    interval = "how often to look for changed catalogs (default: 30)"
    add("--reload-interval", type=_seconds, default=30.0, metavar="SECONDS", help=interval)
    resync = "how often to list everything again, or 0 for never (default: 60)"
    add("--resync", type=_seconds_or_never, default=60.0, metavar="SECONDS", help=resync)
    add("--no-fetch", action="store_true", help="without -c, do not follow the cluster's catalogs")
    add("--liveness", metavar="[HOST:]PORT", help="serve /healthz there (default: off)")
    arguments.kube_context(parser)
    arguments.resolution(parser)
    arguments.reading(parser)


def run(args: Namespace) -> int:
    require_extra("kubernetes")
    from resolver.api.inputs.sources import Named, SourceReader
    from resolver.cli.flags.running import options, reading
    from resolver.controller.daemon import Config, serve
    from resolver.readers.transport.location import Patience

    reader = SourceReader(reading(args), args.timeout)
    reader.access = reader.access._replace(patience=Patience())  # it reads for as long as it runs
    origins = [reader.origin(Named.parse(text)) for text in args.catalog]
    config = Config(
        kinds=[_kind(name) for name in args.kinds or [""]],
        catalogs=origins if origins or args.no_fetch else None,
        access=reader.access,
        cached=reader.cached,
        options=options(args),
        connection=Connection(args.kubeconfig, args.context),
        dry_run=args.dry_run,
        reload_interval=args.reload_interval,
        resync=args.resync,
        liveness=args.liveness,
    )
    return serve(config)


def _kind(name: str) -> RequestKind:
    from resolver.common.phrases import join_names
    from resolver.kube.kinds.registry import KINDS

    for kind in KINDS.values():
        if name.lower() in (kind.resource.kind.lower(), kind.resource.plural):
            return kind
    raise InputError(f"--kinds: {name!r} is not {join_names(KINDS, 'or', most=len(KINDS))}")


def _seconds_or_never(text: str) -> float:
    return 0.0 if text == "0" else _seconds(text)


def _seconds(text: str) -> float:
    if not re.fullmatch(r"\d{1,8}(\.\d+)?", text) or not float(text):
        raise ArgumentTypeError(f"{text!r} is not a positive number of seconds")
    return float(text)


COMMAND = Command(
    audience=Audience.CONTROLLER,
    position=70,
    summary="watch a cluster, and keep the status of its requests up to date",
    examples=["opresolve controller --kinds Subscription --dry-run"],
    add_arguments=add_arguments,
    run=run,
)
