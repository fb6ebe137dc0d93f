"""``migration`` and ``crd_changes``."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any, Unpack

from resolver.api.fleet.result import merged_warnings
from resolver.api.fleet.workers import ClusterSource, Fleet, checked_fleet
from resolver.api.inputs.cluster import Cluster
from resolver.api.inputs.loading import load_cluster
from resolver.api.inputs.sources import BundleSources, SourceReader, as_list
from resolver.api.migration.clusters import Judged, judged
from resolver.common import fields
from resolver.common.errors import FieldError, InputError
from resolver.common.migrations import CrdChange, Migration
from resolver.common.options import Options, Settings, reusable
from resolver.common.phrases import did_you_mean, join_names, near_misses
from resolver.common.warnings import CodedWarning, warning, warning_fields
from resolver.kube.objects.inventory import STORED_VERSIONS, Objects
from resolver.kube.objects.pruning import packed_definition
from resolver.kube.objects.resources import CRD
from resolver.kube.olm_v1.crd_safety import unsafe_changes
from resolver.readers.catalogs.crd_definitions import Definition, definition_of, unpacked
from variables.model.catalog import Catalog

_LONE_CLUSTER = "cluster"


def migration(
    cluster: Cluster | Mapping[str, ClusterSource] | Iterable[Catalog],
    objects: Objects | None = None,
    *,
    packages: Iterable[str] = (),
    bundles: BundleSources = (),
    fetch: bool = False,
    jobs: int = 1,
    **options: Unpack[Options],
) -> Migration:
    """Tell which operators can move from OLM v0 to OLM v1, what would change, and how to do it.

    It takes a Cluster, catalogs and objects, or a fleet as ``status`` does, and writes nothing.
    ``packages`` are globs. The manifests of bundles come from the catalogs, from ``bundles`` and,
    with ``fetch``, from their images. Raises InputError, and for a lone cluster Timeout.
    """
    options, globs = reusable(options), as_list(packages)
    settings = Settings(options)
    given = SourceReader({"bundles": bundles}).bundles.given

    def is_asked(package: str) -> bool:
        return not globs or any(fnmatchcase(package, glob) for glob in globs)

    def work(name: str, one: Cluster) -> Judged:
        return judged(name, one.with_bundles(given, fetch=fetch), options, is_asked)

    if objects is not None and not isinstance(cluster, Cluster | Mapping):
        cluster = load_cluster(objects, catalogs=cluster, live=False)
    elif objects is not None:
        raise TypeError("a Cluster has its own objects, so no others can be given")
    if isinstance(cluster, Cluster):
        found = [work(_LONE_CLUSTER, cluster)]
    else:
        found = Fleet(checked_fleet(cluster, jobs), options, work, Judged).results(jobs)
    parts = [(one.cluster, one.warnings) for one in found]
    warnings = [*merged_warnings(parts, settings.today), *_unmatched(globs, found)]
    return Migration(
        clusters=[one.cluster for one in found],
        operators=[row for one in found for row in one.operators],
        **warning_fields(warnings, sum(one.ignored for one in found), settings.ignore),
    )


def _unmatched(globs: Sequence[str], found: Sequence[Judged]) -> Iterator[CodedWarning]:
    """A name that nothing has is an error, or a misspelt one would pass as ready."""
    under_v0 = {name for one in found for name in one.under_v0}
    under_v1 = {name for one in found for name in one.under_v1}
    for glob in (g for g in globs if not any(fnmatchcase(name, g) for name in under_v0)):
        if any(fnmatchcase(name, glob) for name in under_v1):
            yield warning("no-requests", f"{glob} runs under OLM v1 already.")
        elif not any(one.cluster.error for one in found):
            hint = did_you_mean(near_misses(glob, under_v0))
            places = {one.namespace for one in found}
            where = f" in namespace {join_names(sorted(places))}" if all(places) else ""
            raise InputError(f"OLM v0 has no operator {glob}{where}{hint}")


def crd_changes(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[CrdChange]:
    """What OLM v1's safety check refuses in a change of a CRD. Empty if the change is safe.

    ``old`` stores its storage version, and its ``status.storedVersions``. Raises InputError.
    """
    try:
        before, after = _definition("old", old), _definition("new", new)
        return unsafe_changes(before, after, STORED_VERSIONS.of(dict(old)))
    except FieldError as error:
        raise InputError(f"crd_changes: in the old CRD, {error}") from None
    except RecursionError:
        raise InputError("crd_changes: a schema is nested too deeply") from None


def _definition(which: str, crd: Mapping[str, Any]) -> Definition:
    try:
        data = dict(fields.mapping(crd))
        if (kind := data.get("kind", CRD.kind)) != CRD.kind:
            raise FieldError(("kind",), f"is {kind!r}, and not {CRD.kind}")
        if (definition := definition_of(data)).every_version:
            return definition
        if kept := unpacked(packed_definition(data)):  # as the objects of a Cluster have it
            return kept
        raise FieldError(("spec", "versions"), "is missing")
    except FieldError as error:
        raise InputError(f"crd_changes: in the {which} CRD, {error}") from None
