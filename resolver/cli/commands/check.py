"""``opresolve check``."""

from argparse import ArgumentParser, Namespace

from resolver.cli.commands import Command
from resolver.cli.inputs import arguments


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("source", metavar="SOURCE", help="a catalog: a file, folder, archive, URL, image or -")
    add("--against", metavar="SOURCE", help="an older catalog, whose users must not be stranded")
    add("--timeout", type=float, metavar="SECONDS", help="give up after this long")
    arguments.image_set(parser)
    arguments.output(parser, arguments.DATA)
    arguments.reading(parser)


def run(args: Namespace) -> int:
    from constraints import Deadline
    from resolver.checks.catalog import check_catalog
    from resolver.cli.inputs.sources import load, options, origins
    from resolver.render.data import print_data, print_warnings
    from resolver.render.progress import activity
    from resolver.timing.lateness import whole
    from resolver.timing.schedule import Schedule

    options(args)
    stored = origins(args, [args.source, *([args.against] if args.against else [])])
    catalog, *older = map(load, stored)
    if args.image_set:
        from resolver.cli.inputs.image_sets import as_mirrored

        [catalog] = as_mirrored(args.image_set, [catalog], {})
    deadline = Deadline(args.timeout)
    with activity("Checking") as progress:
        report = check_catalog(catalog, older[0] if older else None, Schedule(deadline, progress))
    if args.output:
        print_data(report, args.output)
    else:
        from resolver.render.findings import show_findings

        show_findings(report, catalog)
    print_warnings(catalog.warnings)
    whole(report, deadline)
    return int(any(finding.severity == "error" for finding in report.findings))


COMMAND = Command(
    position=50,
    summary="check that a catalog is valid, installable and upgradable",
    examples=["opresolve check catalog/", "opresolve check mirror/ --against released.jsonl.gz"],
    add_arguments=add_arguments,
    run=run,
)
