"""``mirror``: the fewest bundles that keep a fleet installable and upgradable."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Unpack, cast

from constraints import Deadline
from resolver.api.inputs.cluster import Cluster, context_for
from resolver.api.inputs.sources import VERSION, PathOrUrl, SourceReader
from resolver.api.mirror import content
from resolver.api.mirror.configuring import ImageSetBuilder, catalog_image
from resolver.api.mirror.search import FleetCluster, MirrorSearch, with_common_catalogs
from resolver.api.plan.result import conflicts_of, end_deprecations, hops_in
from resolver.common import results
from resolver.common.errors import InputError
from resolver.common.options import Options, Settings, reusable
from resolver.common.phrases import clip, escape_controls, join_names, quoted, title
from resolver.common.progress import timed
from resolver.common.warnings import CodedWarning, warning, warning_fields
from resolver.explain.conflicts.fact_sentences import AnyBundleFact, about_bundles
from resolver.explain.report.assessment import Assessment
from resolver.explain.report.hops import check_hops
from resolver.explain.report.warnings import Shown, missing_input
from resolver.kube.kinds.context import Context
from resolver.kube.kinds.registry import for_planning, read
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


class _KeepReasons:
    """Why each bundle is mirrored. ``padded`` are the packages that were not minimised."""

    def __init__(self, plans: Mapping[str, Sequence[GroupPlan]], padded: Sequence[str]) -> None:
        self._padded = padded
        self._users: defaultdict[tuple[str, str, str], dict[str, None]] = defaultdict(dict)
        self._dependents: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
        for name, plan in ((name, plan) for name, some in plans.items() for plan in some):
            end = plan.states[-1]
            for entry in dict.fromkeys(entry for state in plan.states for entry in state):
                earlier = "runs" if isinstance(entry, Installed) else "passes"
                role = "ends" if entry in end else earlier
                self._users[entry.bundle.package, entry.bundle.name, role][name] = None
            for owner in (entry.bundle for entry in end):
                requirements = plan.routes.scope.requirements(owner)
                for requirement in (one for one in requirements if not one.defect()):
                    for met in (e.bundle for e in end if requirement.matches(e.bundle)):
                        self._dependents[met.package, met.name].add(owner.package)

    def of(self, bundle: Bundle) -> str:
        key, parts = (bundle.package, bundle.name), list[str]()
        for role, verbs in _ROLES.items():
            if (names := self._users.get((*key, role))) and (role != "runs" or not parts):
                parts.append(f"{join_names(names, most=4)} {verbs[len(names) > 1]}")
        if dependents := sorted(self._dependents[key] - {bundle.package}):
            parts.append(f"{join_names(dependents)} need{'s' if len(dependents) == 1 else ''} it")
        otherwise = "a channel that is in use needs it, to exist and have one head"
        if bundle.package in self._padded:
            otherwise = "it is kept to be safe"
        return clip(escape_controls("; ".join(parts) or otherwise))


def _smallest_mirror(contexts: Mapping[str, Context], deadline: Deadline) -> results.Mirror:
    """Catalogs of one name have to be the same in every context."""
    catalogs = {c.name: c for context in contexts.values() for c in context.catalogs.all}
    catalogs = dict(sorted(catalogs.items()))
    with timed("planning", "the clusters"), deadline.share(0.4):
        clusters = [FleetCluster.planned(n, contexts[n], deadline) for n in sorted(contexts)]

    def pruned(choice: Choice) -> tuple[dict[str, Catalog], tuple[()]]:
        return {name: mirrored(catalog, choice) for name, catalog in catalogs.items()}, ()

    search = MirrorSearch(clusters, deadline)
    with timed("minimising", "the mirror"), deadline.share(0.5):
        kept, _ = pruned(search.run(pruned))
    images = {name: catalog_image(catalog, contexts.values()) for name, catalog in catalogs.items()}
    builder = ImageSetBuilder(catalogs, {name: one.image or name for name, one in images.items()})
    ranges = MirrorSearch(clusters, deadline, earlier=search)
    with timed("minimising", "the image set"), deadline.share(0.7):
        in_range = ranges.run(builder.realise)
    conflicts = [conflict for cluster in clusters for conflict in _conflicts(cluster)]
    warnings = [
        _image_in_doubt(name, *one)
        for name, one in images.items()
        if kept[name].packages and (one.others or not one.image)
    ]
    if search.padded:
        text = (
            "The mirror is sufficient, but may not be the smallest: the time ran out, or no "
            f"smaller one could be proven, for {join_names(search.padded)}."
        )
        warnings.append(warning("not-smallest", text))
    if faulty := builder.realise(in_range)[1] if ranges.padded else None:
        text = (
            "The imageSet is not proven: oc-mirror would refuse it, or make an invalid catalog, "
            f"whatever the ranges for {join_names(sorted(faulty))}."
        )
        warnings.append(warning("image-set", text))
    plans = search.plans or {cluster.name: cluster.plans for cluster in clusters}
    packages = [package for catalog in kept.values() for package in catalog.packages.values()]
    warnings += (*_forbidden(packages, clusters), *builder.unbounded(in_range))
    warnings += (one for cluster in clusters for one in _warnings(cluster))
    fields = Shown(clusters[0].context, warnings).fields if clusters else warning_fields(())
    return results.Mirror(
        resolved=not conflicts and all(cluster.needs is not None for cluster in clusters),
        smallest=not search.padded,
        bundles=list(_bundles(packages, _KeepReasons(plans, search.padded))),
        kept=sum(len(package.bundles) for package in packages),
        total=sum(len(catalogs[p.catalog].packages[p.name].bundles) for p in packages),
        packages=list(map(_package, packages)),
        image_set=builder.image_set(in_range),
        conflicts=conflicts,
        **fields,
    )


def _forbidden(
    packages: Sequence[Package], clusters: Sequence[FleetCluster]
) -> Iterator[CodedWarning]:
    """Warn of each mirrored bundle that the policy forbids, unless a plan ends at it."""
    needs = [one for cluster in clusters for one in cluster.needs or ()]
    ends = {entry.bundle.name for one in needs for entry in one.plan.states[-1]}
    policy = next((one.scope.policy for one in needs), None)
    for bundle in (bundle for package in packages for bundle in package.bundles.values()):
        if policy and bundle.name not in ends:
            for rule in policy.forbidding(bundle)[:1]:
                text = (
                    f"The mirror includes {title(bundle)}, which your policy forbids"
                    f"{quoted(rule.because)}. Its channel needs it. OLM knows no policy, so only "
                    "manual approval keeps it out."
                )
                yield warning("mirrors-forbidden", text, package=bundle.package)


def _image_in_doubt(name: str, image: str, others: Sequence[str]) -> CodedWarning:
    if image:
        text = (
            f"The imageSet names {image} for catalog {name}, and every cluster was planned on "
            f"that. Clusters that keep {join_names(others, 'or')} need a mirror of their own."
        )
    else:
        theirs = f": the clusters have {join_names(others)}, which may be for another version"
        text = f"The image of catalog {name} is not known{theirs if others else ''}."
        text += f" In the imageSet, replace {name} with its image."
    return warning("image-set", text)


def _conflicts(cluster: FleetCluster) -> Iterator[results.ClusterConflict]:
    context = cluster.context
    today = cache(lambda: Assessment(for_planning(context)))
    for conflict in conflicts_of(context, cluster.plans, context.schedule(), today):
        message = f"In cluster {escape_controls(cluster.name)}: {conflict.message}"
        yield results.ClusterConflict(**dict(conflict) | {"message": message}, cluster=cluster.name)


def _warnings(cluster: FleetCluster) -> Iterator[CodedWarning]:
    failures = [failure for plan in cluster.plans for failure in plan.end.failures]
    found = list(missing_input(cluster.context, read(cluster.context), failures))
    ways = [way for plan in cluster.plans for way in hops_in(plan.routes.scope, plan)]
    found += check_hops(cluster.context, (plan.routes.scope for plan in cluster.plans), ways)
    for plan in cluster.plans:
        found += end_deprecations(plan)
        for bundle in (entry.bundle for entry in plan.end.entries):
            if fact := next(misfits(bundle, plan.routes.scope.platform), None):
                why = about_bundles(title(bundle), cast(AnyBundleFact, fact))
                text = f"The plan stays at a bundle that could not be installed again: {why}."
                found.append(warning("not-reinstallable", text, package=bundle.package))
    if cluster.needs is None:
        text = (
            "The time ran out before it was planned, so its packages are kept whole, and its "
            "conflicts are not known."
        )
        found.append(warning("timed-out", text))
    for one in found:
        is_own = one.code not in ("catalog-note", "deprecated")
        start = f"In cluster {escape_controls(cluster.name)}: " if is_own else ""
        yield one._replace(message=start + one.message)


def _bundles(
    packages: Sequence[Package], reasons: _KeepReasons
) -> Iterator[results.MirroredBundle]:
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
    channels = []
    for name, channel in package.channels.items():
        entries = sorted(channel.entries.values(), key=lambda e: (e.bundle.rank, e.bundle.name))
        channels.append(results.MirroredChannel(name=name, entries=list(map(entry_blob, entries))))
    return results.MirroredPackage(
        catalog=package.catalog,
        name=package.name,
        default_channel=package.default_channel,
        channels=channels,
    )


def mirror(
    catalogs: Iterable[Catalog] | Mapping[str, Cluster] = (),
    clusters: Mapping[str, Cluster | Objects] | None = None,
    *,
    have: Iterable[PathOrUrl] = (),
    images: bool = False,
    write: PathOrUrl | None = None,
    **options: Unpack[Options],
) -> results.Mirror:
    """Find the fewest bundles on which ``plan`` ends, for every cluster, as on the full catalogs.

    The call is ``mirror({name: cluster})``, or ``mirror(catalogs, {name: objects})``. ``have``
    names earlier mirrors, whose bundles and images are not listed. ``images`` lists the images to
    copy, and ``write`` puts the pruned catalog in a new folder; both take Clusters whose catalogs
    are files or images. If the time runs out, the mirror is still sufficient, but may not be the
    smallest. Raises InputError.
    """
    if clusters is None and isinstance(catalogs, Mapping):
        catalogs, clusters = [], cast(Mapping[str, Cluster], catalogs)
    if not isinstance(clusters, Mapping) or isinstance(catalogs, Mapping):
        raise TypeError("clusters must map a name to that cluster's objects")
    loaded = [one for one in clusters.values() if isinstance(one, Cluster)]
    if any(cluster.versioned for cluster in loaded):
        raise InputError(f"a mirror is for one version of a catalog, so it cannot have {VERSION}")
    if write:
        content.require_free(Path(write))
    reader = loaded[0].provenance.reader if loaded else SourceReader({})
    existing = content.ExistingMirror.read(have, reader)
    options, given, contexts = reusable(options), checked(catalogs), {}
    deadline = Settings(loaded[0].options | options if loaded else options).deadline
    for name, objects in clusters.items():
        try:
            contexts[str(name)] = context_for(given, objects, options)
        except InputError as error:
            raise InputError(f"cluster {name}: {error}") from None
    found = _smallest_mirror(with_common_catalogs(contexts), deadline)
    names = sorted({package.catalog for package in found.packages if images or write})
    blobs = {n: content.blobs_for(found, n, content.location_of(n, loaded)) for n in names}
    if write and blobs:
        is_one = len({c.name for context in contexts.values() for c in context.catalogs.all}) == 1
        content.write(Path(write), {"": blobs[names[0]]} if is_one else blobs)
    every = content.images_in(blob for some in blobs.values() for blob in some if images)
    return existing.lacking(found).model_copy(update={"images": sorted(every - existing.images)})
