"""``opresolve upgrade``."""

from __future__ import annotations

import signal
import sys
from argparse import ArgumentParser, Namespace
from contextlib import closing, nullcontext
from typing import TYPE_CHECKING

import resolver
from resolver.cli.commands import Command
from resolver.cli.flags import arguments
from resolver.common.errors import InputError

if TYPE_CHECKING:
    from collections.abc import Iterator

    from resolver.common.results import UpgradeEvent

_STATUSES = {"done": 0, "failed": 1, "timed-out": 3}


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    about = "move only this package and what it needs, to the best version or into the range"
    add("packages", nargs="*", metavar="PKG[@RANGE]", help=about)
    about = "take the present stage's steps on the way to this OpenShift; it is never upgraded"
    add("--to", metavar="VERSION", help=about)
    add("-y", "--yes", action="store_true", help="do not ask; required without a terminal")
    add("--dry-run", action="store_true", help="show the steps and the writes, and write nothing")
    arguments.pace(parser)
    arguments.plans(parser, switches_to="none; with --to, any")
    arguments.pin(parser)
    arguments.inputs(parser)
    arguments.image_set(parser)
    arguments.output(parser, arguments.DATA)


def run(args: Namespace) -> int:
    from resolver.cli.flags.running import has_objects, read_cluster

    if not has_objects(args) or (args.filename and not args.dry_run):
        raise InputError("an upgrade needs --cluster or --context; only --dry-run takes files")
    if not (args.yes or args.dry_run or (sys.stdin and sys.stdin.isatty())):
        raise InputError("there is no terminal to ask on: give --yes, or --dry-run to look first")
    cluster = read_cluster(args)
    cluster = cluster.mirrored(args.image_set) if args.image_set else cluster
    for package, versions in args.pin:
        cluster = cluster.pin(package, versions)
    pace = {"soak": args.soak, "step_timeout": args.step_timeout, "parallel": args.parallel}
    events = resolver.upgrade(cluster, args.packages, to=args.to, dry_run=args.dry_run, **pace)
    earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)  # it frees the Lease
    try:
        with closing(events):
            return _follow(args, events)
    except KeyboardInterrupt:
        print("\nInterrupted. The same command goes on from here.", file=sys.stderr)
        raise
    finally:
        signal.signal(signal.SIGTERM, earlier)


def _follow(args: Namespace, events: Iterator[UpgradeEvent]) -> int:
    from resolver.render.output import as_yaml, print_warnings
    from resolver.render.upgrades import EventPrinter

    printer = EventPrinter()

    def show(event: UpgradeEvent) -> None:
        if args.output == "json":
            print(event.model_dump_json(), flush=True)
        elif args.output == "yaml":
            print("---", as_yaml(event.model_dump(mode="json")), sep="\n", end="", flush=True)
        else:
            printer.print(event)

    while True:
        with nullcontext() if args.output else printer.live():
            while (event := next(events)).type not in ("planned", *_STATUSES):
                show(event)
        show(event)
        if not event.plan:
            return _STATUSES[event.type]
        print_warnings(() if args.output else event.plan.warnings)
        if event.plan.writes and not (args.yes or args.dry_run or _is_confirmed()):
            print("Declined, so no further step is taken.", file=sys.stderr)
            return 1


def _is_confirmed() -> bool:
    print("Go ahead? [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


COMMAND = Command(
    position=42,
    summary="carry a plan out, one healthy hop at a time; this writes to the cluster",
    examples=[
        "opresolve upgrade --cluster --dry-run",
        "opresolve upgrade etcd@0.9.4 --context prod",
        "opresolve upgrade --cluster --policy targets.yaml --least --yes",
        "opresolve upgrade --cluster --to 4.18",
    ],
    add_arguments=add_arguments,
    run=run,
    common_flags="--cluster --context -n",
    fails_on=(
        "a hop failed, a step was skipped, a request has a conflict, another run is at work, or "
        "the answer was no"
    ),
)
