"""``opresolve controller``."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from functools import partial
from typing import TYPE_CHECKING

from resolver.cli.commands import Audience, Command
from resolver.cli.flags import arguments, values
from resolver.cli.flags.sections import Section
from resolver.common.errors import InputError
from resolver.kube.client.connection import Connection, require_extra

if TYPE_CHECKING:
    from resolver.kube.kinds.kind import RequestKind


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    kinds = partial(add, action="extend", default=[], type=values.words, metavar="KIND,...")
    kinds("--kinds", help="the kinds of request whose status is written")
    kinds(
        "--watch", help="further kinds of request to have in /metrics, whose status is not written"
    )
    about = "carry out the upgrades of the namespaces with the label opresolve/upgrade=true"
    add("--upgrade", action="store_true", help=about)
    add("--dry-run", action="store_true", help="log the decisions, and write nothing")
    add("--liveness", metavar="[HOST:]PORT", help="serve /healthz and /metrics (default: off)")
    period = partial(Section.CONTROLLER.of(parser), metavar="DURATION")
    about = "how often to look for changed catalogs (default: 30s)"
    period("--reload-interval", type=values.interval, default=30.0, help=about)
    about = "how often to list everything again, or 0 for never (default: 1m)"
    period("--resync", type=values.duration, default=60.0, help=about)
    arguments.kube_context(parser)
    arguments.catalogs(parser)
    about = "without -c, do not follow the cluster's catalogs"
    Section.CATALOGS.of(parser)("--no-fetch", action="store_true", help=about)
    arguments.plans(parser)
    arguments.pace(parser)
    arguments.resolution(parser)
    arguments.reading(parser, has_jobs=False)  # a daemon does not fork


def run(args: Namespace) -> int:
    if not (args.kinds or args.upgrade or (args.watch and args.liveness)):
        ways = "--kinds, --upgrade, or --watch with --liveness"
        raise InputError(f"there is nothing to do: give {ways}")
    require_extra("kubernetes")
    from resolver.api.inputs.sources import Named, SourceReader
    from resolver.api.upgrade.run import Pace
    from resolver.cli.flags.running import options, reading
    from resolver.controller.daemon import Config, serve
    from resolver.readers.transport.location import Patience

    reader = SourceReader(reading(args), args.timeout)
    reader.access = reader.access._replace(patience=Patience())  # it reads for as long as it runs
    origins = [reader.origin(Named.parse(text)) for text in args.catalog]
    pace = Pace(args.soak, args.step_timeout, args.parallel, waits_for_holds=False)
    config = Config(
        kinds=[_kind("--kinds", name) for name in args.kinds],
        watched=[_kind("--watch", name) for name in args.watch],
        catalogs=origins if origins or args.no_fetch else None,
        access=reader.access,
        cached=reader.cached,
        options=options(args),
        connection=Connection(args.kubeconfig, args.context),
        dry_run=args.dry_run,
        reload_interval=args.reload_interval,
        resync=args.resync,
        liveness=args.liveness,
        upgrade=pace if args.upgrade else None,
    )
    return serve(config)


def _kind(flag: str, name: str) -> RequestKind:
    from resolver.common.phrases import join_names
    from resolver.kube.kinds.registry import KINDS

    for kind in KINDS.values():
        if name.lower() in (kind.resource.kind.lower(), kind.resource.plural):
            return kind
    raise InputError(f"{flag}: {name!r} is not {join_names(KINDS, 'or', most=len(KINDS))}")


COMMAND = Command(
    audience=Audience.CONTROLLER,
    position=70,
    summary="watch a cluster, keep its requests' status up to date, and upgrade them if asked",
    examples=[
        "opresolve controller --kinds Subscription --dry-run",
        "opresolve controller --upgrade --policy targets.yaml",
        "opresolve controller --watch Subscription,ClusterExtension --liveness 8080",
    ],
    add_arguments=add_arguments,
    run=run,
    common_flags="--policy",
    times_out=False,
)
