"""``opresolve explain``."""

from argparse import Namespace

from resolver.cli.commands import Command
from resolver.cli.inputs import arguments


def run(args: Namespace) -> int:
    from resolver.api.resolve import resolve
    from resolver.cli.inputs.reading import read_inputs
    from resolver.render.data import print_data, print_warnings

    given = read_inputs(args, args.packages)
    result = resolve(given.catalogs, given.objects, **given.options)
    if args.output:
        print_data(result, args.output)
    else:
        from resolver.render.results import show_explanation

        show_explanation(result, given.invented)
        print_warnings(result.warnings)
    return int(not result.resolved)


COMMAND = Command(
    position=20,
    summary="explain each conflict with its fixes, and whatever is held back",
    examples=[
        "opresolve explain -c catalog/ -f cluster.yaml",
        "opresolve explain -c catalog/ --cluster -n operators",
    ],
    add_arguments=arguments.packages_and_cluster,
    run=run,
)
