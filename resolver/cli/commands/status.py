"""``opresolve status``."""

from __future__ import annotations

import gc
from argparse import ArgumentParser, Namespace
from functools import partial

import resolver
from resolver.cli.commands import Command
from resolver.cli.flags import arguments
from resolver.common.errors import InputError

_RARE_COLLECTIONS = 10_000  # at Python's 700, a fifth of a fleet's time goes into finding garbage


def add_arguments(parser: ArgumentParser) -> None:
    arguments.fleet(parser)
    arguments.view(parser)
    arguments.output(parser, (*arguments.EVERY_FORM, "csv", "prometheus", "html"))
    add = partial(
        parser.add_argument_group("what is shown").add_argument, action="extend", default=[]
    )
    about = "only these packages"
    add("--package", dest="globs", type=arguments.words, metavar="GLOB,...", help=about)
    about = "only unchecked, stuck, unmanaged, held, stranded, waiting, behind or current"
    add("--state", dest="states", type=arguments.words, metavar="STATE,...", help=about)
    about = "only operators with these problems, such as forbidden or out-of-support"
    add("--code", dest="codes", type=arguments.words, metavar="CODE,...", help=about)
    about = "only what has changed since this output of -o json"
    add("--since", action=arguments.Once, default=None, metavar="OLD.json", help=about)
    arguments.jobs(parser)
    arguments.switch_channels(parser, default="none")
    arguments.least(parser)
    arguments.judging(parser, "states")
    arguments.now(arguments.resolution(parser))
    arguments.reading(parser)


def run(args: Namespace) -> int:
    from resolver.cli.flags.fleets import cores, fleet_to_load
    from resolver.cli.flags.running import shown, status

    if args.since and args.output == "prometheus":
        raise InputError("--since cannot narrow metrics: an operator that is left out has no alert")

    gc.set_threshold(_RARE_COLLECTIONS)

    def work() -> resolver.Status:
        return resolver.status(
            fleet_to_load(args),
            packages=args.globs,
            states=args.states,
            codes=args.codes,
            since=args.since,
            jobs=args.jobs or cores(),
            details=args.output == "html",
            now=args.now,
            timeout=args.timeout,
            ignore=args.ignore,
        )

    is_narrowed = bool(args.globs or args.states or args.codes)
    return status(args, shown(args, "Reading", work, overview=not is_narrowed))


COMMAND = Command(
    position=5,
    summary="show which operators are stuck, stranded, unsupported or behind, in a whole fleet",
    examples=[
        "opresolve status --cluster",
        "opresolve status --context 'prod-*' --state stuck,stranded",
        "opresolve status --fleet snapshots/ -o html > fleet.html",
        "opresolve status --fleet snapshots/ --policy cve.yaml --code forbidden",
    ],
    add_arguments=add_arguments,
    run=run,
)
