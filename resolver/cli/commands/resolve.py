"""``opresolve resolve``."""

from argparse import ArgumentParser, Namespace

from resolver.cli.commands import Command
from resolver.cli.inputs import arguments


def add_arguments(parser: ArgumentParser) -> None:
    arguments.packages_and_cluster(parser)
    arguments.fail_on(parser)


def run(args: Namespace) -> int:
    from resolver.cli.inputs.fail_on import FailOn
    from resolver.cli.inputs.reading import read_contexts
    from resolver.common.progress import activity
    from resolver.common.schedule import raise_if_partial
    from resolver.explain.report.assessment import Assessment
    from resolver.explain.report.step import step_result
    from resolver.render.answers import Compared, print_answer

    fail_on = FailOn(args.fail_on)
    context, earlier = read_contexts(args, subscribe=args.packages)
    with activity("Resolving") as progress:
        assessment = Assessment(context.with_progress(progress))
        result = step_result(assessment)
        before = step_result(Assessment(earlier.with_progress(progress))) if earlier else None

    def show() -> None:
        from resolver.render.results import show_step

        show_step(result)

    print_answer(result, Compared(before, result) if before else None, context, args.output, show)
    raise_if_partial(result, context.settings.deadline)
    return int(not result.resolved or fail_on.matches(assessment, None))


COMMAND = Command(
    position=10,
    summary="decide the next safe step",
    examples=[
        "opresolve resolve etcd -c catalog/",
        "opresolve resolve 'etcd@>=0.9' -c community=catalog.jsonl.gz -o json",
        "opresolve resolve --cluster --apply manifests/ -o markdown",
        "kubectl get subscriptions.operators.coreos.com,csv,operatorconditions -A -o yaml |\n"
        "    opresolve resolve -c catalog/ -f -",
    ],
    add_arguments=add_arguments,
    run=run,
)
