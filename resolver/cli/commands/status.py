"""``opresolve status``."""

from __future__ import annotations

import gc
from argparse import ArgumentParser, Namespace
from functools import partial

import resolver
from resolver.cli.commands import Command
from resolver.cli.flags import arguments, values
from resolver.cli.flags.sections import Section
from resolver.common.errors import InputError

_RARE_COLLECTIONS = 10_000  # at Python's 700, a fifth of a fleet's time goes into finding garbage


def add_arguments(parser: ArgumentParser) -> None:
    arguments.fleet(parser)
    add = Section.SHOWN.of(parser)
    only = partial(add, action="extend", default=[], type=values.words)
    about = "show only unchecked, stuck, unmanaged, held, stranded, waiting, behind or current"
    only("--state", dest="states", metavar="STATE,...", help=about)
    about = "show only operators with these problems, such as forbidden or out-of-support"
    only("--code", dest="codes", metavar="CODE,...", help=about)
    about = "show only what has changed since this earlier -o json"
    add("--since", action=arguments.Once, metavar="FILE", help=about)
    arguments.plans(parser)
    arguments.judging(parser, "states")
    arguments.only_packages(parser)
    arguments.output(parser, (*arguments.EVERY_FORM, "csv", "prometheus", "html"))


def run(args: Namespace) -> int:
    from resolver.cli.flags.fleets import fleet_to_load
    from resolver.cli.flags.running import jobs, shown, status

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
            jobs=jobs(args),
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
    common_flags="--cluster --context -f --fleet --package --state -o",
    fails_on="an operator is stuck or unchecked, or a cluster cannot be read or times out",
    times_out=False,
)
