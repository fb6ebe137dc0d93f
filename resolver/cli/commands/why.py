"""``opresolve why``."""

from argparse import ArgumentParser, Namespace

from resolver.cli.commands import Command
from resolver.cli.inputs import arguments
from resolver.common.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("subject", metavar="PKG[@VERSION]", help="a package, a request or a CSV")
    arguments.cluster(parser, outputs=arguments.DATA)
    arguments.channel(parser)
    arguments.fail_on(parser)


def run(args: Namespace) -> int:
    from resolver.api.why.answer import answer
    from resolver.cli.inputs.fail_on import FailOn
    from resolver.cli.inputs.reading import read_context, require_objects
    from resolver.common.progress import activity
    from resolver.common.schedule import raise_if_partial
    from resolver.explain.report.assessment import Assessment
    from resolver.explain.report.focus import Focus
    from resolver.render.data import print_data

    name, at, version = args.subject.partition("@")
    if not name or (at and not version):
        raise InputError(f"{args.subject!r} is not PKG or PKG@VERSION")
    require_objects(args)
    fail_on = FailOn(["error", *args.fail_on])
    context = read_context(args)
    with activity("Resolving") as progress:
        assessment = Assessment(context.with_progress(progress))
        focus = Focus(assessment, [name])
        found = answer(assessment, focus, name, version or None)
    if args.output:
        print_data(found, args.output)
    else:
        from resolver.render.screen import Screen

        Screen().message(found.message)
    raise_if_partial(found, context.settings.deadline)
    return int(not found.resolved or fail_on.matches(assessment, focus))


COMMAND = Command(
    position=30,
    summary="say why a package is installed and not moving, or why a version was not chosen",
    examples=[
        "opresolve why etcd -c catalog/ -f cluster.yaml",
        "opresolve why etcd@0.9.4 -c catalog/ -f cluster.yaml",
    ],
    add_arguments=add_arguments,
    run=run,
)
