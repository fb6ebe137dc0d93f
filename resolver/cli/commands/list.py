"""``opresolve list``."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from resolver.cli.commands import Audience, Command
from resolver.cli.inputs import arguments
from resolver.common.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    about = "the packages to show; one package's name shows its channels"
    add("glob", nargs="?", default="*", metavar="GLOB", help=about)
    arguments.catalogs(parser)
    arguments.template_bundles(parser)
    about = "only those with this API: KIND, KIND.GROUP, GROUP or GROUP/VERSION/KIND"
    add("--provides", default="", metavar="API", help=about)
    add("--needs", default="", metavar="PKG", help="only those with a need that this package meets")
    arguments.output(parser, arguments.DATA)
    arguments.reading(parser)


def run(args: Namespace) -> int:
    from resolver.api.listing import Search, listed
    from resolver.cli.inputs.sources import load, origins
    from resolver.common.phrases import did_you_mean, near_misses
    from resolver.common.results import Listing
    from resolver.kube.objects.catalog_objects import checked
    from resolver.render import listings
    from resolver.render.data import print_data, print_warnings

    if not args.catalog:
        raise InputError("nothing to list: give a catalog with -c")
    catalogs = checked(map(load, origins(args, args.catalog)))
    names = {name for catalog in catalogs for name in catalog.packages}
    found = list(listed(catalogs, Search(args.glob, args.provides, args.needs)))
    for name in filter(None, () if found else (args.glob, args.needs)):
        if name not in names and set(name).isdisjoint("*?["):
            hint = did_you_mean(near_misses(name, names))
            raise InputError(f"no catalog has the package {name}{hint}")
    if args.output:
        print_data(Listing(packages=found), args.output)
    elif args.glob in names and not (args.provides or args.needs):
        listings.show_channels(found)
    else:
        listings.show_packages(found)
    print_warnings(warning for catalog in catalogs for warning in catalog.warnings)
    return 0


COMMAND = Command(
    audience=Audience.AUTHOR,
    position=55,
    summary="list a catalog's packages, or one package's channels and heads",
    examples=[
        "opresolve list 'cert*' -c catalog/",
        "opresolve list --provides Certificate.cert-manager.io -c catalog/",
    ],
    add_arguments=add_arguments,
    run=run,
)
