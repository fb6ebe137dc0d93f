"""``opresolve graph``."""

from argparse import ArgumentParser, Namespace

from resolver.cli.commands import Audience, Command
from resolver.cli.inputs import arguments


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("subject", metavar="PKG")
    add("--channel", action="append", default=[], help="draw only this channel; repeatable")
    add("--all", action="store_true", help="draw every release of a long channel")
    arguments.cluster(parser, outputs=("mermaid", "dot"))
    arguments.template_bundles(parser)


def run(args: Namespace) -> int:
    from resolver.api.graph.packages import draw_package
    from resolver.cli.inputs.reading import Inputs
    from resolver.common.progress import activity
    from resolver.common.schedule import raise_if_partial
    from resolver.explain.conflicts.warnings import worded
    from resolver.render import diagram_markup
    from resolver.render.data import print_warnings

    inputs, name = Inputs(args), args.subject
    inputs.fetch_catalogs([name])
    inputs.overrides.apply(args.pin, args.force)
    context = inputs.context()
    print_warnings(worded(context.invocation.warnings))
    with activity("Planning") as progress:
        drawing = draw_package(context.with_progress(progress), name, args.channel, not args.all)
    holders = (catalog for catalog in context.catalogs.all if name in catalog.packages)
    print_warnings(warning for catalog in holders for warning in catalog.warnings)
    if drawing.is_in_conflict:
        print_warnings([f"A request for {name} is in a conflict; `opresolve plan` explains it."])
    if args.output:
        markup = diagram_markup.dot if args.output == "dot" else diagram_markup.mermaid
        print(markup(name, drawing.diagrams))
    else:
        from resolver.render.diagram_text import show_diagrams

        show_diagrams(name, drawing.diagrams)
    raise_if_partial(drawing, context.settings.deadline)
    return 0


COMMAND = Command(
    audience=Audience.AUTHOR,
    position=60,
    summary="draw a package's channels and upgrade edges",
    examples=[
        "opresolve graph etcd -c catalog/ -f cluster.yaml",
        "opresolve graph etcd -c catalog/ -o dot | dot -Tsvg > etcd.svg",
    ],
    add_arguments=add_arguments,
    run=run,
)
