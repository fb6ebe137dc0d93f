"""``opresolve platform``."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from resolver.cli.commands import Command
from resolver.cli.inputs import arguments
from resolver.common.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    about = "the minor version of OpenShift to get to; {version} in -c stands for each on the way"
    parser.add_argument("--to", required=True, metavar="VERSION", help=about)
    arguments.cluster(parser, (*arguments.DATA, "markdown"))
    arguments.switch_channels(parser, default="any")


def run(args: Namespace) -> int:
    from resolver.api.platform import versions
    from resolver.api.platform.result import blockers, platform_result
    from resolver.api.platform.runbook import runbook
    from resolver.api.platform.upgrade import Upgrade
    from resolver.cli.inputs.reading import Inputs, require_objects
    from resolver.cli.inputs.versioned import VersionedCatalogs
    from resolver.common.progress import activity
    from resolver.common.schedule import raise_if_partial
    from resolver.kube.kinds.registry import read
    from resolver.render import runbooks
    from resolver.render.data import print_result

    require_objects(args)
    target = versions.parsed("--to", args.to)
    inputs = Inputs(Namespace(**vars(args) | {"catalog": []}))
    today = inputs.context()
    if not today.platform.openshift:
        raise InputError("there is no ClusterVersion among the objects; give --openshift-version")
    present, *later = minors = versions.between(today.platform.openshift, target)
    try:
        catalogs = VersionedCatalogs(args, args.catalog, inputs, present)
        inputs.add_catalogs(catalogs.given(present))
        inputs.fetch_catalogs()
        inputs.overrides.apply(args.pin, args.force)
        first = inputs.context()
        supplies = {version: catalogs.later(first, version) for version in later}
    except InputError:
        if not args.output and (known := list(blockers(read(today).scopes, minors))):
            runbooks.show_blockers(known, minors)
        raise
    first.settings.restart_timeout()
    with activity("Planning") as progress:
        upgrade = Upgrade(first.with_progress(progress), present, supplies)
        found = platform_result(upgrade)

    if args.output == "markdown":
        print(runbooks.markdown(found, runbook(found, upgrade)))
    else:
        if not args.output:
            runbooks.show_runbook(found, runbook(found, upgrade))
        print_result(found, args.output, first.invocation.warnings)
    raise_if_partial(found, first.settings.deadline)
    return int(not found.resolved)


COMMAND = Command(
    position=45,
    summary="plan an upgrade of OpenShift: what blocks it, and what to move first",
    examples=[
        "opresolve platform --to 4.18 --cluster",
        "opresolve platform --to 4.18 -c 'catalogs/v{version}' -f cluster.yaml -o markdown",
    ],
    add_arguments=add_arguments,
    run=run,
)
