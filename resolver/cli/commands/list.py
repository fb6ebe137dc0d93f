"""``opresolve list``."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from shlex import quote

import resolver
from resolver.cli.commands import Audience, Command
from resolver.cli.flags import arguments
from resolver.common.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    about = "the packages to show; one package's name shows its channels"
    add("glob", nargs="?", default="*", metavar="GLOB", help=about)
    about = "only those with this API: KIND, KIND.GROUP, GROUP or GROUP/VERSION/KIND"
    add("--provides", default="", metavar="API", help=about)
    add("--needs", default="", metavar="PKG", help="only those with a need that this package meets")
    arguments.catalog_inputs(parser)
    arguments.now(parser)
    arguments.judging(parser)
    arguments.output(parser, arguments.EVERY_FORM)


def run(args: Namespace) -> int:
    from resolver.cli.flags.running import has_objects, read_cluster, shown, status

    if not (args.catalog or has_objects(args)):
        is_path = "/" in args.glob or args.glob.endswith((".json", ".yaml", ".gz"))
        hint = f". Did you mean -c {quote(args.glob)}?" if is_path else ""
        raise InputError(f"nothing to list: give a catalog with -c, or --cluster{hint}")
    cluster = read_cluster(args)

    def work() -> resolver.Listing:
        return resolver.list_packages(cluster, args.glob, provides=args.provides, needs=args.needs)

    is_search = bool(args.provides or args.needs or set(args.glob) & set("*?["))
    return status(args, shown(args, "Reading", work, overview=is_search))


COMMAND = Command(
    audience=Audience.AUTHOR,
    position=55,
    summary="list a catalog's packages, or one package's channels and heads",
    examples=[
        "opresolve list 'cert*' -c catalog/",
        "opresolve list --provides Certificate.cert-manager.io --cluster",
    ],
    add_arguments=add_arguments,
    run=run,
    common_flags="--cluster -c -o",
)
