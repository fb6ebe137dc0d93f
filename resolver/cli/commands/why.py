"""``opresolve why``."""

from argparse import ArgumentParser, Namespace

from resolver.cli.commands import Command
from resolver.cli.inputs import arguments
from resolver.input.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("subject", metavar="PKG[@VERSION]")
    arguments.cluster(parser, outputs=arguments.DATA)


def run(args: Namespace) -> int:
    from resolver.api.why import why
    from resolver.cli.inputs.reading import read_inputs
    from resolver.render.data import print_data

    package, at, version = args.subject.partition("@")
    if not package or (at and not version):
        raise InputError(f"{args.subject!r} is not PKG or PKG@VERSION")
    if not (args.filename or args.cluster):
        raise InputError("nothing to resolve: give -f FILE or --cluster")
    given = read_inputs(args)
    answer = why(given.catalogs, given.objects, package, version or None, **given.options)
    if args.output:
        print_data(answer, args.output)
    else:
        from resolver.render.screen import Screen

        Screen().message(answer.message)
    return int(not answer.resolved)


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
