"""``opresolve controller``."""

from __future__ import annotations

import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from typing import TYPE_CHECKING

from resolver.cli.commands import Command
from resolver.cli.inputs import arguments
from resolver.cli.inputs.extras import require_extra
from resolver.input.errors import InputError

if TYPE_CHECKING:
    from resolver.kinds.kind import RequestKind


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    arguments.catalogs(parser)
    kinds = "the kinds of request whose status is written"
    add("--kinds", required=True, type=arguments.words, metavar="KIND,...", help=kinds)
    add("--dry-run", action="store_true", help="log the decisions, and write nothing")
    interval = "how often to look for changed catalogs (default: 30)"
    add("--reload-interval", type=_seconds, default=30.0, metavar="SECONDS", help=interval)
    add("--liveness", metavar="[HOST:]PORT", help="serve /healthz there (default: off)")
    arguments.kube_context(parser)
    arguments.resolution(parser)
    arguments.reading(parser)


def run(args: Namespace) -> int:
    require_extra("kubernetes", "kopf")
    from resolver.cli.inputs.reading import connection, options, stored_catalogs
    from resolver.controller.daemon import Config, serve

    config = Config(
        kinds=[_kind(name) for name in args.kinds or [""]],
        catalogs=stored_catalogs(args, args.catalog),
        options=options(args),
        connection=connection(args),
        dry_run=args.dry_run,
        reload_interval=args.reload_interval,
        liveness=args.liveness,
    )
    return serve(config)


def _kind(name: str) -> RequestKind:
    from resolver.explain.phrases import join_names
    from resolver.kinds.registry import KINDS

    for kind in KINDS.values():
        if name.lower() in (kind.resource.kind.lower(), kind.resource.plural):
            return kind
    raise InputError(f"--kinds: {name!r} is not {join_names(KINDS, 'or', most=len(KINDS))}")


def _seconds(text: str) -> float:
    if not re.fullmatch(r"\d{1,8}(\.\d+)?", text) or not float(text):
        raise ArgumentTypeError(f"{text!r} is not a positive number of seconds")
    return float(text)


COMMAND = Command(
    position=70,
    summary="watch a cluster, and keep the status of its requests up to date",
    examples=["opresolve controller --kinds Subscription -c community=catalog/ --dry-run"],
    add_arguments=add_arguments,
    run=run,
)
