"""``opresolve check``."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from functools import partial

import resolver
from resolver.cli.commands import Audience, Command
from resolver.cli.flags import arguments
from resolver.cli.flags.sections import Section
from resolver.common.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    about = (
        "a catalog: a file, folder, archive, URL, image or -; a template's file; or a folder "
        "with a catalog for each OpenShift version. Several are checked apart"
    )
    add("sources", nargs="*", metavar="SOURCE", help=about)
    about = "the released catalog: none of its users may be stranded, and no bundle changed"
    add("--against", action=arguments.Once, metavar="[NAME=]SOURCE", help=about)
    about = "report only what this bundle directory or image would change; repeatable"
    add("--add", action="append", default=[], metavar="BUNDLE", help=about)
    about = "another catalog that dependencies may come from; repeatable"
    add("--with", dest="others", action="append", default=[], metavar="SOURCE", help=about)
    about = "also report each channel head, or added bundle, that OLM v1 would refuse"
    add("--olm-v1", action="store_true", help=about)
    arguments.catalog_inputs(parser)
    arguments.v1_features(parser)
    arguments.image_set(parser)
    arguments.judging(parser)
    arguments.only_packages(parser)
    about = "accept the findings of this earlier -o json; repeatable"
    add = Section.JUDGING.of(parser)
    add("--baseline", action="append", default=[], metavar="FILE", help=about)
    arguments.output(parser, (*arguments.PAGE, *arguments.ANNOTATIONS, "imageset"))
    arguments.summary(parser)


def run(args: Namespace) -> int:
    from resolver.cli.flags.running import has_objects, read_cluster, reading, status
    from resolver.cli.flags.summaries import shown_with_summary

    clusters = [read_cluster(args)] if args.catalog or has_objects(args) else []
    if not (args.sources or clusters):
        raise InputError("nothing to check: give a catalog, or --cluster")
    if args.v1_features and not args.olm_v1:
        raise InputError("--v1-features is for the findings of --olm-v1, so give that too")
    work = partial(
        resolver.check,
        [*args.sources, *clusters],
        args.against,
        others=args.others,
        add=args.add,
        packages=args.globs,
        baseline=args.baseline,
        ignore=args.ignore,
        image_set=args.image_set,
        olm_v1=args.olm_v1,
        openshift_version=args.openshift_version,
        v1_features=args.v1_features or (),
        timeout=args.timeout,
        **reading(args),
    )
    return status(args, shown_with_summary(args, "Checking", work))


COMMAND = Command(
    audience=Audience.AUTHOR,
    position=50,
    summary="check that a catalog is valid, installable and upgradable, or that a bundle fits it",
    examples=[
        "opresolve check catalog/",
        "opresolve check catalog/ --add bundle/",
        "opresolve check bundle/ --olm-v1",
        "opresolve check --cluster",
        "opresolve check catalogs/ --against released/ --baseline accepted.json -o github",
    ],
    add_arguments=add_arguments,
    run=run,
    common_flags="-o",
    fails_on="a finding that is an error",
)
