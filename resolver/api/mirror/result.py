"""``mirror``: the fewest bundles that keep a fleet installable and upgradable."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Unpack

from constraints import Deadline
from resolver.api.mirror.configuring import Configuring, image_of
from resolver.api.mirror.fleet import FleetCluster, with_common_catalogs
from resolver.api.mirror.search import MirrorSearch
from resolver.api.plan.result import conflicts_of
from resolver.common import results
from resolver.common import warnings as w
from resolver.common.errors import InputError
from resolver.common.options import Options, Settings
from resolver.common.phrases import clip, escape_controls, join_names
from resolver.common.progress import timed
from resolver.common.results import Mirror
from resolver.explain.conflicts.warnings import worded
from resolver.explain.report.missing_input import missing_input
from resolver.explain.report.warnings import deprecations
from resolver.kube.kinds.context import Context
from resolver.kube.kinds.registry import context_of, read
from resolver.kube.objects.catalog_objects import checked
from resolver.kube.objects.inventory import Objects
from resolver.readers.catalogs.blobs import entry_blob
from variables.mirroring.smallest import Choice, mirrored
from variables.model.bundles import Bundle, Installed
from variables.model.catalog import Catalog, Package
from variables.planning.group_plan import GroupPlan
from variables.sources.platform import misfits

_ROLES = {
    "ends": ("ends at it", "end at it"),
    "passes": ("passes through it", "pass through it"),
    "runs": ("runs it today", "run it today"),
}


class Reasons:
    """``plans`` are those of each cluster. ``padded`` are the packages that were not minimised."""

    def __init__(self, plans: Mapping[str, Sequence[GroupPlan]], padded: Sequence[str]) -> None:
        self._padded = padded
        self._users: defaultdict[tuple[str, str, str], dict[str, None]] = defaultdict(dict)
        self._dependents: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
        for name, plan in ((name, plan) for name, some in plans.items() for plan in some):
            end = plan.states[-1]
            for entry in dict.fromkeys(entry for state in plan.states for entry in state):
                role = (
                    "ends" if entry in end else "runs" if isinstance(entry, Installed) else "passes"
                )
                self._users[entry.bundle.package, entry.bundle.name, role][name] = None
            for owner in (entry.bundle for entry in end):
                for requirement in (
                    r for r in plan.routes.scope.requirements(owner) if not r.defect()
                ):
                    for met in (e.bundle for e in end if requirement.matches(e.bundle)):
                        self._dependents[met.package, met.name].add(owner.package)

    def of(self, bundle: Bundle) -> str:
        key, parts = (bundle.package, bundle.name), list[str]()
        for role, verbs in _ROLES.items():
            if (names := self._users.get((*key, role))) and (role != "runs" or not parts):
                parts.append(f"{join_names(names, most=4)} {verbs[len(names) > 1]}")
        if dependents := sorted(self._dependents[key] - {bundle.package}):
            parts.append(
                f"{join_names(dependents)} {'needs' if len(dependents) == 1 else 'need'} it"
            )
        otherwise = "a channel that is in use needs it, to exist and have one head"
        if bundle.package in self._padded:
            otherwise = "it is kept to be safe"
        return clip(escape_controls("; ".join(parts) or otherwise))


def mirror_result(contexts: Mapping[str, Context], deadline: Deadline) -> results.Mirror:
    """Catalogs of one name are the same in every context."""
    catalogs = {c.name: c for context in contexts.values() for c in context.catalogs.all}
    catalogs = dict(sorted(catalogs.items()))
    with timed("planning", "the clusters"), deadline.share(0.4):
        clusters = [
            FleetCluster.planned(name, contexts[name], deadline) for name in sorted(contexts)
        ]

    def pruned(choice: Choice) -> tuple[dict[str, Catalog], tuple[()]]:
        return {name: mirrored(catalog, choice) for name, catalog in catalogs.items()}, ()

    search = MirrorSearch(clusters, deadline)
    with timed("minimising", "the mirror"), deadline.share(0.5):
        kept, _ = pruned(search.run(pruned))
    images = {name: image_of(catalog, contexts.values()) for name, catalog in catalogs.items()}
    configuring = Configuring(catalogs, {name: one.image or name for name, one in images.items()})
    ranges = MirrorSearch(clusters, deadline, earlier=search)
    with timed("minimising", "the image set"), deadline.share(0.7):
        in_range = ranges.run(configuring.realise)
    conflicts = [conflict for cluster in clusters for conflict in _conflicts(cluster)]
    warnings: list[w.AnyWarning] = [w.NotSmallest(search.padded)] if search.padded else []
    warnings += (
        w.ImageInDoubt(name, *one)
        for name, one in images.items()
        if kept[name].packages and (one.others or not one.image)
    )
    if faulty := configuring.realise(in_range)[1] if ranges.padded else None:
        warnings.append(w.ImageSetFaulty(sorted(faulty)))
    plans = search.plans or {s.name: [one.plan for one in s.needs or ()] for s in clusters}
    packages = [package for catalog in kept.values() for package in catalog.packages.values()]
    warnings += (*_forbidden(packages, clusters), *configuring.unbounded(in_range))
    return results.Mirror(
        resolved=not conflicts and all(cluster.needs is not None for cluster in clusters),
        smallest=not search.padded,
        bundles=list(_bundles(packages, Reasons(plans, search.padded))),
        packages=list(map(_package, packages)),
        image_set=configuring.image_set(in_range),
        conflicts=conflicts,
        warnings=sorted(
            {*worded(warnings), *(text for cluster in clusters for text in _warnings(cluster))}
        ),
    )


def _forbidden(
    packages: Sequence[Package], clusters: Sequence[FleetCluster]
) -> Iterator[w.KeepsForbidden]:
    """Those that stand in a cluster are there today, and may stay."""
    needs = [one for cluster in clusters for one in cluster.needs or ()]
    standing = {entry.bundle.name for one in needs for entry in one.plan.states[-1]}
    policy = next((one.scope.policy for one in needs), None)
    for bundle in (bundle for package in packages for bundle in package.bundles.values()):
        if policy and bundle.name not in standing:
            yield from (w.KeepsForbidden(bundle, rule) for rule in policy.forbidding(bundle)[:1])


def _conflicts(cluster: FleetCluster) -> Iterator[results.ClusterConflict]:
    plans = [one.plan for one in cluster.needs or ()]
    for conflict in conflicts_of(cluster.context, plans, cluster.context.schedule()):
        message = f"In cluster {escape_controls(cluster.name)}: {conflict.message}"
        yield results.ClusterConflict(**dict(conflict) | {"message": message}, cluster=cluster.name)


def _warnings(cluster: FleetCluster) -> Iterator[str]:
    failures = [failure for one in cluster.needs or () for failure in one.plan.end.failures]
    found = list(missing_input(cluster.context, read(cluster.context), failures))
    for one in cluster.needs or ():
        found += (note for entry in one.plan.end.entries for note in deprecations(one.scope, entry))
    found += _ruled_out(cluster)
    found += [w.NotPlanned()] if cluster.needs is None else []
    everywhere = (w.CatalogNote, w.Deprecated)
    yield from worded(one for one in found if isinstance(one, everywhere))
    own = worded(one for one in found if not isinstance(one, everywhere))
    yield from (f"In cluster {escape_controls(cluster.name)}: {text}" for text in own)


def _ruled_out(cluster: FleetCluster) -> Iterator[w.CannotBeReinstalled]:
    for one in cluster.needs or ():
        for entry in one.plan.end.entries:
            if fact := next(misfits(entry.bundle, one.scope.platform), None):
                yield w.CannotBeReinstalled(entry.bundle, fact)


def _bundles(packages: Sequence[Package], reasons: Reasons) -> Iterator[results.MirroredBundle]:
    for package in packages:
        for bundle in sorted(package.bundles.values(), key=lambda b: (b.rank, b.name)):
            yield results.MirroredBundle(
                catalog=package.catalog,
                package=package.name,
                bundle=bundle.name,
                version=bundle.version or None,
                image=bundle.image or None,
                message=reasons.of(bundle),
            )


def _package(package: Package) -> results.MirroredPackage:
    def entries(name: str) -> list[dict[str, object]]:
        listed = package.channels[name].entries.values()
        return list(map(entry_blob, sorted(listed, key=lambda e: (e.bundle.rank, e.bundle.name))))

    return results.MirroredPackage(
        catalog=package.catalog,
        name=package.name,
        default_channel=package.default_channel,
        channels=[
            results.MirroredChannel(name=name, entries=entries(name)) for name in package.channels
        ],
    )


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
