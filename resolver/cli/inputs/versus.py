"""The two catalogs of ``diff``, and a cluster with each of them."""

from __future__ import annotations

import dataclasses
from argparse import Namespace
from functools import partial

from resolver.cli.inputs import sources
from resolver.cli.inputs.catalog_sets import catalogs_by_version
from resolver.cli.inputs.reading import Inputs
from resolver.cli.inputs.versioned import names_in_use
from resolver.common.errors import InputError
from resolver.common.phrases import join_names
from resolver.kube.kinds.context import Context
from resolver.readers.catalogs.loading import NAMELESS
from variables.model.catalog import Catalog


def old_and_new(args: Namespace) -> tuple[Catalog, Catalog]:
    """They get one name, so that it is no difference."""
    (old_name, old), (new_name, new) = map(sources.name_and_source, (args.old, args.new))
    if old_name and new_name and old_name != new_name:
        raise InputError(f"the two catalogs need one name, not {old_name} and {new_name}")
    sources.require_stdin_once([old, new, *args.filename, *args.catalog])
    for source in (old, new):
        folders = catalogs_by_version(source, partial(sources.read, args))
        if len(folders) > 1:
            raise InputError(
                f"{source} has a catalog for each OpenShift version; name one, such as "
                f"{next(reversed(folders.values()))}"
            )
    name = old_name or new_name
    first, second = (
        dataclasses.replace(sources.load(origin), named=bool(name))
        for origin in sources.origins(args, [f"{name or NAMELESS}={one}" for one in (old, new)])
    )
    return first, second


def contexts_with_each(args: Namespace, old: Catalog, new: Catalog) -> tuple[Context, Context]:
    if not old.named and args.catalog:
        raise InputError("beside -c, say which catalog changes: NAME=OLD")
    inputs = Inputs(args)
    inputs.add_catalogs([old])
    inputs.fetch_catalogs()
    before = inputs.context()
    names = names_in_use(before) - {""}
    if old.named and names and old.name not in names:
        known = join_names(sorted(names))
        raise InputError(f"the cluster has no catalog {old.name}; it has {known}")
    return before, before.with_catalogs([new if one is old else one for one in before.catalogs.all])
