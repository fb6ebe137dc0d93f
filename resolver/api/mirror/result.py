"""``mirror``: the fewest bundles that keep a fleet installable and upgradable."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Unpack, cast

from constraints import Deadline
from resolver.api.inputs.cluster import Cluster
from resolver.api.inputs.image_sets.filtering import unmirrorable
from resolver.api.inputs.sources import PathOrUrl, SourceReader
from resolver.api.mirror import content
from resolver.api.mirror.configuring import ImageSetBuilder
from resolver.api.mirror.editions import CatalogImage, Edition, images_of
from resolver.api.mirror.fleet import Catalogs, Fleet
from resolver.api.mirror.reasons import KeepReasons
from resolver.api.mirror.search import MirrorSearch
from resolver.api.mirror.sites import Mirrored, Site
from resolver.common import results
from resolver.common.options import Options, Settings, reusable
from resolver.common.phrases import escape_controls, join_names, quoted, title
from resolver.common.progress import timed
from resolver.common.schedule import MOST
from resolver.common.warnings import CodedWarning, warning, warning_fields
from resolver.explain.report.warnings import Shown
from resolver.kube.objects.inventory import Objects
from variables.mirroring.needs import Needs
from variables.mirroring.pruning import Choice, mirrored
from variables.model.catalog import Package


def _smallest_mirror(fleet: Fleet, deadline: Deadline) -> tuple[results.Mirror, Mirrored]:
    sites, editions = fleet.sites, fleet.editions
    images = images_of(editions)
    builder = ImageSetBuilder({edition.catalog: one.image for edition, one in images.items()})

    def pruned(choice: Choice) -> tuple[Mirrored, tuple[()]]:
        return {one.catalog: mirrored(one.catalog, choice) for one in editions}, ()

    with deadline.share(MOST):
        with timed("planning", "the clusters"), deadline.share(MOST):
            deadline.in_turns(sites, lambda site: site.plan(deadline))
        search = MirrorSearch(sites, deadline)
        with timed("minimising", "the mirror"):
            kept, _ = pruned(search.run(pruned))
        with timed("minimising", "the image set"):
            in_range = MirrorSearch(sites, deadline, earlier=search).run(builder.realise)
    conflicts = [conflict for site in sites for conflict in _conflicts(site)]
    warnings = [
        _image_in_doubt(edition.catalog.name, one)
        for edition, one in images.items()
        if kept[edition.catalog].packages and (one.others or not one.is_known)
    ]
    if search.padded:
        text = (
            "The mirror is sufficient, but may not be the smallest: the time ran out, or no "
            f"smaller one could be proven, for {join_names(search.padded)}."
        )
        warnings.append(warning("not-smallest", text))
    warnings += (*_refusals(builder, in_range), *builder.unbounded(in_range))
    packages = [(one, p) for one in editions for p in kept[one.catalog].packages.values()]
    warnings += _forbidden([package for _, package in packages], sites)
    warnings += (one for site in sites for one in _warnings(site))
    plans = ((site, search.plans.get(site.name) or site.needs or ()) for site in sites)
    reasons = KeepReasons(plans, search.padded)
    found = results.Mirror(
        resolved=not conflicts and all(site.needs is not None for site in sites),
        smallest=not search.padded,
        bundles=[bundle for pair in packages for bundle in _bundles(*pair, reasons)],
        kept=sum(len(package.bundles) for _, package in packages),
        total=sum(len(one.catalog.packages[p.name].bundles) for one, p in packages),
        packages=[_package(*pair) for pair in packages],
        image_set=builder.image_set(in_range),
        conflicts=conflicts,
        **(Shown(sites[0].context, warnings).fields if sites else warning_fields(())),
    )
    return found, kept


def _refusals(builder: ImageSetBuilder, choice: Choice) -> Iterator[CodedWarning]:
    made, faulty = builder.realise(choice)
    if faulty:
        text = (
            "The imageSet is not proven: oc-mirror would refuse it, or make an invalid catalog, "
            f"whatever the ranges for {join_names(sorted({package.name for package in faulty}))}."
        )
        yield warning("image-set", text)
    for catalog in made.values():
        if images := unmirrorable(catalog):
            text = f"oc-mirror will refuse catalog {catalog.name}: it cannot copy the related image"
            yield warning("unmirrorable", f"{text} {images}.")


def _forbidden(packages: Sequence[Package], sites: Sequence[Site[Needs]]) -> Iterator[CodedWarning]:
    """Warn of each mirrored bundle that the policy forbids, unless a plan ends at it."""
    needs = [one for site in sites for one in site.needs or ()]
    ends = {entry.bundle.name for one in needs for entry in one.states[-1][-1]}
    policy = next((one.scope.policy for one in needs), None)
    for bundle in (bundle for package in packages for bundle in package.bundles.values()):
        if policy and bundle.name not in ends:
            for rule in policy.forbidding(bundle)[:1]:
                text = (
                    f"The mirror includes {title(bundle)}, which your policy forbids"
                    f"{quoted(rule.because)}. Its channel needs it. OLM ignores policy, so only "
                    "manual approval keeps it out."
                )
                yield warning("mirrors-forbidden", text, package=bundle.package)


def _image_in_doubt(name: str, found: CatalogImage) -> CodedWarning:
    image, is_known, others = found
    if is_known:
        text = (
            f"The imageSet names {image} for catalog {name}, and every cluster was planned on "
            f"that. Clusters that keep {join_names(others, 'or')} need a mirror of their own."
        )
    else:
        theirs = f": the clusters have {join_names(others)}, which may be for another version"
        text = f"The image of catalog {name} is not known{theirs if others else ''}."
        text += f" In the imageSet, replace {image} with its image."
    return warning("image-set", text)


def _conflicts(site: Site[Needs]) -> Iterator[results.ClusterConflict]:
    for conflict in site.conflicts():
        message = f"In cluster {escape_controls(site.name)}: {conflict.message}"
        yield results.ClusterConflict(**dict(conflict) | {"message": message}, cluster=site.name)


def _warnings(site: Site[Needs]) -> Iterator[CodedWarning]:
    found = list(site.warnings())
    if site.needs is None:
        text = (
            "The time ran out before it was planned, so its packages are kept whole, and its "
            "conflicts are not known."
        )
        found.append(warning("timed-out", text))
    if site.lacks_fixes:
        found.append(warning("timed-out", "The time ran out, so its conflicts may lack fixes."))
    for one in found:
        is_own = one.code not in ("catalog-note", "same-catalog", "deprecated")
        start = f"In cluster {escape_controls(site.name)}: " if is_own else ""
        yield one._replace(message=start + one.message)


def _bundles(
    edition: Edition, package: Package, reasons: KeepReasons
) -> Iterator[results.MirroredBundle]:
    for bundle in sorted(package.bundles.values(), key=lambda b: (b.rank, b.name)):
        yield results.MirroredBundle(
            catalog=package.catalog,
            openshift_version=edition.minor,
            package=package.name,
            bundle=bundle.name,
            version=bundle.version or None,
            image=bundle.image or None,
            message=reasons.of(edition.catalog, bundle),
        )


def _package(edition: Edition, package: Package) -> results.MirroredPackage:
    channels = [
        results.MirroredChannel(name=name, entries=content.spelt_entries(channel))
        for name, channel in package.channels.items()
    ]
    return results.MirroredPackage(
        catalog=package.catalog,
        openshift_version=edition.minor,
        name=package.name,
        default_channel=package.default_channel,
        channels=channels,
    )


def mirror(
    catalogs: Catalogs | Mapping[str, Cluster] = (),
    clusters: Mapping[str, Cluster | Objects] | None = None,
    *,
    to: str | None = None,
    have: Iterable[PathOrUrl] = (),
    images: bool = False,
    write: PathOrUrl | None = None,
    **options: Unpack[Options],
) -> results.Mirror:
    """Find the fewest bundles on which ``plan`` ends, for every cluster, as on the full catalogs.

    The call is ``mirror({name: cluster})``, or ``mirror(catalogs, {name: objects})``, where
    ``catalogs`` may map each minor of OpenShift to its own. With ``to``, the plan is that of
    ``plan_platform`` to this minor. ``have`` names earlier mirrors, whose bundles and images are
    not listed. ``images`` lists the images to copy, and ``write`` puts the pruned catalogs in a new
    folder; both take Clusters whose catalogs are files or images. If the time runs out, the mirror
    is still sufficient, but may not be the smallest. Raises InputError.
    """
    if clusters is None and isinstance(catalogs, Mapping):
        catalogs, clusters = [], cast(Mapping[str, Cluster], catalogs)
    if not isinstance(clusters, Mapping):
        raise TypeError("clusters must map a name to that cluster's objects")
    loaded = [one for one in clusters.values() if isinstance(one, Cluster)]
    if write:
        content.require_free(Path(write))
    reader = loaded[0].provenance.reader if loaded else SourceReader({})
    existing, options = content.ExistingMirror.read(have, reader), reusable(options)
    fleet = Fleet(cast(Catalogs, catalogs), clusters, to, options)
    deadline = Settings(loaded[0].options | options if loaded else options).deadline
    found, kept = _smallest_mirror(fleet, deadline)
    used = (one for one in fleet.editions if kept[one.catalog].packages and (images or write))
    blobs = {one: content.blobs_for(kept[one.catalog], content.location_of(one)) for one in used}
    if write and blobs:
        folders = content.folders_of(fleet.editions)
        content.write(Path(write), {folders[one]: some for one, some in blobs.items()})
    every = content.images_in(blob for some in blobs.values() for blob in some if images)
    return existing.lacking(found).model_copy(update={"images": sorted(every - existing.images)})
