"""``opresolve diff``."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from resolver.cli.commands import Audience, Command
from resolver.cli.inputs import arguments

if TYPE_CHECKING:
    from resolver.common.results import Difference


def add_arguments(parser: ArgumentParser) -> None:
    about = "a catalog; NAME is that of its CatalogSource or ClusterCatalog, for -f and --cluster"
    parser.add_argument("old", metavar="[NAME=]OLD", help=about)
    parser.add_argument("new", metavar="NEW", help="the catalog that is to take its place")
    arguments.inputs(parser)
    arguments.template_bundles(parser)
    arguments.output(parser, (*arguments.DATA, "markdown"))


def run(args: Namespace) -> int:
    from constraints import Deadline
    from resolver.api.diff.catalogs import catalog_changes
    from resolver.api.diff.clusters import noticed
    from resolver.cli.inputs.reading import has_objects
    from resolver.cli.inputs.versus import contexts_with_each, old_and_new
    from resolver.common.progress import activity
    from resolver.common.results import Difference
    from resolver.common.schedule import raise_if_partial
    from resolver.render.data import print_data, print_warnings

    old, new = old_and_new(args)
    if is_for_cluster := has_objects(args):
        contexts = contexts_with_each(args, old, new)
        with activity("Resolving") as progress:
            found = noticed(*(context.with_progress(progress) for context in contexts))
    else:
        warnings = list(dict.fromkeys((*old.warnings, *new.warnings)))
        found = Difference(changes=catalog_changes(old, new), warnings=warnings)
    if args.output in arguments.DATA:
        print_data(found, args.output)
    elif args.output:
        print(_markdown(found, is_for_cluster))
    else:
        _show(found, is_for_cluster)
    print_warnings(found.warnings)
    raise_if_partial(found, Deadline(args.timeout))
    return int(any(change.fails for change in found.answers))


def _show(found: Difference, is_for_cluster: bool) -> None:
    from resolver.render.changes import show_answer_changes, show_catalog_changes
    from resolver.render.screen import Screen
    from resolver.render.troubles import Troubles

    if is_for_cluster:
        show_answer_changes(found.answers)
        Troubles(Screen()).conflicts(found.conflicts)
    else:
        show_catalog_changes(found.changes)


def _markdown(found: Difference, is_for_cluster: bool) -> str:
    from resolver.render import changes, comments, markdown

    if is_for_cluster:
        parts = [changes.answer_changes_as_markdown(found.answers)]
    else:
        parts = [changes.catalog_changes_as_markdown(found.changes)]
    parts += [*comments.troubles(found.conflicts), markdown.bullets(found.warnings)]
    return "\n\n".join(filter(None, parts))


COMMAND = Command(
    audience=Audience.AUTHOR,
    position=55,
    summary="say what a new catalog changes, or what one cluster would notice of that",
    examples=[
        "opresolve diff released/ catalog/",
        "opresolve diff community=released/ catalog/ --cluster",
    ],
    add_arguments=add_arguments,
    run=run,
)
