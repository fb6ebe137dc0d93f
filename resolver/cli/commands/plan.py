"""``opresolve plan``."""

from argparse import Namespace

from resolver.cli.commands import Command
from resolver.cli.inputs import arguments


def run(args: Namespace) -> int:
    from resolver.api.plan import plan
    from resolver.cli.inputs.reading import read_inputs
    from resolver.render.data import print_data, print_warnings
    from resolver.render.progress import progress

    given = read_inputs(args, args.packages)
    with progress("Planning"):
        found = plan(given.catalogs, given.objects, **given.options)
    if args.output:
        print_data(found, args.output)
    else:
        from resolver.render.results import show_plan

        show_plan(found, given.invented)
        print_warnings(found.warnings)
    return int(not found.resolved)


COMMAND = Command(
    position=40,
    summary="find the fewest safe steps to the best state, or to a pinned version",
    examples=[
        "opresolve plan -c catalog/ -f cluster.yaml",
        "opresolve plan -c catalog/ -f cluster.yaml --pin etcd=0.9.4",
    ],
    add_arguments=arguments.packages_and_cluster,
    run=run,
)
