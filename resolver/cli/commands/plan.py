"""``opresolve plan``."""

from argparse import ArgumentParser, Namespace

from resolver.cli.commands import Command
from resolver.cli.inputs import arguments


def add_arguments(parser: ArgumentParser) -> None:
    arguments.packages_and_cluster(parser)
    arguments.image_set(parser)
    arguments.switch_channels(parser, default="none")


def run(args: Namespace) -> int:
    from resolver.api.plan.result import plan_result
    from resolver.cli.inputs.reading import read_contexts
    from resolver.common.progress import activity
    from resolver.common.schedule import raise_if_partial
    from resolver.render.answers import Compared, print_answer

    context, earlier = read_contexts(args, subscribe=args.packages)
    with activity("Planning") as progress:
        found = plan_result(context.with_progress(progress))
        before = plan_result(earlier.with_progress(progress)) if earlier else None

    def show() -> None:
        from resolver.render.results import show_plan

        show_plan(found, context)

    print_answer(found, Compared(before, found) if before else None, context, args.output, show)
    raise_if_partial(found, context.settings.deadline)
    return int(not found.resolved)


COMMAND = Command(
    position=40,
    summary="find the fewest safe steps to the best state, or to a pinned version",
    examples=[
        "opresolve plan -c catalog/ -f cluster.yaml",
        "opresolve plan -c catalog/ -f cluster.yaml --pin etcd=0.9.4",
        "opresolve plan --cluster --switch-channels 'stable*'",
    ],
    add_arguments=add_arguments,
    run=run,
)
