"""``opresolve check``."""

from argparse import ArgumentParser, Namespace

from resolver.cli.commands import Audience, Command
from resolver.cli.inputs import arguments


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    about = (
        "a catalog: a file, folder, archive, URL, image or -; a template's file; or a folder "
        "with a catalog for each OpenShift version. Several are checked apart"
    )
    add("sources", nargs="+", metavar="SOURCE", help=about)
    about = "the released catalog: none of its users may be stranded, and no bundle changed"
    add("--against", action=arguments.Once, metavar="SOURCE", help=about)
    about = "report only what this bundle directory or image would change; repeatable"
    add("--add", action="append", default=[], metavar="BUNDLE", help=about)
    about = "another catalog that dependencies may come from; repeatable"
    add("--with", dest="others", action="append", default=[], metavar="SOURCE", help=about)
    arguments.template_bundles(parser)
    add("--fetch", action="store_true", help="pull the bundle images that a template lists")
    arguments.image_set(parser)
    add("--timeout", type=float, metavar="SECONDS", help="give up after this long")
    arguments.output(parser, (*arguments.DATA, "sarif", "github", "markdown"))
    add = parser.add_argument_group("what counts").add_argument
    about = "check only these packages"
    add("--package", action="extend", type=arguments.words, metavar="GLOB,...", help=about)
    about = "an earlier -o json, whose findings are accepted"
    add("--baseline", action="append", default=[], metavar="FILE", help=about)
    about = "accept these findings; repeatable"
    add("--ignore", action="append", default=[], metavar="CODE[:PKG[/CHANNEL]]", help=about)
    about = "warning: exit with 1 on any finding, and if something went unchecked"
    add("--fail-on", choices=("error", "warning"), default="error", help=about)
    arguments.reading(parser)


def run(args: Namespace) -> int:
    from constraints import Deadline
    from resolver.cli.inputs.gates import Gate
    from resolver.cli.inputs.sources import options
    from resolver.common.progress import activity
    from resolver.common.schedule import Schedule, raise_if_partial
    from resolver.render import ci_findings as ci
    from resolver.render.data import print_data, print_warnings

    options(args)
    gate = Gate(args)
    deadline = Deadline(args.timeout)
    with activity("Checking") as progress:
        checked = gate.run(Schedule(deadline, progress))
    formats = {"sarif": ci.as_sarif, "github": ci.as_github, "markdown": ci.as_markdown}
    if args.output in arguments.DATA:
        print_data(checked.report, args.output)
    elif not args.output:
        from resolver.render.findings import show_findings

        show_findings(checked)
    elif text := formats[args.output](checked):
        print(text)
    if args.output != "github":
        print_warnings(checked.report.warnings)
    report = raise_if_partial(checked.report, deadline)
    if args.fail_on == "warning":
        return int(bool(report.findings or report.warnings))
    return int(any(one.severity == "error" for one in report.findings))


COMMAND = Command(
    audience=Audience.AUTHOR,
    position=50,
    summary="check that a catalog is valid, installable and upgradable, or that a bundle fits it",
    examples=[
        "opresolve check catalog/",
        "opresolve check catalog/ --add bundle/",
        "opresolve check catalogs/ --against released/ --baseline accepted.json -o github",
    ],
    add_arguments=add_arguments,
    run=run,
)
