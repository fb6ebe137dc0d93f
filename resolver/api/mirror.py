"""``mirror``: the fewest bundles that keep a fleet installable and upgradable."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Unpack

from resolver.input.errors import InputError
from resolver.input.options import Options, Settings
from resolver.kinds.registry import context_of
from resolver.kube.catalog_objects import checked
from resolver.kube.inventory import Objects
from resolver.mirrors.fleet import with_common_catalogs
from resolver.mirrors.result import mirror_result
from resolver.results.models import Mirror
from variables.model.catalog import Catalog


def mirror(
    catalogs: Iterable[Catalog], clusters: Mapping[str, Objects], **options: Unpack[Options]
) -> Mirror:
    """Find the fewest bundles on which ``plan`` ends, for every cluster, as on the full catalogs.

    ``clusters`` maps a name to that cluster's objects. If the time runs out, the mirror is still
    sufficient, but may not be the smallest. Raises InputError.
    """
    if not isinstance(clusters, Mapping):
        raise TypeError("clusters must map a name to that cluster's objects")
    if isinstance(rules := options.get("rules"), Iterator):  # each cluster reads them
        options["rules"] = list(rules)
    deadline, catalogs, contexts = Settings(options).deadline, checked(catalogs), {}
    for name, objects in clusters.items():
        try:
            contexts[str(name)] = context_of(catalogs, objects, options)
        except InputError as error:
            raise InputError(f"cluster {name}: {error}") from None
    return mirror_result(with_common_catalogs(contexts), deadline)
