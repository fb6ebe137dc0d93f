"""``opresolve resolve``."""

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
        from resolver.render.results import show_step

        show_step(result, given.invented)
        print_warnings(result.warnings)
    return int(not result.resolved)


COMMAND = Command(
    position=10,
    summary="decide the next safe step",
    examples=[
        "opresolve resolve etcd -c catalog/",
        "opresolve resolve 'etcd@>=0.9' -c community=catalog.jsonl.gz -o json",
        "kubectl get subscriptions.operators.coreos.com,csv,operatorconditions -A -o yaml |\n"
        "    opresolve resolve -c catalog/ -f -",
    ],
    add_arguments=arguments.packages_and_cluster,
    run=run,
)
