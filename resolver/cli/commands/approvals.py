"""``opresolve approvals``."""

from argparse import ArgumentParser, Namespace

from resolver.cli.commands import Command
from resolver.cli.inputs import arguments


def add_arguments(parser: ArgumentParser) -> None:
    arguments.cluster(parser, arguments.DATA)


def run(args: Namespace) -> int:
    from resolver.api.approvals import approvals_of
    from resolver.cli.inputs.reading import read_context, require_objects
    from resolver.common.progress import activity
    from resolver.common.schedule import raise_if_partial
    from resolver.explain.report.assessment import Assessment
    from resolver.render.data import print_result

    require_objects(args)
    context = read_context(args)
    with activity("Resolving") as progress:
        result = approvals_of(Assessment(context.with_progress(progress)))
    if not args.output:
        from resolver.render.approvals import show_approvals

        show_approvals(result)
    print_result(result, args.output, context.invocation.warnings)
    raise_if_partial(result, context.settings.deadline)
    return 0


COMMAND = Command(
    position=25,
    summary="say whether each InstallPlan that waits is safe to approve",
    examples=["opresolve approvals --cluster"],
    add_arguments=add_arguments,
    run=run,
)
