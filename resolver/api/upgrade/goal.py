"""What a run is asked to do."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from itertools import product
from typing import NamedTuple

from resolver.api.inputs.cluster import Cluster
from resolver.api.inputs.sources import parse_range, split_package
from resolver.common import fields
from resolver.common.errors import InputError
from resolver.common.phrases import placed
from resolver.common.results import Edit
from resolver.kube.kinds.context import Context
from resolver.kube.kinds.olm_v1 import CLUSTER_EXTENSION, own_range
from resolver.kube.kinds.registry import KINDS
from resolver.kube.objects import edits
from resolver.kube.objects.objects import KubeObject
from variables.model.catalog import PrioritizedCatalog, packages_named
from variables.model.refs import Ref


class Goal(NamedTuple):
    packages: Collection[str] = ()
    """With none, every request moves."""
    ranges: Mapping[Ref, str] = {}
    """The ranges that some requests have for this run."""
    narrowing: Collection[Ref] = ()
    """Those among them that keep to their own range too, if some version is in both."""
    to: str | None = None
    namespaces: Callable[[], Collection[str]] | None = None
    """Gives the only namespaces to work in. An extension is in the one that it installs to."""

    def ranging(self, context: Context, obj: KubeObject) -> tuple[Edit, str]:
        """The edit that gives a request its range, and a note if its own is set aside."""
        kind, wanted, own = KINDS[obj.ref.kind], self.ranges[obj.ref], _own_range(obj)

        def setting(text: str) -> Edit:
            return edits.patch(obj, kind.set_range(text) or {})

        if not own or own == wanted:
            return setting(wanted), ""
        pairs = product(own.split("||"), wanted.split("||"))
        both = " || ".join(f"{one.strip()}, {other.strip()}" for one, other in pairs)
        if obj.ref in self.narrowing and _has_a_version(context, kind.name_of(obj), both):
            return setting(both), ""
        note = f"{placed(obj.ref)} has the range {own}, which this run sets aside for {wanted}"
        if obj.ref.kind == CLUSTER_EXTENSION.kind:
            note += "; if it ends outside its own range, the last pin replaces that"
        return setting(wanted), note


def _own_range(obj: KubeObject) -> str:
    if obj.ref.kind == CLUSTER_EXTENSION.kind:
        return own_range(obj)
    field = KINDS[obj.ref.kind].range
    return str((field and field.or_default(obj.data)) or "")


def _has_a_version(context: Context, package: str, text: str) -> bool:
    try:
        versions = parse_range(text, "request")
    except InputError:  # the request's own range may be wrong
        return False
    found = packages_named(package, map(PrioritizedCatalog, context.catalogs.all))
    bundles = (bundle for one in found for bundle in one.bundles.values())
    return any(versions.contains(one.version) for one in bundles)


def goal_of(cluster: Cluster, packages: list[str], to: str | None) -> Goal:
    invocation = cluster.invocation
    if packages and to:
        raise InputError("--to is about every operator, so it takes no package")
    has_other_catalogs = invocation.tried_catalogs and not cluster.provenance.image_set
    if invocation.applied or invocation.invented or invocation.forced or has_other_catalogs:
        raise InputError("an upgrade takes the cluster as it is; only a pin may be added")
    if others := sorted({*invocation.tried} - {*invocation.pinned}):
        raise InputError(
            f"an upgrade cannot try another channel for {others[0]}; use --switch-channels"
        )
    if unknown := [one for one in invocation.warnings if one.code == "namespace-unknown"]:
        raise InputError(unknown[0].message)
    named: dict[str, str] = {}
    ranges: dict[Ref, str] = {}
    for name, versions in map(split_package, packages):
        if named.setdefault(name, versions) != versions:
            raise InputError(f"upgrade {name}: it is named twice, with different ranges")
        if versions:
            parse_range(versions, "request")
        for obj in cluster.requests("upgrade", name):
            ranges |= {obj.ref: versions} if versions else {}
    return Goal(named.keys(), dict(_pins(cluster)) | ranges, ranges.keys(), to)


def _pins(cluster: Cluster) -> Iterator[tuple[Ref, str]]:
    for ref, data in (obj for obj in cluster.items if obj.ref in cluster.invocation.pinned):
        if field := KINDS[ref.kind].range:
            yield ref, str(parse_range(fields.text(data, *field.path), "request"))
