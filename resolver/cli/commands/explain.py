"""``opresolve explain``."""

from argparse import ArgumentParser, Namespace

from resolver.cli.commands import Command
from resolver.cli.inputs import arguments


def add_arguments(parser: ArgumentParser) -> None:
    about = "show only this package, request or CSV; if there is none, add a Subscription"
    parser.add_argument("packages", nargs="*", metavar="PKG[@RANGE]", help=about)
    arguments.cluster_with_changes(parser)
    arguments.image_set(parser)
    arguments.fail_on(parser)


def run(args: Namespace) -> int:
    from resolver.cli.inputs.fail_on import FailOn, stalls_in
    from resolver.cli.inputs.overrides import split_package
    from resolver.cli.inputs.reading import read_contexts
    from resolver.common.progress import activity
    from resolver.common.schedule import raise_if_partial
    from resolver.explain.report.assessment import Assessment
    from resolver.explain.report.focus import Focus
    from resolver.explain.report.step import step_result
    from resolver.render.answers import Compared, print_answer

    fail_on = FailOn(["error", *args.fail_on])
    names = [split_package(text)[0] for text in args.packages]
    context, earlier = read_contexts(args, look_at=args.packages)
    with activity("Resolving") as progress:
        assessment = Assessment(context.with_progress(progress))
        focus = Focus(assessment, names) if names else None
        result = step_result(assessment, focus)
        before = step_result(Assessment(earlier.with_progress(progress))) if earlier else None
        # A manifest may break an operator that is not asked about.
        after = step_result(assessment) if before and focus else result

    def show() -> None:
        from resolver.render.results import show_explanation

        show_explanation(result, stalls_in(assessment, focus))

    print_answer(result, Compared(before, after) if before else None, context, args.output, show)
    raise_if_partial(result, context.settings.deadline)
    return int(not result.resolved or fail_on.matches(assessment, focus))


COMMAND = Command(
    position=20,
    summary="explain each conflict and problem with its fixes, and whatever is held back",
    examples=[
        "opresolve explain --cluster",
        "opresolve explain etcd --context prod -n operators --fail-on warning",
        "opresolve explain --cluster --apply manifests/",
        "opresolve explain -c catalog/ -f cluster.yaml",
    ],
    add_arguments=add_arguments,
    run=run,
)
